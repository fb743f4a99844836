"""The options that a run and a session share."""

from pathlib import Path

import attrs

from lampi.errors import InputError, unknown
from lampi.files import StrPath
from lampi.loops.blocking import BACKENDS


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
