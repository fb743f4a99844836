"""Handing a table to Arrow, pandas or polars. None of them is imported until it is asked for."""

import abc
from typing import Any

import numpy as np


class AsDataFrame(abc.ABC):
    """Whatever takes an Arrow stream, as `pyarrow.table` does, takes this too."""

    __slots__ = ()

    @abc.abstractmethod
    def to_arrow(self) -> Any: ...

    def to_pandas(self) -> Any:
        return self.to_arrow().to_pandas()

    def to_polars(self) -> Any:
        import polars

        return polars.from_arrow(self.to_arrow())

    def __arrow_c_stream__(self, requested_schema: object = None) -> Any:
        return self.to_arrow().__arrow_c_stream__(requested_schema)


class NotAnArray:
    """`pandas.DataFrame` takes a mapping that is no dict for a list of its keys, unless this stops it."""

    __slots__ = ()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        raise TypeError(
            f"{type(self).__name__} is not one array; call .to_pandas(), .to_polars() or .to_arrow(), "
            "or take one node by its name"
        )


def categories(codes: Any, states: Any) -> Any:
    """An Arrow column of states. A code below 0 is missing."""
    import pyarrow

    codes = np.ascontiguousarray(codes, np.int16)
    return pyarrow.DictionaryArray.from_arrays(codes, states, codes < 0 if codes.min(initial=0) < 0 else None)
