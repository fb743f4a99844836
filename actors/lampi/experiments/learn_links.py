"""Learning a network's links as well as its tables."""

from typing import Any

import attrs

from lampi.experiments.learn import Learned
from lampi.experiments.subjects import are_frames, dataset, model_of
from lampi.learning import structure
from lampi.learning.columns import nodes_for
from lampi.learning.options import LearningOptions
from lampi.learning.training import train
from lampi.model.model import Model
from lampi.network import Network


def learn_structure(
    data: Any, method: str = "chow-liu", root: str | None = None, *, nodes: Any = None, **options: Any
) -> Learned:
    """Learn links and tables: a "chow-liu" tree, a "tan" classifier of `root`, or a Rebane-Pearl "polytree".

    `nodes` is a network or scenario whose nodes are joined anew. Without it each column is a node, and the
    first is the root.
    """
    if nodes is None and are_frames(data):
        nodes = data.scenario
    model = structure.unlinked(Model(nodes_for(data)) if nodes is None else model_of(nodes))
    chosen, found = LearningOptions.of(model, options), dataset(nodes, data, model)
    cases = found.cases(model, unlabelled=True)
    model = structure.learn_structure(model, cases, method, root or model.subject, chosen.rebin)
    fit = train(model, found if are_frames(data) else cases, attrs.evolve(chosen, rebin=False))
    return Learned(Network.of(fit.model), fit)
