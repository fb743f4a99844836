"""Editing, interventions, sampling, graph questions and data frames beside pyAgrum and pgmpy.

python benchmarks/everyday.py [NETWORK:CASES...]
"""

import logging
import sys
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas
import pyagrum
import pyagrum.skbn
from pgmpy.factors.discrete import TabularCPD
from pgmpy.inference import VariableElimination
from pgmpy.models import DiscreteBayesianNetwork

import lampi
from inference_cases import leaves, public_networks, twin
from lampi.classifier import NetworkClassifier
from learning import PEERS, compared
from timing import print_table


def in_pgmpy(network: lampi.Network) -> DiscreteBayesianNetwork:
    built = DiscreteBayesianNetwork(network.links)
    built.add_nodes_from(network.nodes)
    for name, node in network.nodes.items():
        states = {each: list(network.nodes[each].states) for each in (name, *node.parents)}
        columns = node.table.reshape(-1, len(node.states)).T
        built.add_cpds(TabularCPD(name, len(columns), columns, node.parents, node.table.shape[:-1], states))
    return built


def questions(net: lampi.Network, count: int) -> Iterator[list[str]]:
    agrum, pgm, case = twin(net), in_pgmpy(net), {name: cells[0] for name, cells in net.sample(1).items()}
    effect = max(leaves(net), key=lambda name: len(net.markov_blanket(name)))
    cause, seen = net.nodes[effect].parents[0], {name: case[name] for name in leaves(net)[:2]}
    inner = [name for name in net.model.order if net.model.children[name]]

    def by_agrum(bn: pyagrum.BayesNet, evidence: dict[str, str], *targets: str) -> pyagrum.Tensor:
        engine = pyagrum.LazyPropagation(bn)
        engine.setEvidence(evidence)
        engine.addJointTarget(set(targets))
        return engine.jointPosterior(set(targets))

    def drawn_by_agrum(evidence: dict[str, str]) -> pandas.DataFrame:
        generator = pyagrum.BNDatabaseGenerator(agrum)
        generator.drawSamples(count, evidence) if evidence else generator.drawSamples(count)
        return generator.to_pandas()

    yield compared(
        "an intervention and one belief",
        lambda: net.do({cause: case[cause]}).query(None, effect),
        pyAgrum=lambda: pyagrum.causalImpact(pyagrum.CausalModel(agrum), on=effect, doing=cause),
        pgmpy=lambda: VariableElimination(pgm.do(cause)).query([effect], {cause: case[cause]}),
    )
    for size in {3, min(len(inner), 14)}:
        some = inner[:size]
        yield compared(
            f"the most probable states of {size} nodes",
            lambda some=some: net.most_probable(seen, some),
            pyAgrum=lambda some=some: by_agrum(agrum, seen, *some).argmax(),
            pgmpy=lambda some=some: VariableElimination(pgm).map_query(some, seen, show_progress=False),
        )
    yield compared(
        f"{count:,} samples as a data frame",
        lambda: net.sample(count).to_pandas(),
        pyAgrum=lambda: drawn_by_agrum({}),
        pgmpy=lambda: pgm.simulate(count, show_progress=False),
    )
    yield compared(  # pgmpy is over ten times slower than pyAgrum, and takes minutes on large networks
        "the same, given two findings",
        lambda: net.sample(count, evidence=seen).to_pandas(),
        pyAgrum=lambda: drawn_by_agrum(seen),
    )
    root, given = inner[0], [name for name in inner[1:] if name != cause][-2:]
    yield compared(
        "d-separation",
        lambda: net.d_separated(root, effect, given),
        pyAgrum=lambda: agrum.isIndependent(root, effect, given),
        pgmpy=lambda: pgm.is_dconnected(root, effect, given),
    )
    yield compared(
        "a Markov blanket",
        lambda: net.markov_blanket(cause),
        pyAgrum=lambda: pyagrum.MarkovBlanket(agrum, cause).nodes(),
        pgmpy=lambda: pgm.get_markov_blanket(cause),
    )
    stranger = next(name for name in inner if name not in net.nodes[effect].parents)
    table = net.nodes[effect].table
    yield compared(
        "a copy with a link added",
        lambda: net.with_link(stranger, effect),
        pyAgrum=lambda: pyagrum.BayesNet(agrum).addArc(stranger, effect),
        pgmpy=lambda: pgm.copy().add_edge(stranger, effect),
    )
    yield compared(
        "a copy with a link removed",
        lambda: net.without_link(cause, effect),
        pyAgrum=lambda: pyagrum.BayesNet(agrum).eraseArc(cause, effect),
        pgmpy=lambda: pgm.copy().remove_edge(cause, effect),
    )
    last = max(net.nodes[effect].parents, key=net.model.order.index)
    yield compared(
        "a copy with a link reversed",
        lambda: net.with_link_reversed(last, effect, inherit=True),
        pyAgrum=lambda: pyagrum.BayesNet(agrum).reverseArc(last, effect),
    )

    def table_in_agrum() -> None:
        copy = pyagrum.BayesNet(agrum)
        copy.cpt(effect).fillWith(table.ravel().tolist())

    yield compared("a copy with a new table", lambda: net.with_table(effect, table), pyAgrum=table_in_agrum)
    with tempfile.TemporaryDirectory() as scratch:
        ours, theirs = Path(scratch, "ours.dot"), Path(scratch, "theirs.dot")
        yield compared("saving DOT", lambda: net.save(ours), pyAgrum=lambda: theirs.write_text(agrum.toDot()))


