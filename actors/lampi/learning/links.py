"""Learning the links in time of a network whose tables have been learned."""

import attrs

from lampi.learning.calibration import FEWEST_CHANGES, calibrated
from lampi.learning.dataset import Dataset
from lampi.learning.options import LearningOptions
from lampi.learning.parameters import Fit
from lampi.learning.prediction import predicted_alone
from lampi.learning.through_time import follow_and_count
from lampi.learning.transitions import LinkEvidence, averaged, counted_rates, with_rates
from lampi.model.graph import tree_of, trees
from lampi.model.model import Model

_ENOUGH_LABELLED = 0.5
"""If at least this share of the frames is labelled, the labels alone give the rates."""


def learn_links(earlier: Model, fit: Fit, data: Dataset, options: LearningOptions) -> Fit:
    """Each tree's rates are counted or inferred, and then what time does to its evidence is fitted."""
    model, (tables, chosen) = fit.model, options.chosen(earlier)
    linked = [name for name, node in model.nodes.items() if node.link]
    if chosen.isdisjoint(linked) or not (data.elapsed > 0).any():
        return fit
    rows = data.truest(model.subject)
    frames = data.cases(model, unlabelled=True).rows(rows).binned(model.nodes)
    evidence = data.evidence(model, [model.subject])
    several = evidence.count > data.frames
    evidence = (
        evidence.rows(predicted_alone(model, data, model.subject, evidence)[1]) if several else evidence
    )
    # Frames with no label teach the tables only where they would without links in time.
    may_use_all = not options.add and (data.labels is None or options.unlabelled)
    tables = {name for name in tables if may_use_all and name in fit.counted and not model.nodes[name].scores}

    nodes, found = dict(model.nodes), dict[str, LinkEvidence]()
    for members in trees(model):
        tree, seen = tree_of(model, members[0]), dict[str, LinkEvidence]()
        for name in chosen.intersection(members, linked):
            rates, seen[name] = counted_rates(tree.nodes[name], frames, data.elapsed)
            if rates is not None:
                tree = tree.replace(nodes={**tree.nodes, name: with_rates(tree.nodes[name], rates)})
        unlabelled = {name: int((frames.code(name) < 0).sum()) for name in seen}
        own, has_evidence = frames.columns(tree.nodes), any(evidence.informed(name).any() for name in members)
        if has_evidence and (sparse := [n for n in seen if unlabelled[n] > _ENOUGH_LABELLED * data.frames]):
            tree = follow_and_count(tree, own, data.elapsed, sparse, tables, options)
            seen |= {name: attrs.evolve(seen[name], inferred=unlabelled[name]) for name in sparse}
        scored = [name for name in members if name in seen and seen[name].changes >= FEWEST_CHANGES]
        if scored and has_evidence:
            truths = {name: frames.code(name) for name in scored}
            changes = {name: seen[name].changes for name in scored}
            tree = calibrated(tree, evidence.columns(tree.nodes), data.elapsed, truths, changes)
            seen |= {n: attrs.evolve(seen[n], calibrated=data.frames - unlabelled[n]) for n in scored}
        nodes |= tree.nodes
        found |= {
            name: seen[name] for name in members if name in seen and (seen[name].pairs or seen[name].inferred)
        }
    if options.add:
        nodes |= {name: averaged(earlier.nodes[name], nodes[name]) for name in found}
    return attrs.evolve(fit, model=model.replace(nodes=nodes), links=found)
