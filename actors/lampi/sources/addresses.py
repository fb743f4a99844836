"""Telling live sources from files, and naming a stream without its secrets."""

import numbers
import os
import re

# One slash is enough, because pathlib turns "rtsp://host" into "rtsp:/host".
_ADDRESS = re.compile(r"\s*([A-Za-z][\w+-]+):/+(.*?)\s*", re.DOTALL)
_HOST = re.compile(r"(?:[^/?#]*@)?((?:[\w.-]+|\[[\w:.]+\])(?::\d+)?)(?:[/?#][^@]*)?")
_DEVICE = re.compile(r"/dev/(video\d+|v4l/.+)")


def is_live(source: object) -> bool:
    """Whether it is a camera number, the path of a camera, or the address of a stream."""
    if not isinstance(source, str | os.PathLike):
        return isinstance(source, numbers.Integral)
    is_number = os.fspath(source).isdecimal() and not os.path.lexists(source)
    return bool(is_number or stream_address(source) or _DEVICE.fullmatch(os.path.realpath(source)))


def stream_address(source: object) -> str | None:
    """The address, if the source is one. A file that exists is never taken for an address."""
    if not isinstance(source, str | os.PathLike) or os.path.lexists(source):
        return None
    found = _ADDRESS.fullmatch(os.fspath(source))
    return found and f"{found[1].lower()}://{found[2]}"


def public_name(address: str) -> str:
    """Only the scheme, host and port, since any other part may hold a password or token."""
    scheme, _, rest = address.partition("://")
    host = _HOST.fullmatch(rest)  # an @ after a slash leaves it unclear which part is the host
    return f"{scheme}://{host[1]}" if host else f"the {scheme} stream"
