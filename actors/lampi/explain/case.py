"""One case of evidence as the result of a lone frame, to be questioned as a trace's frames are."""

from lampi.errors import ImpossibleEvidence
from lampi.explain.looped import lone_propagation
from lampi.explain.messages import connected, has_loops
from lampi.explain.numbers import Numbers, numbers
from lampi.explain.weights import weigh
from lampi.explain.why import Why, why_believed
from lampi.inference.evidence import Evidence, node_named, read_findings, stated
from lampi.inference.temporal import propagate
from lampi.model.graph import with_ancestors
from lampi.model.model import Model
from lampi.model.values import plain_value
from lampi.results.advice import judged
from lampi.results.layout import BeliefLayout
from lampi.results.result import Result


def why_of_case(
    model: Model, evidence: Evidence | None, node: str | None, state: str | None, against: str | None
) -> Why:
    layout, result = _lone_frame(model, evidence, node)
    breakdown = weigh(layout, (), result, node, state, against)
    return why_believed(layout, None, result, breakdown, chosen=(state, against) != (None, None))


def numbers_of_case(model: Model, evidence: Evidence | None, node: str | None, count: int) -> Numbers:
    layout, result = _lone_frame(model, evidence, node)
    return numbers(layout, None, result, node, count)


def _lone_frame(model: Model, evidence: Evidence | None, node: str | None) -> tuple[BeliefLayout, Result]:
    """Only the nodes that can bear on the answer are kept. So are the rules, if they test beliefs alone."""
    findings, values = read_findings(model, evidence), {}
    for name, value in stated(evidence):
        measured = node_named(model, name)
        if name in findings and not isinstance(value := plain_value(value), str):
            if measured.scores:
                value = dict(zip(measured.scores.names, measured.score_vector(value).tolist(), strict=True))
            values[measured.reads] = value
    tested = [test.belief for rule in model.rules for test in rule.when]
    needed = {BeliefLayout.of(model).resolve(node), model.subject, *findings, *(it[0] for it in tested if it)}
    kept = with_ancestors(model, (it for it in model.nodes if needed & {it, *model.copies[it]}))
    layout = BeliefLayout.of(model.replace(nodes=kept.nodes, rules=model.rules if all(tested) else ()))
    is_looped = has_loops(connected(layout, layout.resolve(node)))
    propagation = (lone_propagation if is_looped else propagate)(layout.model, findings)
    if propagation.impossible:
        raise ImpossibleEvidence(propagation.impossible)
    result = Result(
        0, "", 0.0, layout.named(propagation.beliefs), None, values, findings, (), None, propagation
    )
    return layout, judged(layout.model, result, None)
