"""Columns that are evidently a survey's design, and so say nothing about a patient."""

import re
from collections.abc import Sequence

from undercoded.table.columns import Typed
from undercoded.table.names import words_of

WEIGHTS, STRATA, PSUS = "a survey's weights", "a survey's strata", "a survey's PSUs"

_OF_SURVEY = r"(survey|svy|sampl(e|ing)|design|masked|pseudo|variance|var)"
_WEIGHT = r"(weights?|wg?h?ts?)"
# Words that go with a body's weight as well, so that the values must decide.
_MAY_BE = rf"((p|person|final|analysis|exam|interview)_?)?{_WEIGHT}(_?(final|\d+))?"
_NAMES = {
    # The last of each are NHANES's, NHIS's, BRFSS's, MEPS's and HCUP's.
    WEIGHTS: rf"({_OF_SURVEY}|probability|mec|ipw?)_?{_WEIGHT}(_?\d+)?|pweight|ipt?w"
    rf"|{_WEIGHT}_(mec|int|survey|sample)(_\w+)?|wt(int|mec|ph|s[a-z]{{1,3}})(\d+yr?|prp)"
    r"|wtdr(d1|2d)(pp)?|wtfa(_\w+)?|llcpwt\d?|perwt(\d\df)?|discwt",
    STRATA: rf"({_OF_SURVEY}_?)?strat(um|a)(_?(id|no))?|sdmvstra|pstrat|ststr|varstr|n\w+_stratum",
    PSUS: rf"({_OF_SURVEY}_?)?psu(_?(id|no))?|primary_sampling_unit|sdmvpsu|ppsu",
}
# No body weighs this much in kilograms or pounds, and no infant the second in grams.
_HEAVIEST, _HEAVIEST_IN_GRAMS = 700, 15_000


def design_role(typed: Typed, headings: Sequence[str]) -> str | None:
    """What part of a survey's design a column is, if any, in a table with these `headings`.

    One that is only headed "weight" is a body's, unless its values are too large for that or
    average 1 as scaled weights do.

    Examples
    --------
    >>> import polars as pl
    >>> weights = [Typed(pl.Series("weight", [it, 2 * it]), "number") for it in (50.0, 9000.0)]
    >>> [design_role(it, ["weight", "psu"]) for it in weights]
    [None, "a survey's weights"]
    """
    values = typed.values
    if role := role_by_name(values.name):
        return role
    if typed.kind != "number" or not re.fullmatch(_MAY_BE, words_of(values.name)):
        return None
    if not (numbers := values.drop_nulls().to_numpy()).size or numbers.min() < 0:
        return None
    is_survey = any(role_by_name(name) for name in headings)
    is_large = (numbers > (_HEAVIEST if is_survey else _HEAVIEST_IN_GRAMS)).mean() > 0.25
    is_scaled = abs(numbers.mean() - 1) < (0.02 if is_survey else 0.001)
    is_bare = re.fullmatch(_WEIGHT, words_of(values.name))
    is_spread = numbers.std() > 0.4 * numbers.mean() and (is_survey or numbers.mean() > _HEAVIEST)
    return WEIGHTS if is_large or is_scaled or (is_spread and not is_bare) else None


def role_by_name(name: str) -> str | None:
    return next((role for role, it in _NAMES.items() if re.fullmatch(it, words_of(name))), None)
