"""Small inputs on which inference tends to go wrong."""

import concurrent.futures
import pickle
import subprocess
import sys

import anyio
import numpy as np
import pandas
import pytest
from enumeration import assert_exact, random_evidence, random_network

import lampi
from lampi import Network, Node
from lampi.inference import queries, solving

both_engines = pytest.mark.parametrize("engine", ["compiled", "actors"])
NOISY, COPY = [[0.9, 0.1], [0.1, 0.9]], [[1, 0], [0, 1]]


def star(children):
    return Network([Node("Root", [0, 1]), *(Node(f"C{at}", [0, 1], "Root", NOISY) for at in range(children))])


@pytest.fixture(scope="module")
def wide_star():
    return star(5000)


@both_engines
@pytest.mark.parametrize(("seen", "expected"), [(1, 0.1), (2, 1 / 82), (3, 1 / 730)])
def test_equal_tables_are_separate_evidence(seen, expected, engine):
    found = star(3).query({f"C{at}": 1 for at in range(seen)}, engine=engine)
    assert found["Root"][0] == pytest.approx(expected, rel=1e-12)


@both_engines
def test_thousands_of_findings_that_cancel(wide_star, engine):
    found = wide_star.query({f"C{at}": int(at < 2500) for at in range(5000)}, "Root", engine)
    np.testing.assert_allclose(found["Root"], 0.5, rtol=0, atol=1e-12)
    assert found.log_evidence == pytest.approx(2500 * np.log(0.09), abs=1e-9)


def test_a_batch_mixes_ordinary_and_very_improbable_cases(wide_star):
    cases = {f"C{at}": ["1", str(at % 2), None if at else "1"] for at in range(4999)}
    np.testing.assert_allclose(
        wide_star.query_batch(cases)["Root"], [[0, 1], [0.9, 0.1], [0.1, 0.9]], atol=1e-12
    )


@both_engines
@pytest.mark.parametrize("padding", [0, 300])  # with many findings, messages are rescaled
def test_overwhelming_evidence_can_be_outweighed_from_afar(padding, engine):
    """Each end of a chain of copies all but rules a state out, and the middle brings it back."""
    rare = [[1e-200, 1], [0.5, 0.5]]
    evidence = {f"Idle{at}": 0 for at in range(padding)}
    nodes = [Node(name, [0, 1]) for name in ("A0", *evidence)]
    for at in range(9):
        nodes.append(Node(f"A{at + 1}", [0, 1], f"A{at}", COPY))
        for seen in range(2 if at in (0, 8) else int(at < 6)):
            nodes.append(Node(f"E{at}{seen}", [0, 1], f"A{at}", rare if at in (0, 8) else rare[::-1]))
            evidence[nodes[-1].name] = 0
    assert np.log(Network(nodes).query(evidence, engine=engine)["A9"][1]) == pytest.approx(np.log(2e-200))


@pytest.mark.parametrize("zeros", [0, 0.3])
def test_rescaling_agrees_with_logarithms(zeros):
    network = random_network(0, "tree", count=2500, zeros=zeros)
    sample, leaves = network.sample(20), [name for name, below in network.model.children.items() if not below]
    cases = {name: sample[name] for name in leaves}
    first = {name: column[0] for name, column in cases.items()}
    (expected,), single, batch = network.smooth([first], 1), network.query(first), network.query_batch(cases)
    assert expected.log_evidence < -500
    assert [single.log_evidence, batch.log_evidence[0]] == pytest.approx(
        [expected.log_evidence] * 2, abs=1e-9
    )
    for found in (
        np.concatenate(list(single.values())),
        np.concatenate([each[0] for each in batch.values()]),
    ):
        np.testing.assert_allclose(found, np.concatenate(list(expected.values())), rtol=0, atol=1e-11)


def test_a_batch_in_threads_equals_its_cases(monkeypatch):
    monkeypatch.setattr(solving, "THREADS", 3)
    network = random_network(4)
    sample = network.sample(30_001)
    cases = pandas.DataFrame({name: sample[name] for name in ("N1", "N5", "N7")})
    found = network.query_batch(cases, "N2")["N2"]
    for _, group in cases.groupby(list(cases)):
        np.testing.assert_allclose(
            found[group.index] - np.asarray(network.query(group.iloc[0])["N2"]), 0, atol=1e-14
        )


