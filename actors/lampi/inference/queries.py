"""Exact answers about one network, with plans kept for the questions that come again."""

import functools
import itertools
import math
import threading
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from lampi.errors import ImpossibleEvidence, InputError, TooLarge
from lampi.inference import solving
from lampi.inference.answers import Assignment, Joint, Layout, Posterior
from lampi.inference.arrays import Codes, Ints
from lampi.inference.evidence import Evidence, Findings, conflict, node_named, read_findings
from lampi.inference.factors import Factors, ints, logarithm
from lampi.inference.limits import MEMORY, MOST_JOINT
from lampi.inference.plan import Plan, Shape, make_plan
from lampi.inference.solving import Engine, solve, sweep
from lampi.model.model import Model
from lampi.model.table import Floats

Names = tuple[str, ...]

_MOST_PLANS = 128
_MOST_PLAN_BYTES = 2**24
_MOST_PLACES = 2**16
_CODE = np.dtype(np.int16)
_NOBODY: Names = ()
_NOTHING_GIVEN = np.empty((0, 1))


class Case(NamedTuple):
    """Findings as a plan takes them: states to slice by, and likelihoods scaled to at most 1."""

    hard: Names
    soft: Names
    codes: Codes
    given: Floats
    log_scale: float

    @classmethod
    def of(cls, model: Model, findings: Findings) -> "Case":
        hard = {name: found for name, found in findings.items() if isinstance(found, int)}
        soft = {name: found.tolist() for name, found in findings.items() if not isinstance(found, int)}
        vectors = model.for_copies(soft).values()
        scales = [max(vector) for vector in vectors]
        given = np.array(
            [weight / scale for vector, scale in zip(vectors, scales, strict=True) for weight in vector]
        )
        codes = np.array([*hard.values()], np.int16)
        return cls(tuple(hard), tuple(soft), codes[:, None], given[:, None], sum(map(math.log, scales)))


