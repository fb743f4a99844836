import tracemalloc
import warnings

import numpy as np
import pytest

import lampi
from lampi import Node, Table
from lampi.learning.parameters import UnseenInCases

pytestmark = pytest.mark.filterwarnings("ignore::lampi.learning.parameters.UnseenInCases")


def pair():
    return lampi.Network([Node("A", ["yes", "no"]), Node("B", ["High", "Medium", "Low"], "A")])


def counts(network, name):
    return network.nodes[name].tables[0].counts


def measuring(bins, **more):
    return lampi.Network([Node("A", ["yes", "no"]), Node("X", parents="A", bins=bins, **more)])


def test_counts_are_the_papers_ratios():
    cases = {"A": ["yes", "yes", "yes", "no"], "B": ["High", "High", "Low", "Medium"]}
    learned = pair().fit(cases, smoothing=0)
    assert learned.nodes["A"].table == pytest.approx([3 / 4, 1 / 4])
    assert learned.nodes["B"].table == pytest.approx(np.array([[2 / 3, 0, 1 / 3], [0, 1, 0]]))
    one_more = learned.update([{"A": "yes", "B": "Medium"}])
    assert one_more.nodes["B"].table[0] == pytest.approx([2 / 4, 1 / 4, 1 / 4])


def test_states_keep_their_order_and_pseudo_counts():
    stated = Node("B", ["High", "Medium", "Low"], table=Table([0.7, 0.2, 0.1], sample_size=10))
    learned = lampi.Network([stated]).fit({"B": ["Low"] * 10})
    assert learned.nodes["B"].states == ("High", "Medium", "Low")
    assert learned.nodes["B"].table == pytest.approx([7 / 20, 2 / 20, 11 / 20])


def test_what_the_cases_lack_is_kept_smoothed_and_reported():
    with pytest.warns(UnseenInCases, match="A=no; B=Medium; B=Low; B given A=no"):
        learned = pair().fit({"A": ["yes", "yes"], "B": ["High", "High"]})
    assert learned.nodes["B"].table == pytest.approx(np.array([[3 / 5, 1 / 5, 1 / 5], [1 / 3] * 3]))


def test_complete_cases_raise_no_warning():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        pair().fit({"A": ["yes", "no", "no"], "B": ["High", "Medium", "Low"]})


def test_empty_cells_are_missing_but_states_named_none_are_not(tmp_path):
    network = lampi.Network([Node("K", ["k"]), Node("B", ["None", "NA", "Some"])])
    (tmp_path / "cases.csv").write_text("K,B\nk,None\nk,NA\nk,NA\nk,\nk,NaN\n")
    assert counts(network.fit(tmp_path / "cases.csv"), "B").tolist() == [1, 2, 0]
    assert counts(network.fit({"B": ["None", float("nan"), None]}), "B").tolist() == [1, 0, 0]


def test_an_estimate_gives_way_to_fit_but_is_the_start_of_update():
    stated = lampi.Network([Node("A", ["yes", "no"], table=[0.9, 0.1])])
    assert stated.fit({"A": ["no"]}).nodes["A"].table == pytest.approx([1 / 3, 2 / 3])
    assert stated.update({"A": ["no"]}).nodes["A"].table == pytest.approx([9 / 11, 2 / 11])
    assert stated.fit({"A": ["no"]}, sample_size=99).nodes["A"].table == pytest.approx([0.891, 0.109])


def test_a_table_that_no_case_bears_on_stays():
    network = lampi.Network([Node("A", ["y", "n"]), Node("B", [0, 1], "A", [[0.2, 0.8], [0.6, 0.4]])])
    with pytest.warns(UnseenInCases, match="left as it was: B"):
        assert network.fit({"A": ["y", "n"]}).nodes["B"] == network.nodes["B"]


def test_counts_equal_pyagrums():
    gum, pandas = pytest.importorskip("pyagrum"), pytest.importorskip("pandas")
    random = np.random.default_rng(0)
    sizes = {"A": 2, "B": 3, "C": 300}
    frame = pandas.DataFrame({name: random.integers(size, size=5000) for name, size in sizes.items()})
    ours = lampi.Network([Node("A", range(2)), Node("B", range(3)), Node("C", range(300), ["A", "B"])]).fit(
        frame
    )
    template = gum.fastBN("A[2]->C[300]<-B[3]")
    theirs = gum.BNLearner(frame, template).useSmoothingPrior(1).learnParameters(template.dag())
    assert ours.nodes["C"].table == pytest.approx(theirs.cpt("C").reorganize(["C", "B", "A"]).toarray())


def test_updating_and_merging_equal_learning_at_once():
    random = np.random.default_rng(1)
    cases = {"A": random.choice(["yes", "no"], 300), "X": random.normal(size=300)}
    first, second = (
        {name: column[part] for name, column in cases.items()} for part in (slice(70), slice(70, None))
    )
    network = measuring([-3, -1, 0, 0.5, 3])
    whole = network.fit(cases)
    for other in (network.fit(first).update(second), lampi.merge(network.fit(first), network.fit(second))):
        assert counts(other, "X") == pytest.approx(counts(whole, "X"), abs=1e-5)
    with pytest.raises(lampi.InputError, match="bins of node 'X' differ"):
        lampi.merge(whole, measuring([-3, -1, 0, 1, 3]))


@pytest.mark.parametrize(
    ("value", "shares"),
    [
        (1.5, [0, 1, 0]),
        (1.25, [0.25, 0.75, 0]),
        (2.1, [0, 0.4, 0.6]),
        (1, [0, 1, 0]),
        (-9, [1, 0, 0]),
        (99, [0, 0, 1]),
    ],
)
def test_a_parzen_window_shares_a_case_between_bins(value, shares):
    learned = measuring([0, 1, 2, 12]).fit({"A": ["yes"], "X": [value]})
    assert counts(learned, "X")[0] == pytest.approx(shares)


