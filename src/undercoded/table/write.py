"""Write tables and JSON: whole or not at all, and safe to open in a spreadsheet."""

import gzip
import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import polars as pl

from undercoded.table.atomic import replacing

_FORMULA = r"^(?:\s*[-+=@\uff0d\uff0b\uff1d\uff20]\s*\S|[\t\r])"
_NUMBER = r"^[-+]\d+(?:\.\d+)?(?:[eE][-+]?\d+)?$"


def write_csv(frame: pl.DataFrame, path: str | Path) -> None:
    """Write `frame` as UTF-8 CSV, gzipped if `path` ends in ``.gz``.

    Text that a spreadsheet would run as a formula gets an apostrophe in front. All other text,
    negative numbers included, is written as it is.
    """
    names = as_inert(pl.Series(frame.columns, dtype=pl.String))
    safe = pl.DataFrame(
        _writable(series).alias(name) for name, series in zip(names, frame, strict=True)
    )
    options: dict[str, Any] = {"datetime_format": "%Y-%m-%d %H:%M:%S"}
    with replacing(path) as scratch:
        if scratch.suffix.lower() == ".gz":
            scratch.write_bytes(gzip.compress(safe.write_csv(None, **options).encode(), 6, mtime=0))
        else:
            safe.write_csv(scratch, **options)


def as_inert(text: pl.Series) -> pl.Series:
    """`text` as `write_csv` writes it: use it to match ids against a file that we wrote."""
    is_formula = text.str.contains(_FORMULA)
    if not is_formula.any():
        return text
    is_formula = (is_formula & ~text.str.contains(_NUMBER)).fill_null(False)
    return ("'" + text).zip_with(is_formula, text).alias(text.name)


def write_json(content: Any, path: str | Path) -> None:
    """Write strict JSON: NaN and infinity become null, and named tuples become objects."""
    text = json.dumps(as_plain(content), indent=2, ensure_ascii=False, allow_nan=False)
    with replacing(path) as scratch:
        scratch.write_text(text + "\n", encoding="utf-8")


def _writable(series: pl.Series) -> pl.Series:
    if series.dtype in (pl.String, pl.Categorical, pl.Enum):
        return as_inert(series.cast(pl.String))
    return series.fill_nan(None) if series.dtype.is_float() else series


def as_plain(value: Any) -> Any:
    """`value` in JSON's types alone."""
    if hasattr(value, "_asdict"):
        value = value._asdict()
    elif hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): as_plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
