"""Every plugin of this package, for the `lampi.plugins` entry point."""

from lampi_colon.clarity import clarity
from lampi_colon.dark import dark
from lampi_colon.field import FieldFinder, tissue
from lampi_colon.folds import folds, muscle
from lampi_colon.hollows import hollows
from lampi_colon.learned import Learned
from lampi_colon.likeness import LikenessMeter
from lampi_colon.motion import MotionMeter
from lampi_colon.shading import lip, pq, shading, vote
from lampi_colon.steering import clear_way, heading
from lampi_colon.stillness import Stillness

__all__ = [
    "FieldFinder",
    "Learned",
    "LikenessMeter",
    "MotionMeter",
    "Stillness",
    "clarity",
    "clear_way",
    "dark",
    "folds",
    "heading",
    "hollows",
    "lip",
    "muscle",
    "pq",
    "shading",
    "tissue",
    "vote",
]
