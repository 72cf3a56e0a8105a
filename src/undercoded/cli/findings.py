"""The results of `relabel` and `demo` on the terminal."""

from itertools import count, groupby
from pathlib import Path

from undercoded.cli.console import console, show_table
from undercoded.relabel.findings.answer import Counts
from undercoded.relabel.findings.associations import Association
from undercoded.relabel.findings.review import ReviewFindings
from undercoded.report import headline
from undercoded.report.sections import associations, validation
from undercoded.report.sections.priors import prior_name
from undercoded.report.sections.subgroups import tables
from undercoded.report.wording import estimate, kappa, percent, stated
from undercoded.table.names import quoted
from undercoded.workflows.folder import RELABEL_FILES, REPORT, WORKLIST
from undercoded.workflows.keys import key_beside
from undercoded.workflows.results import Relabelling

_WAVE = 50
_STYLES = {"ok": "green", "weak": "yellow", "at_least": "blue", "not_identified": "red"}


def show_relabelling(results: Relabelling, out: Path, show_priors: bool = False) -> None:
    """Print the headline, the verdict and the next step, and then the rest."""
    answer, model, verdict = results.answer, results.model, results.model.verdict_
    for notice in results.sheets.notices:
        console.print(f"\n{notice}", style="bold yellow")
    console.print("", *results.headline(), sep="\n", style="bold")
    if truth := answer.simulated_truth:
        console.print(
            f"The simulated truth: a prevalence of {percent(truth['prevalence'])}, and "
            f"{percent(truth['hidden_share'])} of those without a code."
        )
    console.print(f"\nVerdict: {verdict.status}", style=f"bold {_STYLES[verdict.status]}")
    console.print(*(f"- {reason}" for reason in verdict.reasons), sep="\n")
    console.print("Next: {} {}".format(*headline.next_step(answer)), style="bold")
    if command := _next_command(results, out):
        console.print(f"  {command}")
    if answer.is_floor:
        console.print("Or give a deciding test that some patients had, with --truth or --rule.")

    console.print(f"\n{_counts(answer.counts, results.answers)}" if answer.counts else "")
    if answer.is_floor and (at_random := results.scenarios.at_random):
        console.print(
            "A scenario, and no estimate: if cases were coded at random, the prevalence would be "
            f"{estimate(at_random.prevalence)}. Label sets need more than a floor."
        )
    if results.review:
        _show_review(results, results.review)
    if design := results.survey:
        console.print(
            f"Shares follow the survey's design: {design.psus:,} PSUs in {design.strata:,} "
            f"{'stratum' if design.strata == 1 else 'strata'}. Counts are of patients."
        )
    if answer.is_known:
        is_range = answer.has_evidence and not answer.is_measured
        console.print(
            f"Brackets hold {'ranges' if is_range else '95% intervals'}. {verdict.assumption}"
        )
    for column in results.subgroups:
        for header, *rows in tables(column, answer):
            show_table(header, rows)
    for header, *rows in validation.tables(results.validation):
        show_table(header, rows)
    if results.settings["definitions"] and not results.validation:
        console.print("\nOther definitions can be judged only against charts or tests.")
    _show_associations(results.associations)
    if results.worklist is not None:
        line = f"The {results.worklist.height:,} likeliest uncoded patients are in {WORKLIST}."
        console.print(
            "", " ".join([line, *headline.top_hundred(answer, results.screening)]), sep="\n"
        )
    if show_priors:
        _show_priors(results)
    if masking := results.masking:
        console.print(
            f"\nMasking check, {masking.repeats} repeats: accuracy {masking.accuracy.mean:.3f}, "
            f"AUC {masking.auc.mean:.3f}. {masking.meaning}"
        )
    console.print(f"\nFamily: {model.family_}. {model.family_reason_}", *model.notes_, sep="\n")
    written = [name for name in (*RELABEL_FILES, *results.other_tables) if (out / name).exists()]
    console.print(f"\nWritten to {out}: {', '.join(written)}")
    console.print(f"The report, with aggregates only: {out / REPORT}", style="bold")


def _next_command(results: Relabelling, out: Path) -> str:
    if review := results.review:
        if not (charts := min(_WAVE, sum(results.model.fit_.frame.outlook.unread))):
            return ""
        return _review_command(out, charts, review.waves + 1)
    if results.answer.is_measured:
        return ""
    if columns := results.model.follows_diagnosis_:
        names = " ".join(map(quoted, columns))
        return f"Take it out of --features or, if you gave none, add --exclude {names}"
    return _review_command(out, headline.charts_to_read(results.answer), 1)


def _review_command(out: Path, charts: int, wave: int) -> str:
    sheets = (out / ("charts.csv" if it == 1 else f"charts-{it}.csv") for it in count(wave))
    sheet = next(it for it in sheets if not (it.exists() or key_beside(it).exists()))
    return f"undercoded review {quoted(out)} --charts {charts} --out {quoted(sheet)}"


def _counts(counts: Counts, answers: dict[str, int] | None) -> str:
    blanks = f" ({counts.blank_labels:,} with a blank label)" if counts.blank_labels else ""
    line = f"{counts.patients:,} patients: {counts.labelled:,} coded and {counts.unlabelled:,} not"
    line += f"{blanks}."
    if counts.newly_relabelled:
        line += f" Relabelled, at a probability of 0.5 or more: {counts.newly_relabelled:,}."
    if answers:
        line += (
            f"\n{answers['charts']:,} charts: {answers['yes']:,} yes, {answers['no']:,} no, "
            f"{answers['cannot_tell']:,} cannot tell and {answers['blank']:,} blank."
        )
        if answers["cannot_tell"] or answers["blank"]:
            line += " Charts without a yes or no are taken to be like the others of their band."
    return line


def _show_review(results: Relabelling, review: ReviewFindings) -> None:
    console.print(*headline.progress(results.answer, review))
    if both := review.agreement:
        said = f", with a kappa of {kappa(both.kappa)}" if both.kappa else ""
        console.print(
            f"Two reviewers gave a yes or no on {both.charts:,} charts, and agreed on "
            f"{estimate(both.share)}{said}."
        )
    if disputed := results.sheets.disputed:
        console.print(
            f"They differ on {', '.join(disputed)}. Those count as cannot tell, until a row with "
            "another name in the reviewer column settles each."
        )


def _show_associations(found: tuple[Association, ...]) -> None:
    for _, levels in groupby(found, lambda it: it.exposure):
        for each in levels:
            header, *rows = associations.table(each)
            show_table(header if rows else [header[0], "No figures"], rows)
        console.print(f"{associations.adjustment(each)}.")
    for caveat in associations.caveats(found):
        console.print(caveat)


def _show_priors(results: Relabelling) -> None:
    is_floor = not results.answer.is_coded_at_random
    rows = [
        (
            prior_name(scenario, results.model.family_),
            stated(scenario.hidden_share, is_floor) if scenario.hidden_share else "",
            scenario.method,
        )
        for scenario in results.prior_scenarios
    ]
    show_table(("Prior", "Hidden share, by the codes", "How"), [*dict.fromkeys(rows)])
    console.print(
        f"Local sensitivity: {results.local_sensitivity.worst:.3f} "
        "(above 1, the posterior moves more than the prior)."
    )
