"""A wave of charts on the terminal."""

from pathlib import Path

from undercoded.cli.console import console
from undercoded.table.names import quoted
from undercoded.workflows.keys import keys_in
from undercoded.workflows.reviewing import ChartReview


def show_wave(drawn: ChartReview, out: Path, key: Path, width: float | None) -> None:
    """Say what was drawn, what to expect of it, and who gets which file."""
    sample, charts, read = drawn.sample, drawn.sheet.height, drawn.key.read_before
    coded = sum(chart.stratum == 0 for chart in drawn.key.charts)
    where = "from the whole range of probabilities"
    if read:
        where = f"mostly where the {read:,} read so far leave doubt"
    console.print(
        f"Drew {charts:,} charts: {charts - coded:,} of patients without a code, {where}, and "
        f"{coded:,} of coded patients."
    )
    if tested := drawn.key.tested_before:
        console.print(f"The {tested:,} patients who have a result already were passed over.")
        if not read:
            console.print(
                "The charts will stand for the untested in their place. That needs fewer "
                "assumptions, but a first wave may leave the interval wider than it is now."
            )
    console.print(
        f"Expect a 95% interval width of {_points(sample.prevalence_width)} for the prevalence, "
        f"and {_points(sample.hidden_share_width)} for the hidden share."
    )
    if width and drawn.charts_for_width != charts:
        console.print(
            f"A width of {100 * width:g} points would take about {drawn.charts_for_width:,} more "
            "charts, these included."
        )
    for path, other in keys_in([key.parent]).items():
        shared = {it.id for it in other.charts} & {it.id for it in drawn.key.charts}
        if path != key and other.cohort == drawn.key.cohort and len(shared) > charts / 4:
            console.print(
                f"{len(shared):,} of these charts are in the wave {path} too. If that is being "
                "read, give its sheet to `relabel` first, or draw others with another --seed.",
                style="bold yellow",
            )
    sheets = list(drawn.sheets_at(out))
    console.print()
    for sheet, who in zip(sheets, ("the reviewer", "a second reviewer"), strict=False):
        console.print(f"For {who}: the page {sheet.with_suffix('.html')}, or the sheet {sheet}.")
    console.print(
        "A page opens in any browser, offline, and saves the filled sheet. A sheet's answer column "
        "takes yes, no or cannot tell. Work from the top: the rows are shuffled, so a sheet that "
        "is left unfinished still counts.\n"
        f"The sampling key: {key}. Keep it, and do not show it to the reviewer."
    )
    if drawn.key.id_column == "row":
        console.print("The table had no id, so the sheet gives row numbers, from below the header.")
    names = " ".join(map(quoted, sheets)) + ", and the earlier waves' sheets after it" * bool(read)
    console.print(
        f"\nThen run `undercoded relabel` as before, with --reviewed {names}\n"
        f"If a page was used, name the file that it saved instead, such as {out.stem}.filled.csv."
    )


def _points(widths: tuple[float, float]) -> str:
    span = " to ".join(dict.fromkeys(f"{100 * width:.1f}" for width in widths))
    return f"about {span} percentage points"
