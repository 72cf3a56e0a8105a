"""What a chart review says of the code, and of the model."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from undercoded.compute.arrays import Bools, Floats
from undercoded.relabel.estimate import Estimate
from undercoded.relabel.evidence.review import Recalibration
from undercoded.relabel.evidence.waves import answers_in
from undercoded.relabel.fit import Fit

KINDS = "yes", "no", "cannot_tell", "blank"
_DRAWS, _TABLES = 100, 20_000
_ROUND_WIDTHS = np.outer([0.1, 0.01, 0.001, 0.0001], [6, 5, 4, 3, 2, 1.5, 1, 0.8]).ravel().round(6)
_NOTABLY = 0.85  # A narrower interval is worth naming from this part of the present one.


class Agreement(NamedTuple):
    """Between two reviewers, on the `charts` to which both said yes or no.

    `kappa` is Cohen's, and is None if all their answers were the same one.
    """

    charts: int | None
    share: Estimate
    kappa: Estimate | None


class MoreCharts(NamedTuple):
    """About so many further `charts` would narrow the prevalence's interval to `width`."""

    width: float
    charts: int


class ReviewFindings(NamedTuple):
    """`answers` counts the charts with each kind of answer. The `before`s rest on the codes.

    `can_rank` is whether the codes, tests or charts can tell which unread patient is a case.
    """

    answers: dict[str, int | None]
    sensitivity: Estimate
    positive_predictive_value: Estimate | None
    hidden_share_before: Estimate
    prevalence_before: Estimate
    recalibration: Recalibration
    can_rank: bool
    waves: int
    more_charts: tuple[MoreCharts, ...]
    agreement: Agreement | None


class Band(NamedTuple):
    """Charts that the model `predicted` alike, and the 95% interval of their share of cases."""

    predicted: float
    low: float
    high: float


def review_findings(fit: Fit, pairs: Sequence[tuple[bool, bool]]) -> ReviewFindings | None:
    """What the charts showed. `pairs` are the answers of those that two reviewers read."""
    if (review := fit.review) is None:
        return None
    outlook, reached = fit.frame.outlook, review.prevalence.high - review.prevalence.low
    widths = _ROUND_WIDTHS[_NOTABLY * reached > _ROUND_WIDTHS][:3].tolist()
    more = (MoreCharts(it, _rounded_up(n)) for it in widths if (n := outlook.charts_for(it)))
    return ReviewFindings(
        answers={**answer_counts(fit)},
        sensitivity=review.sensitivity,
        positive_predictive_value=review.positive_predictive_value,
        hidden_share_before=fit.by_codes.hidden_share,
        prevalence_before=fit.by_codes.prevalence,
        recalibration=review.recalibration,
        can_rank=fit.model.can_rank,
        waves=len(fit.waves),
        more_charts=tuple(more),
        agreement=_agreement(np.array(pairs, bool)) if pairs else None,
    )


def answer_counts(fit: Fit) -> dict[str, int]:
    """How many charts were drawn, and how many had each kind of answer."""
    drawn = np.unique(np.concatenate([wave.rows for wave in fit.waves]))
    answer, is_read = (it[drawn] for it in answers_in(fit.waves, fit.weight.size))
    kinds = answer == 1, answer == 0, np.isnan(answer) * is_read, is_read == 0
    return {"charts": drawn.size} | {it: int(n.sum()) for it, n in zip(KINDS, kinds, strict=True)}


def _rounded_up(charts: int) -> int:
    """To tens, and to two digits."""
    step = max(10 ** (len(str(charts)) - 2), 10)
    return int(-(-charts // step) * step)


def _agreement(pairs: Bools) -> Agreement:
    """From (charts, 2) answers. The intervals are Jeffreys', over the four kinds of pair."""

    def figures(table: Floats) -> Floats:
        no, second, first, yes = (table / table.sum(axis=-1, keepdims=True)).T
        by_chance = (no + second) * (no + first) + (yes + second) * (yes + first)
        return np.array([no + yes, (no + yes - by_chance) / np.maximum(1 - by_chance, 1e-12)])

    counts = np.bincount(pairs @ [2, 1], minlength=4).astype(np.float64)
    drawn = np.random.default_rng(0).dirichlet(counts + 0.25, _TABLES)
    share, kappa = map(Estimate.of, figures(drawn), figures(counts))
    return Agreement(len(pairs), share, kappa if np.ptp(1 * pairs) else None)


def calibration(fit: Fit, fewest: int, most_bands: int) -> tuple[Band, ...]:
    """Set the model's probabilities against uncoded patients' charts, `fewest` or more a band.

    Charts are weighted by their chance of review, and the interval is Wilson's.
    """
    if fit.review is None:
        return ()
    rows = np.flatnonzero(fit.review.answered & ~fit.patients.labelled)
    if not (count := min(len(rows) // fewest, most_bands)):
        return ()
    predicted = expit(fit.unreviewed.model.log_odds(fit.patients.values[rows], _DRAWS)).mean(axis=0)
    bands = []
    for band in np.array_split(np.argsort(predicted, kind="stable"), count):
        weight = 1 / fit.review.inclusion[rows[band]]
        weight /= weight.sum()
        share, added = weight @ fit.probability[rows[band]], 1.96**2 * (weight @ weight)
        centre = (share + added / 2) / (1 + added)
        half = np.sqrt(added * share * (1 - share) + added**2 / 4) / (1 + added)
        bands.append(Band(*map(float, (weight @ predicted[band], centre - half, centre + half))))
    return tuple(bands)
