"""The search among all graphs, networks from a list of links, and cases with weights."""

import itertools
import warnings

import numpy as np
import pandas
import pytest
from scipy.special import gammaln

import lampi
from inference.enumeration import joint, random_network
from lampi import InputError, Network, Node
from lampi.learning import family_scores
from lampi.learning.family_scores import FamilyScores

pytestmark = pytest.mark.filterwarnings("ignore::lampi.learning.parameters.UnseenInCases")

EITHER = [[0.95, 0.05], [0.3, 0.7], [0.35, 0.65], [0.05, 0.95]]
COPY = [[0.85, 0.15], [0.2, 0.8]]
GARDEN = Network(
    [
        Node("Cloud", ["no", "yes"], table=[0.5, 0.5]),
        Node("Hose", ["no", "yes"], "Cloud", [[0.7, 0.3], [0.35, 0.65]]),
        Node("Rain", ["no", "yes"], "Cloud", COPY),
        Node("Wet", ["no", "yes"], ["Hose", "Rain"], EITHER),
        Node("Slip", ["no", "yes"], "Wet", COPY),
        Node("Coin", ["no", "yes"], table=[0.4, 0.6]),
    ]
)
CASES = GARDEN.sample(4000).to_pandas()[["Slip", "Coin", "Wet", "Rain", "Hose", "Cloud"]]


def searched(cases=CASES, **options):
    return lampi.learn_structure(cases, "search", **options).network


def is_the_garden(network):
    """Only the links at Cloud may point either way."""
    same_pairs = set(map(frozenset, network.links)) == set(map(frozenset, GARDEN.links))
    return same_pairs and {("Hose", "Wet"), ("Rain", "Wet"), ("Wet", "Slip")} <= set(network.links)


def plain_score(codes, sizes, weights, child, parents):
    def of_set(columns):
        counts = np.zeros([1, *sizes[columns]])
        np.add.at(counts, (np.zeros(codes.shape[1], int), *codes[columns]), 1 if weights is None else weights)
        prior = 2 / np.sqrt(counts.size)
        whole = gammaln(prior * counts.size) - gammaln(prior * counts.size + counts.sum())
        return whole + (gammaln(counts + prior) - gammaln(prior)).sum()

    return of_set([*parents, child]) - of_set(list(parents)) - family_scores._LINK_COST * len(parents)


def coded(network, count):
    codes = np.array(list(network.sample(count).codes.values()))
    return codes, np.array([len(node.states) for node in network.nodes.values()])


@pytest.mark.parametrize("weighted", [False, True])
def test_scores_are_the_dirichlet_marginal_likelihoods(weighted):
    codes, sizes = coded(random_network(3, zeros=0.3), 5003)
    weights = np.random.default_rng(0).random(5003) * 3 if weighted else None
    scores = FamilyScores(codes, sizes, weights)
    for child, parents in [(0, []), (1, [4]), (7, [0, 2, 5])]:
        bits, own = sum(1 << at for at in parents), plain_score(codes, sizes, weights, child, parents)
        assert scores.best_subset(child, bits, bits, 9) == (bits, pytest.approx(own))
        others = np.setdiff1d(range(8), [child, *parents])
        more = [plain_score(codes, sizes, weights, child, [*parents, other]) for other in others]
        assert scores.gains([(child, bits, others)])[0] == pytest.approx(np.array(more) - own, abs=1e-3)


@pytest.mark.parametrize("seed", range(6))
def test_the_search_reaches_the_best_of_all_graphs(seed):
    truth = random_network(seed, count=5)
    (codes, sizes), names = coded(truth, 3000), list(truth.nodes)
    scores = {
        (child, frozenset(parents)): plain_score(codes, sizes, None, child, parents)
        for child in range(5)
        for size in range(5)
        for parents in itertools.combinations(set(range(5)) - {child}, size)
    }
    best = max(
        sum(
            max(v for (c, p), v in scores.items() if c == order[at] and p <= set(order[:at]))
            for at in range(5)
        )
        for order in itertools.permutations(range(5))
    )
    found = searched(truth.sample(3000)).nodes.values()
    assert sum(scores[at, frozenset(map(names.index, n.parents))] for at, n in enumerate(found)) > best - 0.1


