"""Numbers and findings as a reader sees them, in the pages and the figures alike."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from undercoded.relabel.estimate import Estimate

WITHHELD, NONE = "withheld", "\N{EN DASH}"
_SIDES = ("inside", "outside")


def percent(share: float) -> str:
    """A share in percent, with digits enough that a rare disease does not read as 0.0%."""
    return f"{100 * share:.2g}%" if 1e-6 < abs(share) < 0.01 else f"{share:.1%}"


def rounded(share: float) -> str:
    """A share that was rounded, without a decimal that it does not have."""
    return f"{100 * share:.4g}%"


def share(value: float | None, is_rounded: Any = False) -> str:
    return WITHHELD if value is None else rounded(value) if is_rounded else percent(value)


def span(ends: Estimate, is_rounded: Any = False) -> str:
    return f"{share(ends.low, is_rounded)} to {share(ends.high, is_rounded)}"


def is_exact(value: Estimate) -> bool:
    """Whether everyone had an answer, so that there is no interval to give."""
    return value.high - value.low < 1e-9


def estimate(value: Estimate | None, is_rounded: Any = False) -> str:
    """A share and its 95% interval, or the interval alone if the share was withheld.

    Examples
    --------
    >>> estimate(Estimate(0.25, 0.004, 0.3))
    '25.0% (0.4% to 30.0%)'
    """
    if value is None:
        return WITHHELD
    if math.isnan(value.mean):
        return span(value, True)
    if is_exact(value):
        return share(value.mean, is_rounded)
    return f"{share(value.mean, is_rounded)} ({span(value, is_rounded)})"


def stated(value: Estimate | None, is_floor: bool, is_rounded: Any = False) -> str:
    """An `estimate`, or only its floor."""
    if value and is_floor:
        return f"at least {share(value.low, is_rounded) if value.low >= 1e-4 else '0%'}"
    return estimate(value, is_rounded)


def points(value: Estimate | float | None, is_rounded: Any = False) -> str:
    """A difference of shares in percentage points, with its interval if it has one."""
    if isinstance(value, Estimate):
        if math.isnan(value.mean):
            return "{} to {}".format(*(points(it, is_rounded) for it in value[1:]))
        if is_exact(value):
            return points(value.mean, is_rounded)
        return "{} ({} to {})".format(*(points(it, is_rounded) for it in value))
    if value is None or not round(value, 4 if is_rounded else 3):
        return WITHHELD if value is None else "0"
    return f"{100 * value:+{'.4g' if is_rounded else '.1f'}}".replace("-", "\N{MINUS SIGN}")


def decimals(value: Estimate, is_share: bool = False) -> int:
    """Enough to tell the ends of an interval apart: 2 or more, or 3 for a difference of shares."""
    return max(1 - math.floor(math.log10(value.high - value.low + 1e-9)), 2 + is_share)


def ratio(value: Estimate, is_rounded: bool = False) -> str:
    form = "g" if is_rounded else f".{decimals(value)}f"
    return "{} ({} to {})".format(
        *(f"{it:{form}}" if 0.1 <= it < 10 else number(it) for it in value)
    )


def difference(value: Estimate, is_rounded: bool = False) -> str:
    """In percentage points, however small."""
    form = "+g" if is_rounded else f"+.{decimals(value, True) - 2}f"
    told = (f"{100 * it:{form}}" for it in value)
    return "{} ({} to {})".format(*told).replace("-", "\N{MINUS SIGN}")


def kappa(value: Estimate) -> str:
    ends = f"{value.low:.2f} to {value.high:.2f}"
    return (ends if math.isnan(value.mean) else f"{value.mean:.2f} ({ends})").replace(
        "-", "\N{MINUS SIGN}"
    )


def beta(prior: tuple[float, float]) -> str:
    return "Beta({:g}, {:g})".format(*prior)


def count(value: float | None) -> str:
    return WITHHELD if value is None else f"{value:,.0f}"


def number(value: float) -> str:
    """Three significant digits, without an exponent for the sizes that labs have."""
    return f"{value:,.0f}" if 100 <= abs(value) < 1e9 else f"{value:.3g}"


def listed(names: Iterable[str], word: str = "and") -> str:
    *first, last = [*names] or [""]
    return f"{', '.join(first)} {word} {last}" if first else last


def p_value(value: float) -> str:
    return "p < 0.001" if value < 0.001 else f"p = {value:.2g}"


def bounded(value: float, bound: str | None) -> str:
    return f"{bound} {rounded(value)}" if bound else rounded(value)


def told(traits: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """A cluster's traits for reading: fewer gaps as more measured, and a panel of labs as one."""
    opposite = {"under": "over", "over": "under", None: None}
    found: dict[Any, dict[str, Any]] = {}
    for position, original in enumerate(traits):
        trait = dict(original)
        if trait["aspect"] == "missing" and trait["effect"] < 0:
            trait |= {"aspect": "measured", "effect": -trait["effect"]}
            for side in _SIDES:
                trait |= {side: 1 - trait[side], f"{side}_bound": opposite[trait[f"{side}_bound"]]}
        is_gap = trait["aspect"] in ("missing", "measured")
        key = (trait["aspect"], trait_figures(trait)) if is_gap else position
        if found.setdefault(key, trait) is not trait:
            found[key]["column"] += f", {trait['column']}"
    return list(found.values())


def trait_name(trait: Mapping[str, Any]) -> str:
    endings = {"mean": "", "level": f" = {trait['level']}"}
    return f"{trait['column']}{endings.get(trait['aspect'], ' ' + trait['aspect'])}"


def trait_figures(trait: Mapping[str, Any]) -> str:
    """A trait within a group, against outside it."""
    if trait["aspect"] == "mean":
        return " vs ".join(number(trait[side]) for side in _SIDES)
    return " vs ".join(bounded(trait[side], trait[f"{side}_bound"]) for side in _SIDES)


def telling_trait(contribution: Mapping[str, Any]) -> Any:
    """The trait that explains a column's part in a distance, unless it was withheld."""
    return contribution["gaps" if contribution["differs_in"] == "measured" else "values"]


def cohort_name(name: str, summary: Mapping[str, Any]) -> str:
    """A cohort called 0 or 1 means little without its column."""
    by = summary["settings"].get("by")
    return f"{by} = {name}" if by and (len(name) < 4 or not name[0].isalpha()) else name


def with_unit(column: str, summary: Mapping[str, Any]) -> str:
    """A column's name, with its unit if the table came from `cohort`."""
    labs = (summary.get("attrition") or {}).get("labs", ())
    unit = next((lab.get("unit") for lab in labs if lab["name"] == column), None)
    return f"{column} ({unit})" if unit else column


def lab_title(column: str, is_log: bool, summary: Mapping[str, Any]) -> str:
    return with_unit(column, summary) + (", log scale" if is_log else "")
