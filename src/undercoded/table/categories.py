"""Text as categories: one level for all the spellings of a value."""

from collections.abc import Sequence

import polars as pl

from undercoded.errors import UndercodedError

# What R, SAS, SQL clients, pandas and spreadsheets write for a gap. "None" and "unknown" are
# not here: in a column of categories they are answers.
BLANKS = [
    *("", "na", "n/a", "n.a.", "<na>", "nan", "nat", "null", "(null)", "[null]", "\\n"),
    *(".", "?", "-", "--", "---", "\N{EN DASH}", "\N{EM DASH}", "___"),
    *("#n/a", "#null!", "#div/0!", "#value!", "#ref!", "#num!", "#name?"),
]
# Each applies only to a column that holds nothing else.
_SYNONYMS = [
    {"m": "m", "male": "m", "f": "f", "female": "f"},
    {"y": "y", "yes": "y", "true": "y", "t": "y", "1": "y"}
    | {"n": "n", "no": "n", "false": "n", "f": "n", "0": "n"},
]


def is_flat(series: pl.Series) -> bool:
    """Whether each cell is one plain value, and not a list, an object or bytes."""
    return not (series.dtype.is_nested() or series.dtype in (pl.Binary, pl.Object))


def as_text(series: pl.Series) -> pl.Series:
    """Any column as text. Whole numbers lose the ``.0`` that storage as floats gave them."""
    if not is_flat(series):
        raise UndercodedError(f"Column {series.name!r} holds lists or objects; leave it out.")
    if series.dtype == pl.Duration:
        return series.dt.to_string()
    if series.dtype.is_float():
        return series.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return series.cast(pl.String)


def is_blank(text: pl.Series) -> pl.Series:
    """Which cells spell a gap."""
    keys = text.str.strip_chars().str.to_lowercase()
    has_signs = keys.eq("+").any()
    return keys.is_in([blank for blank in BLANKS if not (has_signs and blank == "-")])


def merge_spellings(text: pl.Series) -> tuple[pl.Series, int, int]:
    """Give each value its commonest spelling. Also count the levels, and the cells respelled."""
    cells = text.alias("cell").drop_nulls().value_counts()
    cells = cells.with_columns(trimmed=_trimmed(cells["cell"])).filter(~is_blank(cells["cell"]))
    cells = cells.with_columns(
        key=_keys(cells["trimmed"]), uses=pl.col("count").sum().over("trimmed")
    )
    commonest = pl.col("trimmed").sort_by("uses", "trimmed", descending=[True, False]).first()
    cells = cells.with_columns(level=commonest.over("key"))
    levels = cells["level"].n_unique()
    if cells["count"].sum() == text.count() and cells["cell"].equals(cells["level"]):
        return text, levels, 0
    respelled = int(cells.filter(pl.col("trimmed") != pl.col("level"))["count"].sum())
    return _mapped(text, cells["cell"], cells["level"]), levels, respelled


def match_levels(text: pl.Series, levels: Sequence[str]) -> pl.Series:
    """Spell each cell as the level that it would merge with; null where there is none."""
    known = pl.Series(levels, dtype=pl.String)
    cells = text.drop_nulls().unique()
    own_keys, keys = _folded(_trimmed(known)), _folded(_trimmed(cells))
    by_key = dict(zip(own_keys, levels, strict=True))
    for synonyms in _SYNONYMS:
        if by_key.keys() <= synonyms.keys():
            meanings = {synonyms[key]: level for key, level in by_key.items()}
            by_key = {word: meanings[s] for word, s in synonyms.items() if s in meanings} | by_key
    exact = set(levels)
    matched = [
        cell if cell in exact else by_key.get(key) for cell, key in zip(cells, keys, strict=True)
    ]
    return _mapped(text, cells, pl.Series(matched, dtype=pl.String))


def _trimmed(cells: pl.Series) -> pl.Series:
    cells = (
        cells.str.replace_all(r"[\s\x00\u200b\ufeff]+", " ").str.strip_chars().str.normalize("NFC")
    )
    # 2.0 is 2 among whole numbers, but among diagnosis codes 250.0 is not 250.
    if not cells.str.contains(r"\d[.,](\d\d|[1-9])").any():
        return cells.str.replace(r"^(-?\d+)[.,]0$", "$1")
    return cells


def _folded(trimmed: pl.Series) -> pl.Series:
    """Without the differences that typing makes: case, curly quotes, a full stop after a word."""
    keys = trimmed.str.normalize("NFKC").str.to_lowercase().str.replace(r"^(\D+)\.$", "$1")
    return keys.str.replace_many(list("\u2018\u2019\u201c\u201d\u2013\u2014"), list("''\"\"--"))


def _keys(trimmed: pl.Series) -> pl.Series:
    keys = _folded(trimmed)
    for synonyms in _SYNONYMS:
        if keys.is_in(list(synonyms)).all():
            return keys.replace(synonyms)
    return keys


def _mapped(text: pl.Series, old: pl.Series, new: pl.Series) -> pl.Series:
    if old.is_empty():
        return text.clear(len(text))
    return text.replace_strict(old, new, default=None, return_dtype=pl.String)
