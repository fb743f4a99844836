"""Comparing two runs by labels: which frames the second put right, and which it made wrong."""

import importlib.metadata

from lampi.errors import InputError
from lampi.experiments.clips import Clip
from lampi.experiments.labels import LabelFile, Labels
from lampi.explain.diff import Mending, paired
from lampi.network import Network
from lampi.results.result import Result
from lampi.runs import registry
from lampi.runs.scenario import Scenario
from lampi.sensing.registry import SCENARIO_GROUP
from lampi.sensing.sensor import Measurement
from lampi.store.reader import TraceReader


def mending(
    first: TraceReader, second: TraceReader, labels: Labels, node: str | None, scenario: Scenario | None
) -> Mending:
    """`scenario` says what the labels' columns mean. The default is the registered one that made the run."""
    name = first.layout.resolve(second.layout.resolve(node))
    reader = Scenario(Network.of(second.model), labels=(scenario or registered_scenario(second)).labels)
    frames = [Measurement(it.frame, it.source, it.time, it.elapsed, [it.values], {}, ()) for it in second]
    stills = bool(second.header.get("stills"))
    [clip], _ = LabelFile(labels, reader).assign([Clip(str(second.path), stills, not stills, {}, frames)])
    truth = {
        it.frame: reader.label(it.labels, it.candidates[0]).get(name) for it in clip.measurements if it.labels
    }
    verdicts = [
        (one.frame, _leading(first, one, name) == state, _leading(second, other, name) == state)
        for one, other in paired(first, second)
        if (state := truth.get(one.frame))
    ]
    if not verdicts:
        raise InputError(
            f"no frame that both runs have is labelled for {name!r}; if the columns have other names, "
            "name the scenario that reads them"
        )
    return Mending(
        name,
        len(verdicts),
        (sum(before for _, before, _ in verdicts), sum(after for _, _, after in verdicts)),
        tuple(frame for frame, before, after in verdicts if after > before),
        tuple(frame for frame, before, after in verdicts if after < before),
    )


def registered_scenario(trace: TraceReader) -> Scenario:
    """A trace can name only an installed scenario here, and never a script, so no code comes from it."""
    name = trace.header.get("scenario")
    if name in importlib.metadata.entry_points(group=SCENARIO_GROUP).names:
        return registry.scenario(name)
    return Scenario(Network.of(trace.model))


def _leading(trace: TraceReader, result: Result, node: str) -> str:
    belief = trace.layout.belief(result.propagation.beliefs, node)
    return max(belief, key=belief.__getitem__)
