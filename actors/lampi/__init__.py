"""lampi (λπ): image sequences in; beliefs you can question out.

Every public name is here. Each is imported on first use, so `import lampi` loads neither numba nor OpenCV.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lampi.archives.archive import run_archive
    from lampi.errors import (
        ImpossibleEvidence,
        InputError,
        InvalidNetwork,
        LampiError,
        PluginError,
        TooLarge,
        UnknownName,
    )
    from lampi.experiments.learn import learn, merge
    from lampi.experiments.learn_links import learn_structure
    from lampi.experiments.observations import Observations, observe
    from lampi.experiments.refine import refine
    from lampi.experiments.score_report import Evaluation
    from lampi.experiments.scoring import evaluate
    from lampi.inference.answers import Belief, Posterior
    from lampi.jit import compiled
    from lampi.labelling.questions import Question
    from lampi.labelling.session import Labelling
    from lampi.model.bins import Bins
    from lampi.model.classifier_scores import Scores
    from lampi.model.link import Link
    from lampi.model.node import Node
    from lampi.model.rules import Rule
    from lampi.model.table import Table
    from lampi.model.tracking import Tracking
    from lampi.model.values import Likelihood, Uncertain
    from lampi.network import Network, load
    from lampi.results.crowd import TrackedObject
    from lampi.results.events import Change
    from lampi.results.result import Result
    from lampi.runs.labels import Column
    from lampi.runs.registry import scenario
    from lampi.runs.scenario import Scenario
    from lampi.sensing.beliefs import BeliefsSoFar
    from lampi.sensing.boxes import Boxes
    from lampi.sensing.conformance import check_plugin
    from lampi.sensing.frame import Frame
    from lampi.sensing.objects import Objects
    from lampi.sensing.outputs import MISSING
    from lampi.sensing.plugin import CannotLook, Plugin, extractor, relation
    from lampi.sensing.region import Region
    from lampi.trace import Trace, open_trace

_HOMES = {
    "errors": (
        "LampiError",
        "InputError",
        "InvalidNetwork",
        "UnknownName",
        "ImpossibleEvidence",
        "TooLarge",
        "PluginError",
    ),
    "experiments.scoring": ("evaluate",),
    "experiments.score_report": ("Evaluation",),
    "experiments.learn": ("learn", "merge"),
    "experiments.learn_links": ("learn_structure",),
    "experiments.observations": ("observe", "Observations"),
    "experiments.refine": ("refine",),
    "results.crowd": ("TrackedObject",),
    "results.events": ("Change",),
    "results.result": ("Result",),
    "trace": ("Trace", "open_trace"),
    "inference.answers": ("Posterior", "Belief"),
    "jit": ("compiled",),
    "labelling.questions": ("Question",),
    "labelling.session": ("Labelling",),
    "model.bins": ("Bins",),
    "model.link": ("Link",),
    "model.node": ("Node",),
    "model.rules": ("Rule",),
    "model.classifier_scores": ("Scores",),
    "model.table": ("Table",),
    "model.tracking": ("Tracking",),
    "model.values": ("Likelihood", "Uncertain"),
    "network": ("Network", "load"),
    "archives.archive": ("run_archive",),
    "runs.labels": ("Column",),
    "runs.registry": ("scenario",),
    "runs.scenario": ("Scenario",),
    "sensing.beliefs": ("BeliefsSoFar",),
    "sensing.boxes": ("Boxes",),
    "sensing.objects": ("Objects",),
    "sensing.conformance": ("check_plugin",),
    "sensing.frame": ("Frame",),
    "sensing.outputs": ("MISSING",),
    "sensing.plugin": ("CannotLook", "Plugin", "extractor", "relation"),
    "sensing.region": ("Region",),
}
_MODULE_OF = {name: module for module, names in _HOMES.items() for name in names}

__all__ = [
    "MISSING",
    "Belief",
    "BeliefsSoFar",
    "Bins",
    "Boxes",
    "CannotLook",
    "Change",
    "Column",
    "Evaluation",
    "Frame",
    "ImpossibleEvidence",
    "InputError",
    "InvalidNetwork",
    "Labelling",
    "LampiError",
    "Likelihood",
    "Link",
    "Network",
    "Node",
    "Objects",
    "Observations",
    "Plugin",
    "PluginError",
    "Posterior",
    "Question",
    "Region",
    "Result",
    "Rule",
    "Scenario",
    "Scores",
    "Table",
    "TooLarge",
    "Trace",
    "TrackedObject",
    "Tracking",
    "Uncertain",
    "UnknownName",
    "check_plugin",
    "compiled",
    "evaluate",
    "extractor",
    "learn",
    "learn_structure",
    "load",
    "merge",
    "observe",
    "open_trace",
    "refine",
    "relation",
    "run_archive",
    "scenario",
]

if not TYPE_CHECKING:  # so that type checkers still catch a misspelt name

    def __getattr__(name: str) -> object:
        if name not in _MODULE_OF:
            raise AttributeError(f"module 'lampi' has no attribute {name!r}")
        value = globals()[name] = getattr(importlib.import_module(f"lampi.{_MODULE_OF[name]}"), name)
        return value


def __dir__() -> list[str]:
    return __all__
