"""How an exposure goes with the disease itself, beside how it goes with the code."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from undercoded.compute.arrays import Floats, Ints
from undercoded.compute.seeds import Seed, generators
from undercoded.compute.threads import one_blas_thread
from undercoded.errors import UndercodedError
from undercoded.relabel.estimate import Estimate
from undercoded.relabel.evidence.residuals import speakers
from undercoded.relabel.evidence.study import Study, Variable
from undercoded.relabel.evidence.survey import simple_design
from undercoded.relabel.evidence.tilt import tilt_to
from undercoded.relabel.findings.contrasts import Contrasts, as_estimates
from undercoded.relabel.fit import Fit
from undercoded.relabel.mixture import PUMixture

_DRAWS = 200
_DIRECT_EFFECT = 0.2  # The scale of a Cauchy prior on the log odds ratio that no feature explains.
_SCORES = np.linspace(-8, 8, 1601)
_FEWEST_CASES = 0.5  # Expected, and likewise non-cases, at each level of an exposure.
_MOST_CODES = 10
_NOTHING = None, None, None
_NO_LEVEL = (
    "Codes alone cannot say whether a group has less disease or is coded less often, so only the "
    "codes' figures are given. Tests or a chart review give those of the disease."
)
_ASSUMED = (
    "The figures for the disease assume that every code is true, and that the exposure has no "
    "effect on which cases are coded, unless it is among the groups. Only tests or a chart review "
    "can check that."
)
_NO_FEATURES = (
    "Without charts or tests, the disease has figures only if the exposure and all that it is "
    "adjusted for serve as features."
)
_NO_CASES = "A level in which nobody, or everybody, is a case or is coded has no such figures."
_LONG_TAIL = (
    "A few extreme values of {} would decide its figures for the disease, and a sample cannot "
    "speak for those patients. Give its logarithm, or put it into bands."
)
_FEW_VALUES = (
    "{} is taken as a measurement. If its numbers are categories, name it in --categorical."
)


class Association(NamedTuple):
    """One `level` of an `exposure` against its `reference`, or else one more unit of it.

    The figures are of the disease, and the `coded_` ones of carrying the code. The odds ratio is
    that of a logistic regression, and the other two compare that regression's mean risks over all
    `patients`, who are those without a gap in these columns. `caveats` say why a figure is None,
    or what it assumes.
    """

    exposure: str
    level: str | None
    reference: str | None
    adjusted_for: tuple[str, ...]
    patients: int | None
    odds_ratio: Estimate | None = None
    risk_ratio: Estimate | None = None
    risk_difference: Estimate | None = None
    coded_odds_ratio: Estimate | None = None
    coded_risk_ratio: Estimate | None = None
    coded_risk_difference: Estimate | None = None
    caveats: tuple[str, ...] = ()


def associations(model: PUMixture, X: Any = None, seed: Seed = 0) -> tuple[Association, ...]:
    """Give the odds ratio, risk ratio and risk difference of each exposure.

    With charts or tests, the interval rests on their answers alone. The estimate borrows from the
    features as far as those answers leave room, so it need not lie in the interval's middle.

    Parameters
    ----------
    model : PUMixture
        Fitted with `exposure`, and perhaps `adjust`.
    X : frame of shape (n, d), optional
    seed : int

    Examples
    --------
    The two groups have the same prevalence, but the south codes half as many of its cases.

    >>> from undercoded.simulate import group_gap
    >>> X, labelled, truth = group_gap({"north": 0.5, "south": 0.25}, n=4000)
    >>> exam = np.where(np.arange(4000) % 4 == 0, truth, np.nan)
    >>> model = PUMixture().fit(X.drop("group"), labelled, truth=exam, exposure=X["group"])
    >>> (found,) = associations(model)
    >>> [it.low < 1 < it.high for it in (found.coded_odds_ratio, found.odds_ratio)]
    [False, True]
    """
    fit, (rng,) = model.fit_on(X), generators(seed, 1)
    if not (study := fit.request.evidence.study):
        raise UndercodedError("Fit the model with `exposure`, the columns whose effect is wanted.")
    with one_blas_thread():
        outcome = _targeted(fit, study) if fit.weighed.sample else None
        return tuple(
            each for it in study.exposures for each in _of_exposure(fit, study, it, outcome, rng)
        )


class _Outcome(NamedTuple):
    """Each patient's disease, as the answers have it.

    Attributes
    ----------
    chances : ndarray of shape (suppositions, n)
        The answer or the tilted prediction, under each supposition about the untested.
    residuals : ndarray of shape (n,)
        Each answer's, times the others whom it stands for.
    noises : ndarray of shape (3, n)
        Each patient's part in the variance that sampling the answers adds: by the residuals, by
        what the predictions expect of the answered, and by what they expect of everyone.
    """

    chances: Floats
    residuals: Floats
    noises: Floats


def _targeted(fit: Fit, study: Study) -> _Outcome:
    sample, coded = fit.weighed.sample, fit.patients.labelled
    assert sample
    odds = sample.odds + tilt_to(sample, coded, fit.weight, study.terms).change()
    is_open, others = np.isnan(sample.answer), np.zeros(coded.size)
    unread = np.zeros(coded.size)
    for side in ~coded, coded:
        rows, stands_for = speakers(sample, fit.weight, side)
        others[rows] = stands_for
        if rows.size:  # The open are sampled as thinly as the answered whose odds are nearest.
            order, rest = rows[np.argsort(odds[rows])], side & is_open
            unread[rest] = 1 + np.interp(odds[rest], odds[order], others[order])
    hunches = np.zeros((coded.size, 1)) if sample.hunches is None else sample.hunches
    chances = np.where(is_open, expit(odds + hunches.T), sample.answer)
    residual, doubt = np.nan_to_num(sample.answer - expit(odds)), expit(odds) * expit(-odds)
    spread = others * (1 + others)
    return _Outcome(
        chances, others * residual, np.array([spread * residual**2, spread * doubt, unread * doubt])
    )


def _of_exposure(
    fit: Fit, study: Study, exposure: Variable, outcome: _Outcome | None, rng: np.random.Generator
) -> Iterator[Association]:
    rows, terms = study.design(exposure, fit.weight > 0)
    design = fit.survey or simple_design(fit.weight.size, fit.request.people.person)
    contrasts = Contrasts(rows, terms, exposure, design)
    coded = 1.0 * fit.patients.labelled[rows]
    of_codes = contrasts.fitted(coded)
    found = as_estimates(of_codes.figures, of_codes.figures[None], of_codes.variance(coded), design)
    caveats, true = _of_disease(fit, study, contrasts, outcome, rng)
    values = np.unique(exposure.values[rows])
    if not exposure.levels and values.size <= _MOST_CODES and not (values % 1).any():
        caveats += (_FEW_VALUES.format(exposure.name),)

    names = tuple(it.name for it in study.others(exposure))
    reference, *levels = exposure.levels or (None, None)
    has_codes, has_cases = (_varies(contrasts, it) for it in (coded, fit.probability[rows]))
    for j, level in enumerate(levels):
        own = true[j] if true and has_cases[j] else _NOTHING
        of_code = found[j] if has_codes[j] else _NOTHING
        said = caveats + (_NO_CASES,) * (not has_codes[j] or not has_cases[j])
        yield Association._make(
            [exposure.name, level, reference, names, rows.size, *own, *of_code, said]
        )


def _of_disease(
    fit: Fit, study: Study, contrasts: Contrasts, outcome: _Outcome | None, rng: np.random.Generator
) -> tuple[tuple[str, ...], list[Any]]:
    """The caveats, and each contrast's three estimates if they can be had."""
    exposure, rows = contrasts.exposure, contrasts.rows
    if not outcome and (fit.level.is_floor or not fit.model.description.is_identified):
        return (_NO_LEVEL,), []
    if exposure.has_long_tail and not fit.answered[rows].all():
        return (_LONG_TAIL.format(exposure.name),), []
    if outcome:
        return (), _measured(contrasts, fit.probability[rows], outcome)
    features = {fit.patients.columns[j].name for j in fit.patients.used}
    if not features >= {it.name for it in (exposure, *study.adjust)}:
        return (_NO_FEATURES,), []
    return (_ASSUMED,), _assumed(contrasts, fit, rng)


