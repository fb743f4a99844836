"""A trace, and every question that it can be asked."""

import itertools
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, Unpack, cast

import attrs

from lampi.errors import InputError
from lampi.explain import hindsight
from lampi.explain.conflict import CONFLICT, overall_conflict
from lampi.explain.diff import compare
from lampi.explain.episodes import Episode
from lampi.explain.event_story import EventStory, event_at, told
from lampi.explain.messages import RecordedMessage, sent_messages
from lampi.explain.numbers import USUAL_COUNT, numbers
from lampi.explain.object_episodes import episodes_of
from lampi.explain.sensitivity import sensitivity
from lampi.explain.weights import USUAL_DEPTH, weigh
from lampi.explain.whatif import EditableFrame
from lampi.explain.why import why_believed, why_changed
from lampi.files import StrPath
from lampi.model.objects import NOBODY
from lampi.results.advice import changes_in
from lampi.results.events import Change
from lampi.results.lanes import owner
from lampi.results.result import Result
from lampi.store.object_view import ObjectReader
from lampi.store.reader import TraceReader
from lampi.tables.data_frames import AsDataFrame
from lampi.views.printable import PrintableDifference, PrintableNumbers, PrintableSensitivity, PrintableWhy

if TYPE_CHECKING:
    from lampi.export.exporting import ExportOptions
    from lampi.runs.scenario import Scenario


