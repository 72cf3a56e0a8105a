"""The evidence that a column names people: in its heading, in its cells, and in their rows."""

import re
from typing import Literal

import numpy as np
import polars as pl

from undercoded.compute.arrays import Ints
from undercoded.table.categories import as_text, is_blank, is_flat
from undercoded.table.names import names_a_code, names_a_person, names_an_id, words_of

# A column that only "may" name people is kept from what is sent out, but nobody is counted by it.
Evidence = Literal["no", "may", "yes"]

_SAMPLE = 500
_FEW_LEVELS, _SOME_LEVELS, _MANY_LEVELS = 10, 20, 50
_MOST_ROWS_EACH = 100  # Past this, categories are likelier than so many visits.
_NEARLY_ALL = 0.9

_PERSON = r"(patient|pat|pt|person|subject|subj|participant|member|client|beneficiary)(s|_s)?"
_PERSONAL = re.compile(
    rf"({_PERSON}_?)?((full|first|last|given|family|middle|maiden|sur|fore|f|l)?_?name|initials"
    r"|(chart|account|acct|nhs|medical_record|insurance|hospital(?!_?id))_?(id|no|num|number)"
    r"|(.*_)?(mrn|ssn)|e_?mail(_address)?|(tele)?phone(_n\w+)?|(street_|home_)?address|chart|account)"
    rf"|{_PERSON}_?(id|code|ref|reference|source_value|identifier|uid|uuid|hash|token|pseudonym)"
)
# What many patients share, or one patient has many of.
_SHARED = re.compile(
    r"(^|_)(site|hosp|clinic|centre|center|facilit|practice|ward|unit|dep[at]|service|special|"
    r"provider|doctor|physician|surgeon|attending|region|count[yr]|state|city|district|area|zip|"
    r"locat|place|town|group|band|trust|org|strat|cluster|psu|batch|visit|enc|stay|adm|hadm|icu|"
    r"sample|specimen|order|claim|type|source|concept|item|code|diag|proc|drug|med(s?$|ication)|"
    r"test|payer|race|sex|age|date|time|year|month|week|day|period)"
)
_FOR_LIFE = re.compile(r".*(sex|gender|birth|dob).*|(is_)?(fe)?male")
_WORD = r"\p{Lu}[\p{L}'\x{2019}.-]*"
_NAME = rf"^{_WORD}(,?\s+{_WORD}|[,^]{_WORD}){{1,3}}$"
_NUMBERED_PERSON = rf"(?i)\b({_PERSON}|mrn)[\W_]{{0,2}}\d|\w@\w+\.\w"
_RECORD_NUMBER = r"\p{L}[^\s\d]? ?\d{5}|\d{6}|\d{3}[- ]\d{2,3}[- ]\d{4}|^[\da-f-]{12,}$"
_DATE_OR_DECIMAL = r"^(19|2[0-2])\d\d[-/.]?(0\d|1[0-2])([-/.]?[0-3]\d)?\b|\d[.,/]\d"


def could_identify(series: pl.Series) -> bool:
    return is_flat(series) and not (series.dtype.is_temporal() or series.dtype == pl.Boolean)


def is_headed_as_one(series: pl.Series) -> bool:
    """Two values are a yes and a no, such as whether there is a chart or a phone."""
    is_personal = names_a_person(series.name) or _PERSONAL.fullmatch(words_of(series.name))
    return bool(is_personal) and series.drop_nulls().n_unique() > 2


