"""``undercoded demo``."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from undercoded.cli.console import console, progress_bar


def demo(
    *,
    out: Path = Path("undercoded-demo"),
    seed: Annotated[int, Parameter(validator=validators.Number(gte=0))] = 0,
) -> None:
    """Relabel a simulated cohort, and show the estimate beside the truth.

    Parameters
    ----------
    out
        The folder for the results and the cohort.
    seed
        Another seed gives another cohort.
    """
    console.print(
        "This cohort is simulated: people with diabetes, their routine labs, and a code for "
        "retinopathy that most cases lack. No real patient is in it."
    )
    with progress_bar():
        from undercoded.cli.findings import show_relabelling
        from undercoded.workflows import demonstration

        results = demonstration.demo(out, seed)
    show_relabelling(results, out)
