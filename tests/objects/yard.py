"""A yard with two walkers whose boxes are scripted, and a network that has every kind of part."""

import numpy as np

import lampi

FPS = 10
SCORE_TABLE = [[0.1, 0.2, 0.5, 0.2], [0.25, 0.1, 0.05, 0.6]]


def box(x, y=0.5):
    return (x, y, x + 0.1, y + 0.2)


def frames(count=40, seed=0, pictures=False):
    """The first walker is there throughout, but for a gap. The second comes at frame 10 and goes at 25."""
    random = np.random.default_rng(seed)
    for index in range(count):
        corners = [box(0.1 + 0.005 * index)] * (index not in (15, 16))
        corners += [box(0.8 - 0.005 * index, 0.1)] * (10 <= index < 25)
        found = {"eye": lampi.Boxes(corners, random.uniform(0.55, 1, len(corners)))}
        if pictures:
            yield lampi.Frame(np.full((40, 60, 3), 5 * index, np.uint8), time=index / FPS, detections=found)
        else:
            yield lampi.Frame.blank(600, 400, time=index / FPS, detections=found)


def object_nodes():
    link = lampi.Link(rates=[[0, 0.8], [0.3, 0]], renewal=0.25, trust=0.8, smoothed_trust=0.7)
    return [
        lampi.Node("Present", ["yes", "no"], table=[0.4, 0.6], link=link),
        lampi.Node(
            "Score",
            [],
            "Present",
            SCORE_TABLE,
            feature="object.scores.eye",
            bins=[0, 0.5, 0.8, 1],
            nothing="missed",
        ),
        lampi.Node(
            "High", ["yes", "no"], "Present", [[0.5, 0.5], [0.4, 0.6]], link=lampi.Link(persistence=2)
        ),
        lampi.Node("Place", [], "High", [[0.9, 0.1], [0.1, 0.9]], feature="object.where.y", bins=[0, 0.4, 1]),
    ]


def scene_nodes():
    return [
        lampi.Node("Busy", ["yes", "no"], table=[0.3, 0.7], link=lampi.Link(persistence=1, renewal=0.2)),
        lampi.Node("Count", [], "Busy", [[0.2, 0.8], [0.9, 0.1]], feature="objects.count", bins=[0, 1.5, 99]),
    ]


RULES = [
    lampi.Rule(["P(Present=yes) > 0.5", "P(High=yes) > 0.5"], "high", "alert", after=0.3, linger=0.2),
    lampi.Rule("P(Present=yes) > 0.5", "low", linger=0.5),
    lampi.Rule("P(Busy=yes) > 0.5", "busy"),
]


def scenario(rules=RULES):
    return lampi.Scenario(lampi.Network([*object_nodes(), *scene_nodes()], rules=rules))


def own_findings(trace, names):
    """A trace's findings on these nodes, and their times, as `Network.filter` takes them."""
    results = list(trace)
    nodes = trace.model.nodes
    evidence = [{n: nodes[n].states[it.findings[n]] for n in names if n in it.findings} for it in results]
    return evidence, [it.time for it in results]