def evidence_in_cells(series: pl.Series, frame: pl.DataFrame) -> Evidence:
    """Whether a column of `frame`, whose heading does not say so, holds names or numbers of people.

    Places and products have names and long numbers too. What sets people apart is that all their
    rows agree on their sex and birth.
    """
    if names_a_code(series.name) or len(cells := _cells(series)) <= 2:
        return "no"
    if cells.str.contains(_DATE_OR_DECIMAL).sum() > len(cells) / 2:
        return "no"
    is_number = cells.str.contains(r"^[-+<>]?\s?\d+$").sum() > len(cells) / 2
    if is_number and not names_an_id(series.name) and not _are_record_numbers(cells, series):
        return "no"
    if _mostly(cells, _NUMBERED_PERSON):
        return "yes"
    # The cells can say it too: "Site 000123", or "Mercy Hospital".
    is_shared = bool(_SHARED.search(words_of(series.name))) or all(
        _SHARED.search(words_of(cell)) for cell in (cells[0], cells[-1])
    )
    looks_it = _mostly(cells, _NAME) or _mostly(cells, _RECORD_NUMBER)
    is_candidate = not is_shared and len(cells) > _FEW_LEVELS
    if not (looks_it or is_candidate):
        return "no"
    others = frame.drop(series.name)
    for_life = [
        it for it in others if _FOR_LIFE.fullmatch(words_of(it.name)) and len(_cells(it)) > 1
    ]
    if _settles(series, for_life):
        return "yes"
    if for_life or not is_candidate:
        is_unclear = is_candidate or not (for_life or _mostly(cells, _NAME))
        return "may" if looks_it and is_unclear and len(cells) > _SOME_LEVELS else "no"
    sizes = series.drop_nulls().unique_counts().to_numpy()
    # Categories have a commonest one, and people seldom do.
    is_even = sizes.max() <= max(sizes.sum() / _FEW_LEVELS, 3 * np.median(sizes))
    if not (looks_it or (is_even and sizes.mean() <= _MOST_ROWS_EACH)):
        return "no"
    is_many = len(sizes) > (_SOME_LEVELS if looks_it else _MANY_LEVELS)
    return "yes" if is_many or _settles(series, list(others)) else "may" if looks_it else "no"


def is_ones_own(series: pl.Series, person: Ints) -> bool:
    """Whether most values belong to a single person, who has no other, and are no measurement."""
    cells = _cells(series)
    is_measured = cells.str.contains(rf"^[-+<>]?\s?(\d{{1,5}}|\d+00)$|{_DATE_OR_DECIMAL}").any()
    if len(cells) <= _FEW_LEVELS or is_measured or names_a_code(series.name):
        return False
    pairs = pl.DataFrame({"cell": series, "person": person}).drop_nulls().unique()
    people = pairs["person"].n_unique()
    return 2 * pairs["cell"].n_unique() > people and _NEARLY_ALL * pairs.height <= people


def numbered(series: pl.Series) -> Ints:
    """Number the values in order of appearance. A blank is like no other."""
    text = as_text(series).str.strip_chars().str.to_lowercase()
    first = pl.when("blank").then("index").otherwise(pl.col("index").first().over("text"))
    cells = pl.DataFrame({"text": text, "blank": is_blank(text).fill_null(True)}).with_row_index()
    return cells.select(first.rank("dense") - 1).to_series().to_numpy().astype(np.int64)


def _cells(series: pl.Series) -> pl.Series:
    """The different values among some rows from all over the column."""
    rows = np.random.default_rng(0).integers(len(series), size=_SAMPLE)
    cells = as_text(series if len(series) <= _SAMPLE else series.gather(rows))
    cells = cells.drop_nulls().str.strip_chars().unique().sort()
    return cells.filter(~is_blank(cells))


def _mostly(cells: pl.Series, pattern: str) -> bool:
    return cells.str.contains(pattern).sum() >= _NEARLY_ALL * len(cells)


def _are_record_numbers(cells: pl.Series, series: pl.Series) -> bool:
    """Long numbers, unrounded, that repeat far more than measurements so fine could by chance."""
    digits = max(6, len(str(len(series))) + 1)
    are_rounded = cells.str.ends_with("00").sum() > len(cells) / 2
    are_fine = _mostly(cells, rf"^\d{{{digits},}}$") and not are_rounded
    return are_fine and 2 * series.drop_nulls().n_unique() <= series.count()


def _settles(series: pl.Series, others: list[pl.Series]) -> bool:
    """Whether the rows of each value agree on one of the `others`, but for a few slips."""
    if not others:
        return False
    rows = series.is_in(series.drop_nulls().head(_SAMPLE).implode()).fill_null(False).arg_true()
    rows = rows.head(10 * _SAMPLE)
    own = numbered(series.gather(rows))
    firsts = np.unique(own, return_index=True)[1]
    for other in filter(is_flat, others):
        cells = as_text(other.gather(rows)).fill_null("").rank("dense").to_numpy()
        agrees = cells == cells[firsts][own]
        # Rows of the commonest kind would agree by chance.
        is_rarer = cells != np.bincount(cells).argmax()
        telling = (agrees & is_rarer).sum() - is_rarer[firsts].sum()
        if telling >= _FEW_LEVELS and 10 * (~agrees).sum() <= telling:
            return True
    return False
