"""How far the labels of a node go, and whether they are too few."""

from collections.abc import Mapping

import attrs

from lampi.errors import listed

_FEWEST_TO_GUESS_FROM, _FEWEST_TO_COUNT = 3, 10  # answers for each state
_MOST_DOUBT = 0.03


@attrs.frozen
class Standing:
    node: str
    by_state: Mapping[str, int]
    """The answers for each state. A run of n frames counts for √n. It is empty if they are not known."""
    labelled: int
    frames: int
    uses_unlabelled: bool
    doubt: float | None = None
    """If the other frames' states were guessed, the share of all frames on which a likely rule differs."""

    @property
    def answers(self) -> int:
        return sum(self.by_state.values())

    @property
    def too_few(self) -> str:
        """Why the labels do not suffice yet. It is empty if nothing shows that."""
        lack, remedy = self._lack(), "" if self.uses_unlabelled else "; --unlabelled makes fewer go further"
        return lack and f"the labels of {self.node} are too few to rely on: {lack}{remedy}"

    def _lack(self) -> str:
        fewest = _FEWEST_TO_COUNT if self.doubt is None else _FEWEST_TO_GUESS_FROM
        if scarce := [f"{state} has {count}" for state, count in self.by_state.items() if count < fewest]:
            return f"each state needs {fewest}, but {listed(scarce)}"
        if self.labelled < 2 * fewest:
            return f"there are only {self.labelled}"
        if self.doubt is not None and self.doubt > _MOST_DOUBT:
            return f"they leave {self.doubt:.0%} of the cases in doubt"
        return ""

    @property
    def verdict(self) -> str:
        if lack := self._lack():
            return f"The labels are too few: {lack}."
        return "More labels would change few of the guesses."

    def __str__(self) -> str:
        guessed = "" if self.doubt is None else f"; guessing leaves {self.doubt:.1%} in doubt"
        return f"{self.node} is labelled in {self.labelled:,} of {self.frames:,} cases{guessed}."
