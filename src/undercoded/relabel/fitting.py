"""From a cohort to a posterior: try the families on a sample, choose one, and sample it in full."""

from typing import NamedTuple

import numpy as np

from undercoded.compute.progress import announce
from undercoded.errors import UndercodedError
from undercoded.relabel.family import Family
from undercoded.relabel.flexible.design import learn_flexible, stiffer_mode
from undercoded.relabel.flexible.family import FlexibleFamily
from undercoded.relabel.flexible.scales import approximate_scaled
from undercoded.relabel.flexible.scores import Scores
from undercoded.relabel.lab_orders import with_lab_orders
from undercoded.relabel.patients import Patients
from undercoded.relabel.prior import Prior
from undercoded.relabel.sampling.chains import Posterior, Schedule, sample
from undercoded.relabel.sampling.convergence import Tolerance
from undercoded.relabel.sampling.mode import approximate
from undercoded.relabel.selection import Selection, assess, choose
from undercoded.relabel.signal import is_signal, odds_by_chance
from undercoded.relabel.student.consensus import count_shards, sample_consensus
from undercoded.relabel.student.family import StudentFamily
from undercoded.relabel.student.misfit import fits_badly
from undercoded.relabel.student.search import learn_student

# The sample on which families are tried: labelled patients, and unlabelled ones.
_PILOT = 2000, 6000
_ENOUGH_FOR_PILOT = 30_000
_MOST_LABS_FOR_AUTO = 12
# The flexible family's coefficients are never read one by one, so they need less than the share.
_FLEXIBLE = Tolerance(1.01, 400, 1.05, 100)
# Wang et al. (2023) ask for R-hat under 1.1. Their Gibbs steps move slowly.
_GIBBS = Tolerance(1.05, 100, 1.05, 100)


class FitSettings(NamedTuple):
    """`family` is "auto", "t" or "flexible". With `consensus` it is "t"."""

    family: str
    consensus: bool
    shards: int | None
    prior: Prior
    schedule: Schedule
    max_patients: int | None


class Sampled(NamedTuple):
    """`notes` are sentences on what was done to the features."""

    family: Family
    posterior: Posterior
    selection: Selection
    notes: list[str]


def sample_posterior(
    patients: Patients, settings: FitSettings, rng: np.random.Generator
) -> Sampled:
    """Choose a family as `settings` allow, and draw from its posterior."""
    announce("Comparing model families")
    shards, patients = count_shards(patients, settings.shards), patients.shuffled(rng)
    scores = Scores.of(patients, patients.take(slice(20_000)))
    if not len(scores.column):
        raise UndercodedError("Every level of the features is too rare to learn from; add labs.")
    most = settings.max_patients
    with_orders = with_lab_orders(_limited(patients, most and max(most, _ENOUGH_FOR_PILOT)), scores)
    limited = _limited(with_orders, most)
    pilot = with_orders.sample(*_PILOT)._replace(weight=None)  # It judges a ranking, not a share.
    selection = _compare(patients, limited, pilot, scores, settings, rng)

    announce("Finding the posterior's mode")
    family, mode = selection.chosen.family, selection.chosen.mode
    prior, schedule = settings.prior, settings.schedule
    if isinstance(family, FlexibleFamily):
        sd, size = family.rough_sd(limited), len(limited.labelled)
        target, gaussian = approximate_scaled(family.target(limited, prior), mode, sd)
        posterior = sample(target, gaussian, schedule._replace(tolerance=_FLEXIBLE), rng)
        note = f"The curve was fitted to a random {size:,} patients, and scores all."
        notes = [note] if size < len(patients.labelled) else []
        return Sampled(family._replace(shape=target.shape), posterior, selection, notes)

    assert isinstance(family, StudentFamily)
    whole, notes = family.target(patients, prior), family.notes(patients)
    gaussian = approximate(whole, mode, family.rough_sd(patients))
    if not settings.consensus:
        return Sampled(family, sample(whole, gaussian, schedule, rng), selection, notes)
    schedule = schedule._replace(tolerance=_GIBBS)
    posterior = sample_consensus(family, patients, prior, gaussian, shards, schedule, rng)
    notes.append(f"The unlabelled patients were dealt into {shards} shard{'s' * (shards > 1)}.")
    return Sampled(family, posterior, selection, notes)


def _compare(
    patients: Patients,
    limited: Patients,
    pilot: Patients,
    scores: Scores,
    settings: FitSettings,
    rng: np.random.Generator,
) -> Selection:
    prior = settings.prior
    family, mode = learn_flexible(scores, limited, pilot, prior)
    base = odds_by_chance(pilot, family)
    flexible = assess(family, mode, pilot, prior, base)
    if not flexible.has_signal:
        stiffer = assess(family, stiffer_mode(family, mode, pilot, prior), pilot, prior, base)
        flexible = stiffer if stiffer.has_signal_at_second_try else flexible
    student, misfit = None, False
    if settings.family == "t" or (settings.family == "auto" and not _bar_to_t(patients)):
        t, mode = learn_student(patients, pilot, prior)
        student, misfit = assess(t, mode, pilot, prior, base), fits_badly(t, pilot, mode, rng)
    is_evident = is_signal(pilot, family, base, student.gain.sum() if student else 0)
    return choose(settings.family, flexible, student, misfit, _bar_to_t(patients), is_evident)


def _limited(patients: Patients, most: int | None) -> Patients:
    """The patients that the flexible family is fitted to.

    Its likelihood is of odds, so sampling by label leaves it valid, as in a case-control study
    (Prentice and Pyke, 1979). Past the default limit the error in g's shape outweighs what more
    patients would add.
    """
    if most is None or len(patients.labelled) <= most:
        return patients
    labelled = min(patients.n_labelled, max(most // 5, most - patients.n_unlabelled))
    return patients.sample(labelled, most - labelled)


def _bar_to_t(patients: Patients) -> str:
    """Why the t family is not worth trying unasked, if it is not."""
    if len(patients.groups):
        return "each group may be coded at its own rate"
    if not len(patients.labs):
        return "no feature is numeric"
    if len(patients.labs) > _MOST_LABS_FOR_AUTO:
        return f"there are more than {_MOST_LABS_FOR_AUTO} numeric features"
    return ""
