"""Telling the events file about each start and end exactly once, also when a run is resumed."""

from collections.abc import Callable, Sequence

from lampi.model.model import Model
from lampi.results.advice import changes_in
from lampi.results.events import Change
from lampi.results.events_file import EventsWriter
from lampi.store.reader import TraceReader


class Announcer:
    """`earlier` is the trace that the run carries on, and `commit` puts the run's frames on the disk."""

    def __init__(
        self, writer: EventsWriter, model: Model, earlier: TraceReader | None, commit: Callable[[], object]
    ) -> None:
        self._writer, self._model, self._commit = writer, model, commit
        # A file can be compared with what the trace says it should hold. A pipe has had all that already.
        self._unchecked = earlier if not writer.is_stream else None
        self._has_ended = writer.is_stream and earlier is not None and bool(earlier.summary)

    def catch_up(self) -> None:
        """Call this before a frame is added to the trace."""
        if self._unchecked is not None:
            self._writer.add(changes_in(self._model, self._unchecked, finished=False))
            self._unchecked = None

    def add(self, changes: Sequence[Change]) -> None:
        self._has_ended = False
        if changes and self._writer.is_stream:
            self._commit()  # or else a resumed run might come to this frame again
        self._writer.add(changes)

    def finish(self, closing: Sequence[Change]) -> None:
        self.catch_up()
        self._writer.add(() if self._has_ended else closing)
        self._writer.drop_the_rest()
