"""The options that a run and a session share."""

from pathlib import Path

import attrs

from lampi.errors import InputError, unknown
from lampi.files import Inputs, StrPath, check_output
from lampi.loops.blocking import BACKENDS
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
    strict: bool = False
    timeout: float | None = None
    backend: str = "trio"

    def __attrs_post_init__(self) -> None:
        if self.backend not in BACKENDS:
            raise unknown("backend", self.backend, BACKENDS)
        if self.trace and self.results and Path(self.trace).resolve() == Path(self.results).resolve():
            raise InputError(f"the trace and the results cannot both be written to {self.trace}")

    def check_outputs(self, inputs: Inputs, resume: bool = False) -> None:
        """Refuse, before the work starts, a trace or results file that would replace the wrong thing."""
        inputs = list(inputs)
        if self.trace:
            check_output(self.trace, TRACE, self.overwrite or resume, inputs)
        if self.results:
            check_output(self.results, RESULTS, self.overwrite, [*inputs, self.trace])
