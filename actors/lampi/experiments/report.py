"""What the results of experiments share: they print as lines and tables, with every cell as plain text."""

import io
from collections.abc import Iterable, Iterator

from rich import box
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from lampi.views.text import text

_PIPED_WIDTH = 160


class Report:
    def parts(self) -> Iterator[RenderableType | str]:
        raise NotImplementedError

    def show(self, console: Console) -> None:
        """Lines are not wrapped, so that a command among them can be copied."""
        for part in self.parts():
            console.print(plain(part) if isinstance(part, str) else part, soft_wrap=isinstance(part, str))

    def __str__(self) -> str:
        written = io.StringIO()
        self.show(Console(file=written, width=_PIPED_WIDTH, force_jupyter=False, force_terminal=False))
        return "\n".join(line.rstrip() for line in written.getvalue().splitlines())

    __repr__ = __str__


def plain(words: str) -> Text:
    return Text("\n").join(map(text, words.split("\n")))


def table(header: list[str], rows: Iterable[Iterable[object]], text_columns: int = 1) -> Table:
    """The first `text_columns` are set to the left, and the figures after them to the right."""
    drawn = Table(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 1, 0, 0))
    for at, name in enumerate(header):
        drawn.add_column(plain(name), justify="left" if at < text_columns else "right", overflow="fold")
    for row in rows:
        drawn.add_row(*(plain(str(cell)) for cell in row))
    return drawn
