"""One sitting of questions and answers."""

from pathlib import Path
from typing import Any

import attrs
import numpy as np

from lampi.errors import InputError, unknown
from lampi.experiments.labels import LabelFile, label_names
from lampi.experiments.learn import Learned, learn
from lampi.experiments.objects import are_tracked, as_in_a_run
from lampi.experiments.observations import Observations, observe
from lampi.files import StrPath
from lampi.labelling.questions import Question, Questions
from lampi.learning.guessing import Guesser
from lampi.learning.options import LearningOptions
from lampi.learning.standing import Standing
from lampi.model.graph import trees
from lampi.model.model import Model
from lampi.runs.labels import Column
from lampi.runs.scenario import Scenario
from lampi.sources.opening import footage_of, is_trace_source
from lampi.tables.cases import Ints
from lampi.tables.cells import matching
from lampi.tables.label_writer import Label, LabelWriter, has_rows


class Labelling:
    """Asks about the frame, or the tracked object, whose answer would teach most.

    Each answer is in the file `labels` when `answer` returns, and the rows already there are carried on.
    `node` is by default the subject. `seed` varies the questions. The other options are those of `observe`.
    """

    question: Question | None
    """None when nothing is left to ask."""

    def __init__(
        self,
        scenario: Scenario,
        source: Any,
        labels: StrPath,
        *,
        node: str | None = None,
        seed: int = 0,
        **options: Any,
    ) -> None:
        if not isinstance(scenario, Scenario):
            raise InputError(f"frames are labelled for a lampi.Scenario, got {scenario!r:.60}")
        self.node = scenario.model.nodes[node or scenario.model.subject]
        if self.node.bins or self.node.scores:
            raise InputError(f"{self.node.name} is a measurement; ask about the node that it is evidence for")
        self._seed, self._names = LearningOptions(seed=seed).seed, label_names(scenario)
        how = scenario.labels.get(self.node.name)
        self._column = how.name if isinstance(how, Column) and how.states is None else self.node.name
        self._writer = LabelWriter(labels, self._names)
        self._file(scenario)  # so that a fault shows before any frame is measured
        self._blank = _without_labels(observe(scenario, source, may_be_unlabelled=True, **options))
        frames = self._observations()
        self.notes = frames.notes
        """What a person should know about how the frames and the earlier labels were read."""

        self._model = _model_of(frames)
        whole = frames.dataset(frames.scenario, may_be_unlabelled=True)
        self.questions = Questions(frames, whole, self.node.name, self.node.states)
        guesser = Guesser.of(self._model, self.questions.data, self.node.name, seed)
        if guesser is None:
            raise InputError(
                f"nothing that was measured for {self.node.name} varies, so labels cannot teach it"
            )
        self._guesser = guesser
        self._labels = self.questions.data.label_of_each_frame(self.node.name).astype(np.int16)
        self._history: list[tuple[int, Ints | None]] = []
        """Each question that was dealt with, and the frames that its answer added. A skip has None."""
        self._relearn()
        self._writer.check(self._row("", np.array([self.position])), among_others=len(frames.clips) > 1)

    @property
    def standing(self) -> Standing:
        return self._guess.standing

    @property
    def answered(self) -> int:
        """The number of rows that this sitting has added."""
        return sum(added is not None for _, added in self._history)

    def answer(self, state: str | bool, frames: tuple[int, int] | None = None) -> None:
        """Give the state in the question's frame, or in a first and last of `frames` such as its `life`."""
        question, states = self._asked(), self.node.states
        state = matching(state, states) or state if isinstance(state, str) else states[self.node.index(state)]
        if state not in states:
            raise unknown("state", state, states, f"node {self.node.name!r}")
        covered = self.questions.between(self.position, *(frames or (question.frame, question.frame)))
        code, before = states.index(state), self._labels[covered]
        for at in covered[(before >= 0) & (before != code)]:
            raise InputError(
                f"frame {self.questions[at].frame} is already labelled {states[self._labels[at]]}"
            )
        self._writer.append(self._row(state, covered))
        self._history.append((self.position, covered[before < 0]))
        self._labels[covered] = code
        self._relearn()

    def skip(self) -> None:
        """Ask about something else. Nothing is written, and the frames just beside it are left too."""
        self._asked()
        self._history.append((self.position, None))
        self._choose()

    def undo(self) -> None:
        """Take back the latest answer or skip, and ask that question again."""
        if not self._history:
            raise InputError("there is no answer to undo")
        position, added = self._history[-1]
        if added is not None:
            self._writer.undo()
            self._labels[added] = -1
        self._history.pop()
        self._relearn()
        self.position, self.question = position, self.questions[position]

    def learn(self, **options: Any) -> Learned:
        """What `lampi.learn` makes of the file with `unlabelled`. A tree with no label stays as it is."""
        frames = self._observations()
        labelled = frames.dataset(frames.scenario).truth
        taught = [name for tree in trees(self._model) if any(it in labelled for it in tree) for name in tree]
        only = taught if len(taught) < len(self._model.nodes) else ()
        return learn(
            frames.scenario, frames, **{"unlabelled": True, "seed": self._seed, "only": only} | options
        )

    def _file(self, scenario: Scenario) -> LabelFile | None:
        return LabelFile(self._writer.path, scenario) if has_rows(self._writer.path, self._names) else None

    def _observations(self) -> Observations:
        if (file := self._file(self._blank.scenario)) is None:
            return self._blank
        clips, notes = file.assign(self._blank.clips, may_be_idle=True)
        return attrs.evolve(self._blank, clips=tuple(clips), notes=(*self._blank.notes, *notes))

    def _asked(self) -> Question:
        if self.question is None:
            raise InputError("there is no question left")
        return self.question

    def _relearn(self) -> None:
        self._guess = self._guesser.guess(self._labels)
        self._choose()

    def _choose(self) -> None:
        is_open, clues = (self._labels < 0) & self.questions.readable, self._guesser.clues
        for at in (at for at, added in self._history if added is None):
            is_open[clues.earlier[at] : clues.later[at] + 1] = False
        self.position = self._guess.most_telling(np.flatnonzero(is_open)) if is_open.any() else 0
        self.question = self.questions[self.position] if is_open.any() else None

    def _row(self, state: str, covered: Ints) -> Label:
        asked, first, last = (self.questions[at] for at in (self.position, covered[0], covered[-1]))
        source = footage_of(asked.source, None).path if is_trace_source(asked.source) else asked.source
        is_picture = source and len(covered) == 1 and not self.questions.clip(self.position).timed
        return Label(
            str(source or ""),
            first.frame,
            last.frame,
            self._column,
            state,
            asked.object,
            attrs.astuple(asked.box) if asked.box else None,
            asked.frame,
            first.file if is_picture and Path(str(source), first.file).is_file() else "",
            (first.time, last.time),
        )


def _without_labels(frames: Observations) -> Observations:
    """Only the file teaches, and not the labels or true boxes that the source comes with."""
    clips = (
        attrs.evolve(clip, measurements=[attrs.evolve(it, labels={}, truth=None) for it in clip.measurements])
        for clip in frames.clips
    )
    return attrs.evolve(frames, clips=tuple(clips))


def _model_of(frames: Observations) -> Model:
    return (
        as_in_a_run(frames.scenario, list(frames)) if are_tracked(frames) else frames.scenario.model
    ).split
