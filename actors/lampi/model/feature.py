"""The small language that names what a node or rule reads from the plugins.

dark.size                           a field of an extractor's output
distance(dark.where, vote.where)    a relation (Figure 7b)
dark.size[-3]   dark.size[-0.4s]    its value three frames ago, or 0.4 seconds ago (Figure 9)
"""

import functools
import re
from collections.abc import Iterator

import attrs

from lampi.errors import InvalidNetwork

MOST_CHARACTERS = 500
MOST_FRAMES_BACK = 1000
MOST_SECONDS_BACK = 60
COUNTS = ("objects.count", "objects.any")

_NAME = r"[^\W\d][\w-]*"
_PATH = re.compile(rf"\s*({_NAME}(?:\.{_NAME})*)\s*")
_LAG = re.compile(r"\[\s*-\s*(?:(\d+)|(\d+\.?\d*|\.\d+)\s*s)\s*\]\s*")


@attrs.frozen(cache_hash=True)
class Feature:
    """A parsed feature. `str` gives its standard spelling, which is the key of its value everywhere."""

    path: str
    arguments: tuple["Feature", ...] = ()
    frames_back: int = 0
    seconds_back: float = 0.0

    @classmethod
    def parse(cls, text: str) -> "Feature":
        if not isinstance(text, str) or len(text) > MOST_CHARACTERS:
            raise InvalidNetwork(f"a feature must be text of at most {MOST_CHARACTERS} characters")
        feature, end = _parse(text, 0)
        if end != len(text):
            raise _malformed(text, end)
        return feature

    @property
    def plugin(self) -> str:
        return self.path.partition(".")[0]

    @functools.cached_property
    def steps(self) -> tuple[str, ...]:
        """The fields that lead from the plugin's output to the value."""
        return tuple(self.path.split(".")[1:])

    def wholes(self) -> Iterator[tuple[str, tuple[str, ...]]]:
        """Each shorter path that it may be a field of, the longest first, with the steps from there."""
        for length in reversed(range(len(self.steps))):
            yield ".".join([self.plugin, *self.steps[:length]]), self.steps[length:]

    @property
    def is_count(self) -> bool:
        """Whether it has the form of a count of objects, as `objects.any(Standing.yes)` does."""
        return self.path in COUNTS

    @property
    def looks_back(self) -> bool:
        return bool(self.frames_back or self.seconds_back)

    @property
    def now(self) -> "Feature":
        """The same feature in the present frame."""
        return Feature(self.path, self.arguments)

    def parts(self) -> Iterator["Feature"]:
        """Every feature that this one is computed from, each before those that need it, then itself."""
        if self.looks_back:
            yield from self.now.parts()
        else:
            for argument in self.arguments:
                yield from argument.parts()
        yield self

    def __str__(self) -> str:
        return self._spelling

    @functools.cached_property
    def _spelling(self) -> str:
        text = self.path + (f"({', '.join(map(str, self.arguments))})" if self.arguments else "")
        if self.frames_back:
            return f"{text}[-{self.frames_back}]"
        return f"{text}[-{self.seconds_back:g}s]" if self.seconds_back else text


def spelled(text: str | None) -> str | None:
    """The standard spelling of a feature."""
    return None if text is None else str(Feature.parse(text))


def _parse(text: str, at: int) -> tuple[Feature, int]:
    path = _PATH.match(text, at)
    if not path:
        raise _malformed(text, at)
    at = path.end()
    arguments: list[Feature] = []
    while text.startswith("," if arguments else "(", at):
        argument, at = _parse(text, at + 1)
        arguments.append(argument)
    if arguments:
        if not text.startswith(")", at):
            raise _malformed(text, at)
        at = len(text) - len(text[at + 1 :].lstrip())
    lag = _LAG.match(text, at)
    if not lag:
        return Feature(path[1], tuple(arguments)), at
    frames, seconds = int(lag[1] or 0), float(lag[2] or 0)
    if frames > MOST_FRAMES_BACK or seconds > MOST_SECONDS_BACK:
        raise InvalidNetwork(f"{text!r} looks back over {MOST_FRAMES_BACK} frames or {MOST_SECONDS_BACK} s")
    return Feature(path[1], tuple(arguments), frames, seconds), lag.end()


def _malformed(text: str, at: int) -> InvalidNetwork:
    return InvalidNetwork(
        f"cannot read the feature {text!r} at character {at + 1}; expected a form such as "
        "'plugin.field', 'relation(a.where, b.where)' or 'plugin.field[-1]'"
    )


def as_name(text: str) -> str:
    """The nearest text that can be one part of a feature's name."""
    name = re.sub(r"[^\w-]", "_", text)
    return name if re.fullmatch(_NAME, name) else f"_{name}"
