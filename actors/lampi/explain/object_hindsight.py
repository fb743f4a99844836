"""Hindsight for a run that tracked objects: each life is solved whole, and then the scene."""

from collections.abc import Iterator, Mapping

import attrs
import numpy as np

from lampi.inference.lives import LifeCounter, SolvedLives
from lampi.inference.record import LaneFindings
from lampi.model.objects import SEEN, counts_of
from lampi.model.table import Floats
from lampi.results.advice import in_turn
from lampi.results.crowd import Crowd, counted_in_rows
from lampi.results.lanes import lane_fields
from lampi.results.result import Result
from lampi.sensing.association.hindsight import smoothed_lives
from lampi.store.reader import TraceReader
from lampi.tables.cases import Cases


class Hindsight:
    """Its arrays have a row for each lane of each frame. It holds those of the whole run."""

    def __init__(self, trace: TraceReader) -> None:
        self._trace, self._layout, self._own = trace, trace.layout, trace.layout.of_each
        self._scene = [name for name in self._layout.nodes if name not in self._own]
        counter, life, seen, corners, findings, moments = LifeCounter(), [], [], [], [], []
        for result, crowd in _crowds(trace):
            life += counter(crowd.values.ids, result.elapsed is None)
            has_looked = bool(crowd.values.matches)  # while the detectors are skipped, boxes are predicted
            seen += [it and has_looked for it in crowd.values.columns[SEEN]]
            corners += [crowd.values.corners, np.zeros((1, 4))]
            findings.append(_believed(crowd))
            moments.append((result.time, result.elapsed))
        lanes = [each.codes.shape[1] for each in findings]
        self._starts = np.cumsum([0, *lanes])
        times, self._elapsed = np.array(moments, float).reshape(-1, 2).repeat(lanes, axis=0).T
        self._life, self._cases = np.array(life), self._as_cases(findings)
        self._corners = smoothed_lives(times, np.concatenate(corners), np.array(seen), self._life)

    def _as_cases(self, findings: list[LaneFindings]) -> Cases:
        nodes = list(self._trace.model.nodes.values())
        codes, likelihoods = np.hstack([each.codes for each in findings]), dict[str, Floats]()
        for start, each in zip(self._starts.tolist(), findings, strict=False):
            for (row, lane), likelihood in each.soft.items():
                if nodes[row].name not in likelihoods:
                    likelihoods[nodes[row].name] = np.ones((codes.shape[1], len(likelihood)))
                likelihoods[nodes[row].name][start + lane] = likelihood
        states = {node.name: node.states for node in nodes}
        cases = Cases(codes.shape[1], states, dict(zip(states, codes, strict=True)), likelihoods)
        return cases.rekeyed(self._trace.model.for_copies)

    def _solved_objects(self, maximise: bool = False) -> SolvedLives:
        return SolvedLives(
            self._trace.model.split, self._own, self._cases, self._life, self._elapsed, maximise
        )

    def _solved_scene(self, cases: Cases, maximise: bool = False) -> SolvedLives:
        nobody = self._starts[1:] - 1
        return SolvedLives(
            self._trace.model.split, self._scene, cases, self._life[nobody], self._elapsed[nobody], maximise
        )

    def _frames(self) -> Iterator[tuple[int, slice, Result, Crowd]]:
        spans = map(slice, self._starts[:-1].tolist(), self._starts[1:].tolist())
        for at, (rows, (result, crowd)) in enumerate(zip(spans, _crowds(self._trace), strict=False)):
            yield at, rows, result, crowd

    def smoothed(self) -> Iterator[Result]:
        """Each result with beliefs, boxes, counts and advice that use the later frames too."""
        beliefs = self._solved_objects().beliefs(self._own, smoothed=True)
        counts, of_scene = self._counts(beliefs), {}
        if self._scene:
            of_scene = self._solved_scene(self._scene_cases(counts)).beliefs(self._scene, smoothed=True)

        def revised() -> Iterator[Result]:
            for at, rows, result, crowd in self._frames():
                table = np.empty_like(crowd.lanes.beliefs)
                for name, span in self._layout.spans.items():
                    table[span] = beliefs[name][rows].T if name in beliefs else of_scene[name][at, :, None]
                values = attrs.evolve(crowd.values, corners=self._corners[rows][:-1])
                values = values.with_common(counts[at] if counts else {})
                crowd = Crowd(self._layout, values, crowd.findings, attrs.evolve(crowd.lanes, beliefs=table))
                yield attrs.evolve(result, crowd=crowd, **lane_fields(crowd, crowd.best))

        return in_turn(self._trace.model, revised())

    def _counts(self, beliefs: Mapping[str, Floats]) -> list[dict[str, int | bool]]:
        counts, model = counts_of(self._trace.model), self._trace.model.split
        frames = self._frames() if counts else ()
        return [counted_in_rows(counts, crowd.values, model, beliefs, rows) for _, rows, _, crowd in frames]

    def _scene_cases(self, counts: list[dict[str, int | bool]]) -> Cases:
        """The scene's findings, with these counts in place of those that the run made."""
        cases = self._cases.rows(self._starts[1:] - 1)
        counting = (node for node in self._layout.nodes.values() if counts and node.feature in counts[0])
        columns = [Cases.of_column(node, [each[node.reads] for each in counts]) for node in counting]
        return Cases.side_by_side(cases.count, [cases, *(it.binned(self._layout.nodes) for it in columns)])

    def most_probable_sequence(self, object_id: int | None) -> dict[int, Mapping[str, str]]:
        """By frame, the states of one object and of the scene; with None, of each frame's best object."""
        objects, found = self._solved_objects(maximise=True), dict[int, Mapping[str, str]]()
        paths = {name: objects.path(name) for name in self._own}
        if self._scene:
            scene = self._solved_scene(self._scene_cases([]), maximise=True)
            paths |= {name: scene.path(name).repeat(np.diff(self._starts)) for name in self._scene}
        for _, rows, result, crowd in self._frames():
            if object_id is None or object_id in crowd.values.ids:
                row = rows.start + (crowd.best if object_id is None else crowd.values.ids.index(object_id))
                found[result.frame] = {
                    name: it.states[paths[name][row]] for name, it in self._layout.nodes.items()
                }
        return found


def _crowds(trace: TraceReader) -> Iterator[tuple[Result, Crowd]]:
    return ((result, result.crowd) for result in trace if result.crowd)


def _believed(crowd: Crowd) -> LaneFindings:
    """The findings without those of the objects for which they were impossible."""
    if not crowd.lanes.impossible:
        return crowd.findings
    model = crowd.layout.model
    return crowd.findings.without((name in model.each_object for name in model.nodes), crowd.lanes.impossible)
