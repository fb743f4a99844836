"""The small network that ships."""

import torch
from torch import Tensor, nn

DESCRIPTION = 64  # how many principal components of the teacher's tokens are imitated


def _layer(inputs: int, outputs: int, stride: int = 1, size: int = 3) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class _Residual(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.layer = _layer(channels, channels)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.layer(x)


class Student(nn.Module):
    """Takes a picture 96 pixels square. Gives 12 by 12 maps of the opening and of pockets, and a summary."""

    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Sequential(
            _layer(3, 16, 2), _layer(16, 32, 2), _layer(32, 48, 2), _Residual(48), _Residual(48)
        )
        self.middle = nn.Sequential(_layer(48, 80, 2), _Residual(80), _Residual(80))
        self.coarse = nn.Sequential(_layer(80, 112, 2), _Residual(112))
        self.coarse_to_middle = nn.Sequential(nn.Conv2d(112, 80, 1), nn.Upsample(scale_factor=2))
        self.middle_to_fine = nn.Sequential(_layer(80, 48), nn.Upsample(scale_factor=2))
        self.merged = _layer(48, 64)
        self.maps = nn.Conv2d(64, 2, 1)  # opening, pocket
        self.summary = nn.Linear(112, 3)
        self.patch_description = nn.Conv2d(64, DESCRIPTION, 1)
        self.whole_description = nn.Linear(112, DESCRIPTION)
        nn.init.normal_(self.maps.weight, std=0.01)
        nn.init.constant_(self.maps.bias, -5)

    def features(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        fine = self.fine(pictures)
        middle = self.middle(fine)
        coarse = self.coarse(middle)
        context = self.middle_to_fine(middle + self.coarse_to_middle(coarse))
        return self.merged(fine + context), coarse.mean((2, 3))

    def outputs(self, patches: Tensor, whole: Tensor) -> tuple[Tensor, Tensor]:
        """The two maps; then log-odds of lumen, of a pocket and of being lost, and the opening's log size."""
        maps, summary = self.maps(patches), self.summary(whole)
        somewhere = maps.flatten(2).logsumexp(2)
        return maps, torch.cat([somewhere[:, :1] + summary[:, :1], somewhere[:, 1:], summary[:, 1:]], 1)

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        return self.outputs(*self.features(pictures))


def new_student() -> Student:
    return Student().to(memory_format=torch.channels_last)
