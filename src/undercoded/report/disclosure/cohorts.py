"""Groups of patients set against each other: their sizes, their traits and their distances."""

from collections.abc import Collection, Sequence

from undercoded.report.disclosure.provenance import opening, provenance
from undercoded.report.disclosure.threshold import Json, Threshold, picked, significant, with_digits
from undercoded.table.names import find_column


def shareable_comparison(summary: Json, threshold: Threshold) -> Json:
    """What may be sent of the `summary` of a comparison."""
    counts, gaps = summary["counts"], {it["name"]: it["missing"] for it in summary["columns"]}
    by = find_column(summary["settings"]["by"], [*gaps])
    # Who has no cohort is either blank, which the columns count, or in one too small to compare.
    others = [gaps[by], counts["without_cohort"] - gaps[by]]
    cohorts, hidden = sized(summary["cohorts"], threshold, others)
    return {
        **opening(summary, threshold),
        "counts": {
            "patients": threshold.count(counts["patients"]),
            "without_cohort": None if any(hidden) else counts["without_cohort"],
        },
        "cohorts": [picked(cohort, "name size") for cohort in cohorts],
        "pairs": shareable_pairs(summary["pairs"], [it["name"] for it in cohorts], threshold),
        **provenance(summary, threshold, [by] if hidden[0] else []),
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


def shareable_pairs(
    pairs: list[Json], cohorts: Collection[str], threshold: Threshold
) -> list[Json]:
    """The pairs among the `cohorts` that may be named."""
    return [
        {
            **_rounded(pair, "first second distance chance p_value adjusted_p_value"),
            "columns": [_contribution(column, threshold) for column in pair["columns"]],
        }
        for pair in pairs
        if pair["first"] in cohorts and pair["second"] in cohorts
    ]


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
    if shown["inside_bound"] and shown["inside_bound"] == shown["outside_bound"]:
        return None  # Two bounds on the same side compare nothing.
    # The exact effect would give the exact shares back.
    difference = trait["inside"] - trait["outside"]
    kept = max((shown["inside"] - shown["outside"]) / difference, 0) if difference else 0
    return shown | {"effect": significant(trait["effect"] * kept, 2)}


def _contribution(column: Json, threshold: Threshold) -> Json:
    traits = {name: shareable_trait(column[name], threshold) for name in ("values", "gaps")}
    return _rounded(column, "column importance value measured chance p_value differs_in") | traits


def _rounded(source: Json, names: str) -> Json:
    return dict(with_digits(picked(source, names), 4))
