"""The names of columns that say which patient, video or sequence a case is from."""

import re
from collections.abc import Iterable

_KINDS = (  # from the broadest to the narrowest
    "patient|pat|pt|pid|mrn|subject|subj|participant|person|individual|animal|donor",
    "case|study|exam|examination|procedure|visit|session|encounter|groupid",
    "video|vid|movie|recording|series",
    "clip|sequence|seq|lesion|track|tracker",
)
_PREFIX = "id|source|src|original|orig|parent|anon"
_SUFFIX = (
    "id|uid|uuid|instanceuid|identifier|no|nr|num|number|index|idx|code|key|hash|name|file|filename|path"
)
_NAMES = [re.compile(f"({_PREFIX})?({kind})s?({_SUFFIX})?") for kind in _KINDS]


def grouping_names(names: Iterable[str]) -> list[str]:
    """Pick the column names such as `Patient ID` or `video`, with the broadest kind first."""
    letters = {name: re.sub(r"[\W_]", "", name.casefold()) for name in names}
    return [name for kind in _NAMES for name in letters if kind.fullmatch(letters[name])]
