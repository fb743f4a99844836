"""What `lampi query` prints and writes."""

import math
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from lampi.errors import TooLarge
from lampi.files import printable
from lampi.inference.answers import Assignment, Estimate, Joint, Posterior
from lampi.inference.evidence import Evidence, read_findings
from lampi.model.model import Model

Answer = Posterior | Joint | Assignment

_BAR = 20
_MOST_TRACED = 2**22


def record(answer: Answer) -> dict[str, Any]:
    if isinstance(answer, Assignment):
        return {"most_probable": answer, "log_probability": answer.log_probability}
    found: dict[str, Any]
    if isinstance(answer, Joint):
        rows = [
            {"states": dict(zip(answer.names, key, strict=True)), "probability": p}
            for key, p in answer.items()
        ]
        found = {"joint": rows}
    else:
        found = {"beliefs": {name: dict(belief) for name, belief in answer.items()}}
    if isinstance(answer, Estimate):
        found["standard_error"] = {name: dict(error) for name, error in answer.standard_error.items()}
    return found | {"log_evidence": None if math.isnan(answer.log_evidence) else answer.log_evidence}


def text(answer: Answer) -> str:
    if isinstance(answer, Assignment):
        return f"{_aligned(list(answer.items()))}\nlog P(states, evidence) = {answer.log_probability:.6f}"
    if isinstance(answer, Joint):
        rows = [(*answer.names, "", ""), *((*states, _number(p), _bar(p)) for states, p in answer.items())]
    else:
        rows = list(_belief_rows(answer))
    if math.isnan(answer.log_evidence):
        return _aligned(rows)
    return f"{_aligned(rows)}\nlog P(evidence) = {answer.log_evidence:z.6f}".lstrip()


def _belief_rows(posterior: Posterior) -> Iterator[tuple[str, ...]]:
    errors = posterior.standard_error if isinstance(posterior, Estimate) else {}
    for name, belief in posterior.items():
        for at, (state, probability) in enumerate(belief.items()):
            error = f" ± {errors[name][state]:.6f}" if errors else ""
            yield "" if at else name, state, _number(probability) + error, _bar(probability)


def _number(probability: float) -> str:
    return f"{probability:.2e}" if 0 < probability < 1e-4 else f"{probability:.6f}"


def _bar(probability: float) -> str:
    return "█" * round(probability * _BAR) if sys.stdout.isatty() else ""


def _aligned(rows: Sequence[Sequence[str]]) -> str:
    rows = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def write_trace(model: Model, evidence: Evidence, path: Path, source: str, overwrite: bool) -> None:
    """The case as one frame through the node tasks."""
    from lampi.inference.timeslice import time_slice
    from lampi.results.advice import believing, judged
    from lampi.results.layout import BeliefLayout
    from lampi.results.result import Result
    from lampi.store.writer import TraceWriter
    from lampi.tasks.frames import one_frame

    if (size := time_slice(model).plan.message_size) > _MOST_TRACED:
        raise TooLarge(
            f"the messages hold {size:,} numbers, and a trace takes {_MOST_TRACED:,}; drop --trace"
        )
    findings = read_findings(model, evidence)
    propagation, slots = one_frame(model, findings)
    result = Result(
        0,
        source,
        0.0,
        target=None,
        values={},
        findings=findings,
        outside=tuple(findings),
        elapsed=None,
        **believing(BeliefLayout.of(model), propagation),
    )
    model = model.replace(objects=None) if model.objects else model  # a lone case has no objects
    header = {"scenario": "query", "source": source, "stills": True, "options": {}, "plugins": []}
    with TraceWriter(path, model, slots, header, overwrite=overwrite) as writer:
        writer.add(judged(model, result, None))
        writer.close({"frames": 1})
