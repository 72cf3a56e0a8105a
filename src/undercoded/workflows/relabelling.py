"""From a table of patients to how many cases the codes miss, and who they are."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from undercoded.compute.progress import announce
from undercoded.errors import UndercodedError
from undercoded.options.commands import LevelOptions, ModelOptions, Paths, RelabelOptions
from undercoded.options.definition import takes
from undercoded.relabel import findings
from undercoded.relabel.giveaways import refuse_copies
from undercoded.relabel.limits import MOST_GROUPS
from undercoded.relabel.mixture import PUMixture
from undercoded.relabel.prior import Prior
from undercoded.relabel.usable import require_patients
from undercoded.table.fewest import FEWEST_TO_RELABEL
from undercoded.workflows.evidence import Read, read_with_evidence
from undercoded.workflows.inputs import Prepared
from undercoded.workflows.results import Relabelling
from undercoded.workflows.sheets import Answers, read_answers
from undercoded.workflows.start import check_run, finish, settings_of

if TYPE_CHECKING:
    from undercoded.workflows.overlay import Overlay


@takes(RelabelOptions)
def relabel(options: RelabelOptions) -> Relabelling:
    """Rank the patients without a code, and say how many have the disease.

    Codes alone give a floor. Tests, a rule, a published range or charts give the prevalence.

    Returns
    -------
    Relabelling

    Examples
    --------
    >>> from undercoded.simulate import paper_case
    >>> X, labelled, _ = paper_case(1)
    >>> results = relabel(X.with_columns(coded=labelled), label="coded", family="t")
    >>> results.patients.columns
    ['row', 'labelled', 'probability', 'relabelled']
    """
    sheets, keys = _as_paths(options.reviewed), _as_paths(options.key)
    inputs = check_run(options, Relabelling, *sheets, *keys)
    read = _read(options)
    data, labelled = read.data, read.labelled
    groups = list(dict.fromkeys(_group_column(data, name) for name in options.groups))
    answers = read_answers(sheets, data, labelled, keys, _as_paths(options.out))
    model = _fit(options, read, groups, answers)

    announce("Working out the findings")
    seed, prior, others = options.seed, options.prior or Prior(), options.other_priors
    priors, refit = ([prior, *others], True) if others else (None, options.refit_priors)
    shares = model.fit_.by_codes.hidden_share_draws
    coding = "unknown" if model.fit_.by_codes.is_floor else "random"
    results = Relabelling(
        model=model,
        table=data,
        settings=settings_of(options, data, groups=groups, prior=prior, coding=coding),
        blank_labels=read.blank_labels,
        scenarios=findings.coding_scenarios(model),
        local_sensitivity=findings.local_sensitivity(shares, prior.hidden_share),
        prior_scenarios=findings.prior_scenarios(model, priors=priors, refit=refit),
        masking=findings.masking_check(model, repeats=options.masking, seed=seed)
        if options.masking
        else None,
        sheets=answers,
        map=_overlay(model, data, seed) if options.map else None,
        inputs=inputs,
        notes=[*data.notes, *model.notes_],
    )
    return finish(results, options.out)


def _read(options: RelabelOptions) -> Read:
    read = read_with_evidence(options)
    features, labelled = read.data.features, read.labelled
    if labelled.any() and not labelled.all():
        require_patients(labelled, features.width, FEWEST_TO_RELABEL)
    if not options.features:
        refuse_copies(features, labelled, options.label)
    return read


def _as_paths(given: Paths) -> list[Path]:
    several = () if given is None else [given] if isinstance(given, str | PathLike) else given
    return list(dict.fromkeys(map(Path, several)))


def _fit(options: RelabelOptions, read: Read, groups: list[str], answers: Answers) -> PUMixture:
    model = PUMixture(
        **options.of(ModelOptions),
        **options.of(LevelOptions),
        groups=groups or None,
        check_values=False,  # The reader has asked about suspect values already.
        random_state=options.seed,
    )
    X, person = read.X, read.data.person
    whose = np.arange(X.height) if person is None else person
    return answers.given_to(model.fit(X, read.labelled, person=whose, **read.columns), X)


def _overlay(model: PUMixture, data: Prepared, seed: int) -> "Overlay":
    from undercoded.workflows.overlay import overlay  # Only a map needs its libraries.

    return overlay(model, data.features, data.person, seed)


def _group_column(data: Prepared, name: str) -> str:
    reading = data.reading(name)
    if not reading["used"]:
        reason = reading["reason"] or "the id or the label"
        raise UndercodedError(f"Column {name!r} cannot serve as groups ({reason}).")
    if (levels := data.features[reading["name"]].n_unique()) > MOST_GROUPS:
        raise UndercodedError(
            f"Column {name!r} would make {levels:,} groups, and at most {MOST_GROUPS} can be "
            "compared; put its values into bands."
        )
    return reading["name"]
