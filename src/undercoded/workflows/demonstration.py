"""The whole job on a simulated cohort, where the truth can stand beside the estimate."""

from dataclasses import replace

import numpy as np
import polars as pl

from undercoded.options.commands import DemoOptions
from undercoded.options.definition import takes
from undercoded.simulate import examined_cohort
from undercoded.workflows.folder import RELABEL_FILES, check_folder
from undercoded.workflows.relabelling import relabel
from undercoded.workflows.results import Relabelling
from undercoded.workflows.start import finish

COHORT, TRUTH = "simulated_cohort.csv", "simulated_truth.csv"


@takes(DemoOptions)
def demo(options: DemoOptions) -> Relabelling:
    """Relabel a simulated cohort of 41,000, whose codes give a floor and eye exams the level.

    Returns
    -------
    Relabelling
        Its `truth` holds the true hidden share and prevalence.
    """
    out, seed = options.out, options.seed
    check_folder(out, Relabelling.command, (*RELABEL_FILES, COHORT, TRUTH))
    cohort = examined_cohort(seed=seed)
    ids = pl.select(patient_id="SIM" + pl.int_range(1, cohort.X.height + 1).cast(str).str.zfill(5))
    table = ids.hstack(cohort.X).with_columns(coded=cohort.labelled.astype(np.int8))
    results = replace(
        relabel(
            table, "coded", id="patient_id", truth="eye_exam", care=["visits"], map=True, seed=seed
        ),
        truth={"hidden_share": cohort.hidden_share, "prevalence": cohort.prevalence},
        other_tables={COHORT: table, TRUTH: ids.with_columns(truth=cohort.truth.astype(np.int8))},
    )
    return finish(results, out)