def test_it_finds_the_links_and_those_directions_that_cases_can_show():
    assert is_the_garden(searched())


def test_missing_cells_add_no_links():
    gaps = CASES.mask(np.random.default_rng(0).random(CASES.shape) < 0.2)
    found = searched(gaps)
    assert is_the_garden(found)
    assert found.query({"Hose": "no", "Rain": "no"})["Wet"]["no"] == pytest.approx(0.95, abs=0.03)


def test_it_keeps_to_what_the_user_knows():
    links = searched(required=[("Slip", "Coin"), ("Wet", "Rain")], forbidden=[("Wet", "Slip")]).links
    assert {("Slip", "Coin"), ("Wet", "Rain"), ("Slip", "Wet")} <= set(links)
    tiers = [["Slip"], ["Wet", "Rain"], "Cloud"]
    level = {"Slip": 0, "Wet": 1, "Rain": 1, "Cloud": 2}
    links = [(a, b) for a, b in searched(tiers=tiers).links if a in level and b in level]
    assert len(links) >= 3 and all(level[parent] <= level[child] for parent, child in links)
    assert max(len(node.parents) for node in searched(max_parents=1).nodes.values()) == 1
    assert searched(max_parents=0).links == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"required": [("Wet", "Rian")]}, "did you mean 'Rain'"),
        ({"required": ("Wet", "Rain")}, "list of pairs"),
        ({"required": [("Wet", "Rain"), ("Rain", "Wet")]}, "cycle"),
        ({"required": [("Wet", "Rain")], "forbidden": [("Wet", "Rain")]}, "required, but also forbidden"),
        ({"required": [("Wet", "Rain")], "tiers": [["Rain"], ["Wet"]]}, "earlier tier"),
        ({"required": [("Wet", "Rain")], "max_parents": 0}, "more required parents"),
        ({"tiers": [["Rain"], ["Rain"]]}, "two tiers"),
        ({"bootstrap": -1}, "whole number"),
        ({"weights": [1, 2]}, "a weight for each of 4,000"),
        ({"weights": [-1] * 4000}, "case 1: a weight"),
        ({"weights": "times"}, "no column 'times'"),
    ],
)
def test_rules_that_cannot_hold_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        searched(**options)


def test_the_bootstrap_tells_sure_links_and_directions_from_open_ones():
    learned = lampi.learn_structure(CASES, "search", bootstrap=30)
    assert learned.strengths["Wet", "Slip"].joined == 1 and learned.strengths["Wet", "Slip"].this_way > 0.9
    at_cloud = [strength for link, strength in learned.strengths.items() if "Cloud" in link]
    assert at_cloud[0].joined == 1 and at_cloud[0].this_way < 0.95
    assert all(strength.joined < 0.3 for link, strength in learned.strengths.items() if "Coin" in link)
    assert "this way" in str(learned)


def test_it_beats_greedy_hill_climbing_on_alarm(shared, tmp_path):
    gum = pytest.importorskip("pyagrum")
    alarm = lampi.load(shared / "networks/bif/alarm.bif")
    alarm.sample(5000).save(tmp_path / "cases.csv")
    learner = gum.BNLearner(str(tmp_path / "cases.csv"))
    learner.useGreedyHillClimbing()
    learner.setNumberOfThreads(1)
    theirs = [tuple(map(learner.nameFromId, arc)) for arc in learner.learnDAG().arcs()]
    ours, test = searched(tmp_path / "cases.csv"), alarm.sample(5000, seed=1)

    def wrong(links):
        return len(set(map(frozenset, links)) ^ set(map(frozenset, alarm.links)))

    def held_out(network):
        return network.query_batch(test, ()).log_evidence.mean()

    assert wrong(ours.links) < wrong(theirs)
    assert held_out(ours) > held_out(Network.from_links(theirs, tmp_path / "cases.csv", nodes=alarm.nodes))


def test_a_list_of_links_takes_its_states_and_bins_from_the_table():
    table = CASES.assign(Litres=np.where(CASES.Wet == "yes", 9, 1) + np.random.default_rng(0).random(4000))
    network = Network.from_links([("Rain", "Wet"), ("Wet", "Litres")], table, smoothing=0)
    assert set(network.nodes) == {"Rain", "Wet", "Litres"} and network.model.subject == "Rain"
    np.testing.assert_allclose(
        network.nodes["Wet"].table, pandas.crosstab(table.Rain, table.Wet, normalize=0)
    )
    assert network.query({"Litres": 9.5})["Wet"]["yes"] > 0.99
    with pytest.raises(InputError, match="did you mean 'Rain'"):
        Network.from_links([("Rian", "Wet")], table)


