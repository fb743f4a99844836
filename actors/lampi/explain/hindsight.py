"""What a recorded run says about each frame when the later frames are taken into account too."""

from collections.abc import Iterator, Mapping

import attrs
import numpy as np

from lampi.model.node import Finding
from lampi.results.advice import believing, in_turn
from lampi.results.lanes import of_object
from lampi.results.result import Result
from lampi.store.reader import TraceReader


def smoothed(trace: TraceReader) -> Iterator[Result]:
    from lampi.explain.object_hindsight import Hindsight  # these load numba
    from lampi.inference import temporal

    if trace.model.objects:
        results, who = Hindsight(trace.whole).smoothed(), trace.object_id
        yield from results if who is None else filter(None, (of_object(result, who) for result in results))
        return

    sequence, _ = temporal.solved(trace.model, *temporal.as_table(trace.model, _evidence(trace)))
    beliefs = sequence.beliefs(list(trace.layout.nodes), smoothed=True)
    rows = zip(trace, np.hstack([beliefs[name] for name in trace.layout.nodes]), strict=False)
    revised = (
        attrs.evolve(result, **believing(trace.layout, attrs.evolve(result.propagation, beliefs=row)))
        for result, row in rows
    )
    yield from in_turn(trace.model, revised)


def most_probable_sequence(trace: TraceReader) -> dict[int, Mapping[str, str]]:
    from lampi.explain.object_hindsight import Hindsight  # these load numba
    from lampi.inference import temporal

    if trace.model.objects:
        return Hindsight(trace.whole).most_probable_sequence(trace.object_id)

    sequence, _ = temporal.solved(
        trace.model, *temporal.as_table(trace.model, _evidence(trace)), maximise=True
    )
    columns = {
        name: np.take(node.states, sequence.path(name)).tolist() for name, node in trace.layout.nodes.items()
    }
    rows = (dict(zip(columns, states, strict=True)) for states in zip(*columns.values(), strict=True))
    return dict(zip(trace.frames, rows, strict=False))


def _evidence(trace: TraceReader) -> Iterator[tuple[Mapping[str, Finding], float | None]]:
    return (({} if it.propagation.impossible else it.findings, it.elapsed) for it in trace)
