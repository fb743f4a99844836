"""Times as people write them and as Python holds them: seconds, clock forms, timecodes and dates."""

import contextlib
import datetime
import math
import numbers
import re
from typing import Any

import attrs

from lampi.errors import InputError
from lampi.model.values import plain_value
from lampi.tables.cells import NO_VALUE, number

PER_SECOND = {
    name: count
    for count, names in {
        1e9: "ns nanoseconds",
        1e6: "us μs usec microseconds",
        1e3: "ms msec millis millisecond milliseconds",
        1.0: "s sec secs second seconds",
        1 / 60: "min mins minute minutes",
        1 / 3600: "h hr hour hours",
        1 / 86400: "day days",
    }.items()
    for name in names.split()
}
"""How many of each unit there are in a second."""
FIRST_DATE = 1e8
"""A time of at least this many seconds, which is three years, is a date that counts from 1970."""
EPOCH_UNITS = (1e3, 1e6, 1e9)
EPOCH_YEARS = (1e9, 4e9)
"""A number with no unit is in one of the `EPOCH_UNITS` if that makes it a date from 2001 to 2096."""

_PLAIN = re.compile(r"\d+(\.\d*)?")
_TIMECODE = re.compile(r"(\d\d?)[:;]([0-5]\d)[:;]([0-5]\d)([:;])(\d{1,3})")
_CLOCK = re.compile(r"(?:(\d+):(?=[0-5]?\d:))?(\d+):([0-5]?\d(?:[.,]\d*)?)s?")
_DATE = re.compile(r"\d{4}[-/]\d\d[-/]\d\d.*")
_WITH_UNIT = re.compile(rf"(.*[\d.])\s*({'|'.join(PER_SECOND)})")
_ROUNDING = 0.0006  # seconds; tables and containers round times to the millisecond


@attrs.frozen
class Timecode:
    """A SMPTE timecode. It counts frames, in seconds that hold a whole number of them."""

    text: str
    second: int
    frame: int
    drops: bool
    """Whether frame numbers are left out in nine minutes of every ten, to keep up with the clock."""

    def seconds(self, rate: float | None) -> float:
        if rate is None:
            raise InputError(f"the timecode {self.text} needs a frame rate; give --fps, or write seconds")
        whole = round(rate)
        if self.frame >= whole or (self.drops and whole % 30):
            raise InputError(f"{self.text} is not a timecode of a source with {rate:.5g} frames per second")
        minutes = self.second // 60
        dropped = self.drops * (whole // 15) * (minutes - minutes // 10)
        return (self.second * whole + self.frame - dropped) / rate


Time = float | Timecode


def read_time(cell: Any, unit: str | None = None) -> Time:
    """Read a time. A bare number is in `unit`, a date gives seconds since 1970, and a missing value NaN."""
    value = plain_value(cell)
    if isinstance(value, str):
        return _read_text(value.strip(), unit)
    if value is None:
        return math.nan
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        return _scaled(float(value), unit)
    if isinstance(value, datetime.timedelta):
        return value.total_seconds()
    if isinstance(value, datetime.date | datetime.time):
        return _read_text(value.isoformat(), unit)
    raise _not_a_time(value)


def _read_text(text: str, unit: str | None) -> Time:
    if _PLAIN.fullmatch(text):
        return _scaled(float(text), unit)
    lower = text.casefold()
    if lower in NO_VALUE:
        return math.nan
    if found := _TIMECODE.fullmatch(text):
        hours, minutes, whole, frame = map(int, found.group(1, 2, 3, 5))
        return Timecode(text, 3600 * hours + 60 * minutes + whole, frame, drops=found[4] == ";")
    if found := _CLOCK.fullmatch(lower):
        return 3600 * int(found[1] or 0) + 60 * int(found[2]) + float(found[3].replace(",", "."))
    if _DATE.fullmatch(text):
        with contextlib.suppress(ValueError):
            date = datetime.datetime.fromisoformat(text.replace("/", "-").replace(" UTC", "Z"))
            return date.replace(tzinfo=date.tzinfo or datetime.UTC).timestamp()
    if found := _WITH_UNIT.fullmatch(lower):
        lower, unit = found.groups()
    if not re.fullmatch(r"[+−-]?[\d.,]+(e[+-]?\d+)?", lower) or lower.count(".") > 1:
        raise _not_a_time(text)
    return _scaled(number(lower), unit)


def _scaled(value: float, unit: str | None) -> float:
    if unit:
        return value / PER_SECOND[unit]
    low, high = EPOCH_YEARS
    return next((value / count for count in EPOCH_UNITS if low <= value / count < high), value)


def _not_a_time(value: object) -> InputError:
    return InputError(
        f"expected a time such as 12.5, 1:02.5, 00:01:02:12 or 2024-05-31 14:30:00, got {value!r:.60}"
    )


def in_seconds(time: Time, rate: float | None = None) -> float:
    """Turn a time into seconds, for a source with this many frames per second."""
    return time.seconds(rate) if isinstance(time, Timecode) else time


def read_seconds(cell: Any) -> float:
    """Read a time that must be present, where there is no frame rate."""
    if not math.isfinite(seconds := in_seconds(read_time(cell))):
        raise InputError(f"time must be a number of seconds, got {cell}")
    return seconds


def seconds_between(earlier: float, later: float) -> float:
    """Subtract two times. A date is exact only to the microsecond."""
    return round(later - earlier, 6) if earlier >= FIRST_DATE else later - earlier


def rounding(rate: float | None) -> float:
    """Return how long before a written time a frame may lie and still be the frame at that time."""
    return min(_ROUNDING, 0.4 / rate) if rate else _ROUNDING
