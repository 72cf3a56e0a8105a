"""Put a fit together: the patients, the mixture, the evidence and the verdict."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from undercoded.compute.arrays import Bools, Ints
from undercoded.compute.seeds import generators
from undercoded.compute.threads import one_blas_thread
from undercoded.errors import UndercodedError
from undercoded.relabel.classes import describe_classes
from undercoded.relabel.estimate import Estimate
from undercoded.relabel.evidence.given import Evidence
from undercoded.relabel.evidence.lessons import Pupil
from undercoded.relabel.evidence.level import level_at_random
from undercoded.relabel.evidence.review import require_answers
from undercoded.relabel.evidence.survey import weights_in
from undercoded.relabel.evidence.verdict import judge_evidence
from undercoded.relabel.evidence.waves import Wave, answers_in, check_waves, pooled_chances
from undercoded.relabel.evidence.weighing import weigh, weigh_charts
from undercoded.relabel.fit import Fit, Grouping, Request
from undercoded.relabel.fitting import FitSettings, sample_posterior
from undercoded.relabel.giveaways import follows_diagnosis
from undercoded.relabel.model import Description, Model
from undercoded.relabel.scoring import SCORING_DRAWS, spaced
from undercoded.relabel.usable import lab_ranges, make_patients
from undercoded.relabel.verdict import doubts_about, judge
from undercoded.table.features import Features

NO_LEVEL = "(missing)"


def fit_patients(features: Features, labelled: Bools, request: Request) -> Fit:
    """Sample the mixture, score every patient, and take the level from the best evidence."""
    groupings = tuple(_grouping(features, j) for j in request.groups)  # Before rare levels go.
    evidence, people, survey = request.evidence, request.people, request.evidence.survey
    for column, levels, level in groupings if survey else ():
        if not (sizes := np.bincount(level, weights_in(survey, level.size))).all():
            raise UndercodedError(
                f"Everyone whose {column} is {levels[sizes.argmin()]!r} has a weight of 0, so that "
                "group has no shares; drop their rows."
            )
    named = {j: levels for each in evidence.results for j, levels in each.levels.items()}
    patients, left_out = make_patients(
        features, labelled, request.groups, people, evidence.apart, named
    )
    patients = patients._replace(weight=survey.weight if survey else None)
    sampling_rng, summary_rng, evidence_rng = generators(request.seed, 3)
    with one_blas_thread():
        sampled = sample_posterior(patients, request.settings, sampling_rng)
        family, posterior, selection = sampled.family, sampled.posterior, sampled.selection
        positions = spaced(posterior.positions, SCORING_DRAWS)
        probability, variance, classes = describe_classes(family, positions, patients, summary_rng)
    shares = family.realise(posterior.hidden_share, variance, summary_rng)

    suspects, is_random = tuple(follows_diagnosis(patients)), request.is_coded_at_random
    facts = selection, posterior.convergence, Estimate.of(shares), patients.n_labelled, suspects
    doubts = doubts_about(*facts, is_coded_at_random=is_random)
    verdict = judge(doubts, selection.chosen.auc, is_coded_at_random=is_random)
    is_identified = verdict.status != "not_identified"
    at_random, coded_share = level_at_random(shares, probability, labelled, survey)

    description = Description(
        columns=patients.columns,
        verdict=verdict,
        is_identified=is_identified,
        follows_diagnosis=suspects,
        family_reason=selection.reason,
        held_out_auc=selection.chosen.auc,
        convergence=posterior.convergence,
        class_summary=classes,
        notes=(*left_out, *sampled.notes),
        ranges=lab_ranges(patients._replace(used=np.r_[patients.used, *named]), people.person),
    )
    by_codes = at_random if is_random else at_random.as_floor(is_identified, coded_share.low)
    model = Model(family, posterior.positions, by_codes, description)
    with one_blas_thread():
        weighed = weigh(evidence, patients, model, probability, coded_share, evidence_rng)
    fit = Fit(patients, model, weighed, weighed, tuple(doubts), at_random, groupings, request)
    return with_charts(fit) if evidence.review else _judged(fit)


def with_charts(fit: Fit, waves: Sequence[Wave] = ()) -> Fit:
    """The same mixture and tests, under these `waves` or else the request's own answers."""
    before, patients = fit.unreviewed, fit.patients
    answer = answers_in(waves, patients.labelled.size)[0]
    with one_blas_thread():
        pupil = Pupil.of(patients, before.model, before.predicted)
        if waves:
            check_waves(waves, answer.size)
            require_answers(answer, ~patients.labelled & (~before.is_tested | ~np.isnan(answer)))
            first = replace(fit, weighed=before, waves=()).frame
            charts = answer, pooled_chances(waves, first, pupil)
        else:
            assert fit.request.evidence.review
            charts = fit.request.evidence.review
        weighed = weigh_charts(
            before, pupil, *charts, fit.survey, generators(fit.request.seed, 4)[3]
        )
    return _judged(replace(fit, weighed=weighed, waves=tuple(waves)))


def _judged(fit: Fit) -> Fit:
    model = fit.weighed.model
    verdict = judge_evidence(fit.weighed, fit.doubts, fit.patients.labelled)
    return replace(
        fit, model=model._replace(description=model.description._replace(verdict=verdict))
    )


def fit_again(fit: Fit, rows: Ints | None, labelled: Bools, settings: FitSettings) -> Fit:
    """Fit the same family to the codes of some patients, or of all under any survey."""
    people, evidence = fit.request.people, fit.request.evidence
    patients = fit.patients.take(np.arange(labelled.size) if rows is None else rows)
    if rows is not None and people.person is not None:
        people = people._replace(person=people.person[rows])
    request = fit.request._replace(
        settings=settings._replace(family=fit.model.family.name),
        people=people,
        evidence=Evidence(survey=fit.survey if rows is None else None, apart=evidence.apart),
    )
    return fit_patients(Features(patients.columns, patients.values), labelled, request)


def _grouping(features: Features, j: int) -> Grouping:
    names = [*(features.columns[j].levels or ()), NO_LEVEL]
    codes = np.nan_to_num(features.values[:, j], nan=len(names) - 1).astype(np.intp)
    is_present = np.bincount(codes) > 0
    levels = [names[code] for code in np.flatnonzero(is_present)]
    return Grouping(features.columns[j].name, levels, (is_present.cumsum() - 1)[codes])
