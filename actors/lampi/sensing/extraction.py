"""Running the extractors on one frame, each after those whose outputs it takes."""

from collections.abc import Container, Iterable, Mapping
from typing import Any

import attrs

from lampi.sensing.frame import Frame
from lampi.sensing.objects import Objects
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
    """By extractor, the outputs that are the same for all candidates, and the lists of the candidates."""
    cases: Mapping[str, list[Outputs]] = attrs.field(factory=dict)
    """By the extractor that gives candidates, every output for each of them. There is always at least one."""

    @property
    def candidates(self) -> list[Outputs]:
        """The cases of a scenario that does not track, which has at most one such extractor."""
        return next(iter(self.cases.values()), [self.common])


def extract(
    wiring: Wiring,
    plugins: RunningPlugins,
    frame: Frame,
    beliefs: Any,
    earlier: Extracted | None = None,
    again: Container[str] = (),
    with_nobody: bool = False,
) -> Extracted:
    """With MISSING `beliefs`, the extractors that need them are left out.

    Given the `earlier` outputs, only those named in `again` run.

    `with_nobody` ends each list of cases with one in which nothing was found.
    """
    common: Outputs = {}
    if wiring.is_recorded:
        return Extracted(common)

    def run(plugin: AnyPlugin, case: Outputs, before: Outputs | None) -> Any:
        if before is not None and (plugin.name not in again or before[plugin.name] is not MISSING):
            return before[plugin.name]
        if plugin.signature.beliefs and beliefs is MISSING:
            return MISSING
        whole = {
            name: common[name]
            for name, kind in plugin.signature.inputs.items()
            if name in wiring.choosers and is_list(kind)
        }
        return called(plugin, plugins, frame, case | whole if whole else case, beliefs)

    def finish(names: Iterable[str]) -> None:
        for name in names:
            if name in plugins.parallel and name in common:
                common[name] = plugins.finished(name, common[name])

    for plugin in wiring.extractors:
        if plugin.name in wiring.choosers or plugin.name not in wiring.per_object:
            finish(plugin.signature.inputs)
            common[plugin.name] = run(plugin, common, earlier.common if earlier else None)
    finish(plugins.parallel)
    cases = {}
    for chooser, family in wiring.choosers.items():
        found = _candidates(chooser, common[chooser], plugins, with_nobody)
        cases[chooser] = [common | {chooser: candidate} for candidate in found]
        before = earlier.cases[chooser] if earlier and chooser not in again else None
        for name in family[1:]:
            for position, case in enumerate(cases[chooser]):
                output = run(wiring.plugins[name], case, before[position] if before else None)
                case[name] = plugins.finished(name, output)
    return Extracted(common, cases)


def called(
    plugin: AnyPlugin,
    plugins: RunningPlugins,
    frame: Frame,
    outputs: Outputs,
    beliefs: Any = None,
    objects: Objects | None = None,
) -> Any:
    """The output of one extractor, which takes what it needs from the others' `outputs`.

    Pass it through `plugins.finished`, since a parallel extractor has only been started.
    """
    if plugin.name in plugins.uncalled:
        return plugins.uncalled[plugin.name]
    signature = plugin.signature
    if signature.frame and not frame.has_picture:
        plugins.note(f"plugin {plugin.name} needs a picture, so its values were missing where there was none")
        return MISSING
    arguments = {name: outputs.get(name, MISSING) for name in signature.inputs}
    if output := without_calling(zip(arguments.values(), signature.inputs.values(), strict=True)):
        return output[0]
    if signature.frame:
        arguments[signature.frame] = frame
    if signature.beliefs:
        arguments[signature.beliefs] = beliefs
    if signature.objects:
        arguments[signature.objects] = objects
    return plugins.call(plugin.name, **arguments)


def _candidates(chooser: str, found: Any, plugins: RunningPlugins, with_nobody: bool) -> Iterable[Any]:
    if found is MISSING:
        return [MISSING]
    if found is None or (isinstance(found, list | tuple) and len(found) <= MOST_CANDIDATES):
        return [*(found or ()), None] if with_nobody or not found else found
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
