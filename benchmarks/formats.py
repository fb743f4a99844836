"""Loading networks of over 100 kB beside pyAgrum, and reading tables of cases.

python benchmarks/formats.py [FOLDER]     FOLDER holds bif/ and other/; by default ../shared/networks
"""

import gzip
import sys
import tempfile
from pathlib import Path

import pandas
import polars
import pyagrum

import lampi
from lampi.tables.reading import read_cases
from timing import duration, print_table, race

NETWORKS = Path(sys.argv[1] if sys.argv[1:] else Path(__file__).resolve().parents[2] / "shared/networks")
CONVERTED = ("barley", "pigs", "munin")


def network_files(scratch):
    """The public files, unzipped since pyAgrum reads no gzip, and three as pyAgrum saves other formats."""
    for packed in sorted(NETWORKS.glob("bif/*.gz")):
        path = scratch / packed.stem
        path.write_bytes(gzip.decompress(packed.read_bytes()))
        yield path
    yield NETWORKS / "other/bn_with_xp.net"
    for name in CONVERTED:
        network = pyagrum.loadBN(str(scratch / f"{name}.bif"))
        for suffix in ("net", "bifxml", "xdsl"):
            pyagrum.saveBN(network, str(scratch / f"{name}.{suffix}"))
            yield scratch / f"{name}.{suffix}"


def loading(scratch):
    for path in network_files(scratch):
        if path.stat().st_size > 100_000:
            rivals = {"lampi": lambda p=path: lampi.load(p), "pyAgrum": lambda p=path: pyagrum.loadBN(str(p))}
            ours, theirs = race(rivals, rounds=3).values()
            size = f"{path.stat().st_size / 1000:,.0f} kB"
            yield path.name, size, duration(ours), duration(theirs), f"{theirs / ours:.1f}x"


def reading(scratch):
    alarm = lampi.load(NETWORKS / "bif/alarm.bif")
    cases = alarm.sample(100_000, seed=0)
    cases.save(scratch / "cases.csv")
    cases.save(scratch / "cases.parquet")
    text = {name: column.astype(str) for name, column in cases.items()}
    forms = {
        "what `sample` returned": cases,
        "arrays of text": text,
        "lists of text": {name: list(column) for name, column in cases.items()},
        "pandas": pandas.DataFrame(text),
        "polars": polars.DataFrame(text),
        "Parquet": scratch / "cases.parquet",
        "CSV": scratch / "cases.csv",
    }
    rivals = {name: lambda form=form: read_cases(form, alarm.model) for name, form in forms.items()}
    template = pyagrum.loadBN(str(NETWORKS / "bif/alarm.bif"))
    rivals["CSV, by pyAgrum"] = lambda: pyagrum.BNLearner(str(scratch / "cases.csv"), template)
    return [(name, duration(seconds)) for name, seconds in race(rivals, rounds=3).items()]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        print_table(["file", "size", "lampi", "pyAgrum", "ratio"], loading(Path(folder)))
        print_table(["100,000 alarm cases from", "time to read"], reading(Path(folder)))
