"""Draw a wave of charts for a review, from the results of `relabel`."""

import math
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from undercoded.errors import UndercodedError
from undercoded.options.commands import ReviewOptions
from undercoded.options.definition import takes
from undercoded.relabel.evidence.charts import ChartSample, Frame, draw_wave
from undercoded.relabel.evidence.waves import Wave, some_tested
from undercoded.storage.atomic import clear_unfinished, replacing_together
from undercoded.storage.records import write_json
from undercoded.table.write import as_inert, write_csv
from undercoded.workflows.folder import RELABEL_FILES, SUMMARY, EarlierRun, check_outputs
from undercoded.workflows.frames import read_frame
from undercoded.workflows.inputs import Prepared
from undercoded.workflows.keys import Chart, Cohort, SamplingKey, fingerprint, key_beside
from undercoded.workflows.order import row_order
from undercoded.workflows.sheets import ANSWER, REVIEWER

if TYPE_CHECKING:
    from undercoded.relabel.fit import Fit

_MANY_GAPS = 0.25


@dataclass(frozen=True)
class ChartReview:
    """The charts to review.

    Attributes
    ----------
    sheet : polars.DataFrame
        For the reviewer: shuffled ids and an empty answer column, with no score and no label.
    key : SamplingKey
        How they were drawn, which the reviewer should not see.
    sample : ChartSample
        The same by row of the table, with the interval widths to expect.
    ids : polars.Series
        The sheet's ids as the table has them, without what makes them safe in a spreadsheet.
    question : str
    second_sheet : polars.DataFrame or None
        For a second reviewer: the first rows of the `sheet`.
    charts_for_width : int or None
        How many more charts the `width` that was asked for would take, these included.
    """

    sheet: pl.DataFrame
    key: SamplingKey
    sample: ChartSample
    ids: pl.Series
    question: str
    second_sheet: pl.DataFrame | None = None
    charts_for_width: int | None = None

    def answered(self, table: Prepared, fit: "Fit", answers: ArrayLike) -> list[Wave]:
        """The waves of a `fit` to this `table`, and this one with its `answers`."""
        self.key.check(Cohort(table, fit.patients.labelled), "This wave")
        try:
            answer = np.array(answers, dtype=np.float64)
        except (TypeError, ValueError):
            answer = np.empty(0)
        if answer.shape != (len(self.ids),) or not np.isin(answer[~np.isnan(answer)], (0, 1)).all():
            raise UndercodedError(
                f"Give 1, 0 or NaN for each of the {len(self.ids):,} charts, in the sheet's order."
            )
        if np.isnan(answer).mean() > _MANY_GAPS and (answer == 1).any() and not (answer == 0).any():
            raise UndercodedError(
                "The answers hold only yeses and NaN, and leaving the NaN out would bias the "
                "prevalence; give 0 for a patient without the disease."
            )
        wave = self.key.wave(table.ids, answer, np.ones(answer.size, bool))
        return [*(it for it in fit.waves if set(it.rows) != set(wave.rows)), wave]

    def sheets_at(self, out: str | Path) -> dict[Path, pl.DataFrame]:
        """Where `write` puts each sheet. Its page has the same name, ending in ``.html``."""
        first, second = Path(out), Path(out).with_suffix(".second.csv")
        return {first: self.sheet} | (
            {} if self.second_sheet is None else {second: self.second_sheet}
        )

    def write(self, out: str | Path) -> Path:
        """Write the sheet to the CSV file `out`, and the rest beside it. Returns the key's path."""
        from undercoded.report.reviewer import reviewer_page

        sheet = Path(out)
        clear_unfinished(sheet.parent)
        check_outputs([sheet])
        key, sheets = key_beside(sheet), self.sheets_at(sheet)
        paths = [*sheets, key, *(it.with_suffix(".html") for it in sheets)]
        check_outputs(paths)
        if sheet.suffix.lower() != ".csv" or any(it.name in RELABEL_FILES for it in paths):
            raise UndercodedError(
                f"The sheet cannot be called {sheet.name}; give it a name such as charts.csv."
            )
        if sheet.resolve().parent.name == Path(SUMMARY).parent.name:
            raise UndercodedError("The sheet names patients; keep it out of the shareable folder.")
        for path in paths:
            if path.exists():
                raise UndercodedError(
                    f"{path} exists and may belong to a review under way; change --out."
                )
        with replacing_together(sheet.parent) as scratch:
            write_json(self.key, scratch / key.name)
            for path, rows in sheets.items():
                write_csv(rows, scratch / path.name)
                ids = self.ids[: rows.height]
                page = reviewer_page(rows, ids, path.stem, self.key.cohort, self.question)
                (scratch / f"{path.stem}.html").write_text(page, encoding="utf-8")
        return key


@takes(ReviewOptions)
def review(options: ReviewOptions) -> ChartReview:
    """Choose the unread charts whose review says most about the prevalence.

    Examples
    --------
    >>> from undercoded.simulate import paper_case
    >>> from undercoded.workflows import relabel
    >>> X, labelled, truth = paper_case(1, n_unlabelled=1000)
    >>> results = relabel(X.with_columns(coded=labelled), "coded", family="t")
    >>> for wave in range(2):
    ...     drawn = review(results, charts=50)
    ...     results = results.with_answers(drawn, truth[drawn.sample.rows])
    >>> results.answers["charts"]
    100
    """
    results = options.results
    if isinstance(results, str | PathLike):
        ids, frame = read_frame(Path(results))
        order = EarlierRun(Path(results)).row_order
    else:
        ids, frame, order = results.ids, results.model.fit_.frame, row_order(results.table)
    needed = None if options.width is None else _charts_for(frame, options.width)
    charts, coded_charts = options.charts, options.coded_charts
    if charts is None:
        charts = needed or 0
        if coded_charts is None and not frame.outlook.read[1]:
            coded_charts = 0  # As `charts_for` has planned.
    sample = draw_wave(frame, charts, coded_charts, options.seed)
    chosen = as_inert(ids.gather(sample.rows))
    strata, chances = sample.stratum[sample.rows].tolist(), sample.inclusion[sample.rows].tolist()
    before = int(frame.is_read.sum()), int(frame.is_tested.sum())
    tested = tuple(as_inert(ids.gather(some_tested(frame))))
    drawn = tuple(map(Chart, chosen, strata, chances))
    key = SamplingKey(ids.name, fingerprint(ids, frame.labelled), drawn, order, *before, tested)

    sheet, second = chosen.to_frame().with_columns(pl.lit(None, pl.String).alias(ANSWER)), None
    if twice := math.ceil(round(options.double * charts, 6)):
        if ids.name == REVIEWER:
            raise UndercodedError(
                f"Two reviewers need a column {REVIEWER!r}; rename the id column."
            )
        sheet = sheet.with_columns(pl.lit("1").alias(REVIEWER))
        second = sheet.head(twice).with_columns(pl.lit("2").alias(REVIEWER))
    return ChartReview(
        sheet, key, sample, ids.gather(sample.rows), options.question, second, needed
    )


def _charts_for(frame: Frame, width: float) -> int:
    if not frame.is_read.any():
        raise UndercodedError(
            "What a width takes can be told only from the first answers; leave out --width, and "
            "start with --charts 50."
        )
    outlook = frame.outlook
    if (needed := outlook.charts_for(width)) is None:
        least = outlook.widths(*outlook.planned)[1]
        raise UndercodedError(
            f"Even with every chart read, the interval would be about {least:.2g} wide; ask for a "
            "greater --width."
        )
    if not needed:
        raise UndercodedError(
            f"The interval is {width:g} wide or less already; no chart is needed."
        )
    return needed
