"""How tables, and those that lampi writes, are told from other files."""

import gzip
import os
import re
from collections.abc import Iterable
from pathlib import Path

from lampi.files import Kind, StrPath, suffix_of

_TEXT = (".csv", ".tsv", ".txt")
_SUFFIXES = (*_TEXT, ".parquet", ".pq", *(f"{suffix}.gz" for suffix in _TEXT), ".gz", "")
_LONGEST_LINE = 2**24
_READ = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".parquet", ".pq", ".xlsx", ".xlsm")


def is_table_file(path: StrPath) -> bool:
    return suffix_of(path) in _READ and "://" not in os.fspath(path) and not Path(path).is_dir()


def cases_kind(columns: Iterable[str], quoted: bool) -> Kind:
    """CSV has no place for a mark, so an earlier file must have the same header and the same quoting."""
    header = ",".join('"' + name.replace('"', '""') + '"' for name in columns)
    return _table_kind("table of cases", re.escape(header) + (r"\n.*" if quoted else r'\n[^"]*'))


def _table_kind(name: str, two_lines: str) -> Kind:
    def recognises(path: Path) -> object:
        if suffix_of(path) in (".parquet", ".pq"):
            from pyarrow import parquet

            return (parquet.read_schema(path).metadata or {}).get(b"lampi") == Kind(name).mark.encode()
        opener = gzip.open if path.suffix.lower() == ".gz" else open
        with opener(path, "rt", encoding="utf-8") as file:
            start = file.readline(_LONGEST_LINE) + file.readline(_LONGEST_LINE)
        return re.fullmatch(two_lines, start.replace('"\t"', '","'), re.DOTALL)

    return Kind(name, recognises, _SUFFIXES)


BELIEFS = _table_kind("table of beliefs", r'"case",.*"log_evidence","impossible"\n.*')
