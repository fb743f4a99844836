"""Labelling without a terminal: a line out for each question, and a line in for each answer."""

import json
import re
import sys

import attrs

from lampi.errors import InputError
from lampi.files import printable
from lampi.labelling.questions import Question
from lampi.labelling.session import Labelling
from lampi.tables.cells import matching

_HELP = "Answer with STATE, STATE FIRST-LAST, STATE life, skip, undo or quit."
_SPAN = re.compile(r"(.+?)\s+(?:(\d+)\s*(?:-|to|\.\.)\s*(\d+)|life)")


def ask_in_lines(session: Labelling, count: int | None, as_json: bool) -> None:
    """Only questions go to standard output. One is repeated if its answer cannot be taken."""
    _tell(_HELP)
    while (question := session.question) and session.answered != count:
        print(json.dumps(_record(question)) if as_json else printable(str(question)), flush=True)
        try:
            if not ((line := sys.stdin.readline()) and _taken(line.strip(), question, session)):
                return
            _tell(f"{session.standing} {session.standing.verdict}")
        except InputError as error:
            _tell(f"Not taken: {error}.")


def _taken(line: str, question: Question, session: Labelling) -> bool:
    """False means that the person has had enough. A state's name goes before a command's."""
    commands = {"skip": session.skip, "undo": session.undo}
    if matching(line, question.states):
        session.answer(line)
    elif line.casefold() == "quit":
        return False
    elif line.casefold() in commands:
        commands[line.casefold()]()
    elif span := _SPAN.fullmatch(line):
        session.answer(
            _in_full(span[1], question), (int(span[2]), int(span[3])) if span[2] else question.life
        )
    else:
        session.answer(_in_full(line, question))
    return True


def _in_full(start: str, question: Question) -> str:
    """The state that starts so, if only one does."""
    fitting = [state for state in question.states if start and state.casefold().startswith(start.casefold())]
    return fitting[0] if len(fitting) == 1 else start


def _record(question: Question) -> dict[str, object]:
    return attrs.asdict(question) | {"box": question.box and attrs.astuple(question.box)}


def _tell(words: str) -> None:
    print(printable(words), file=sys.stderr)