class Queries:
    """Safe to share between threads: a query changes nothing but the store of plans."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.factors = Factors.of(model)
        spelled = functools.cache(lambda states: {state: at for at, state in enumerate(states)})
        nodes = (*model.nodes.values(), *(() if model.split is model else model.split.nodes.values()))
        self.positions = {node.name: spelled(node.states) for node in nodes}
        self._states = {node.name: (self.positions[node.name], node) for node in nodes}
        self._alone = dict(zip(self.factors.names, itertools.count(len(self.factors.names))))
        self._plans: dict[Hashable, Plan] = {}
        self._plan_bytes = 0
        self._lock = threading.Lock()
        self.targets = functools.lru_cache(min(_MOST_PLANS, 2 + _MOST_PLACES // len(nodes)))(
            self._read_targets
        )

    def _read_targets(self, targets: Names | None) -> tuple[Layout, Ints]:
        layout = Layout.of(self.model, self._states, targets)
        return layout, ints(map(self._alone.__getitem__, layout.places))

    def numbers(self, names: Iterable[str]) -> Ints:
        return ints(map(self.factors.number.__getitem__, names))

    def inputs(self, hard: Names, soft: Names) -> tuple[Ints, Ints]:
        """The `rows` and `given` of a plan for findings on these nodes."""
        number, given = self.factors.number, []
        rows, places = [-1] * len(number), dict(zip(hard + soft, itertools.count()))
        for name, at in (places if self.model.split is self.model else self.model.for_copies(places)).items():
            if at < len(hard):
                rows[number[name]] = at
            else:
                given.append(self._alone[name])
        return ints(rows), ints(given)

    def _remember(self, key: Hashable, plan: Plan) -> None:
        """The oldest plans give way when there are too many, or they are too large."""
        with self._lock:
            if self._plans.setdefault(key, plan) is plan:
                self._plan_bytes += plan.bytes
            while len(self._plans) > (_MOST_PLANS if self._plan_bytes <= _MOST_PLAN_BYTES else 1):
                self._plan_bytes -= self._plans.pop(next(iter(self._plans))).bytes

    def forget(self) -> None:
        """Drop the stored plans."""
        with self._lock:
            self._plans, self._plan_bytes = {}, 0
        self.targets.cache_clear()

    def plan(
        self, hard: Names, soft: Names, key: Hashable, wanted: Ints, shape: Shape, memory: float
    ) -> Plan:
        """The plan for the `wanted` scopes. `key` identifies them among the stored plans."""
        key = (hard, soft, key, shape, memory)
        if (plan := self._plans.get(key)) is None:
            plan = make_plan(self.factors, *self.inputs(hard, soft), wanted, shape=shape, memory=memory)
            self._remember(key, plan)
        return plan

    def marginals(
        self, evidence: Evidence | None, targets: Names | None, engine: Engine = sweep, memory: float = MEMORY
    ) -> Posterior:
        positions, evidence = self.positions, {} if evidence is None else evidence
        try:  # a short cut for the usual evidence, in which every value is the name of a state
            codes = np.array([positions[name][state] for name, state in evidence.items()], _CODE)[:, None]
            hard, soft, given, log_scale = tuple(evidence.keys()), _NOBODY, _NOTHING_GIVEN, 0.0
        except (KeyError, TypeError, AttributeError):
            hard, soft, codes, given, log_scale = Case.of(self.model, read_findings(self.model, evidence))
        layout, wanted = self.targets(targets)
        plan = self.plan(hard, soft, targets, wanted, "one" if engine is sweep else "nodes", memory)
        answer = solve(plan, self.factors, codes, given, engine).ravel()
        if answer.item(-1) == -math.inf:
            raise self.impossible(read_findings(self.model, evidence))
        if log_scale:
            answer[-1] += log_scale
        return Posterior(layout, answer)

    def joint(self, names: Sequence[str], evidence: Evidence | None, memory: float) -> Joint:
        nodes = [node_named(self.model, name) for name in names]
        if shared := [node.name for node in nodes if node.shared]:
            raise InputError(f"{shared[0]!r} is a shared leaf; name one of {self.model.copies[shared[0]]}")
        if not nodes or len(set(names)) < len(names):
            raise InputError(f"a joint distribution needs some nodes, each named once, got {list(names)}")
        shape = [len(node.states) for node in nodes]
        if math.prod(shape) > MOST_JOINT or len(shape) > 64:
            raise TooLarge(
                f"the joint distribution of {len(nodes)} nodes has {math.prod(shape):,} entries, and the "
                f"limit is {MOST_JOINT:,}; ask for fewer nodes, or for the most probable explanation"
            )

        findings = read_findings(self.model, evidence)
        case = Case.of(self.model, findings)
        key = ("joint", case.hard, case.soft, tuple(names), memory)
        if (plan := self._plans.get(key)) is None:
            factors, wanted = self.factors.with_scopes([self.numbers(names).tolist()])
            plan = make_plan(factors, *self.inputs(case.hard, case.soft), wanted, memory=memory)
            self._remember(key, plan)
        answer = solve(plan, self.factors, case.codes, case.given)
        if answer.item(-1) == -math.inf:
            raise self.impossible(findings)
        return Joint(nodes, answer[:-1].reshape(shape), answer.item(-1) + case.log_scale)

    def most_probable(self, evidence: Evidence | None, memory: float) -> Assignment:
        findings = read_findings(self.model, evidence)
        case = Case.of(self.model, findings)
        key = ("most probable", case.hard, case.soft, memory)
        if (plan := self._plans.get(key)) is None:
            rows, given = self.inputs(case.hard, case.soft)
            plan = make_plan(self.factors, rows, given, ints(()), everything=True, memory=memory)
            self._remember(key, plan)
        states, value = solving.maximise(plan, self.factors.logs, case.codes, logarithm(case.given))
        if value == -math.inf:
            raise self.impossible(findings)
        return Assignment(self.model.split.nodes.values(), states.tolist(), value + case.log_scale)

    def impossible(self, findings: Findings) -> ImpossibleEvidence:
        def possible(some: Findings) -> bool:
            case = Case.of(self.model, some)
            plan = make_plan(self.factors, *self.inputs(case.hard, case.soft), ints(()))
            return solve(plan, self.factors, case.codes, case.given).item(-1) > -math.inf

        return ImpossibleEvidence(conflict(self.model, findings, possible))
