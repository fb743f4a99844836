"""One source of an archive: its files, whose they are, and its run."""

import contextlib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs

from lampi.errors import InputError
from lampi.files import Kind, replacing
from lampi.runs.identity import Identity, changes, digest_of, is_same
from lampi.runs.scenario import Scenario
from lampi.sources.content import content_digest
from lampi.store.reader import TraceReader


@attrs.frozen
class SourceJob:
    """A trace holds the identity of its run. A results file cannot, so a hidden receipt beside it does."""

    source: Path
    trace: Path | None
    results: Path | None
    identity: Identity
    """All but the source's content, which the worker reads."""
    overwrite: bool
    options: Mapping[str, Any]

    def clashes(self) -> bool:
        """Whether these files hold the work on a source that lies elsewhere and has other content."""
        receipt = self._receipt()
        if receipt.get("place") == self._place:
            return False
        owners = {each.get("source") for each in (self._traced(), receipt.get("identity", {}))} - {None}
        if owners and owners != {content_digest(self.source)}:
            return True
        # Results without a receipt may be of any source, unless their trace can be checked.
        if receipt or not (self.results and self.results.exists()):
            return False
        if not (self.trace and self.trace.exists()):
            return True
        # lampi 0.1.0 left no identity.
        return self.trace.parent != self.results.parent and bool(self._traced())

    def run(self, scenario: Scenario) -> tuple[str, bool]:
        """The summary, and whether an earlier run had already finished this very work."""
        identity = {**self.identity, "source": content_digest(self.source)}
        if not self.overwrite:
            if summary := self._finished(identity):
                return summary, True
            self._refuse_other_work(identity)
        resume = self.trace is not None and not self.overwrite
        outputs: dict[str, Any] = {"trace": self.trace, "results": self.results, "overwrite": self.overwrite}
        run = scenario.run(self.source, resume=resume, **outputs, **self.options)
        run.identity = identity  # a worker cannot find the files of plugins that were sent to it
        if not (self.results and self.results.exists()):
            self._sign(identity=identity)  # so that the name stays this source's if the run is killed
        summary = str(run.finish())
        self._sign(identity=identity, summary=summary, size=self.results and self.results.stat().st_size)
        return summary, False

    def _finished(self, identity: Identity) -> str | None:
        receipt = self._receipt()
        if not (
            self.results and self.results.is_file() and self.results.stat().st_size == receipt.get("size")
        ):
            return None
        is_traced = self.trace is None or is_same(self._traced(finished=True), identity)
        return receipt["summary"] if is_traced and is_same(receipt["identity"], identity) else None

    def _refuse_other_work(self, identity: Identity) -> None:
        """Results of the same source are replaced, as in a single run. A trace never is."""
        kept, changed = self.trace, changes(self._traced(), identity)
        if not changed and self.results and self.results.exists():
            kept = self.results
            changed = changes(self._receipt().get("identity", {}), {"source": identity["source"]})
        if changed:
            raise InputError(
                f"{kept} is of another source, network, plugin or option (this run differs in its "
                f"{' and '.join(changed)}); delete it, overwrite it or name another folder"
            )

    def _traced(self, finished: bool = False) -> Identity:
        if self.trace:
            with contextlib.suppress(InputError), TraceReader(self.trace) as trace:
                return trace.identity if trace.summary or not finished else {}
        return {}

    @property
    def _place(self) -> str:
        return digest_of(os.fspath(self.source.resolve()))

    @property
    def _receipt_path(self) -> Path | None:
        return self.results and self.results.with_name(f".{self.results.name}.receipt")

    def _receipt(self) -> dict[str, Any]:
        with contextlib.suppress(OSError, ValueError, TypeError):
            if self._receipt_path and "identity" in (
                receipt := dict(json.loads(self._receipt_path.read_bytes()))
            ):
                return receipt
        return {}

    def _sign(self, **receipt: object) -> None:
        if self._receipt_path:
            with replacing(self._receipt_path, Kind("receipt"), overwrite=True) as file:
                file.write(json.dumps({"place": self._place, **receipt}).encode())
