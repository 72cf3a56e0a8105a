"""The commands. Each imports the heavy libraries only when it runs."""

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

from undercoded import workflows
from undercoded.cli.cohort import cohort, simulate_extract
from undercoded.cli.console import console, progress_bar
from undercoded.cli.flags import with_flags
from undercoded.cli.reading import show_readings
from undercoded.options import commands

Scheduler = Annotated[
    str | None,
    Parameter(
        help="The address of a Dask scheduler, such as tcp://host:8786, whose workers then do the "
        "heavy work. They receive the features, the label and any weights, but no ids.",
    ),
]

app = App(
    name="undercoded",
    help="Find the patients whom diagnosis codes miss, and map patients despite missing values.",
    default_parameter=Parameter(consume_multiple=True, negative=()),
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)
app.command(cohort)
app.command(simulate_extract)


@app.command
@with_flags(commands.DemoOptions)
def demo(options: commands.DemoOptions, *, out: Path = Path("undercoded-demo")) -> None:
    """Relabel a simulated cohort, and show the result beside the truth."""
    console.print(
        "This cohort is simulated: people with diabetes, their routine labs, a code for "
        "retinopathy that goes mostly to the sickest, and an eye exam in some. No real patient is "
        "in it."
    )
    with progress_bar():
        from undercoded.cli.findings import show_relabelling

        results = workflows.demo(out, options.seed)
    show_relabelling(results, out)


@app.command
@with_flags(commands.RelabelOptions)
def relabel(options: commands.RelabelOptions, *, out: Path, scheduler: Scheduler = None) -> None:
    """Rank the patients without a diagnosis code, and say how many have the disease."""
    with progress_bar(), _working_on(scheduler):
        from undercoded.cli.findings import show_relabelling

        results = workflows.relabel(**vars(options))
    show_readings(results.table.readings, results.table.notes)
    show_relabelling(results, out, show_priors=options.refit_priors or bool(options.other_priors))


@app.command
@with_flags(commands.ReviewOptions)
def review(options: commands.ReviewOptions, *, out: Path) -> None:
    """Draw a wave of unread charts, whose review settles the prevalence.

    Parameters
    ----------
    out
        The reviewer's sheet, a CSV file. Its page and the sampling key are written beside it.
    """
    from undercoded.cli.review import show_wave

    drawn = workflows.review(**vars(options))
    show_wave(drawn, out, drawn.write(out), options.width)


@app.command
@with_flags(commands.ScoreOptions)
def score(options: commands.ScoreOptions, *, out: Path, scheduler: Scheduler = None) -> None:
    """Apply a saved model to new patients: their probability, or their place on a map."""
    with progress_bar(), _working_on(scheduler):
        done = workflows.score(**vars(options))
    show_readings(done.readings, done.notes)
    console.print(f"\nScored {done.rows:,} {'patient' if done.rows == 1 else 'patients'}: {out}")
    if verdict := getattr(done.model, "verdict_", None):
        console.print(
            "Each probability is that of a patient with these features, no code and no test."
        )
        if verdict.status != "ok" or not done.model.is_identified_ or done.model.follows_diagnosis_:
            console.print(f"The model's verdict was {verdict.status}: {' '.join(verdict.reasons)}")


@app.command(name="map")
@with_flags(commands.MapOptions)
def map_patients(options: commands.MapOptions, *, out: Path, scheduler: Scheduler = None) -> None:
    """Map and cluster patients, despite mixed types and missing values."""
    with progress_bar(), _working_on(scheduler):
        from undercoded.cli.map import show_mapping

        results = workflows.map_patients(**vars(options))
    show_mapping(results, out)


@app.command
@with_flags(commands.CompareOptions)
def compare(options: commands.CompareOptions, *, out: Path, scheduler: Scheduler = None) -> None:
    """Measure how far apart cohorts are, and name the columns that part them."""
    with progress_bar(), _working_on(scheduler):
        from undercoded.cli.compare import show_comparison

        results = workflows.compare(**vars(options))
    show_comparison(results, out)


@app.command
@with_flags(commands.FigureOptions)
def figures(options: commands.FigureOptions) -> None:
    """Save a report's figures as files, for a paper or a talk."""
    with progress_bar():
        names = ", ".join(path.name for path in workflows.save_figures(**vars(options)))
    none = "Nothing was written: these results rest on too few patients for any figure."
    console.print(f"Written to {options.out}: {names}" if names else none)


def _working_on(scheduler: str | None) -> AbstractContextManager[None]:
    """Send the block's parallel work to `scheduler`, if there is one."""
    if scheduler is None:
        return nullcontext()
    from undercoded.compute.cluster.connection import connected

    return connected(scheduler)
