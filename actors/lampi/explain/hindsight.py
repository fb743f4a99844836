"""What a recorded run says about each frame when the later frames are taken into account too."""

from collections.abc import Iterator, Mapping

import attrs

from lampi.model.node import Finding
from lampi.results.advice import rejudged
from lampi.results.result import Result
from lampi.store.reader import TraceReader


def smoothed(trace: TraceReader) -> Iterator[Result]:
    from lampi.inference import temporal  # loads numba

    for result, later in zip(trace, temporal.smoothed(trace.model, _evidence(trace)), strict=False):
        propagation = attrs.evolve(result.propagation, beliefs=later.beliefs)
        yield rejudged(trace.model, trace.layout, result, propagation)


def most_probable_sequence(trace: TraceReader) -> dict[int, Mapping[str, str]]:
    from lampi.inference import temporal  # loads numba

    sequence = temporal.most_probable_sequence(trace.model, _evidence(trace))
    return dict(zip(trace.frames, sequence, strict=False))


def _evidence(trace: TraceReader) -> Iterator[tuple[Mapping[str, Finding], float | None]]:
    return (({} if it.propagation.impossible else it.findings, it.elapsed) for it in trace)