def learning(net: lampi.Network, count: int) -> Iterator[list[str]]:
    frame, weights = net.sample(count).to_pandas().astype(str), np.random.default_rng(0).random(count)

    def by_agrum(weighted: bool) -> None:
        learner = pyagrum.BNLearner(frame)
        learner.useSmoothingPrior(1)
        for row, weight in enumerate(weights.tolist() if weighted else ()):
            learner.setRecordWeight(row, weight)
        graph = pyagrum.DAG()
        graph.addNodes(len(net.nodes))
        for link in net.links:
            graph.addArc(*map(learner.idFromName, link))
        learner.learnParameters(graph)

    for given in (None, weights):
        yield compared(
            f"a network from its links and {count:,}{' weighted' * (given is not None)} cases",
            lambda given=given: lampi.Network.from_links(net.links, frame, weights=given),
            pyAgrum=lambda given=given: by_agrum(given is not None),
            pgmpy=lambda given=given: DiscreteBayesianNetwork(net.links).fit(frame, sample_weight=given),
        )
    subject = next(name for name, node in net.nodes.items() if len(node.states) == 2)
    few, agrum = frame.drop(columns=subject)[: count // 10], twin(net)

    def beliefs_by_agrum() -> pandas.DataFrame:
        engine, rows = pyagrum.LazyPropagation(agrum), []
        engine.addTarget(subject)
        for case in few.to_dict("records"):
            engine.updateEvidence(case)
            rows.append(engine.posterior(subject).tolist())
        return pandas.DataFrame(rows)

    yield compared(
        f"beliefs for {len(few):,} cases, as a data frame",
        lambda: net.query_batch(few, subject).to_pandas(),
        pyAgrum=beliefs_by_agrum,
    )
    features, label = "is " + frame.iloc[:, 1:], "is " + frame.iloc[:, 0]  # pyAgrum would take TRUE for True
    yield compared(
        "a tree-augmented classifier of text columns, fit and predict",
        lambda: NetworkClassifier().fit(features, label).predict_proba(features[:1000]),
        pyAgrum=lambda: (
            pyagrum.skbn.createBNClassifier(learningMethod="TAN", prior="Smoothing", priorWeight=1)
            .fit(features, label)
            .predict_proba(features[:1000])
        ),
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    pyagrum.setNumberOfThreads(1)
    for argument in sys.argv[1:] or ["asia:100", "alarm:2000", "hepar2:5000"]:
        name, _, cases = argument.partition(":")
        network = lampi.load(public_networks()[name])
        rows = (row for part in (questions, learning) for row in part(network, int(cases)))
        print_table([f"{name}, {len(network.nodes)} nodes", "lampi", *PEERS, "ratio"], rows)
