"""The network as an outline, with each node's belief or finding, and the messages on its link."""

from collections.abc import Iterator, Sequence

import attrs
from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderResult
from rich.text import Text

from lampi.explain.messages import RecordedMessage
from lampi.explain.provenance import provenance_of
from lampi.results.layout import BeliefLayout, name_under
from lampi.results.result import Result
from lampi.results.wording import chance
from lampi.views.beliefs import belief_bar
from lampi.views.messages import SIGNS
from lampi.views.text import TROUBLE, fitted, text

_DEEPEST = 8
_LONGEST_NAME = 30


@attrs.frozen
class Branch:
    """One line of the outline: a node under its first parent, and the `guide` of lines to its left."""

    node: str
    parent: str | None
    guide: str

    @property
    def label(self) -> str:
        return name_under(self.parent, self.node)


def outline(layout: BeliefLayout) -> list[Branch]:
    """Depth first, starting with the subject's tree."""
    nodes, children, subject = layout.nodes, layout.children, layout.model.subject
    roots = sorted((name for name, node in nodes.items() if not node.parents), key=lambda it: it != subject)
    waiting = [(Branch(name, None, ""), "") for name in reversed(roots)]
    branches = []
    while waiting:
        branch, under = waiting.pop()
        branches.append(branch)
        own = [child for child in children[branch.node] if nodes[child].parents[0] == branch.node]
        for child in reversed(own):
            fork, beneath = ("└ ", "  ") if child == own[-1] else ("├ ", "│ ")
            waiting.append((Branch(child, branch.node, under + fork), (under + beneath)[-2 * _DEEPEST :]))
    return branches


class NetworkView:
    """The outline for one frame. With `sent`, it shows the moment after that many of the `messages`."""

    def __init__(
        self,
        layout: BeliefLayout,
        result: Result,
        messages: Sequence[RecordedMessage] = (),
        sent: int | None = None,
    ) -> None:
        self._layout, self._result, self._stepping = layout, result, sent is not None
        self.branches = outline(layout)
        self._name_width = min(max(len(it.guide) + cell_len(it.label) for it in self.branches), _LONGEST_NAME)
        done = messages[:sent]
        self._latest = done[-1] if done else None
        self._sent = {(message.sender, message.receiver) for message in done}
        self._talking = {message.sender for message in messages}
        pending = messages[len(done) :]
        self._waiting = {message.receiver for message in pending}
        if any(message.kind == "clique" for message in pending):
            self._waiting |= self._layout.spans.keys() - self._talking

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for branch in self.branches:
            line = self.line(branch, options.max_width)
            line.rstrip()
            yield line

    def line(self, branch: Branch, width: int) -> Text:
        name = text(
            (branch.guide, "dim"), (branch.label, "bold" if branch.node in self._result.beliefs else "")
        )
        line = text(fitted(name, self._name_width), " ", *(self._link(branch) if self._stepping else ()))
        return fitted(line + self._state(branch, width - line.cell_len), width)

    def _link(self, branch: Branch) -> Iterator[tuple[str, str]]:
        """λ up to the parent and π down from it, or the sign of another message that is about this node."""
        node, parent, latest = branch.node, branch.parent, self._latest
        if latest and latest.kind in ("clique", "carried") and node in latest.over:
            sign, colour = SIGNS[latest.kind]
            yield f"  {sign}  ", f"bold reverse {colour}"
            yield " ", ""
        elif parent is None or node not in self._talking:
            yield f"  {'↻' if (node, node) in self._sent else ' '}   ", SIGNS["carried"][1]
        else:
            for kind, arrow, route in (("lambda", "↑", (node, parent)), ("pi", "↓", (parent, node))):
                sign, style = SIGNS[kind]
                if latest and route == (latest.sender, latest.receiver):
                    style += " bold reverse"
                yield (sign + arrow, style) if route in self._sent else (" ·", "dim")
                yield " ", ""

    def _state(self, branch: Branch, width: int) -> Text:
        node = self._layout.nodes[branch.node]
        measured = provenance_of(self._layout, node.name, self._result)
        others = text((f"  also from {', '.join(node.parents[1:])}", "dim") if node.parents[1:] else "")
        if measured and (measured.state is not None or node.name not in self._result.beliefs):
            return text((measured.reading, TROUBLE if measured.missing else ""), others)
        if node.name in self._waiting:
            return text(("waiting", "dim"), others)
        belief = self._layout.belief(self._result.propagation.beliefs, node.name)
        state = node.states[0] if len(belief) == 2 else max(belief, key=lambda it: belief[it])
        bar = belief_bar(belief[state], max(min(width - 16, 16), 4))
        return text(bar, f" {chance(belief[state]):>6} ", (state, "dim"), others)
