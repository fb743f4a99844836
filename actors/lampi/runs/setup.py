"""The options that a run and a session share."""

import itertools
from pathlib import Path

import attrs

from lampi.errors import InputError, unknown
from lampi.files import Inputs, StrPath, check_output
from lampi.loops.blocking import BACKENDS
from lampi.results.events_file import EVENTS
from lampi.results.file import RESULTS
from lampi.store.writer import TRACE


@attrs.frozen(kw_only=True)
class Setup:
    """docs/scenarios.md says what each option does."""

    stills: bool = False
    trace: StrPath | None = None
    overwrite: bool = False
    thumbnails: bool = True
    results: StrPath | None = None
    events: StrPath | None = None
    strict: bool = False
    timeout: float | None = None
    backend: str = "trio"

    def __attrs_post_init__(self) -> None:
        if self.backend not in BACKENDS:
            raise unknown("backend", self.backend, BACKENDS)
        named = {"trace": self.trace, "results": self.results, "events": self.events}
        paths = {what: Path(path).resolve() for what, path in named.items() if path}
        for one, other in itertools.combinations(paths, 2):
            if paths[one] == paths[other]:
                raise InputError(f"the {one} and the {other} cannot both be written to {named[one]}")

    def check_outputs(self, inputs: Inputs, resume: bool = False) -> None:
        """Refuse, before the work starts, an output that would replace the wrong thing."""
        inputs = list(inputs)
        if self.trace:
            check_output(self.trace, TRACE, self.overwrite or resume, inputs)
        if self.results:
            check_output(self.results, RESULTS, self.overwrite, [*inputs, self.trace])
        if self.events:
            check_output(self.events, EVENTS, self.overwrite, [*inputs, self.trace, self.results])
