"""The answers of a `Trace` or `Network`: the plain data of `explain`, joined to the view that draws it."""

from typing import Any, Self

import attrs
from rich.console import RenderableType

from lampi.explain.diff import Difference
from lampi.explain.numbers import Numbers
from lampi.explain.sensitivity import Sensitivity
from lampi.explain.why import Why
from lampi.results.wording import jsonable, plain
from lampi.views.difference import DifferenceView
from lampi.views.numbers import numbers_view
from lampi.views.whatif import sensitivity_view
from lampi.views.why import WhyView


class Printable:
    """An answer that `print` shows as the command does, and that rich shows in colour."""

    @classmethod
    def of(cls, answer: attrs.AttrsInstance) -> Self:
        return cls(**attrs.asdict(answer, recurse=False))

    def __str__(self) -> str:
        return plain(self)

    def as_record(self) -> dict[str, Any]:
        """What `--json` prints."""
        return dict(jsonable(self))


class PrintableWhy(Why, Printable):
    def __rich__(self) -> WhyView:
        return WhyView(self)

    def with_bars(self) -> str:
        """What `--bars` prints."""
        return plain(attrs.evolve(self.__rich__(), bars=True))


class PrintableWhyOfCase(PrintableWhy):
    def __rich__(self) -> WhyView:
        return WhyView(self, headed=False)


class PrintableSensitivity(Sensitivity, Printable):
    def __rich__(self) -> RenderableType:
        return sensitivity_view(self)


class PrintableNumbers(Numbers, Printable):
    def __rich__(self) -> RenderableType:
        return numbers_view(self)


class PrintableDifference(Difference, Printable):
    def __rich__(self) -> RenderableType:
        return DifferenceView(self)