@pytest.mark.parametrize(
    ("tie", "edges"),
    [
        (0, [-20, 0.05, 20, 100]),
        (-1, [-20, 0, 20, 100]),
        (0.05, [-20, 0.07, 20, 100]),
        (100.5, [0, 100.2, 200]),
    ],
)
@pytest.mark.parametrize("given", [True, False])
def test_tied_values_stay_in_their_bin(tie, edges, given):
    cases = {"A": ["no"] * 100 + ["yes"] * 100, "X": [tie] * 100 + list(np.linspace(0.1, 100, 100))}
    learned = measuring(edges if given else 5).fit(cases)
    assert counts(learned, "X")[1].max() == 100
    assert learned.query({"X": 10.0})["A"]["yes"] > 0.9


def test_whole_numbers_and_chance_ties_merge_exactly():
    random = np.random.default_rng(0)
    values = np.concatenate([random.normal(2, 1, 600).round(3), random.integers(5, size=9)])
    cases = {"A": random.choice(["yes", "no"], len(values)), "X": random.permutation(values)}
    network = measuring([-3, 1.5, 2.5, 7])
    halves = [network.fit({name: each[half::2] for name, each in cases.items()}) for half in (0, 1)]
    whole = counts(network.fit(cases), "X")
    assert counts(lampi.merge(*halves), "X") == pytest.approx(whole)
    assert whole != pytest.approx(counts(network.fit(cases, density="histogram"), "X"), abs=1)


def test_a_histogram_spreads_nothing():
    learned = measuring([0, 1, 2]).fit({"A": ["yes"], "X": [1.01]}, density="histogram")
    assert counts(learned, "X")[0].tolist() == [0, 1]


def test_a_gaussian_fit_keeps_the_cases_that_found_nothing():
    from scipy.stats import norm

    values = [4.0, 5.0, 5.5, 7.0]
    cases = {"A": ["yes"] * 5 + ["no"], "X": [*values, "none", 1.0]}
    learned = measuring([0, 3, 5, 6, 10], nothing="none").fit(cases, density="gaussian")
    shares = np.diff(norm(np.mean(values), np.std(values)).cdf([-np.inf, 3, 5, 6, np.inf]))
    assert counts(learned, "X") == pytest.approx(np.array([[*4 * shares, 1], [1, 0, 0, 0, 0]]), abs=1e-5)


def test_learned_bins_find_the_gap_before_a_rare_class():
    random = np.random.default_rng(2)
    cases = {
        "A": ["no"] * 880 + ["yes"] * 120,
        "X": np.r_[random.uniform(0, 1, 880), random.uniform(1.2, 2, 120)],
    }
    edges = measuring(3).fit(cases).nodes["X"].bins.edges
    assert edges[1] == pytest.approx(0.5, abs=0.06)
    assert 1 < edges[2] < 1.2


@pytest.mark.parametrize(
    "values", [[3.0] * 4, [0, 0, 0, 1], [1, 1 + 2e-16, 1, np.inf], [1e300, -1e300, 0, 5e-324]]
)
def test_bins_are_learned_from_awkward_values(values):
    learned = measuring(4).fit({"A": ["yes", "no"] * 2, "X": values})
    assert len(learned.nodes["X"].bins) == 4
    assert counts(learned, "X").sum() == pytest.approx(4)


def test_given_edges_stay_unless_rebinned():
    cases = {"A": ["yes", "no"] * 20, "X": np.arange(100.0, 140)}
    assert measuring([0, 1, 2]).fit(cases).nodes["X"].bins.edges == (0, 1, 2)
    assert measuring([0, 1, 2]).fit(cases, rebin=True).nodes["X"].bins.edges[1] == 119.5


def test_a_shared_leaf_is_counted_under_each_parent_and_trees_can_be_chosen():
    network = lampi.Network(
        [Node("A", [0, 1]), Node("B", [0, 1]), Node("S", [0, 1], ["A", "B"], shared=True)]
    )
    cases = {"A": [0, 0, 1], "B": [1, 1, 1], "S": [0, 1, 1]}
    assert [t.counts.tolist() for t in network.fit(cases).nodes["S"].tables] == [
        [[1, 1], [0, 1]],
        [[0, 0], [1, 2]],
    ]
    assert [t.counts.sum() for t in network.fit(cases, only="B:tree").nodes["S"].tables] == [0, 3]


def test_memory_does_not_grow_with_the_rows_of_a_file(tmp_path):
    def peak(rows):
        codes = np.random.default_rng(0).integers(2, size=rows)
        parquet.write_table(pyarrow.table({"A": codes, "B": codes}), tmp_path / "cases.parquet")
        tracemalloc.start()
        learned = lampi.Network([Node("A", [0, 1]), Node("B", [0, 1], "A")]).fit(tmp_path / "cases.parquet")
        assert counts(learned, "B").sum() == rows
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used

    import pyarrow
    from pyarrow import parquet

    peak(100_000)  # long enough to load the kernel that counts
    assert peak(2_000_000) < 1.2 * peak(400_000)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"smothing": 1}, "did you mean 'smoothing'"),
        ({"smoothing": -1}, "at least 0"),
        ({"hidden": "gibbs"}, "no hidden method"),
        ({"only": "C"}, "no node 'C'"),
        ({"add": True, "rebin": True}, "not both"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(lampi.InputError, match=message):
        pair().fit({"A": ["yes"]}, **options)


def test_no_cases_are_refused():
    with pytest.raises(lampi.InputError, match="nothing to learn from"):
        pair().fit({"A": [], "B": []})
