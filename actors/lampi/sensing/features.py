"""Working out features from the plugins' outputs: fields, relations, and values of earlier frames."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from lampi.model.feature import Feature
from lampi.model.rules import Values
from lampi.model.values import Uncertain
from lampi.sensing.extraction import Outputs, without_calling
from lampi.sensing.history import History
from lampi.sensing.outputs import MISSING, follow
from lampi.sensing.region import Region
from lampi.sensing.running import RunningPlugins
from lampi.sensing.wiring import Wiring

Spelled = Mapping[Feature, str]
"""Features with their spellings, each after those that it is computed from."""


def spelled_out(features: Iterable[Feature]) -> Spelled:
    return {feature: str(feature) for feature in features}


class FeatureReader:
    """Whatever goes wrong in a plugin's code counts as a failure of that plugin, and the value is missing."""

    def __init__(self, wiring: Wiring, plugins: RunningPlugins, features: Iterable[Feature]) -> None:
        self._wiring, self._plugins = wiring, plugins
        self._is_from_trace = wiring.is_recorded and not wiring.reads_rows
        self.history = History(features)

    def read(self, features: Spelled, outputs: Outputs, values: dict[str, Any], time: float | None) -> None:
        """Add the features to `values`. With no `time`, those that look back are missing."""
        for feature, spelling in features.items():
            if spelling in values:
                continue
            if feature.looks_back:
                value = MISSING if time is None else self.history.recall(feature, time)
            elif feature.arguments:
                value = self.relate(feature, [values.get(str(each), MISSING) for each in feature.arguments])
            elif feature.plugin in outputs:
                value = self.field(feature.plugin, outputs[feature.plugin], feature.steps)
            else:
                value = self._within_recorded(feature, values)
            if value is not MISSING:
                values[spelling] = value

    def usable(self, row: Values) -> dict[str, Any]:
        """The values of a row that stand as they are. A table's all do."""
        stale = self._wiring.recomputed if self._is_from_trace else ()
        return {name: it for name, it in row.items() if name not in stale and it == it}

    def _within_recorded(self, feature: Feature, values: Values) -> Any:
        """A field of a recorded region, or of an output that was None."""
        for whole, steps in feature.wholes():
            if isinstance(value := values.get(whole, MISSING), Region | None):
                return self.field(feature.plugin, value, steps)
        return MISSING

    def field(self, plugin: str, output: object, steps: Sequence[str]) -> Any:
        try:
            return MISSING if output is MISSING else follow(output, steps)
        except Exception as error:  # a property of the output is the plugin's code too
            self._plugins.fail(plugin, error)
            return MISSING

    def relate(self, feature: Feature, arguments: Sequence[Any]) -> Any:
        if feature.plugin not in self._wiring.plugins:  # a trace has its values, but not this one
            return MISSING
        signature = self._wiring.plugins[feature.plugin].signature
        kinds = [*signature.inputs.values(), *[signature.rest] * len(arguments)]
        given = list(zip(arguments, kinds, strict=False))
        if output := without_calling(given):
            return output[0]
        plain = [float(v) if kind is float and isinstance(v, Uncertain) else v for v, kind in given]
        return self.field(feature.plugin, self._plugins.call(feature.plugin, *plain), ())
