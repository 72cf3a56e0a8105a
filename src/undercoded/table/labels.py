"""Which patients carry the code, and which a test found to have the disease."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np
import polars as pl

from undercoded.compute.arrays import Bools, Floats
from undercoded.errors import UndercodedError
from undercoded.table.categories import BLANK_NO, NO, YES, as_text, is_blank, is_no_result
from undercoded.table.names import fold, listed

_LABELLED = re.compile(r"(\S+) = (.+)")
_NUMBERING = re.compile(r"^\W*\d+\W+(?=[^\W\d])")  # As codebooks write "1. Yes".
_NEGATION = re.compile(
    r"(0|no|not|non|none|never|without|controls?|absent|negative|healthy|normal|un\w+ed)\b.*"
    r"|.*\b(free|negative|absent)"
)
_RESULTS = dict.fromkeys(
    ["positive", "pos", "present", "detected", "abnormal", "+"], "yes"
) | dict.fromkeys(["negative", "neg", "absent", "not detected", "normal"], "no")
_UNSURE = (
    r"(?i)^\W*(indeterminate|inconclusive|equivocal|un(grade?able|readable|clear|sure)"
    r"|(not |non-?)(grade?able|diagnostic)|can ?n?'?o?t (tell|grade))"
)


def with_value_labels(series: pl.Series, labels: Mapping[str, str]) -> pl.Series:
    """Codes beside their labels, as ``1 = Yes``, so that `parse_labels` can go by either."""
    return as_text(series).replace({code: f"{code} = {label}" for code, label in labels.items()})


def parse_labels(series: pl.Series, positive: str | float | None = None) -> tuple[Bools, int]:
    """Read a column of labels.

    Parameters
    ----------
    series : polars.Series of shape (n,)
        1 and 0, yes and no, or true and false, in any case. A blank is unlabelled. In cells such
        as ``0 = Yes``, the label decides, and `positive` may be the label or the code.
    positive : str or number, optional
        The value that means labelled; every other value is then unlabelled. Any other spelling
        needs it, since surveys write 1 for yes and 2 for no.

    Returns
    -------
    labelled : ndarray of bool, shape (n,)
    blanks : int

    Examples
    --------
    >>> parse_labels(pl.Series(["Yes", "no", None, "Y"]))
    (array([ True, False, False,  True]), 1)
    """
    text = as_text(series)
    cells = text.drop_nulls().unique().sort()
    cells = cells.filter(~is_blank(cells))
    values = listed(list({_key(cell): cell.strip() for cell in cells}.values()))
    keys = _keys(list(cells), positive)
    found = set(keys.values())
    is_yes_or_no = found <= YES | NO
    if positive is None:
        if not is_yes_or_no:
            raise UndercodedError(
                f"Column {series.name!r} holds {values}; say which value marks the coded "
                "patients with --positive."
            )
        wanted = YES
    else:
        number = pl.Series([str(positive).strip()]).cast(pl.Float64, strict=False)
        is_number = series.dtype.is_numeric() and number.count()
        key = _key(as_text(number)[0] if is_number else str(positive))
        wanted = next((side for side in (YES, NO) if is_yes_or_no and key in side), {key})
        if not wanted & found:
            raise UndercodedError(
                f"Column {series.name!r} never holds {str(positive)!r}, only "
                f"{values or 'blanks'}; give one of its values to --positive."
            )
    labelled = text.is_in([cell for cell, key in keys.items() if key in wanted]).fill_null(False)
    return labelled.to_numpy(), len(text) - int(text.is_in(list(keys)).sum())


def parse_results(series: pl.Series, positive: str | float | None = None) -> Floats:
    """Read a deciding test as 1, 0, or NaN for a patient who has no result.

    It is spelt as labels may be, or as positive and negative. `positive` is the labels' own, and
    serves if the test has two values that say neither yes nor no.

    Examples
    --------
    >>> parse_results(pl.Series(["Yes", "neg", None, "not done"]))
    array([ 1.,  0., nan, nan])
    """
    text = as_text(series)
    cells = text.drop_nulls().unique().sort()
    is_signed = cells.str.strip_chars().eq("+").any()
    cells = cells.filter(~decides_nothing(cells))
    results = _RESULTS | ({"-": "no"} if is_signed else {})
    spelt = pl.Series(series.name, [results.get(fold(cell), cell) for cell in cells], pl.String)
    kinds = list({_key(cell): cell.strip() for cell in cells}.values())
    for value in [None, positive] if len(kinds) == 2 else [None]:
        with suppress(UndercodedError):
            is_yes = pl.Series(parse_labels(spelt, value)[0]).cast(pl.Float64)
            found = text.replace_strict(cells, is_yes, default=None, return_dtype=pl.Float64)
            return np.asarray(found.cast(pl.Float64).to_numpy())
    raise UndercodedError(
        f"Column {series.name!r} holds {listed(kinds)}, and a test's result is yes, no or blank; "
        "write it so, with --missing for a value that means not tested. A --rule can say which "
        "values mean disease, but its no overrules no code."
    )


def parse_definition(series: pl.Series, positive: str | float | None = None) -> Bools:
    """Read who meets a definition of a case. It is spelt as a test may be, and a blank is a no."""
    try:
        return np.asarray(parse_results(series, positive) == 1)
    except UndercodedError as error:
        kinds = listed(as_text(series).drop_nulls().unique().sort().to_list())
        raise UndercodedError(
            f"Column {series.name!r} holds {kinds}, and a definition is yes, no or blank for no."
        ) from error


def decides_nothing(cells: pl.Series | Sequence[str]) -> pl.Series:
    """Which cells say that a test was not done, or could not tell."""
    return is_no_result(cells) | pl.Series(cells, dtype=pl.String).str.contains(_UNSURE)


def as_numbers(levels: Sequence[str]) -> pl.Series | None:
    """Categories as numbers, with 1 for yes and 0 for no, unless one is a word of another kind."""
    words = dict.fromkeys(YES, "1") | dict.fromkeys([*NO, BLANK_NO], "0")
    if BLANK_NO in levels:  # Its other level is a tick.
        words |= {_key(level): "1" for level in levels if level != BLANK_NO}
    numbers = pl.Series([words.get(_key(level), level) for level in levels], dtype=pl.String)
    numbers = numbers.cast(pl.Float64, strict=False)
    return numbers if (numbers.is_not_null() | decides_nothing(levels)).all() else None


def _keys(cells: list[str], positive: str | float | None) -> dict[str, str]:
    """What each cell says: its whole text, or else its value label or its code."""
    whole = {cell: _key(cell) for cell in cells}
    parts = {cell: match for cell in cells if (match := _LABELLED.fullmatch(cell))}
    codes = whole | {cell: _key(match[1]) for cell, match in parts.items()}
    labels = whole | {cell: _key(match[2]) for cell, match in parts.items()}
    bare = labels | {cell: _NUMBERING.sub("", labels[cell]) for cell in parts}
    for keys in (whole, codes, labels, bare):
        if positive is not None and _key(str(positive)) in keys.values():
            return keys
    if len(parts) == len(cells) and set(bare.values()) <= YES | NO:
        return bare
    # Other labels leave the codes to decide only if they agree: 0 is a negation, and 1 is not.
    agree = all((codes[cell] in NO) == bool(_NEGATION.fullmatch(bare[cell])) for cell in parts)
    return codes if agree else whole


def _key(cell: str) -> str:
    key = fold(cell)
    whole, mark, zeros = key.replace(",", ".").partition(".")
    return whole if mark and len(whole.lstrip("-")) in (1, 2) and not zeros.strip("0") else key