def _varies(contrasts: Contrasts, outcome: Floats) -> list[bool]:
    """For each contrast, whether both its levels have cases and non-cases."""
    exposure = contrasts.exposure
    level = exposure.values[contrasts.rows] if exposure.levels else np.zeros(outcome.size)
    cases, others = (np.bincount(level.astype(np.intp), it) for it in (outcome, 1 - outcome))
    is_mixed = np.minimum(cases, others) >= _FEWEST_CASES
    return list(map(bool, is_mixed[0] & is_mixed[bool(exposure.levels) :]))


def _measured(contrasts: Contrasts, predicted: Floats, outcome: _Outcome) -> list[Any]:
    """From the `predicted` outcome towards the answers' own, as far as their noise warrants."""
    chances, residuals, noises = (it[..., contrasts.rows] for it in outcome)
    start, by_answers = contrasts.regression(predicted), contrasts.fitted(chances[0])
    seen, *expected = np.tensordot(noises, by_answers.pull**2, 1)
    noise = np.max([seen, *expected], axis=0)
    variance = by_answers.variance(chances[0] + residuals) + noise - seen
    supposed = by_answers.figures + np.tensordot(chances - chances[0], by_answers.pull, 1)

    slopes, own = by_answers.slopes.copy(), slice(1, 1 + len(noise))
    gap = (slopes - start.slopes)[own]
    direct = gap + np.outer(_SCORES, np.sqrt(noise[:, 0]) * contrasts.exposure.unit)
    belief = np.exp(-(_SCORES[:, None] ** 2) / 2) / (_DIRECT_EFFECT**2 + direct**2)
    slopes[own] = start.slopes[own] + np.average(direct, axis=0, weights=belief)
    return as_estimates(contrasts.figures(slopes), supposed, variance, contrasts.design)


def _assumed(contrasts: Contrasts, fit: Fit, rng: np.random.Generator) -> list[Any]:
    """By Rubin's rules, over draws of who is a case."""
    chance = fit.probability[contrasts.rows]
    fitted, drawn = contrasts.fitted(chance), np.zeros(1)
    for block, cases in fit.cases(contrasts.rows, _DRAWS, rng):
        places: Ints = contrasts.rows.searchsorted(block)
        drawn = drawn + np.tensordot(cases, fitted.pull[places], 1)
    within = fitted.variance(chance) + np.tensordot(chance * (1 - chance), fitted.pull**2, 1)
    variance = within + drawn.var(axis=0)
    return as_estimates(fitted.figures, fitted.figures[None], variance, contrasts.design)
