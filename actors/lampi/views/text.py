"""Lines of styled text, in which nothing from a file or a plugin is read as markup."""

from rich.text import Text

from lampi.files import printable

FOR, AGAINST, ADVICE, TROUBLE = "green", "red", "bold green", "yellow"


def text(*parts: str | Text | tuple[str, str]) -> Text:
    """Each part is plain, or a pair of text and style."""
    line = Text()
    for part in parts:
        if isinstance(part, Text):
            line.append_text(part)
        else:
            words, style = (part, None) if isinstance(part, str) else part
            line.append(printable(words), style)
    return line


def fitted(line: Text, width: int) -> Text:
    """The line, padded or cut to exactly this width."""
    line = line.copy()
    line.truncate(width, overflow="ellipsis", pad=True)
    return line


def heading(frame: int, time: float, source: str, said: str, object_id: int | None = None) -> Text:
    facts = " · ".join(filter(None, [f"{time:.2f} s", source]))
    whose = () if object_id is None else ((f"object {object_id}", "bold"), (" · ", "dim"))
    return text((f"frame {frame}", "bold"), (f" · {facts} · ", "dim"), *whose, (said, ADVICE))