class Trace(TraceReader, AsDataFrame):
    """A recorded run: `trace[frame]` is a Result, and iterating gives them all in order.

    Wherever `node` may be left out, it is the network's subject.
    """

    def object(self, object_id: int) -> "Trace":
        """The trace of one tracked object, which answers every question about that object."""
        return _ObjectTrace(self.whole, object_id)

    @property
    def _whose(self) -> str:
        return "" if self.object_id in (None, NOBODY) else f" of object {self.object_id}"

    def _past_of(self, result: Result, node: str | None) -> TraceReader:
        """Where the frames before this one are to be found, since each object has a past of its own."""
        if (who := owner(self.layout, result, node)) is None:
            return self.whole
        return self.object(who) if self.object_id is None else self

    def messages(self, frame: int, node: str | None = None) -> list[RecordedMessage]:
        """The messages of a frame in logical time; with `node`, only those to, from or about it."""
        sent = sent_messages(self.slots, self[frame])
        if node is None:
            return sent
        names = set(self.layout.reached_by(node))
        return [message for message in sent if names & {message.sender, message.receiver, *message.over}]

    def why(
        self,
        frame: int,
        node: str | None = None,
        state: str | None = None,
        against: str | None = None,
        *,
        depth: int = USUAL_DEPTH,
    ) -> PrintableWhy:
        """Explain the belief in `state` against another state.

        By default the plain reasons weigh the two most believed, and the bars the first against the second.
        """
        result = self[frame]
        breakdown = weigh(self.layout, self.slots, result, node, state, against, depth)
        chosen = (state, against) != (None, None)
        return PrintableWhy.of(
            why_believed(self.layout, self._past_of(result, node), result, breakdown, chosen)
        )

    def why_changed(
        self,
        frame: int,
        node: str | None = None,
        state: str | None = None,
        against: str | None = None,
        *,
        since: "int | Trace | None" = None,
        depth: int = USUAL_DEPTH,
    ) -> PrintableWhy:
        """Explain how a belief changed since the frame before.

        `since` names another frame to compare with, or another run, whose frame of the same number is taken.
        """
        if (own := self._past_of(self[frame], node)).object_id != self.object_id and isinstance(own, Trace):
            if isinstance(since, Trace):
                since = cast(Trace, since._past_of(since[frame], node))
            return own.why_changed(frame, node, state, against, since=since, depth=depth)
        if isinstance(since, Trace):
            other, then, names = since, frame, (str(since.path), str(self.path))
        elif (number := self.neighbour(frame, backwards=True) if since is None else since) is not None:
            other, then, names = self, number, (f"frame {number}", f"frame {frame}")
        else:
            raise InputError(
                f"frame {self[frame].frame} is the first{self._whose}, so nothing has changed yet"
            )
        results = other[then], self[frame]
        new = weigh(self.layout, self.slots, results[1], node, state, against, depth)
        old = weigh(other.layout, other.slots, results[0], new.node, new.state, new.against, depth, new)
        chosen = (state, against) != (None, None)
        return PrintableWhy.of(why_changed((other, self), results, (old, new), names, chosen))

    def why_event(self, frame: int, *, depth: int = USUAL_DEPTH) -> PrintableWhy:
        """Explain the event that holds this frame: its start, its end, and the belief that announced it.

        If the scene has none, it is that of the most believed object that has one.
        """
        objects = sorted(self[frame].objects, key=lambda each: -each.belief) if self.object_id is None else []
        for trace in itertools.chain([self], (self.object(each.id) for each in objects)):
            if story := event_at(trace, frame):
                return trace._why_event(story, depth)
        raise InputError(
            f"frame {frame} is in no event{self._whose}; `lampi trace export --events` lists them"
        )

    def _why_event(self, story: EventStory, depth: int) -> PrintableWhy:
        rule = self.model.rules[story.start.rule]
        node, state = next((test.belief for test in rule.when if test.belief), (None, None))
        why = self.why(story.announced, *(rule.claim or (node, state)), depth=depth)
        span, began, *details = told(self, story)
        then = f"In frame {why.frame}: {why.sentences[0]}"
        return attrs.evolve(why, sentences=(span, began, then, *why.sentences[1:], *details))

    def changes(self) -> Iterator[Change]:
        """The start and the end of each event, as the run's events file has them."""
        return changes_in(self.model, self, finished=self.is_finished)

    def what_if(self, frame: int, evidence: Mapping[str, Any]) -> Result:
        """The result that the frame would have with these states, numbers or likelihoods.

        A value of None withdraws a finding.
        """
        return self._editable(frame).with_evidence(evidence)

    def sensitivity(self, frame: int, node: str | None = None) -> PrintableSensitivity:
        """What would flip the decision, which findings conflict, and which missing one is worth most."""
        return PrintableSensitivity.of(sensitivity(self._editable(frame), node))

    def numbers(self, frame: int, node: str | None = None, *, count: int = USUAL_COUNT) -> PrintableNumbers:
        """The table entries that a belief is most sensitive to, and the smallest change that flips it."""
        result = self[frame]
        return PrintableNumbers.of(numbers(self.layout, self._past_of(result, node), result, node, count))

    def in_conflict(self, frame: int) -> bool:
        """Whether the frame's findings are much less probable together than if they were independent."""
        return overall_conflict(self._editable(frame)) > CONFLICT

    def _editable(self, frame: int) -> EditableFrame:
        return EditableFrame(self.layout, self[frame], self.standing_before(frame))

    def diff(
        self,
        other: "Trace",
        node: str | None = None,
        frame: int | None = None,
        *,
        labels: Any = None,
        scenario: "Scenario | None" = None,
    ) -> PrintableDifference:
        """The set-up, decisions, beliefs and features that differ in another run of the same source.

        With `labels`, it also says which frames the other run mended and which it broke. `scenario` is needed
        only if it alone knows what their columns mean.
        """
        difference = PrintableDifference.of(compare(self, other, node, frame))
        if labels is not None:
            from lampi.experiments.mending import mending  # loads the plugins' machinery

            difference = attrs.evolve(difference, mending=mending(self, other, labels, node, scenario))
        name = other.layout.resolve(node)
        ours, theirs = self.layout.nodes.get(name), other.layout.nodes[name]
        if frame is None or not difference.beliefs or ours is None or ours.states != theirs.states:
            return difference
        return attrs.evolve(difference, why=other.why_changed(frame, name, since=self))

    def episodes(self, node: str | None = None) -> Iterator[Episode]:
        """Stretches of frames with one interpretation or, given a `node`, with one most believed state."""
        return episodes_of(self, self, node)

    def smoothed(self) -> Iterator[Result]:
        """Each result, with beliefs and advice that use the later frames as well as the earlier ones."""
        return hindsight.smoothed(self)

    def most_probable_sequence(self) -> dict[int, Mapping[str, str]]:
        """By frame, the states of all nodes that are the most probable together over the whole run."""
        return hindsight.most_probable_sequence(self)

    def export(self, path: StrPath | None, **options: "Unpack[ExportOptions]") -> None:
        """Write what the suffix names (docs/exports.md). With None, print a table."""
        from lampi.export.exporting import export

        export(self, path, **options)

    def to_arrow(self) -> Any:
        """The table that `export` writes with features. `to_pandas` and `to_polars` give the same."""
        from lampi.export.data_frame import arrow_table

        return arrow_table(self)

    def __repr__(self) -> str:
        return (
            f"<lampi trace {str(self.path)!r}{f', object {self.object_id}' * (self.object_id is not None)}>"
        )


class _ObjectTrace(ObjectReader, Trace):
    pass


def open_trace(path: StrPath) -> Trace:
    """Open a recorded run. It needs neither the plugins nor the video, and runs no code from the file."""
    return Trace(path)
