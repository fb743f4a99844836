"""A small scenario whose numbers can be worked out by hand, and ways to record it."""

import attrs
import numpy as np

import lampi
from lampi import Node, Rule

LEVELS = [200, 200, 200, 10, 13, 10, 10, 255, 200, 120]
UNLUCKY = 13


@attrs.frozen
class Glow:
    level: float
    where: lampi.Region


@lampi.extractor
def glow(frame: lampi.Frame, offset: float = 0) -> Glow:
    if frame.grey[0, 0] == UNLUCKY:
        raise RuntimeError("cannot open '/home/Jo Doe/secret/model.onnx'")
    return Glow(float(frame.grey[0, 0]) + offset, lampi.Region(0.25, 0.25, 0.75, 0.5))


@lampi.extractor
def room(frame: lampi.Frame) -> lampi.Region:
    return lampi.Region(0, 0, 0.5, 1)


NETWORK = lampi.Network(
    [
        Node("Lamp", ["on", "off"], table=[0.4, 0.6], link=lampi.Link(persistence=0.1, renewal=0)),
        Node("Light", ["yes", "no"], "Lamp", [[0.95, 0.05], [0.1, 0.9]]),
        Node(
            "Level",
            ["dim", "middling", "bright"],
            "Light",
            [[0.02, 0.18, 0.8], [0.8, 0.18, 0.02]],
            feature="glow.level",
            bins=[0, 100, 150, 250],
        ),
        Node("Switch", ["up", "down"], "Lamp", [[0.99, 0.01], [0.02, 0.98]]),
    ],
    rules=[Rule("P(Lamp=on) > 0.5", "lit", "read"), Rule([], "dark", "sleep")],
    target="glow.where",
    view="room",
)
LAMP = lampi.Scenario(NETWORK, [glow, room], name="lamp")


def pictures(levels=LEVELS):
    return [np.full((96, 160, 3), level, np.uint8) for level in levels]


def record(path, scenario=LAMP, levels=LEVELS, **options):
    scenario.run(pictures(levels), trace=path, **options).finish()
    return path


def record_evidence(path, network, cases):
    """A frame for each case of outside evidence, a tenth of a second apart."""
    with lampi.Scenario(network).start(trace=path, thumbnails=False) as live:
        for at, case in enumerate(cases):
            live.step(np.zeros((2, 2), np.uint8), time=at / 10, evidence=case)
    return path


def contents(result):
    """Everything in a result, in a form that == compares."""
    fields = {
        **attrs.asdict(result, recurse=False),
        "propagation": attrs.astuple(result.propagation, recurse=False),
    }
    fields["propagation"] = [np.asarray(each).tolist() for each in fields["propagation"]]
    fields["findings"] = {name: np.asarray(each).tolist() for name, each in result.findings.items()}
    return fields
