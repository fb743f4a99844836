"""What makes two runs the same: a digest of each thing that decides their results."""

import hashlib
import json
from collections.abc import Mapping

from lampi.files import StrPath
from lampi.formats import toml
from lampi.model.model import Model
from lampi.runs.setup import Setup
from lampi.sensing.fingerprint import fingerprint
from lampi.sensing.plugin_files import PluginFiles
from lampi.sensing.wiring import Wiring
from lampi.sources.content import content_digest, reading_digest
from lampi.sources.reading import Reading
from lampi.store.reader import TraceReader

Identity = Mapping[str, str | None]
"""A digest for each part. It is None, or absent, where the part is not known."""

PARTS = {
    "source": "source's content",
    "network": "network",
    "code": "plugins' code",
    "settings": "plugins' settings",
    "data": "plugins' data files",
    "evidence": "evidence file",
    "options": "options",
}
"""The parts in which any change makes another run. A change in "surroundings" only raises a doubt."""


def identify(
    model: Model,
    wiring: Wiring,
    files: PluginFiles,
    setup: Setup,
    reading: Reading = Reading(),
    evidence: object = None,
) -> Identity:
    """All of a run's identity but the source's content, which may take long to read."""
    options = {name: str(value).removesuffix(".0") for name, value in reading.non_defaults().items()}
    options |= {"boxes": reading_digest(reading)} if reading.detections else {}
    options |= {"paces": repr(sorted(wiring.paces.items()))} if wiring.paces else {}
    return {
        "source": None,
        "network": digest_of(toml.dumps(model)),
        **fingerprint(wiring.plugins.values(), files),
        "evidence": "none" if evidence is None else content_digest(evidence),
        "options": digest_of([options, bool(setup.stills), bool(setup.thumbnails)]),
    }


def of_replay(identity: Identity, trace: StrPath) -> dict[str, str | None]:
    """A run on a trace is about the source that was traced. The trace counts as the plugins' data."""
    with TraceReader(trace) as recorded:
        return {**identity, "source": recorded.identity.get("source"), "data": content_digest(trace)}


def changes(old: Identity, new: Identity) -> list[str]:
    """The parts that are known to differ, in words."""
    return [
        words for part, words in PARTS.items() if old.get(part) and new.get(part) and old[part] != new[part]
    ]


def is_same(old: Identity, new: Identity) -> bool:
    """Whether every part is known and equal, so that earlier results can be used without measuring again."""
    return old == new and all(new.values())


def digest_of(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
