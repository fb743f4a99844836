import itertools

import doors
import numpy as np
import pytest
from scipy.linalg import expm

import lampi
from lampi import Link, Network, Node

RATES = np.array([[0, 0.4, 0.1], [0.3, 0, 0.6], [0.2, 0.2, 0]])
PRIOR, MIDDLE = np.array([0.5, 0.3, 0.2]), np.array([[0.9, 0.1], [0.5, 0.5], [0.2, 0.8]])
LEAF, LONE = np.array([[0.8, 0.2], [0.3, 0.7]]), np.array([[0.1, 0.9], [0.6, 0.4], [0.7, 0.3]])
TIMES = [0, 0.1, 0.15, 0.9, 1.0, 1.3]
FRAMES = [
    {"A": "0", "B": "1", "Lone": "0"},
    {"A": "0", "B": "0"},
    {"A": "1", "Lone": "1"},
    {},
    {"A": [0.3, 0.9], "Lone": "1"},
    {"B": "1", "Lone": "0"},
]


def witnessed(**trust):
    """A branch of two leaves that renews in 0.5 s, and a lone leaf that takes its link's 0.25 s."""
    two = ["0", "1"]
    return Network(
        [
            Node("X", ["a", "b", "c"], table=PRIOR, link=Link(rates=RATES, renewal=0.25, **trust)),
            Node("Middle", two, "X", MIDDLE, renewal=0.5),
            Node("A", two, "Middle", LEAF),
            Node("B", two, "Middle", LEAF),
            Node("Lone", two, "X", LONE),
        ]
    )


def every_path(count):
    """The weight of each path of X through the first frames, straight from the definition."""
    looks, spoke = np.ones((count, 3)), {}
    for at, frame in enumerate(FRAMES[:count]):
        seen = {
            name: np.eye(2)[int(it)] if isinstance(it, str) else np.array(it) for name, it in frame.items()
        }
        leaves = [LEAF @ seen[name] for name in "AB" if name in seen]
        said = {0.5: MIDDLE @ np.prod(leaves, axis=0)} if leaves else {}
        said |= {0.25: LONE @ seen["Lone"]} if "Lone" in seen else {}
        for renewal, likelihood in said.items():
            looks[at] *= likelihood ** min(1, (TIMES[at] - spoke.get(renewal, -np.inf)) / renewal)
            spoke[renewal] = TIMES[at]
    moves = [expm((RATES - np.diag(RATES.sum(axis=1))) * gap) for gap in np.diff(TIMES)]
    weights = np.empty((3,) * count)
    for path in itertools.product(range(3), repeat=count):
        steps = (moves[at][pair] for at, pair in enumerate(itertools.pairwise(path)))
        weights[path] = PRIOR[path[0]] * np.prod(list(steps)) * looks[range(count), path].prod()
    return weights / weights.sum()


def marginal(weights, at):
    return np.einsum(weights, range(weights.ndim), [at])


def as_run(network, **options):
    rows = {name: [frame.get(name) for frame in FRAMES] for name in ("A", "B", "Lone")}
    return list(lampi.Scenario(network).run({"time": TIMES, **rows}, **options))


def test_every_engine_gives_the_enumerated_beliefs():
    network, count = witnessed(), len(FRAMES)
    filtered = [marginal(every_path(at + 1), at) for at in range(count)]
    for found in (
        [list(each["X"].values()) for each in network.filter(FRAMES, TIMES)],
        network.filter(FRAMES, TIMES, targets="X")["X"],
        [list(each.beliefs["X"].values()) for each in as_run(network)],
    ):
        np.testing.assert_allclose(found, filtered, atol=1e-12)
    whole = every_path(count)
    smoothed = [marginal(whole, at) for at in range(count)]
    np.testing.assert_allclose(network.smooth(FRAMES, TIMES)["X"], smoothed, atol=1e-12)


def test_the_most_probable_sequence_counts_the_discount():
    door = doors.stated(renewal=1.0)
    frames = {"Score": [0.9] * 30 + [0.1] * 5 + [0.9] * 30}
    assert set(door.most_probable_sequence(frames, 0.04)["Door"]) == {"open"}
    assert set(
        doors.stated().most_probable_sequence({"Score": [0.9] * 30 + [0.1] * 9 + [0.9] * 30}, 0.04)["Door"]
    ) == {"open", "shut"}


def test_trust_shrinks_the_log_odds_from_the_prior_and_why_still_adds_up(tmp_path):
    plain, doubting = (
        it.filter(FRAMES, TIMES, targets="X")["X"] for it in (witnessed(), witnessed(trust=0.6))
    )
    expected = PRIOR * (plain / PRIOR) ** 0.6
    np.testing.assert_allclose(doubting[1:], (expected / expected.sum(axis=1, keepdims=True))[1:], atol=1e-12)
    as_run(witnessed(trust=0.6), trace=tmp_path / "x.db")
    with lampi.open_trace(tmp_path / "x.db") as trace:
        for frame, belief in enumerate(doubting):
            why = trace.why(frame, "X", "c", "a")
            total = why.prior + sum(term.log_odds for term in why.contributions)
            assert total == pytest.approx(np.log(belief[2] / belief[0]), abs=1e-10)
        shares = {term.source: term.share for term in trace.why(2).contributions}
        assert (shares["Middle"], shares["Lone"]) == pytest.approx((0.05 / 0.5, 0.15 / 0.25))
        assert "only partly new" in str(trace.why(2))


@lampi.extractor
def glance(frame: lampi.Frame) -> lampi.Likelihood:
    return lampi.Likelihood([0.6, 0.4])


def test_a_frozen_picture_is_worth_the_same_at_any_frame_rate():
    door = Node("Door", ["open", "shut"], table=[0.5, 0.5], link=Link(persistence=2))
    network = Network([door, Node("Seen", ["open", "shut"], "Door", np.eye(2), feature="glance")])
    reached = []
    for fps in (5, 25, 100):
        *_, last = lampi.Scenario(network, [glance]).run(np.zeros((2 * fps + 1, 8, 8), np.uint8), fps=fps)
        reached.append(last.beliefs["Door"]["open"])
    assert np.ptp(reached) < 0.01 and 0.6 < reached[0] < 0.7


def test_a_table_may_hold_its_own_times_and_sequences(learned):
    table = doors.recordings(2, count=3, seconds=5).drop(columns="Door")
    apart = np.vstack([learned.smooth(it[["Score"]], it.time)["Door"] for _, it in table.groupby("sequence")])
    renamed = table.rename(columns={"time": "clock"}).assign(person=table.Score)  # a score, and no group
    for found in (learned.smooth(table), learned.smooth(renamed, "clock"), learned.smooth(table, table.time)):
        np.testing.assert_allclose(found["Door"], apart, atol=1e-9)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({}, "give `times`"),
        ({"time": [0, 2, 1]}, "time goes back from 2 to 1 in row 3"),
        ({"time": [0, None, 1]}, "row 2 has no time"),
        ({"time": [0, 1, 2], "clip": ["a", "b", "a"]}, "sequence 'a' are not together"),
        ({"timestamp": [0, 1, 2], "t": [0, 1, 2]}, "keep only one"),
    ],
)
def test_times_that_cannot_be_followed_are_refused(columns, message):
    with pytest.raises(lampi.InputError, match=message):
        doors.stated().smooth({"Score": [0.1, 0.9, 0.5], **columns})
