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
_LACKING = (
    r"unk(nown)?|u|dk|nk|n[./]?[dt]\.?|missing|blank|n/?a|refus(ed?|al)|declined|pending"
    r"|awaited|awaiting results?|in progress|tnp|qns|insufficient|inadequate|rejected|clotted"
    r"|ha?emoly[sz]ed|un(tested|available|specified|recorded|measured|answered|documented)"
    r"|cancell?ed|invalid|inapplicable|skipped"
    r"|(do ?n'?o?t|does not|can ?n?'?o?t) (know|remember|recall)"
    r"|(prefers? not|declined?|refused?|chose not|unable) to [a-z]+"
    r"|no (answer|response|result|data|information|record|test"
    r"|exam(ination)?|sample|specimen|value)s?( \w+)?"
    r"|no matching concept|unknown (if|whether) .*"
    r"|(not|never)( yet)? ?(known|done|tested|performed|available|applicable|recorded|assessed"
    r"|measured|asked|answered|stated|specified|reported|documented|collected|ordered|obtained"
    r"|examined|evaluated|checked|screened|taken|run|given|provided|ascertained|determined|sure"
    r"|sent|drawn|requested|received|on file|on record)( yet)?"
)
_SUBJECT = r"(?:test|patient|results?|sample|specimen|data|information|quantity|item) "
_NO_RESULT = (
    rf"^(?:-?\d+ ?[-=.:] ?)?[(\[<*]?(?:(?:{_SUBJECT})?(?:{_LACKING})(?: ?[/,-] ?| or )?)+[)\]>]?$"
)
# The level that a flag's empty cells take, by which a model knows to read new ones alike.
BLANK_NO = "no (blank)"
_SHORT = {"male": "m", "female": "f", "yes": "y", "no": "n", "positive": "pos", "negative": "neg"}
YES, NO = {"1", "yes", "y", "true", "t"}, {"0", "no", "n", "false", "f"}
# These are synonyms only in a column that holds no other answer.
_YES_OR_NO = dict.fromkeys(YES, "y") | dict.fromkeys([*NO, BLANK_NO], "n")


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


def is_no_result(cells: pl.Series | Sequence[str]) -> pl.Series:
    """Which cells spell a gap, or say that there is no result.

    A model of who is coded must not learn from these, since the coded are tested more.

    Examples
    --------
    >>> is_no_result(["Not done", "Unknown/Invalid", "NA", "None", "not detected"]).to_list()
    [True, True, True, False, False]
    >>> is_no_result(["Detected", "ND", "9 - Unknown", "No test done", "not tested yet"]).to_list()
    [False, False, True, True, True]
    """
    text = pl.Series(cells, dtype=pl.String)
    keys = _folded(_trimmed(text.str.replace_all("_", " ", literal=True)))
    is_undetected = keys.str.contains(r"^n[./]?d\.?$") & keys.str.starts_with("detect").any()
    return is_blank(text) | (keys.str.contains(_NO_RESULT) & ~is_undetected)


def are_yes_or_no(cells: pl.Series) -> bool:
    """Whether each cell is some spelling of yes or of no."""
    return bool(_folded(_trimmed(cells)).is_in(list(_YES_OR_NO)).all())


def is_tick(cell: str) -> bool:
    """Whether a cell says yes, as a mark does in a column that is otherwise left empty."""
    return _folded(_trimmed(pl.Series([cell])))[0] in {*YES, "x", "checked", "\N{CHECK MARK}"}


def merge_spellings(text: pl.Series) -> tuple[pl.Series, int, int]:
    """Give each value its commonest spelling. Also count the levels, and the cells respelled."""
    cells = text.alias("cell").drop_nulls().value_counts()
    cells = cells.with_columns(trimmed=_trimmed(cells["cell"])).filter(~is_blank(cells["cell"]))
    keys, uses = _folded(cells["trimmed"]), pl.col("count").sum().over("trimmed")
    cells = cells.with_columns(key=keys.replace(_yes_or_no(keys)), uses=uses)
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
    if answers := _yes_or_no(own_keys):
        meanings = {answers[key]: level for key, level in by_key.items() if key in answers}
        by_key = {word: meanings[s] for word, s in answers.items() if s in meanings} | by_key
    exact = set(levels)
    matched = [
        cell if cell in exact else by_key.get(key) for cell, key in zip(cells, keys, strict=True)
    ]
    levelled = _mapped(text, cells, pl.Series(matched, dtype=pl.String))
    return levelled.set(is_blank(text).fill_null(True), BLANK_NO) if BLANK_NO in exact else levelled


def _trimmed(cells: pl.Series) -> pl.Series:
    cells = cells.str.replace_all(r"[\s\x00\u200b\ufeff]+", " ")
    cells = cells.str.strip_chars().str.normalize("NFC")
    # 2.0 is 2 among whole numbers, but among diagnosis codes 250.0 is not 250.
    if not cells.str.contains(r"\d[.,](\d\d|[1-9])").any():
        return cells.str.replace(r"^(-?\d+)[.,]0$", "$1")
    return cells


def _folded(trimmed: pl.Series) -> pl.Series:
    """Without the differences that typing makes: case, curly quotes, a full stop, M for male."""
    keys = trimmed.str.normalize("NFKC").str.to_lowercase().str.replace(r"^(\D+)\.$", "$1")
    keys = keys.str.replace_many(list("\u2018\u2019\u201c\u201d\u2013\u2014"), list("''\"\"--"))
    return keys.replace(_SHORT)


def _yes_or_no(keys: pl.Series) -> dict[str, str]:
    """The synonyms of yes and no, if these are the only answers among `keys`."""
    others = keys.filter(~keys.is_in(list(_YES_OR_NO)))
    are_alone = len(others) < len(keys) and is_no_result(others.head(100)).all()
    return _YES_OR_NO if are_alone else {}


def _mapped(text: pl.Series, old: pl.Series, new: pl.Series) -> pl.Series:
    if old.is_empty():
        return text.clear(len(text))
    return text.replace_strict(old, new, default=None, return_dtype=pl.String)
