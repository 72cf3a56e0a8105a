"""The headline's figures: how many cases there are, and how far that can be trusted."""

from typing import NamedTuple

from undercoded.relabel.estimate import Estimate
from undercoded.relabel.evidence.level import MEASURED, Source
from undercoded.relabel.fit import Fit
from undercoded.relabel.sampling.convergence import Convergence
from undercoded.relabel.verdict import Verdict


class Counts(NamedTuple):
    """Patients with a blank label are among the unlabelled. None is a count that is withheld."""

    patients: int
    labelled: int
    unlabelled: int
    blank_labels: int | None
    newly_relabelled: int | None


class Answer(NamedTuple):
    """The top level of a summary. Its counts and exact shares are left out if they are of a few.

    `share_prior` is the Beta that the family put on the hidden share, and `is_coded_at_random`
    whether that was assumed, which beside other evidence matters only to what the codes alone give.
    `features` are those that could serve. Under a survey's design, `is_weighted`, the shares are
    about its population, and the counts are still of patients.
    """

    verdict: Verdict
    rests_on: Source
    hidden_share: Estimate
    prevalence: Estimate
    is_coded_at_random: bool
    is_identified: bool
    features: tuple[str, ...]
    follows_diagnosis: tuple[str, ...]
    held_out_auc: float
    family: str
    family_reason: str
    share_prior: tuple[float, float]
    convergence: Convergence
    coded_prevalence: float | None = None
    counts: Counts | None = None
    simulated_truth: dict[str, float] | None = None
    is_weighted: bool = False
    rounded_to: float | None = None

    @property
    def is_floor(self) -> bool:
        return self.rests_on == "codes"

    @property
    def is_known(self) -> bool:
        """Whether there is a floor or an estimate to rely on."""
        return self.is_identified or self.has_evidence

    @property
    def is_rounded(self) -> bool:
        """Whether disclosure control has rounded the estimates."""
        return self.counts is None or self.rounded_to is not None

    @property
    def is_measured(self) -> bool:
        """Whether the level rests on answers about some of the patients."""
        return self.rests_on in MEASURED

    @property
    def has_evidence(self) -> bool:
        """Whether the level rests on more than the codes."""
        return self.rests_on not in ("codes", "random_coding")


def answer(fit: Fit, blank_labels: int, truth: dict[str, float] | None) -> Answer:
    """Gather the headline's figures from `fit`."""
    level, said, patients = fit.level, fit.model.description, fit.patients
    sizes = patients.labelled.size, patients.n_labelled, patients.n_unlabelled
    return Answer(
        verdict=said.verdict,
        rests_on=level.rests_on,
        hidden_share=level.hidden_share,
        prevalence=level.prevalence,
        is_coded_at_random=not fit.by_codes.is_floor,
        is_identified=said.is_identified,
        features=tuple(patients.columns[j].name for j in patients.used),
        follows_diagnosis=said.follows_diagnosis,
        held_out_auc=said.held_out_auc,
        family=fit.model.family.name,
        family_reason=said.family_reason,
        share_prior=fit.model.family.share_prior(fit.request.settings.prior),
        convergence=said.convergence,
        coded_prevalence=fit.level.coded_share,
        counts=Counts(*sizes, blank_labels, int((fit.relabelled & ~patients.labelled).sum())),
        simulated_truth=truth,
        is_weighted=fit.survey is not None,
    )
