"""Arrays and pandas frames as polars frames. Neither pandas nor pyarrow is needed."""

from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from undercoded.compute.arrays import Array
from undercoded.errors import UndercodedError
from undercoded.table.categories import as_text
from undercoded.table.sheet import named_frame

_BLOCK = 2048


def has_names(X: Any) -> bool:
    """Whether `X` is a frame whose columns are named, and not merely numbered."""
    if isinstance(X, pl.DataFrame | pl.LazyFrame) or type(X) is dict:
        return True
    return _is_pandas(X) and any(isinstance(name, str) for name in X.columns)


def as_frame(X: Any) -> pl.DataFrame:
    """`X` as a polars frame. Columns without names are named x0, x1 and so on."""
    if isinstance(X, pl.DataFrame | pl.LazyFrame):
        return X.collect() if isinstance(X, pl.LazyFrame) else X
    if type(X) is dict:
        return pl.DataFrame(X, strict=False)
    if _is_pandas(X):
        names = map(str, X.columns) if has_names(X) else default_names(X.shape[1])
        return named_frame([_from_pandas(name, X.iloc[:, j]) for j, name in enumerate(names)])
    array = as_array(X)
    convert = pl.Series if array.dtype.kind in "fb" else _from_array
    return pl.DataFrame(map(convert, default_names(array.shape[1]), array.T))


def as_series(values: Any, name: str) -> pl.Series:
    """One column as a polars series, under its own name or else `name`."""
    own = getattr(values, "name", None)
    if hasattr(values, "to_frame"):
        values = values.to_frame()
    elif (values := np.asanyarray(values, None if hasattr(values, "dtype") else object)).ndim == 1:
        values = values[:, None]
    if np.shape(values)[1:] != (1,):
        raise UndercodedError(f"{name} needs one value for each patient.")
    return as_frame(values).to_series().alias(own if own and isinstance(own, str) else name)


def as_array(X: Any) -> Array:
    """`X` as a 2-D array of floats, booleans or objects, checked as scikit-learn checks it."""
    from sklearn.utils import check_array

    if isinstance(X, np.ma.MaskedArray):
        X = np.ma.filled(X.astype(np.float64), np.nan)
    elif isinstance(X, list | tuple) and np.asarray(X).dtype.kind == "U":
        X = np.array(X, dtype=object)
    kind = X.dtype.kind if isinstance(X, np.ndarray) else "f"
    if kind in "OUSb":
        return np.asarray(check_array(X, dtype=None, ensure_all_finite=False))
    return np.asarray(check_array(X, dtype=[np.float64, np.float32], ensure_all_finite="allow-nan"))


def as_matrix(X: Any) -> Array | None:
    """A float64 copy in column order, if `X` is a plain array of numbers: it needs no frame."""
    if type(X) is not np.ndarray or X.dtype.kind not in "fiu":
        return None
    array = as_array(X)
    matrix = np.empty(array.shape, order="F")
    for start in range(0, len(array), _BLOCK):  # In blocks, the transposition stays in cache.
        matrix[start : start + _BLOCK] = array[start : start + _BLOCK]
    return matrix


def default_names(count: int) -> list[str]:
    return [f"x{j}" for j in range(count)]


def _is_pandas(X: Any) -> bool:
    return hasattr(X, "iloc") and hasattr(X, "columns")


def _from_pandas(name: str, series: Any) -> pl.Series:
    kind = series.dtype.kind
    if series.dtype.name == "category":
        categories = series.cat.categories.to_series()
        are_plain = categories.dtype.kind in "iufb"
        levels = as_text(_from_pandas(name, categories if are_plain else categories.astype(str)))
        codes = pl.Series(series.cat.codes.to_numpy()).cast(pl.UInt32, strict=False)
        return levels.cast(pl.Categorical).gather(codes)
    if kind in "Mm":  # Times and durations.
        return pl.Series(name, series.to_numpy(dtype=f"{kind}8[us]"))
    if kind == "f":
        dtype = np.float32 if series.dtype.itemsize == 4 else np.float64
        return pl.Series(name, series.to_numpy(dtype=dtype, na_value=np.nan))
    gaps = series.isna().to_numpy()
    if kind in "iub":  # Not by way of floats, which would corrupt long ids.
        plain = np.dtype({"i": np.int64, "u": np.uint64, "b": np.bool_}[kind])
        whole = pl.Series(name, series.to_numpy(dtype=plain, na_value=False if kind == "b" else 0))
        return whole.scatter(np.flatnonzero(gaps), None) if gaps.any() else whole
    cells = series.to_numpy(dtype=object, copy=True)
    cells[gaps] = None
    try:
        return _from_objects(name, cells.tolist())
    except (TypeError, ValueError):  # Lists, periods and the like, which may never be asked for.
        return pl.Series(name, cells.tolist(), dtype=pl.Object)


def _from_array(name: str, column: Array) -> pl.Series:
    if column.dtype.kind == "O":
        return _from_objects(name, [None if _is_gap(cell) else cell for cell in column])
    # An array of strings has lost its columns' types, so numbers are told by their looks.
    text = pl.Series(name, column.astype(str)).replace(["", "nan", "None"], None)
    numbers = text.cast(pl.Float64, strict=False)
    return numbers if numbers.count() == text.count() else text


def _is_gap(cell: object) -> bool:
    return (isinstance(cell, Real) and cell != cell) or type(cell).__name__ in {"NAType", "NaTType"}


def _from_objects(name: str, cells: list[Any]) -> pl.Series:
    types = set(map(type, cells)) - {type(None)}
    if types == {str}:
        return pl.Series(name, cells, dtype=pl.String)
    if any(issubclass(each, str) for each in types):
        return pl.Series(name, [None if cell is None else str(cell) for cell in cells])
    if types and types <= {bool, np.bool_}:
        return pl.Series(name, [None if cell is None else bool(cell) for cell in cells])
    if types and all(hasattr(each, "isoformat") for each in types):
        return pl.Series(name, np.array(cells, dtype="datetime64[us]"))
    if types == {int}:
        return pl.Series(name, cells)
    return pl.Series(name, np.array(cells, dtype=np.float64))
