"""What each witness says: the likelihood of its findings, for each state of the linked nodes above it."""

import math
from collections.abc import Collection, Sequence

import attrs
import numpy as np

from lampi.inference.factors import Factors
from lampi.inference.log_plan import LogPlan, log_findings
from lampi.model.model import Model
from lampi.model.table import Floats
from lampi.model.witnesses import Witness
from lampi.tables.cases import Cases, Ints


def hearing(model: Model, witnesses: Sequence[Witness], observed: Collection[str]) -> LogPlan:
    """A plan that takes the findings on the `observed` nodes, and gives each witness's likelihood.

    Every witness is cut loose, and hangs from its own stand-ins for the linked nodes, which have no prior.
    A witness that hangs from none gives the joint probability of its findings and its first node.
    """
    families: dict[str, Sequence[str]] = {}
    tables, wanted = [], []
    for witness in witnesses:
        own = witness.nodes == witness.about
        stand_ins = {name: name if own else f"{name}\0{witness.name}" for name in witness.about}
        for name, stand_in in stand_ins.items():
            families[stand_in] = [stand_in]
            tables.append(np.ones(len(model.nodes[name].states)))
        for name in () if own else witness.nodes:
            families[name] = [*(stand_ins.get(parent, parent) for parent in model.nodes[name].parents), name]
            tables.append(model.nodes[name].table)
        wanted.append(list(stand_ins.values()) or [witness.name])
    order = [name for name in families if name not in model.nodes]
    order += [name for name in model.order if name in families]
    factors = Factors.build(list(families), list(families.values()), tables, order)
    return LogPlan(factors, [[name] for name in observed], wanted)


@attrs.frozen(eq=False)
class Testimony:
    """The logarithms of the witnesses' likelihoods in all the frames of a table."""

    logs: list[Floats]
    """For each witness, a row per pattern of findings."""
    pattern: Ints
    """The pattern of each frame."""

    @classmethod
    def of(cls, model: Model, witnesses: Sequence[Witness], cases: Cases, arithmetic: int) -> "Testimony":
        heard = cases.columns({name for witness in witnesses for name in witness.nodes})
        patterns, pattern = _patterns(heard)
        if not witnesses:
            return cls([], pattern)
        plan = hearing(model, witnesses, patterns.keys())
        logs = plan.solve(
            lambda rows: (log_findings(patterns, name, rows) for name in patterns), patterns.count, arithmetic
        )
        return cls(logs, pattern)


def _patterns(cases: Cases) -> tuple[Cases, Ints]:
    """Every combination of states, if there are fewer of those than frames, and which one each frame has."""
    sizes = [len(cases.states[name]) + 1 for name in cases]
    if cases.likelihoods or math.prod(sizes) > cases.count:
        return cases, np.arange(cases.count, dtype=np.int32)
    pattern = np.zeros(cases.count, np.int32)
    for name, size in zip(cases, sizes, strict=True):
        pattern *= size
        pattern += cases.codes[name]
        pattern += 1
    every = np.indices(sizes, np.int16).reshape(len(sizes), math.prod(sizes)) - 1
    return Cases(math.prod(sizes), cases.states, dict(zip(cases, every, strict=True))), pattern
