"""Groups of patients set against each other: their sizes, their traits and their distances."""

from collections.abc import Sequence

from undercoded.report.disclosure.provenance import opening, provenance
from undercoded.report.disclosure.threshold import Json, Threshold, picked, significant


def shareable_comparison(summary: Json, threshold: Threshold) -> Json:
    """What may be sent of the `summary` of a comparison."""
    counts, settings = summary["counts"], summary["settings"]
    # Who has no cohort is either blank, which the columns count, or in one too small to compare.
    kept = [each for each in summary["columns"] if each["role"] == "kept"]
    by = [each for each in kept if each["name"].casefold() == settings["by"].casefold()]
    blank = by[0]["missing"] if by else 0
    others = [blank, counts["without_cohort"] - blank]
    cohorts, hidden = sized(summary["cohorts"], threshold, others)
    guarded = [each["name"] for each in by or kept if hidden[0] or not by]
    return {
        **opening(summary, threshold),
        "counts": {
            "patients": threshold.count(counts["patients"]),
            "without_cohort": None if any(hidden) else counts["without_cohort"],
        },
        **shareable_pairs(cohorts, summary["pairs"], threshold),
        **provenance(summary, threshold, guarded),
    }


def sized(
    groups: list[Json], threshold: Threshold, others: Sequence[int] = ()
) -> tuple[list[Json], list[bool]]:
    """The groups that are not small, less the sizes that cover for those that are.

    The groups and the `others` add up to a known total. Also returns which others to withhold.
    """
    hidden = threshold.withheld([*(group["size"] for group in groups), *others]).tolist()
    shown = [
        group | {"size": None if is_hidden else group["size"]}
        for group, is_hidden in zip(groups, hidden, strict=False)
        if not threshold.is_small(group["size"])
    ]
    return shown, hidden[len(groups) :]


def shareable_pairs(cohorts: list[Json], pairs: list[Json], threshold: Threshold) -> Json:
    """The `cohorts` that may be named, and the pairs among them."""
    names = {cohort["name"] for cohort in cohorts}
    return {
        "cohorts": [picked(cohort, "name size") for cohort in cohorts],
        "pairs": [
            {
                **_rounded(pair, "first second distance chance p_value adjusted_p_value"),
                "columns": [_contribution(column, threshold) for column in pair["columns"]],
            }
            for pair in pairs
            if {pair["first"], pair["second"]} <= names
        ],
    }


def shareable_trait(trait: Json | None, threshold: Threshold) -> Json | None:
    """A trait without its counts. A share of a few, or of all but a few, becomes a bound."""
    if trait is None:
        return None
    sides = ("inside", "outside")
    counts = [(trait[f"count_{side}"], trait[f"total_{side}"]) for side in sides]
    shown = picked(trait, "column aspect level")
    if trait["aspect"] == "mean":
        if min(count for count, _ in counts) < threshold.group:
            return None
        return shown | _rounded(trait, "inside outside") | {"effect": round(trait["effect"], 2)}
    if trait["aspect"] == "level" and sum(count for count, _ in counts) < threshold.min_count:
        return None
    for side, (count, total) in zip(sides, counts, strict=True):
        if (share := threshold.share(count, total)) is None:
            return None
        shown |= {side: share.value, f"{side}_bound": share.bound}
    # The exact effect would give the exact shares back.
    difference = trait["inside"] - trait["outside"]
    kept = max((shown["inside"] - shown["outside"]) / difference, 0) if difference else 0
    return shown | {"effect": significant(trait["effect"] * kept, 2)}


def _contribution(column: Json, threshold: Threshold) -> Json:
    traits = {name: shareable_trait(column[name], threshold) for name in ("values", "gaps")}
    return _rounded(column, "column importance value measured chance p_value differs_in") | traits


def _rounded(source: Json, names: str) -> Json:
    fields = picked(source, names).items()
    return {name: significant(it, 4) if isinstance(it, float) else it for name, it in fields}
