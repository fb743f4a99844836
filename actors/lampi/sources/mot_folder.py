"""A sequence in MOTChallenge's layout: seqinfo.ini, det/, gt/gt.txt and perhaps the pictures."""

import configparser
import math
import os
from pathlib import Path

import attrs

from lampi.errors import InputError
from lampi.sensing.boxes import MOST_FRAMES, Size

INFO = "seqinfo.ini"
_TRUTH = "gt/gt.txt"


@attrs.frozen
class Info:
    """What seqinfo.ini says."""

    rate: float | None = None
    length: int | None = None
    size: Size | None = None
    pictures: str = "img1"


def is_mot_folder(source: object) -> bool:
    # Unlike Path.exists, this raises no error, which would print the whole address of a stream.
    return isinstance(source, str | os.PathLike) and any(
        os.path.exists(Path(source, mark))  # noqa: PTH110
        for mark in (INFO, _TRUTH, "det/det.txt")
    )


def truth_in(folder: Path) -> Path | None:
    return folder / _TRUTH if (folder / _TRUTH).is_file() else None


def detectors_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("det/[!.]*") if path.suffix.lower() == ".txt")


def files_in(folder: Path) -> list[Path]:
    """The files that say what is in the pictures."""
    return [path for path in (folder / INFO, *detectors_in(folder), folder / _TRUTH) if path.is_file()]


def info_in(folder: Path) -> Info:
    path, parser = folder / INFO, configparser.ConfigParser(interpolation=None, strict=False)
    if not path.is_file():
        return Info()
    try:
        parser.read_string(path.read_text("utf-8-sig", "replace"), INFO)
    except (configparser.Error, OSError) as error:
        raise InputError(f"cannot read {path}: {str(error).splitlines()[0]}") from None
    stated = {key: value for section in parser.values() for key, value in section.items() if value}

    def number(key: str) -> float | None:
        text = stated.get(key.lower())
        try:
            value = math.nan if text is None else float(text)
        except ValueError:
            value = math.nan
        if text is not None and not 0 < value <= MOST_FRAMES:
            raise InputError(
                f"{path}: {key} must be a number above 0, up to {MOST_FRAMES:,}, got {text!r:.40}"
            )
        return None if text is None else value

    length, width, height = (math.ceil(number(key) or 0) for key in ("seqLength", "imWidth", "imHeight"))
    size = (width, height) if width and height else None
    return Info(number("frameRate"), length or None, size, stated.get("imdir", "img1"))