def test_a_deep_chain():
    depth = 30_000
    chain = Network(
        Node(f"N{at}", [0, 1], f"N{at - 1}", NOISY) if at else Node("N0", [0, 1]) for at in range(depth)
    )
    assert chain.query({f"N{depth - 1}": 1})[f"N{depth - 4}"][1] == pytest.approx((1 + 0.8**3) / 2)
    alternating = chain.query({f"N{at}": at // 2 % 2 for at in range(0, depth, 2)})
    assert alternating["N1"][0] == pytest.approx(0.5)
    assert alternating.log_evidence == pytest.approx(np.log(0.5) + (depth / 2 - 1) * np.log(0.18))
    assert len(str(chain)) < 200 * depth


@both_engines
@pytest.mark.parametrize("targets", [None, "A", "Elsewhere"])
def test_impossible_findings_are_named(targets, engine):
    network = Network(
        [Node("A", [0, 1]), Node("B", [0, 1], "A", COPY), Node("Elsewhere", [0, 1]), Node("Z", [0, 1])]
    )
    with pytest.raises(lampi.ImpossibleEvidence, match=r"to A = 0, B = 1$"):
        network.query({"A": 0, "Z": 0, "B": 1}, targets, engine)
    for ask in (network.most_probable, network.estimate, lambda evidence: network.joint("Z", evidence)):
        with pytest.raises(lampi.ImpossibleEvidence):
            ask({"A": 0, "B": [0, 1]})
    found = network.query_batch({"A": [0, 0], "B": [1, 0]}, targets, engine)
    assert list(found.impossible) == [True, False]
    assert all(not beliefs[0].any() and beliefs[1].sum() == 1 for beliefs in found.values())


@both_engines
def test_a_flat_likelihood_changes_nothing(engine):
    network = Network([Node("A", [0, 1], table=[0.9, 0.1])])
    for scale in (0.5, 1e-320, 1e300):
        np.testing.assert_allclose(network.query({"A": [scale, scale]}, engine=engine)["A"], [0.9, 0.1])


def test_queries_change_nothing_even_from_two_threads(monkeypatch):
    monkeypatch.setattr(queries, "_MOST_PLANS", 5)
    network = random_network(0)
    cases = [random_evidence(network, seed) for seed in range(20)]
    first = [network.query(case) for case in cases]
    with concurrent.futures.ThreadPoolExecutor(2) as threads:
        assert list(threads.map(network.query, cases * 20)) == first * 20
    assert len(network._queries._plans) <= 5


@both_engines
def test_a_diamond_is_exact(engine):
    sides = [Node(name, [0, 1], "Top", NOISY) for name in ("Left", "Right")]
    network = Network(
        [Node("Top", [0, 1]), *sides, Node("Same", [0, 1], ["Left", "Right"], [*COPY[::-1], *COPY])]
    )
    assert network.query(engine=engine)["Same"][1] == pytest.approx(0.82)


def test_a_number_is_the_name_of_a_state():
    network = Network([Node("A", [1, 2])])
    assert dict(network.query({"A": 2})["A"]) == {"1": 0, "2": 1}
    assert network.query({"A": 1})["A"][1] == 1


def test_misspelt_names_list_the_near_matches():
    network = Network([Node("Pressure", ["Low", "High"]), Node("Pulse", [0, 1])])
    for near, ask in [
        ("Pressure", lambda: network.query({"Presure": "Low"})),
        ("High", lambda: network.query({"Pressure": "Hihg"})),
        ("Pressure", lambda: network.query(targets="pressure")),
        ("Pressure", lambda: network.query()["Presure"]),
        ("High", lambda: network.query()["Pressure"]["high"]),
        ("actors", lambda: network.query(engine="actor")),
        ("gibbs", lambda: network.estimate(method="Gibs")),
    ]:
        with pytest.raises(lampi.UnknownName, match=f"did you mean '{near}'"):
            ask()
    with pytest.raises(lampi.UnknownName, match="not among the targets"):
        network.query(targets="Pulse")["Pressure"]


def test_a_shared_leaf_is_the_mean_of_its_copies():
    network = random_network(0, "multitree")
    found = network.query({"N4": "s0"})
    mean = (np.asarray(found["Shared@N0"]) + np.asarray(found["Shared@N1"])) / 2
    np.testing.assert_allclose(found["Shared"], mean)
    np.testing.assert_allclose(network.query_batch({"N4": ["s0"]}, "Shared")["Shared"], [mean])
    assert network.query({"Shared@N0": "b"})["Shared@N1"]["b"] < 1
    with pytest.raises(lampi.InputError, match="two findings"):
        network.query({"Shared": "a", "Shared@N0": "b"})


def test_what_is_too_large_is_refused_with_its_size_and_the_alternatives():
    side = 60
    grid = Network(
        Node(f"{x},{y}", [0, 1], [f"{x - 1},{y}"] * (x > 0) + [f"{x},{y - 1}"] * (y > 0))
        for x in range(side)
        for y in range(side)
    )
    with pytest.raises(lampi.TooLarge, match=r"at least \d.* entries.*gibbs"):
        grid.query()
    assert grid.query(targets="3,3")["3,3"][0] == pytest.approx(0.5)
    with pytest.raises(lampi.TooLarge, match="1,073,741,824 entries"):
        grid.joint([f"0,{y}" for y in range(30)])


@both_engines
@pytest.mark.parametrize("backend", ["trio", "asyncio"])
def test_queries_inside_a_running_loop(backend, engine):
    network = random_network(3)
    evidence = random_evidence(network, 3)

    async def ask():
        return await network.aquery(evidence, engine=engine), network.query(evidence, engine=engine)

    for found in anyio.run(ask, backend=backend):
        assert_exact(network, evidence, found)


def test_a_network_that_has_answered_can_be_pickled():
    network = random_network(1)
    found = network.query()
    assert pickle.loads(pickle.dumps(network)) == network
    assert pickle.loads(pickle.dumps(found)) == found


def test_building_saving_and_loading_do_without_numba(tmp_path):
    script = (
        "import sys, lampi; lampi.Network([lampi.Node('A', [0, 1])]).save(sys.argv[1]);"
        "print(lampi.load(sys.argv[1]), 'numba' in sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, tmp_path / "a.toml"], text=True)
    assert printed == "A (0, 1) False\n"
