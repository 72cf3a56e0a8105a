"""How the prevalence hangs on the assumption that cases are coded at random."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import ArrayLike
from scipy.special import expit, logit

from undercoded.compute.arrays import Bools, Floats, Ints
from undercoded.compute.parallel import parallel_map
from undercoded.compute.seeds import Seed, generators
from undercoded.errors import UndercodedError
from undercoded.relabel.estimate import Estimate
from undercoded.relabel.findings.cohort import fitted_rows, group_columns
from undercoded.relabel.findings.gap import Belief, draw_hidden_shares, pool, quantiles
from undercoded.relabel.prior import Prior
from undercoded.table.names import find_column

if TYPE_CHECKING:
    from undercoded.relabel.mixture import PUMixture

_ROUND_RATIOS = (1.5, 2, 3, 4, 6, 8)
_LARGEST_RATIO = 10
# That the sickest are all cases is believed only so far as the features tell patients apart.
_STRONGEST_ANCHOR, _TELLING_AUCS = 16, (0.65, 0.85)
_MODEL_DRAWS = 8
_CERTAIN = 20  # Log odds.
_SHARES_A_DRAW = 500
_OFFSET_STEP = 0.2  # Groups whose coding rates are this close in logits are pooled.


class SeverityPoint(NamedTuple):
    """The estimates if the odds of being coded rise by `odds_ratio` for each SD of severity."""

    odds_ratio: float
    hidden_share: Estimate
    prevalence: Estimate


class SeverityCurve(NamedTuple):
    """Prevalence against the odds ratio of being coded, from "coded at random" upwards.

    Attributes
    ----------
    severity : str or None
        The column that measures severity, or None for the model's log odds of disease.
    sicker : {"higher", "lower"}
        Which values of it go with the disease.
    points : tuple of SeverityPoint
        The first is the model's own estimate, at an odds ratio of 1.
    low, high : float
        The range of prevalence that the points' 95% intervals span together.
    """

    severity: str | None
    sicker: str
    points: tuple[SeverityPoint, ...]
    low: float
    high: float


def odds_ratios_to(largest: float) -> tuple[float, ...]:
    """Round odds ratios from 1 to `largest`.

    Examples
    --------
    >>> odds_ratios_to(4)
    (1.0, 1.5, 2.0, 3.0, 4.0)
    """
    if not 1 < largest <= _LARGEST_RATIO:
        raise UndercodedError(
            f"The largest odds ratio must be above 1 and at most {_LARGEST_RATIO}, not {largest:g}."
        )
    return (1.0, *(float(ratio) for ratio in _ROUND_RATIOS if ratio < largest), float(largest))


def severity_curve(
    model: "PUMixture",
    X: Any,
    severity: str | ArrayLike | None = None,
    odds_ratios: Sequence[float] = odds_ratios_to(4),
    seed: Seed = 0,
) -> SeverityCurve:
    """Estimate the prevalence again, supposing that sicker cases are likelier to be coded.

    Parameters
    ----------
    model : PUMixture
        Fitted on `X`. A chart review plays no part in the curve.
    X : array or frame of shape (n, d)
    severity : str or array of shape (n,), optional
        A column of `X`, or numbers of your own. Its sicker end is the one that goes with the
        disease, and its gaps are filled from the model's log odds. By default, those log odds.
    odds_ratios : sequence of float
        Of being coded, for each standard deviation of severity among all cases. 1 is always
        included.
    seed : int

    Examples
    --------
    >>> from undercoded import PUMixture
    >>> from undercoded.simulate import severity_gap
    >>> X, labelled, truth = severity_gap(odds_ratio=3, n=4000)
    >>> curve = severity_curve(PUMixture().fit(X, labelled), X)
    >>> curve.points[0].prevalence.high < truth.mean() < curve.high
    np.True_
    """
    frame, labelled = fitted_rows(model, X), model.labelled_
    ratios = np.array(sorted({float(ratio) for ratio in odds_ratios} - {1.0}))
    if not ratios.size or not np.all((ratios > 1) & (ratios <= _LARGEST_RATIO)):
        raise UndercodedError(f"Odds ratios must lie above 1 and at most at {_LARGEST_RATIO}.")
    odds = np.clip(model.log_odds_draws(frame, _MODEL_DRAWS), -_CERTAIN, _CERTAIN)
    name, sicker, values = None, "higher", None
    if severity is not None:
        column = (
            frame[find_column(severity, frame.columns)]
            if isinstance(severity, str)
            else pl.Series(getattr(severity, "name", None) or "severity", np.asarray(severity))
        )
        values, sicker = _oriented(severity_values(column, labelled), odds.mean(0))
        name = column.name
    group = np.zeros(labelled.size, np.intp)
    for levels in group_columns(model, frame).values():
        group = np.unique(group * (levels.max() + 1) + levels, return_inverse=True)[1]

    anchor = float(np.interp(model.held_out_auc_, _TELLING_AUCS, (0, _STRONGEST_ANCHOR)))
    prior = Belief(*(model.prior or Prior()).hidden_share, anchor)
    tasks = list(zip(odds, generators(seed, len(odds)), strict=True))
    shared = labelled, values, group, ratios, prior
    shares = np.hstack(
        parallel_map(_under_one_draw, tasks, *shared, stage="Varying the assumption")
    )
    # A steeper gap can only hide more cases: take out the noise that says otherwise.
    at_random, coded = model.draws_["hidden_share"], labelled.mean()
    floor = np.quantile(at_random, (np.arange(shares.shape[1]) + 0.5) / shares.shape[1])
    shares = np.maximum.accumulate(np.maximum(np.sort(shares), floor))
    points = tuple(
        SeverityPoint(float(ratio), Estimate.of(draws), Estimate.of(coded + (1 - coded) * draws))
        for ratio, draws in zip([1, *ratios], [at_random, *shares], strict=True)
    )
    low = min(point.prevalence.low for point in points)
    return SeverityCurve(name, sicker, points, low, max(point.prevalence.high for point in points))


def severity_values(column: pl.Series, labelled: Bools) -> Floats:
    """A severity column as numbers, if it can rank both coded and uncoded patients."""
    if not (column.dtype.is_numeric() or column.dtype == pl.Boolean):
        raise UndercodedError(f"The severity column {column.name!r} must hold numbers.")
    values = column.cast(pl.Float64).to_numpy()
    if values.shape != labelled.shape:
        raise UndercodedError(f"Severity needs a value for each of the {labelled.size:,} patients.")
    for side, who in [(labelled, "coded"), (~labelled, "unlabelled")]:
        known = values[side & np.isfinite(values)]
        if known.size < side.sum() / 5 or known.min() == known.max():
            raise UndercodedError(
                f"The severity column {column.name!r} is constant or mostly missing among {who} "
                "patients; choose one that is measured whether or not a patient is coded."
            )
    return values


def _oriented(values: Floats, odds: Floats) -> tuple[Floats, str]:
    """Fill the gaps by regression on the log odds, and turn the sicker end up."""
    known, odds = np.isfinite(values), np.clip(odds, *quantiles(odds, [0.005, 0.995]))
    slope, intercept = np.linalg.lstsq(np.vander(odds[known], 2), values[known])[0]
    filled = np.where(known, values, intercept + slope * odds)
    return (filled, "higher") if slope >= 0 else (-filled, "lower")


def _under_one_draw(
    labelled: Bools,
    severity: Floats | None,
    group: Ints,
    ratios: Floats,
    prior: Belief,
    task: tuple[Floats, np.random.Generator],
) -> Floats:
    uncoded_odds, rng = task
    coded = np.bincount(group[labelled], minlength=group.max() + 1)
    cases = coded + np.bincount(group, np.where(labelled, 0, expit(uncoded_odds)))
    overall = coded.sum() / (cases.sum() + 1)
    rate = (coded + overall) / (cases + 1)
    odds = uncoded_odds - np.log1p(-rate)[group]
    # One wild lab value must not set the scale of severity.
    odds = np.clip(odds, quantiles(odds, 0.01), np.quantile(odds[labelled], 0.99))
    steps = np.round((logit(rate) - logit(overall)) / _OFFSET_STEP)
    steps, alike = np.unique(steps, return_inverse=True)
    cells = pool(labelled, odds, severity, alike[group], logit(overall) + steps * _OFFSET_STEP)
    return draw_hidden_shares(cells, ratios, prior, _SHARES_A_DRAW, rng)
