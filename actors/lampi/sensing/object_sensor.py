"""From a frame's boxes to its objects, and to the value of every feature for each of them."""

import math
import numbers
import operator
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from lampi.model.feature import Feature
from lampi.model.model import TARGET, Model
from lampi.model.objects import NOBODY, OBJECT, SCORES, SEEN, WHERE, heard_detectors
from lampi.model.rules import Values
from lampi.sensing.association.tracker import follow
from lampi.sensing.boxes import Boxes
from lampi.sensing.extraction import Extracted, Outputs, called
from lampi.sensing.features import FeatureReader, spelled_out
from lampi.sensing.frame import Frame
from lampi.sensing.object_values import Column, ObjectValues
from lampi.sensing.objects import Objects
from lampi.sensing.outputs import MISSING, as_value, field_names, flatten
from lampi.sensing.region import Region
from lampi.sensing.row import Row
from lampi.sensing.running import RunningPlugins
from lampi.sensing.wiring import Wiring

_WHOLE = Region(0, 0, 1, 1)


class ObjectSensor:
    """`measure` changes nothing, since a frame may be measured twice. `remember` goes on to the next."""

    def __init__(self, model: Model, wiring: Wiring, plugins: RunningPlugins) -> None:
        self._tracking, self._wiring, self._plugins = model.tracking, wiring, plugins
        self._heard = heard_detectors(model)
        self.unheard: set[str] = set()
        """The detectors whose boxes were left out, because the network has no leaf for them."""
        wanted = [*(part for target in wiring.targets for part in target.parts()), *wiring.features]
        own = [feature for feature in dict.fromkeys(wanted) if wiring.is_per_object(feature)]
        self._of_candidates = {
            chooser: spelled_out(it for it in own if it.plugin in family and not it.looks_back)
            for chooser, family in wiring.choosers.items()
        }
        is_direct = {feature for features in self._of_candidates.values() for feature in features}
        self._features = spelled_out(it for it in own if it not in is_direct and str(it) != WHERE)
        self._lagged = {str(feature.now) for feature in own if feature.looks_back}
        self._targets = tuple(map(str, wiring.targets)) if TARGET in wiring.per_object else ()
        self._reader = FeatureReader(wiring, plugins, own)
        self._before: Objects | None = None

    def measure(
        self, frame: Frame, extracted: Extracted, common: Values, is_cut: bool, is_preview: bool
    ) -> tuple[ObjectValues, Objects]:
        """A preview leaves out the plugins that have a state of their own."""
        candidates = self._candidates(frame, extracted)
        detections = self._detections(frame, candidates)
        is_skipped = not detections and not self._plugins.uncalled.keys().isdisjoint(candidates)
        if is_skipped and self._before is not None and not is_cut:
            objects = self._before.later(frame.time)
        else:
            objects = follow(self._before, detections, self._tracking, frame.time, frame.size, is_cut)
        ids, columns = [*objects.ids.tolist(), NOBODY], _own_columns(objects)
        for chooser, found in candidates.items():
            picks = objects.matches[chooser].tolist() if chooser in detections else [-1] * len(objects)
            for name in dict.fromkeys(name for values in found for name in values):
                columns[name] = [found[at].get(name, MISSING) for at in (*picks, -1)]
        outputs = dict(extracted.common)
        for plugin in self._wiring.over_objects:
            if is_preview and plugin.is_class:
                outputs[plugin.name] = MISSING
            else:
                output = called(plugin, self._plugins, frame, outputs, objects=objects)
                outputs[plugin.name] = self._plugins.finished(plugin.name, output)
                columns |= self._columns_of(plugin.name, outputs[plugin.name], len(objects))
        values = ObjectValues(
            ids, objects.corners, frame.size, common, columns, self._targets, detections, objects.matches
        )
        for feature, spelling in self._features.items():
            if spelling not in columns:
                columns[spelling] = self._derived(feature, values, outputs, None if is_cut else frame.time)
        return values, objects

    def remember(self, values: ObjectValues, objects: Objects, is_cut: bool) -> None:
        self._before = objects if objects.last_look is None else objects.last_look
        if is_cut:
            self._reader.history.clear()
        by_id = {name: dict(zip(values.ids, values.column(name), strict=True)) for name in self._lagged}
        self._reader.history.remember(by_id, objects.time)

    def _candidates(self, frame: Frame, extracted: Extracted) -> dict[str, list[Values]]:
        """By detector, the values of each candidate, and last those of an object that it did not see."""

        def read(chooser: str, outputs: Outputs, values: dict[str, Any]) -> Values:
            for name in self._wiring.choosers[chooser] if outputs else ():
                flatten(name, outputs[name], values)
            self._reader.read(self._of_candidates[chooser], outputs, values, None)
            return values

        if isinstance(frame, Row):
            usable = self._reader.usable
            return {
                name: [read(name, {}, usable(it)) for it in rows] for name, rows in frame.candidates.items()
            }
        return {name: [read(name, it, {}) for it in cases] for name, cases in extracted.cases.items()}

    def _detections(self, frame: Frame, candidates: Mapping[str, Sequence[Values]]) -> Mapping[str, Boxes]:
        detections = frame.detections
        for name, (*found, unseen) in candidates.items():
            if name in unseen and name not in detections and (boxes := self._boxes(name, found)) is not None:
                detections = {**detections, name: boxes}
        if self._heard is None or self._heard >= detections.keys():
            return detections
        self.unheard |= detections.keys() - self._heard
        return {name: boxes for name, boxes in detections.items() if name in self._heard}

    def _boxes(self, chooser: str, candidates: Sequence[Values]) -> Boxes | None:
        def fields(kind: Any, default: Any, *names: str) -> list[Any] | None:
            for name in names:
                found = [values.get(f"{chooser}.{name}") for values in candidates]
                if any(isinstance(each, kind) for each in found):
                    return [each if isinstance(each, kind) else default for each in found]
            return None

        places = (values.get(self._wiring.places[chooser]) or _WHOLE for values in candidates)
        try:
            return Boxes(
                [(place.x0, place.y0, place.x1, place.y1) for place in places],
                fields(numbers.Real, math.nan, "score"),
                fields(str, "", "kind"),
                fields(int, -1, "track_id", "tracker_id"),
            )
        except ValueError as error:
            self._plugins.fail(chooser, error)
            return None

    def _columns_of(self, name: str, output: Any, count: int, is_read: bool = True) -> dict[str, Column]:
        """What a plugin gave for all the objects at once: one sequence, or a record of them.

        A record may also have fields that only other plugins take, so only what `is_read` must fit.
        """
        if isinstance(output, np.ndarray) and output.shape == (count,) and output.dtype != object:
            return {name: [*output.tolist(), None]}
        if output is None:
            return {name: [None] * (count + 1)}
        names = field_names(type(output))  # type: ignore[arg-type]
        fields = output if isinstance(output, dict) else {it: getattr(output, it) for it in names}
        if fields or output is MISSING:
            columns: dict[str, Column] = {}
            for field, item in fields.items():
                columns |= self._columns_of(f"{name}.{field}", item, count, is_read=False)
            return columns
        if isinstance(output, list | tuple | np.ndarray) and len(output) == count:
            return {name: [*map(as_value, output), None]}
        if is_read:
            self._plugins.fail(name.partition(".")[0], TypeError(f"{name} must hold a value for each object"))
        return {}

    def _derived(
        self, feature: Feature, values: ObjectValues, outputs: Outputs, time: float | None
    ) -> Column:
        if feature.looks_back:
            then = MISSING if time is None else self._reader.history.recall(feature, time)
            return [MISSING if then is MISSING else then.get(each, MISSING) for each in values.ids]
        if feature.arguments:
            lanes = zip(*(values.column(str(each)) for each in feature.arguments), strict=True)
            given = ([it if it == it else MISSING for it in lane] for lane in lanes)
            return [self._reader.relate(feature, arguments) for arguments in given]
        if feature.path == TARGET:
            return values.column(TARGET)
        for whole, steps in feature.wholes():  # a field of a value, as in `object.where.x`
            if whole in values.columns or whole in (WHERE, TARGET):
                column = values.column(whole)
                return [self._reader.field(feature.plugin, it, steps) if it == it else it for it in column]
        output, missing = outputs.get(feature.plugin, MISSING), [MISSING] * len(values.ids)
        if output is MISSING or not feature.steps:
            return missing
        try:  # a property of what a plugin gave for all the objects
            found = operator.attrgetter(".".join(feature.steps))(output)
        except Exception as error:
            self._plugins.fail(feature.plugin, error)
            return missing
        return self._columns_of(feature.path, found, len(values.corners)).get(feature.path, missing)


def _own_columns(objects: Objects) -> dict[str, Column]:
    """The features that association gives. A box without a score counts as sure."""
    columns: dict[str, Column] = {
        f"{OBJECT}.id": [*objects.ids.tolist(), None],
        SEEN: [*objects.seen.tolist(), False],
        f"{OBJECT}.age": [*objects.age.tolist(), None],
        f"{OBJECT}.unseen": [*objects.unseen.tolist(), None],
        f"{OBJECT}.kind": [*objects.kinds, None],
    }
    for name, scores in objects.scores.items():
        pairs = zip(objects.matches[name].tolist(), scores.tolist(), strict=True)
        columns[f"{SCORES}.{name}"] = [None if at < 0 else it if it == it else 1.0 for at, it in pairs] + [
            None
        ]
    return columns
