"""What a chart review says of the code, and of the model."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from undercoded.relabel.estimate import Estimate
from undercoded.relabel.evidence.review import Recalibration
from undercoded.relabel.fit import Fit

_DRAWS = 100


class ReviewFindings(NamedTuple):
    """`answers` counts the charts with each kind of answer. The `before`s rest on the codes."""

    answers: dict[str, int | None]
    sensitivity: Estimate
    positive_predictive_value: Estimate | None
    hidden_share_before: Estimate
    prevalence_before: Estimate
    recalibration: Recalibration


class Band(NamedTuple):
    """Charts that the model `predicted` alike, and the 95% interval of their share of cases."""

    predicted: float
    low: float
    high: float


def review_findings(fit: Fit, answers: dict[str, int]) -> ReviewFindings | None:
    """The code's accuracy by the charts, and the figures that the review replaced."""
    if (review := fit.review) is None:
        return None
    before = fit.by_codes.hidden_share, fit.by_codes.prevalence
    accuracy = review.sensitivity, review.positive_predictive_value
    return ReviewFindings({**answers}, *accuracy, *before, review.recalibration)


def calibration(fit: Fit, fewest: int, most_bands: int) -> tuple[Band, ...]:
    """Set the model's probabilities against uncoded patients' charts, `fewest` or more a band.

    Charts are weighted by their chance of review, and the interval is Wilson's.
    """
    if fit.review is None:
        return ()
    rows = np.flatnonzero(fit.review.answered & ~fit.patients.labelled)
    if not (count := min(len(rows) // fewest, most_bands)):
        return ()
    predicted = expit(fit.model.log_odds(fit.patients.values[rows], _DRAWS)).mean(axis=0)
    bands = []
    for band in np.array_split(np.argsort(predicted, kind="stable"), count):
        weight = 1 / fit.review.inclusion[rows[band]]
        weight /= weight.sum()
        share, added = weight @ fit.probability[rows[band]], 1.96**2 * (weight @ weight)
        centre = (share + added / 2) / (1 + added)
        half = np.sqrt(added * share * (1 - share) + added**2 / 4) / (1 + added)
        bands.append(Band(*map(float, (weight @ predicted[band], centre - half, centre + half))))
    return tuple(bands)
