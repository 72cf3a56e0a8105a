"""An array or a frame as one matrix of numbers and category codes: what every estimator fits."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from sklearn.utils import check_array

from undercoded.compute.arrays import Floats
from undercoded.errors import UndercodedError


class Column(NamedTuple):
    """A feature's name and, for a category, its levels in code order."""

    name: str
    levels: tuple[str, ...] | None = None

    @property
    def is_category(self) -> bool:
        return self.levels is not None


class Features(NamedTuple):
    """`values` is (n, d) float64. A category is the index of its level; NaN is missing."""

    columns: tuple[Column, ...]
    values: Floats


def encode(X: Any, categorical: Sequence[str | int] | None = None) -> Features:
    """Type the columns of a NumPy array, a pandas frame or a polars frame.

    Text, boolean and categorical columns are categories, as are those that `categorical` gives
    by name or position. An array's columns are named x0, x1 and so on.
    """
    frame = as_frame(X)
    named = {frame.columns[key] if isinstance(key, int) else key for key in categorical or ()}
    if unknown := named - set(frame.columns):
        raise UndercodedError(f"There is no column {min(unknown)!r} to treat as a category.")
    columns = tuple(
        Column(series.name)
        if series.dtype.is_numeric() and series.name not in named
        else Column(series.name, tuple(_as_text(series).drop_nulls().unique().sort()))
        for series in frame
    )
    return encode_like(frame, columns)


def encode_like(X: Any, columns: tuple[Column, ...]) -> Features:
    """Code new rows as `columns` were coded. A level that is new counts as missing."""
    frame = as_frame(X)
    names = [column.name for column in columns]
    if set(names) <= set(frame.columns):
        frame = frame.select(pl.nth([frame.columns.index(name) for name in names]))
    values = np.empty((frame.height, len(columns)), order="F")
    for j, (column, series) in enumerate(zip(columns, frame, strict=True)):
        values[:, j] = _codes(series, column).to_numpy()
    return Features(columns, values)


def as_frame(X: Any) -> pl.DataFrame:
    """`X` as a polars frame."""
    if isinstance(X, pl.DataFrame):
        return X
    if hasattr(X, "iloc"):
        return pl.DataFrame([_from_pandas(str(name), series) for name, series in X.items()])
    array = check_array(X, dtype=np.float64, ensure_all_finite="allow-nan")
    return pl.DataFrame({f"x{j}": column for j, column in enumerate(array.T)})


def _from_pandas(name: str, series: Any) -> pl.Series:
    if series.dtype.kind in "iuf":
        return pl.Series(name, series.to_numpy(dtype=np.float64, na_value=np.nan))
    return pl.Series(name, series.to_numpy(dtype=object, na_value=None).tolist(), strict=False)


def _as_text(series: pl.Series) -> pl.Series:
    if series.dtype.is_float():
        return series.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return series.cast(pl.String)


def _codes(series: pl.Series, column: Column) -> pl.Series:
    if column.levels is not None:
        return _as_text(series).cast(pl.Enum(column.levels), strict=False).to_physical()
    numbers = series.cast(pl.Float64, strict=False)
    if numbers.null_count() > series.null_count() or numbers.is_infinite().any():
        raise UndercodedError(f"Column {column.name!r} must hold finite numbers or gaps.")
    return numbers
