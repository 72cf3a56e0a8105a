"""Judge each family on patients whom its fit did not see, and choose between them."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_expit

from undercoded.compute.arrays import Bools, Floats
from undercoded.compute.parallel import parallel_map
from undercoded.relabel.family import Family
from undercoded.relabel.patients import Patients
from undercoded.relabel.prior import Prior
from undercoded.relabel.sampling.mode import optimise
from undercoded.relabel.sampling.target import SHARE

_FOLDS = 4
# One wild prediction must not decide a comparison, so no label is held to be rarer than this.
_LOG_FLOOR = -4.0
# A family is of use if it makes held-out labels e^2 times likelier than they are by chance.
_CLEAR_GAIN = 2.0
_CLEAR_LEAD = 2.0
# In fewer patients a wrong shape can go unseen, so the t must earn its place by prediction.
_ENOUGH_TO_SEE_SHAPE = 1500


class Candidate(NamedTuple):
    """A family with its mode on a sample of the cohort, and how it did on held-out patients.

    Attributes
    ----------
    family : Family
    mode : position
    gain : (sample,)
        The log probability of each held-out label, less what it is without the features' values.
    auc : float
        How well held-out probabilities tell labelled from unlabelled patients with like gaps
        and groups.
    """

    family: Family
    mode: Floats
    gain: Floats
    auc: float

    @property
    def hidden_share(self) -> float:
        return float(expit(self.mode[SHARE]))

    @property
    def has_signal(self) -> bool:
        return bool(self.gain.sum() > _CLEAR_GAIN)

    @property
    def has_signal_at_second_try(self) -> bool:
        return bool(self.gain.sum() > 2 * _CLEAR_GAIN)

    def lead_over(self, other: "Candidate") -> float:
        """How much better it predicts held-out labels, in standard errors."""
        lead = self.gain - other.gain
        return float(lead.mean() * np.sqrt(len(lead)) / (lead.std() + 1e-12))


class Selection(NamedTuple):
    """The family to sample and why, a rival worth hearing, and whether the choice fits badly.

    `has_signal` is whether there is evidence of one, and any family can use it, even a family of
    the wrong shape.
    """

    chosen: Candidate
    rival: Candidate | None
    fits_badly: bool
    reason: str
    has_signal: bool


def assess(family: Family, mode: Floats, pilot: Patients, prior: Prior, base: Floats) -> Candidate:
    """Cross-validate `family` on `pilot`, a shuffled sample whose log odds by chance are `base`."""
    folds = pilot.folds(_FOLDS)
    log_ratio = np.select(folds, parallel_map(_held_out, folds, family, mode, pilot, prior))
    sign = np.where(pilot.labelled, 1, -1)
    gain = log_expit(sign * (base + np.logaddexp(log_ratio, _LOG_FLOOR))) - log_expit(sign * base)
    # Weighting each patient by the other label's chance gives both sides the same gaps.
    return Candidate(
        family, mode, gain, weighted_auc(log_ratio, pilot.labelled, expit(-sign * base))
    )


def choose(
    asked: str,
    flexible: Candidate,
    student: Candidate | None,
    misfit: bool,
    bar_to_t: str,
    is_signal: bool,
) -> Selection:
    """Take the t family if it is `asked` for, or if the labs follow it and it predicts well."""
    is_of_use = flexible.has_signal or (student is not None and student.has_signal)
    has_signal = is_signal and is_of_use
    if student is None:
        reason = "It was asked for." if asked == "flexible" else f"It was taken because {bar_to_t}."
        return Selection(flexible, None, False, reason, has_signal)
    lead = student.lead_over(flexible)
    if asked == "t":
        fits_badly = misfit or lead < -_CLEAR_LEAD
        return Selection(student, flexible, fits_badly, "It was asked for.", has_signal)
    if not has_signal:
        reason = "Neither family found a clear signal, and this one assumes less."
    elif misfit:
        reason = "The labs do not follow the t shape, so their shape was left free."
    elif lead < (_CLEAR_LEAD if len(student.gain) < _ENOUGH_TO_SEE_SHAPE else -0.5):
        reason = "The t family, which assumes more, did not predict held-out labels clearly better."
    else:
        how = "better than" if lead > _CLEAR_LEAD else "as well as"
        reason = f"The labs follow the t shape, and it predicted held-out labels {how} free shapes."
        return Selection(student, flexible, False, reason, has_signal)
    rival = None if misfit and lead < _CLEAR_LEAD else student
    return Selection(flexible, rival, False, reason, has_signal)


def _held_out(family: Family, mode: Floats, pilot: Patients, prior: Prior, fold: Bools) -> Floats:
    """The log of the cases' density over the unlabelled's, by a fit that leaves out `fold`."""
    train = pilot.take(~fold)
    _, position = optimise(family.target(train, prior), mode, family.rough_sd(train))
    log_chance = log_expit(family.log_odds(pilot.values, position[None])[0].astype(np.float64))
    others = ~fold & ~pilot.labelled
    log_ratio = log_chance - np.log(np.exp(log_chance[others]).mean())
    for j in pilot.groups:  # A group's step also follows its coding rate, so it earns nothing.
        level = np.unique(pilot.values[:, j], return_inverse=True)[1]
        sums, counts = (np.bincount(level, others * x) for x in (np.exp(log_ratio), 1))
        log_ratio -= np.log((sums + 1) / (counts + 1))[level]
    return np.asarray(log_ratio)


def weighted_auc(score: Floats, labelled: Bools, weight: Floats) -> float:
    rank = np.unique(score, return_inverse=True)[1]
    above, below = (np.bincount(rank, weight * side) for side in (labelled, ~labelled))
    return float(above @ (below.cumsum() - below / 2) / (above.sum() * below.sum()))