@pytest.mark.parametrize("method", ["search", "chow-liu", "tan", "polytree", "links"])
def test_a_weight_is_as_good_as_repeating_the_case(method):
    random = np.random.default_rng(0)
    table = CASES[:600].assign(Litres=((CASES.Wet[:600] == "yes") + random.random(600)).round(2))
    if method != "search":  # whose draws for the gaps would differ
        table = table.mask(random.random(table.shape) < 0.1)
    times = random.integers(4, size=600)

    def learned(cases, **options):
        if method == "links":
            return Network.from_links([*GARDEN.links, ("Wet", "Litres")], cases, **options)
        return lampi.learn_structure(cases, method, smoothing=1, **options).network

    repeated, weighed = (
        learned(table.loc[table.index.repeat(times)]),
        learned(table.assign(n=times), weights="n"),
    )
    assert weighed.links == repeated.links and weighed.nodes["Litres"].bins == repeated.nodes["Litres"].bins
    np.testing.assert_allclose(joint(weighed, {}), joint(repeated, {}), atol=1e-6)


def test_fractional_weights_are_counted_and_added_to():
    coin = Network([Node("Coin", ["no", "yes"])])
    with warnings.catch_warnings(action="error"):
        once = coin.fit({"Coin": ["no", "yes", "yes"]}, weights=[0.5, 0.25, 2])
    twice = once.update({"Coin": ["no"], "w": [4]}, weights="w")
    assert twice.nodes["Coin"].tables[0].counts.tolist() == [4.5, 2.25]


def test_the_command(lampi_command, tmp_path):
    cases, output = tmp_path / "cases.csv", tmp_path / "net.toml"
    CASES.value_counts().reset_index().to_csv(cases, index=False)
    learn = ("learn", "--cases", cases, "--weights", "count", "-o", output)
    rules = ("--require", "Cloud,Rain", "--forbid", "Hose,Cloud", "--tier", "Rain,Hose", "--tier", "Slip")
    status, out, _ = lampi_command(
        *learn, "--structure", "search", *rules, "--max-parents", 2, "--bootstrap", 3
    )
    assert status == 0 and "this way" in out and set(lampi.load(output).links) == set(GARDEN.links)
    assert lampi_command(*learn, "--link", "Rain,Wet")[0] == 0
    assert lampi.load(output).nodes["Wet"].tables[0].counts.sum() == 4000
    assert "PARENT,CHILD" in lampi_command(*learn, "--link", "Rain")[2]
    assert 'need the structure "search"' in lampi_command(*learn, "--structure", "tan", *rules)[2]


def test_few_cases_get_few_links():
    """A score that lets sparse tables off lightly gives unrelated columns many parents."""
    noise = np.random.default_rng(0).integers(5, size=(150, 12))
    assert searched(pandas.DataFrame(noise)).links == []


def test_states_from_a_table_as_people_type_it(tmp_path):
    def fitted(rows):
        (path := tmp_path / "cases.csv").write_text(f"Level,Gene,Times\n{rows}")
        return lampi.Network.from_links([("Gene", "Level")], path, weights="Times")

    network = fitted("low,AA,2\nLow,Aa,1\n,,\nlow,aa,1\nhigh,aa,3\n,,\n")
    assert network.nodes["Level"].states == ("high", "low")
    assert network.nodes["Gene"].states == ("AA", "Aa", "aa")
    assert network.nodes["Level"].tables[0].counts.tolist() == [[0, 2], [0, 1], [3, 1]]
    with pytest.raises(lampi.InputError, match="both 'Y' and 'y'"):
        fitted("y,AA,1\nY,aa,1\nn,aa,1\n")
    with pytest.raises(lampi.InputError, match="row of totals"):
        fitted("low,AA,1\nhigh,aa,2\nTotal,,3\n")
    with pytest.raises(lampi.InputError, match="case 2: a weight"):
        fitted("low,AA,1\nhigh,aa,\n")
