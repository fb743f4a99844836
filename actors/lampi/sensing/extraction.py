"""Running the extractors on one frame, each after those whose outputs it takes."""

from collections.abc import Iterable
from typing import Any

import attrs

from lampi.sensing.frame import Frame
from lampi.sensing.outputs import MISSING
from lampi.sensing.plugin import AnyPlugin
from lampi.sensing.running import RunningPlugins
from lampi.sensing.signature import allows_none, is_list
from lampi.sensing.wiring import Wiring

MOST_CANDIDATES = 1000

Outputs = dict[str, Any]


@attrs.frozen
class Extracted:
    common: Outputs
    """By extractor, the outputs that are the same for all candidates, and the list of the candidates."""
    cases: list[Outputs]
    """Every extractor's output, for each candidate. There is always at least one."""


def extract(
    wiring: Wiring, plugins: RunningPlugins, frame: Frame, beliefs: Any, earlier: Extracted | None = None
) -> Extracted:
    """With MISSING `beliefs`, the extractors that need them are left out. Given `earlier`, only those run."""
    chooser, common = wiring.chooser, Outputs()

    def run(plugin: AnyPlugin, case: Outputs, position: int | None = None) -> Any:
        signature = plugin.signature
        if earlier and plugin.name not in wiring.informed:
            return (earlier.common if position is None else earlier.cases[position])[plugin.name]
        if signature.beliefs and beliefs is MISSING:
            return MISSING
        arguments = {
            name: common[name] if name == chooser and is_list(kind) else case[name]
            for name, kind in signature.inputs.items()
        }
        if output := without_calling(zip(arguments.values(), signature.inputs.values(), strict=True)):
            return output[0]
        for parameter, value in ((signature.frame, frame), (signature.beliefs, beliefs)):
            if parameter:
                arguments[parameter] = value
        return plugins.call(plugin.name, **arguments)

    per_candidate = []
    for plugin in wiring.extractors:
        if plugin.name != chooser and plugin.name in wiring.per_candidate:
            per_candidate.append(plugin)
        else:
            common[plugin.name] = run(plugin, common)
    if chooser is None:
        return Extracted(common, [common])
    cases = [common | {chooser: candidate} for candidate in _candidates(chooser, common[chooser], plugins)]
    for plugin in per_candidate:
        for position, case in enumerate(cases):
            case[plugin.name] = run(plugin, case, position)
    return Extracted(common, cases)


def _candidates(chooser: str, found: Any, plugins: RunningPlugins) -> Iterable[Any]:
    if found is MISSING:
        return [MISSING]
    if found is None or (isinstance(found, list | tuple) and len(found) <= MOST_CANDIDATES):
        return found or [None]
    plugins.fail(chooser, TypeError(f"expected a list of at most {MOST_CANDIDATES} candidates"))
    return [MISSING]


def without_calling(inputs: Iterable[tuple[Any, Any]]) -> list[Any]:
    """The output, in a list, of a plugin that cannot be called with these (value, declared type) inputs."""
    output: list[Any] = []
    for value, kind in inputs:
        if value is MISSING:
            return [MISSING]
        if value is None and not allows_none(kind):
            output = [None]
    return output
