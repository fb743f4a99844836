"""Learning a network's tables, with a report of what was learned."""

from collections.abc import Iterator
from typing import Any

import attrs
from rich.console import RenderableType

from lampi.experiments.report import Report, table
from lampi.experiments.subjects import are_frames, dataset, for_detectors, has_objects, model_of, notes_on
from lampi.learning import parameters
from lampi.learning.dataset import timing_among
from lampi.learning.options import LearningOptions
from lampi.learning.training import lessons_in, train
from lampi.model.feature import Feature
from lampi.model.objects import EACH_DETECTOR
from lampi.model.sharing import rejoined
from lampi.network import Network
from lampi.one_off import one_off
from lampi.tables.weights import weighted

_MOST_ROWS = 50


@attrs.frozen(eq=False, repr=False)
class Learned(Report):
    """A new network. Printing this shows what each table was learned from."""

    network: Network
    fit: parameters.Fit
    notes: tuple[str, ...] = ()

    def parts(self) -> Iterator[RenderableType | str]:
        fit = self.fit
        if len(fit.counted) <= _MOST_ROWS:
            rows = (
                [name, self._way(name), f"{cases:,}", f"{fit.inferred[name]:,}"]
                for name, cases in fit.counted.items()
            )
            yield table(["table", "learned by", "labelled cases", "inferred cases"], rows, text_columns=2)
            yield ""
        yield f"Read {fit.cases:,} cases and learned {len(fit.counted):,} tables."
        if inferred := sum(map(bool, fit.inferred.values())):
            fewest = min(fit.counted, key=fit.counted.__getitem__)
            yield (
                f"{inferred:,} of them rest on inferred states; "
                f"{fewest} has the fewest labelled cases, {fit.counted[fewest]:,}."
            )
        if fit.histories:
            yield f"EM took {max(map(len, fit.histories))} iterations."
        guessed = {name: it for name, it in fit.standings.items() if it.doubt is not None}
        for name, standing in guessed.items():
            yield f"{standing}"
            if name in fit.links:
                yield f"Learned the rates of change of {name} from the labels and those guesses."
        for name, seen in (it for it in fit.links.items() if it[0] not in guessed):
            inferred_too = f", and from {seen.inferred:,} frame(s) that EM inferred" * bool(seen.inferred)
            yield (
                f"Learned the rates of change of {name} from {seen.pairs:,} pair(s) of successive labelled "
                f"frames, with {seen.changes:,} change(s){inferred_too}."
            )
            yield (
                f"Fitted its trust and its evidence's renewal times to {seen.calibrated:,} labelled frames."
                if seen.calibrated
                else "Too few changes are labelled to fit its trust and its evidence's renewal times."
            )
        if kept := [name for name, node in fit.model.nodes.items() if node.link and name not in fit.links]:
            yield f"These links in time were not learned, and stay as they were: {parameters.listed(kept)}."
        too_few = filter(None, (standing.too_few for standing in fit.standings.values()))
        yield from (f"Note: {note}." for note in (*fit.gaps(), *self.notes, *too_few))

    def _way(self, name: str) -> str:
        fit, node = self.fit, self.fit.model.nodes[name]
        if name in fit.hidden:
            return "inference: it is hidden"
        if node.scores:
            return f"regression on {len(node.scores.names)} score(s)"
        standings = [fit.standings[each] for each in (name, *node.parents) if each in fit.standings]
        inferring = "EM" if fit.histories else "inference"
        inferring = "guessing" if any(it.doubt is not None for it in standings) else inferring
        ways = {"counting": fit.counted[name], inferring: fit.inferred[name]}
        way = " and ".join(way for way, cases in ways.items() if cases)
        return way if node.bins is None else f"{way} in {len(node.states) - bool(node.nothing)} bins"


@one_off()
def learn(network: Any, data: Any, **options: Any) -> Learned:
    """Learn the tables of a network or scenario afresh, or with `add=True` add to their counts.

    `data` is what `lampi.observe` gave, or cases in any form that `Network.fit` takes. For cases,
    links in time are learned from the columns `sequence` and `time`. docs/learning.md lists the options.
    """
    if has_objects(data):
        network, data, options = _ready_to_learn_objects(network, data, options)
    model, timing = model_of(network), timing_among(options)
    data = weighted(data, model, options.pop("weights", None))
    chosen = LearningOptions.of(model, options)
    found = (
        dataset(network, data, **timing) if are_frames(data) else lessons_in(data, model, chosen, **timing)
    )
    fit = train(model.split, found, chosen)
    if has_objects(data) and any(
        Feature.parse(it.feature).is_count for it in model.nodes.values() if it.feature
    ):
        # The scene's counts follow from the objects' tables, so they are known only now.
        fit = train(model.split, dataset(network, data, rejoined(fit.model, model)), chosen)
    return Learned(Network.of(rejoined(fit.model, model)), fit, notes_on(data, found, model))


def _ready_to_learn_objects(
    network: Any, data: Any, options: dict[str, Any]
) -> tuple[Any, Any, dict[str, Any]]:
    """True boxes first teach association. Bins that were meant for any detector give way to learned ones."""
    from lampi.experiments.tracking import with_fitted_association

    scenario = for_detectors(network, data)
    if options.get("add"):
        return scenario, data, options
    if data.has_true_boxes and not options.get("only"):
        scenario, data = with_fitted_association(scenario, data)
    is_general = any(node.feature == EACH_DETECTOR for node in model_of(network).nodes.values())
    return scenario, data, {"rebin": is_general} | options


def merge(*networks: Network) -> Network:
    """The first network with the counts of all of them, as if it had learned from all their cases."""
    return Network.of(parameters.merge([model_of(network) for network in networks]))
