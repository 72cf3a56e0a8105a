"""Choose which charts to review, so that few answers give a tight estimate."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logit, ndtr, ndtri

from undercoded.compute.arrays import Bools, Floats, Ints
from undercoded.compute.seeds import Seed, generators
from undercoded.compute.sorting import stable_order
from undercoded.errors import UndercodedError
from undercoded.relabel.evidence.outlook import WIDTH, Outlook, Reached, by_side
from undercoded.relabel.evidence.residuals import for_fitting

FEWEST_CHARTS = 30  # Of a first wave.
_CHARTS_A_STRATUM = 6
_EVEN_SHARE = 0.25  # Of the unlabelled patients' charts, spread without regard to the model.
_SHARES, _BEST_AUC = (0.02, 0.5), 0.97  # A design that banks on more is brittle.
_COMMON_SHARES = (0.05, 0.1, 0.2, 0.4)
_KEPT = 0.7  # Of the AUC above a half: the disease is often harder to rank than the code.
_LIGHTEST = 0.1  # No patient is drawn as if a survey's weight were less.


class Frame(NamedTuple):
    """What a wave of charts is drawn from: every patient, and what is known so far.

    Attributes
    ----------
    probability : ndarray of shape (n,)
        Until a chart is read, only its order is trusted.
    labelled, is_read, is_tested : ndarray of shape (n,)
        Nobody is drawn whose chart is read, or whose test counts as an answer.
    weight : ndarray of shape (n,)
        A survey's, with a mean of 1.
    plausible_shares, auc
        As for `draw_charts`.
    reached : Reached
    """

    probability: Floats
    labelled: Bools
    is_read: Bools
    is_tested: Bools
    weight: Floats
    plausible_shares: Sequence[float] = ()
    auc: float | None = None
    reached: Reached = Reached()

    @property
    def is_open(self) -> Bools:
        return ~(self.is_read | self.is_tested)

    @property
    def outlook(self) -> Outlook:
        read, unread = (by_side(it, self.labelled) for it in (self.is_read, self.is_open))
        coded = float(np.average(self.labelled, weights=self.weight))
        return Outlook(self.reached, read, unread, coded)


class ChartSample(NamedTuple):
    """The charts to review, and what to expect of them.

    Attributes
    ----------
    rows : ndarray of shape (charts,)
        The chosen patients' positions, shuffled.
    stratum : ndarray of shape (n,)
        0 for coded patients, then bands of rising probability.
    inclusion : ndarray of shape (n,)
        Each patient's chance of being chosen in this wave.
    hidden_share_width, prevalence_width : (float, float)
        The least and the greatest width to expect of the 95% intervals, over the hidden shares
        that were thought plausible. After a first wave the two are one.
    """

    rows: Ints
    stratum: Ints
    inclusion: Floats
    hidden_share_width: tuple[float, float]
    prevalence_width: tuple[float, float]


class Design(NamedTuple):
    """`chance` has, for a patient who was read, what it would be for an unread look-alike.

    `pools` are the open patients of each part that is sampled on its own, with how many are drawn.
    `ranked` are the uncoded and untested, by rising probability.
    """

    chance: Floats
    stratum: Ints
    pools: list[tuple[Ints, int]]
    ranked: Ints


def draw_charts(
    probability: ArrayLike,
    labelled: ArrayLike,
    charts: int,
    plausible_shares: Sequence[float] = (),
    auc: float | None = None,
    coded_charts: int | None = None,
    seed: Seed = 0,
) -> ChartSample:
    """Draw a stratified sample over the whole range of probabilities, and some coded patients.

    Charts go where the answer is most in doubt (Neyman's allocation). The model's level is what
    the review is to test, so that doubt is averaged over several hidden shares.

    Parameters
    ----------
    probability, labelled : arrays of shape (n,)
        A fitted model's `probability_` and `labelled_`.
    charts : int
        How many to draw in all.
    plausible_shares : sequence of float
        Hidden shares to be ready for besides the model's own, such as `shares_above` gives.
    auc : float, optional
        The model's `held_out_auc_`. By default, what the probabilities claim for themselves.
    coded_charts : int, optional
        How many of the charts are coded patients'. By default, an eighth.
    seed : int

    Examples
    --------
    >>> probability = np.linspace(0, 1, 5000) ** 3
    >>> sample = draw_charts(probability, np.arange(5000) >= 4800, charts=200)
    >>> sample.rows.size, round(float(sample.inclusion.sum()))
    (200, 200)
    """
    scores, coded = np.asarray(probability, dtype=np.float64), np.asarray(labelled, dtype=bool)
    nobody = np.zeros_like(coded)
    frame = Frame(scores, coded, nobody, nobody, np.ones(coded.size), plausible_shares, auc)
    return draw_wave(frame, charts, coded_charts, seed)


def draw_wave(frame: Frame, charts: int, coded_charts: int | None, seed: Seed) -> ChartSample:
    """Draw among the patients who have no answer yet."""
    outlook, (rng,) = frame.outlook, generators(seed, 1)
    if read := sum(outlook.read):  # One seed will do for every wave.
        rng = np.random.default_rng([read, int(rng.integers(2**63))])
    coded = _coded_charts(outlook, charts, coded_charts)
    chance, stratum, pools, ranked = design(frame, charts - coded, coded, rng)
    rows = np.concatenate(
        [_drawn(members, count, chance[members], rng) for members, count in pools]
    )
    is_first = not read and charts > coded
    firsts = _first_widths(frame, ranked, chance, charts - coded) if is_first else [None]
    hidden, cases = zip(*(outlook.widths(charts - coded, coded, it) for it in firsts), strict=True)
    widths = (min(hidden), max(hidden)), (min(cases), max(cases))
    return ChartSample(rng.permutation(rows), stratum, chance * frame.is_open, *widths)


def design(frame: Frame, uncoded: int, coded: int, rng: np.random.Generator) -> Design:
    """Everyone's chance, in a wave of so many uncoded and coded patients' charts."""
    is_open, pull = frame.is_open, np.maximum(frame.weight, _LIGHTEST)
    chance, stratum = np.zeros(is_open.size), np.zeros(is_open.size, np.intp)
    codes = np.flatnonzero(frame.labelled & ~frame.is_tested)
    chance[codes] = _capped(pull[codes], is_open[codes], coded)
    pools: list[tuple[Ints, int]] = [(codes[is_open[codes]], coded)]

    # Ties must not follow the table's order.
    ranked = rng.permutation(np.flatnonzero(~frame.labelled & ~frame.is_tested))
    ranked = ranked[stable_order(frame.probability[ranked])]
    if not uncoded:
        return Design(chance, stratum, pools, ranked)
    risk, among, is_first = frame.probability[ranked], is_open[ranked], not frame.is_read.any()
    if is_first:
        doubt = np.sqrt(_variances(risk, frame.plausible_shares, frame.auc).mean(0))
    else:
        doubt = np.sqrt(risk * (1 - risk) + 1e-12)
    doubt, even = (it / it[among].sum() for it in (doubt * pull[ranked], pull[ranked]))
    chance[ranked] = _capped((1 - _EVEN_SHARE) * doubt + _EVEN_SHARE * even, among, uncoded)

    bands = _bands(ranked[among], chance[ranked[among]], uncoded)
    is_stratified = is_first and not np.ptp(pull)  # Else neighbours in rank differ in their need.
    for number, (members, count) in enumerate(bands, 1):
        stratum[members] = number
        if is_stratified:
            chance[members] = count / max(members.size, 1)
    pools += bands if is_stratified else [(ranked[among], uncoded)]
    return Design(chance, stratum, pools, ranked)


def _first_widths(frame: Frame, ranked: Ints, chance: Floats, charts: int) -> list[float]:
    """Those to expect of the hidden share after a first wave, under each plausible level."""
    aucs = [frame.auc, 0.5 + _KEPT * (frame.auc - 0.5)] if frame.auc else [frame.auc]
    risk = frame.probability[ranked]
    variances = np.vstack([_variances(risk, frame.plausible_shares, it) for it in aucs])
    shares = frame.weight[ranked] / frame.weight[~frame.labelled].sum()
    in_all = variances @ (shares**2 * (1 / chance[ranked] - 1)) * for_fitting(charts)
    return list(map(float, WIDTH * np.sqrt(in_all)))


def shares_above(at_random: float) -> list[float]:
    """Hidden shares to be ready for, since the truth is often several times that `at_random`."""
    return [max(at_random, share) for share in _COMMON_SHARES]


def _coded_charts(outlook: Outlook, charts: int, asked: int | None) -> int:
    if not (left := sum(outlook.unread)):
        raise UndercodedError("Every patient has an answer already, so no chart is left to draw.")
    if not (least := 1 if any(outlook.read) else min(FEWEST_CHARTS, left)) <= charts <= left:
        raise UndercodedError(
            f"Ask for between {least} and {left:,} charts, the number of patients without an "
            f"answer, not for {charts:,}."
        )
    fewest, most = outlook.coded_range(charts)
    if asked is not None and not fewest <= asked <= most:
        raise UndercodedError(
            f"Between {fewest:,} and {most:,} of the charts can be coded patients', not {asked:,}."
        )
    return outlook.coded_charts(charts) if asked is None else asked


def _variances(ranked: Floats, plausible_shares: Sequence[float], auc: float | None) -> Floats:
    """The (scenarios, n) variances of each answer, for patients in rising order of probability.

    Only the order is trusted. In each scenario the score is normal among cases and among
    non-cases, as far apart as `auc` implies once the hidden cases are allowed for.
    """
    rank = (np.arange(ranked.size) + 0.5) / ranked.size
    if auc is None:
        auc = float(np.average(rank, weights=ranked + 1e-12))
    score, variances = np.linspace(-5, 9, 300), []
    for share in np.clip([ranked.mean(), *plausible_shares], *_SHARES):
        apart = np.sqrt(2) * ndtri(np.clip(0.5 + (auc - 0.5) / (1 - share), 0.5, _BEST_AUC))
        below = (1 - share) * ndtr(score) + share * ndtr(score - apart)
        chance = expit(logit(share) + apart * (score - apart / 2))
        variances.append(np.interp(rank, below, chance * (1 - chance)))
    return np.array(variances)


def _capped(shares: Floats, among: Bools, charts: int) -> Floats:
    """Chances in proportion to `shares`, none above 1, that sum to `charts` over those `among`."""
    rest = among.copy()
    while charts < among.sum():
        chances = shares * (charts - (among & ~rest).sum()) / shares[rest].sum()
        if chances[rest].max() <= 1:
            return np.asarray(np.minimum(chances, 1))
        rest &= chances <= 1
    return np.full(shares.size, 1.0 * bool(charts))


def _bands(ranked: Ints, chances: Floats, charts: int) -> list[tuple[Ints, int]]:
    """Cut the ranked patients into bands that each deserve a whole, small number of charts."""
    taken = np.linspace(0, charts, max(charts // _CHARTS_A_STRATUM, 1) + 1).round().astype(int)
    cuts = np.searchsorted(np.cumsum(chances), taken[1:-1] + 1e-6)
    return list(zip(np.split(ranked, cuts), np.diff(taken).tolist(), strict=True))


def _drawn(members: Ints, count: int, chance: Floats, rng: np.random.Generator) -> Ints:
    """At random if the chances are equal, and else at even steps along their running sum."""
    if not count or not np.ptp(chance):
        return rng.choice(members, count, replace=False)
    return members[np.searchsorted(np.cumsum(chance)[:-1], rng.random() + np.arange(count))]
