"""A made-up cohort of people with diabetes, shaped like the paper's retinopathy study."""

import numpy as np
import polars as pl
from scipy.special import expit

from undercoded.compute.arrays import Bools, Floats
from undercoded.simulate.truth import Simulated, draw_status

_HIDDEN_SHARE, _PREVALENCE = 0.23, 0.25  # The paper's estimates.


def demo_cohort(n_labelled: int = 1207, n_unlabelled: int = 39767, seed: int = 0) -> Simulated:
    """Draw people with diabetes, a quarter of whom have retinopathy and few of whom are coded.

    The labs are skewed, correlated and rounded as a laboratory reports them. Cases run from mild
    to unmistakable, and are coded at random. Coded patients have fewer gaps, as in real records.

    Parameters
    ----------
    n_labelled, n_unlabelled : int
        How many patients carry the code, and how many do not.
    seed : int
        The same seed gives the same cohort.

    Returns
    -------
    Simulated
        `X` has the columns hba1c (%), hemoglobin (g/dL), bun (mg/dL), albumin_ratio (urine
        albumin to creatinine, mg/g) and sex.

    Examples
    --------
    >>> cohort = demo_cohort()
    >>> cohort.X.shape, round(cohort.prevalence, 2)
    ((40974, 5), 0.25)
    """
    rng = np.random.default_rng(seed)
    labelled, truth = draw_status(n_labelled, n_unlabelled, _HIDDEN_SHARE, rng)
    female = _sexes(truth, rng)
    return Simulated(_labs(female, _damage(truth, rng), labelled, rng), labelled, truth)


def examined_cohort(n: int = 41_000, seed: int = 0) -> Simulated:
    """Draw the same people as real records would show them.

    The sickest and the most often seen are coded most, so the codes give only a floor. About a
    quarter had an eye exam: more often the coded, the often seen, and those with a high HbA1c.

    Returns
    -------
    Simulated
        `X` has the columns of `demo_cohort`, and then visits and eye_exam (yes, no or null).

    Examples
    --------
    >>> X, labelled, truth = examined_cohort()
    >>> round(float(labelled.mean()), 2), round(X["eye_exam"].count() / len(X), 2)
    (0.04, 0.25)
    """
    rng = np.random.default_rng(seed)
    truth, visits = rng.random(n) < _PREVALENCE, rng.negative_binomial(3, 0.4, n)
    damage, seen = _damage(truth, rng), np.log1p(visits) - 1.5
    labelled = truth & (rng.random(n) < expit(-2.1 + 3 * (damage - 1) + 0.6 * seen))
    X = _labs(_sexes(truth, rng), damage, labelled, rng)
    sugar = np.log(X["hba1c"].fill_null(7).to_numpy() / 7)
    is_examined = rng.random(n) < expit(-1.35 + 1.2 * labelled + 0.8 * seen + 3.5 * sugar)
    exam = pl.Series(np.where(truth, "yes", "no")).scatter(np.flatnonzero(~is_examined), None)
    return Simulated(X.with_columns(visits=visits, eye_exam=exam), labelled, truth)


def _sexes(truth: Bools, rng: np.random.Generator) -> Bools:
    return rng.random(truth.size) < np.where(truth, 0.47, 0.53)


def _damage(truth: Bools, rng: np.random.Generator) -> Floats:
    return truth * rng.gamma(7, 1 / 7, truth.size)


def _labs(female: Bools, damage: Floats, labelled: Bools, rng: np.random.Generator) -> pl.DataFrame:
    n = female.size
    kidney = rng.standard_normal(n)  # Kidney function moves three of the labs together.
    noise = rng.standard_normal((4, n))
    labs = {
        "hba1c": 4.4 + np.exp(0.85 + 0.4 * damage + 0.35 * noise[0]),
        "hemoglobin": 14.4 - 1.3 * female - 1.6 * damage - 0.35 * kidney + 1.2 * noise[1],
        "bun": np.exp(2.68 + 0.45 * damage + 0.12 * kidney + 0.3 * noise[2]),
        "albumin_ratio": np.exp(2.4 + 1.5 * damage + 0.35 * kidney + 0.9 * noise[3]),
    }
    untested = {"hba1c": 0.05, "hemoglobin": 0.08, "bun": 0.04, "albumin_ratio": 0.3}
    for name, values in labs.items():
        is_gap = rng.random(n) < untested[name] * np.where(labelled, 0.5, 1)
        labs[name] = np.where(is_gap, np.nan, values.round(1))
    return pl.DataFrame({**labs, "sex": np.where(female, "female", "male")}, nan_to_null=True)
