"""Plain words for nodes, findings and odds. They use the first sentence of a node's description."""

import collections
import math
import re
from collections.abc import Sequence

from lampi.errors import listed
from lampi.explain.past import RULED_OUT
from lampi.explain.provenance import Provenance
from lampi.model.bins import Bins
from lampi.model.node import Node
from lampi.model.values import Uncertain
from lampi.results.layout import name_under
from lampi.results.wording import spoken

_TRUTHS = ({"yes", "no"}, {"true", "false"})
_STATEMENT = re.compile(r"((?:the|an?|it|this)\b[\w' -]*? (?:is|are|will|can)) ([\w' -]+)", re.IGNORECASE)
_CLAUSES = r"is|are|will|can|has|have|not|no|and|or|that|which|who|whether|if|when|how|what"
_ABSENCES = re.compile(r"nobody|nothing|no .+")
_MOST_WORDS = 5  # of a name
_LONGEST, _LONGEST_REPEATED = 80, 32  # characters of a description


def gist(node: Node) -> str:
    """The first sentence of the description, ready to go inside another. It is empty if it is long."""
    sentence = re.split(r"[.!?](?:\s|$)", " ".join(node.description.split()))[0]
    first, *others = sentence.split(" ")
    is_word = first[1:].islower() or first == "A"  # and not a name such as "DPM"
    return " ".join([first.lower() if is_word else first, *others]) if len(sentence) <= _LONGEST else ""


def _is_yes_or_no(node: Node) -> bool:
    return {state.lower() for state in node.states} in _TRUTHS


def _clauses(words: str) -> int:
    return len(re.findall(rf"\b(?:{_CLAUSES})\b|[,:;]", words))


def _is_name(node: Node) -> bool:
    words = gist(node)
    return 0 < len(words.split()) <= _MOST_WORDS and not _clauses(words) and not _is_yes_or_no(node)


def called(node: Node) -> str:
    """A description such as "The detector" takes the place of the node's name."""
    return gist(node) if _is_name(node) else name_under(next(iter(node.parents), None), node.name)


def introduced(node: Node) -> str:
    """What it is called, with any other description in brackets. One that holds the name is enough."""
    if _is_name(node) or not gist(node) or ":" in gist(node):
        return called(node)
    is_enough = gist(node).startswith("the ") and called(node) in gist(node).split() and "," not in gist(node)
    return gist(node) if is_enough and node.bins else f"{called(node)} ({gist(node)})"


def statement(node: Node, state: str) -> str | None:
    """Such as "the zone is not occupied", for a yes-or-no node whose description is that simple."""
    found = _STATEMENT.fullmatch(gist(node))
    if not (found and _is_yes_or_no(node) and _clauses(found[0]) == 1):
        return None
    return found[0] if state.lower() in ("yes", "true") else f"{found[1]} not {found[2]}"


def being(node: Node, state: str) -> str:
    """A long statement is left to the opening sentence, which says what the name means."""
    is_short = len(gist(node)) <= _LONGEST_REPEATED
    return (is_short and statement(node, state)) or f"{called(node)} is {state}"


def observed(node: Node, readings: Sequence[Provenance]) -> str:
    """What one or more frames showed, such as "found nobody" or "was 0.2 to 0.4"."""
    numbers = [number for it in readings if (number := _number(it)) is not None]
    states = collections.Counter(it.state for it in readings if it.state and _number(it) is None)
    absent = [it for it in states if it == node.nothing or _ABSENCES.fullmatch(it)]
    values = [_range(node, it) for it, _ in states.most_common() if it not in absent]
    if numbers:
        span = " to ".join(dict.fromkeys(map(spoken, (min(numbers), max(numbers)))))
        bins = {it.state for it in readings if _number(it) is not None}
        is_named = (
            len(bins) == 1 and isinstance(node.bins, Bins) and bins.isdisjoint([None, *node.bins.names])
        )
        values.append(f"{bins.pop()} ({span})" if is_named else span)
    said = [f"{'scored' if node.scores and numbers else 'was'} {' or '.join(values[:3])}"] * bool(values)
    said[:1] = [f"{it} or the like" for it in said] if len(values) > 3 else said
    said += [f"found {it if _ABSENCES.fullmatch(it) else 'nothing'}" for it in absent]
    return " or ".join(said) or _leaning(readings)


def _number(reading: Provenance) -> float | None:
    value = reading.value.value if isinstance(reading.value, Uncertain) else reading.value
    if isinstance(value, dict) and len(value) == 1:
        [value] = value.values()
    return float(value) if type(value) in (int, float) and spoken(value) != reading.state else None


def _range(node: Node, state: str) -> str:
    return state.replace("..", " to ") if node.bins else state


def _leaning(readings: Sequence[Provenance]) -> str:
    if scores := [it.value for it in readings if isinstance(it.value, dict)]:
        tops = collections.Counter(max(each, key=each.__getitem__) for each in scores)
        highest = f" ({spoken(max(scores[0].values()))})" * (len(scores) == 1)
        return f"scored highest for {listed([name for name, _ in tops.most_common()], 3)}{highest}"
    if not (weights := [it.likelihood for it in readings if it.likelihood]):
        return "was not measured"
    heaviest = collections.Counter(max(each, key=each.__getitem__) for each in weights)
    return f"pointed to {listed([state for state, _ in heaviest.most_common()], 3)}"


def is_certain(log_ratio: float) -> bool:
    return abs(log_ratio) > RULED_OUT / 2


def factor(log_ratio: float) -> str:
    """The ratio of the larger to the smaller, to two digits, or to the first that tells it from 1."""
    if abs(log_ratio) >= math.log(1e6):
        return "over a million"
    ratio = math.exp(abs(log_ratio))
    if ratio < 1.095:
        return f"{1 + float(f'{ratio - 1:.1g}'):.6g}"
    return f"{float(f'{ratio:.2g}'):,g}"


def percent(probability: float) -> str:
    """Never 0% or 100% for what is not certain."""
    if 0 < probability < 0.0001:
        return "under 0.01%"
    if 0.9995 <= probability < 1:
        return "over 99.9%"
    return f"{probability:.1%}" if 0.99 < probability < 1 else f"{float(f'{probability * 100:.2g}'):g}%"


def sentence(words: str) -> str:
    """With a full stop, and with a capital if it starts with an article and not with a node's name."""
    return f"{words[0].upper() if re.match('(the|an?|it|this|older|what) ', words) else words[0]}{words[1:]}."
