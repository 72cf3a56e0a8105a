"""The estimator."""

from collections.abc import Sequence
from copy import copy
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any, Self, Unpack

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from undercoded.compute.arrays import Array, Bools, Floats
from undercoded.compute.seeds import Seed
from undercoded.errors import UndercodedError
from undercoded.relabel.assembly import fit_patients, with_charts
from undercoded.relabel.classes import ClassRow
from undercoded.relabel.evidence.given import Columns, read_evidence
from undercoded.relabel.evidence.waves import Wave
from undercoded.relabel.fit import Fit, Request
from undercoded.relabel.fitting import FitSettings
from undercoded.relabel.inputs import (
    Keys,
    read_features,
    read_labels,
    read_people,
    require_same_order,
)
from undercoded.relabel.limits import UNTESTED_ODDS
from undercoded.relabel.model import Model
from undercoded.relabel.prior import Prior
from undercoded.relabel.sampling.chains import Schedule
from undercoded.relabel.storage import from_stored, to_stored
from undercoded.storage.container import Stored, stored_parameters, write_model
from undercoded.storage.records import from_plain
from undercoded.table.features import encode_like
from undercoded.table.frames import as_frame, has_names

_CHOICES = {
    "coding": ("unknown", "random"),
    "family": ("auto", "t", "flexible"),
    "sampler": ("exact", "consensus"),
}
_RANGES = "untested_odds", "known_sensitivity", "known_prevalence"


@dataclass(repr=False, eq=False)
class PUMixture(ClassifierMixin, BaseEstimator):
    """Rank the uncoded patients by the few who are coded, and say how many at least are cases.

    The unlabelled patients are a mixture, pi f+ + (1 - pi) f-, of cases, who are taken to
    resemble the labelled ones, and non-cases. That gives the hidden share pi if cases are coded at
    random. In real records the plainest cases are coded most, and it gives a floor.

    Parameters
    ----------
    family : {"auto", "t", "flexible"}
        "t" is a multivariate t for each class and stratum. "flexible" models only the ratio
        f+ / f-, smoothly. "auto" takes the t if the labs follow it and it predicts held-out
        labels no worse.
    sampler : {"exact", "consensus"}
        "exact" samples the full-data posterior. "consensus" is the paper's Gibbs sampler on
        shards, and implies the t family.
    coding : {"unknown", "random"}
        "unknown" gives a floor and no upper limit. "random" assumes that cases are coded at
        random, and gives an estimate. The paper's model, family "t" or "consensus", implies it.
    rule : str, optional
        A guideline on columns of X, in SQL's syntax, such as ``egfr < 60 OR acr >= 30``. Whom it
        leaves undecided is untested, and a coded patient stays a case.
    untested_odds : (float, float)
        The least and the greatest odds of disease to allow an untested patient, as multiples of a
        tested look-alike's. (1, 1) suits a random sub-study.
    known_sensitivity, known_prevalence : (float, float), optional
        A published range for the share of cases who carry the code, or for the prevalence.
    shards : int, optional
        For "consensus". By default a shard has about twice as many unlabelled patients as there
        are labelled ones.
    categorical : list of str, int or bool, optional
        Numeric columns, by name, position or mask, that hold categories. Those with two values
        need not be named.
    groups : list of str, int or bool, optional
        Columns of X whose levels may each be coded at their own rate.
    prior : Prior, optional
    pos_label : optional
        The label that means coded. It is needed unless they are 1 and 0, yes and no, or true
        and false.
    chains, draws, max_draws : int
        Each chain makes `draws` draws, and then half as many again until the chains have
        converged or have made `max_draws`.
    max_patients : int or None
        In a larger cohort, the flexible family is fitted to a random sample of this size, which
        favours the labelled. Everyone is scored. None fits it to all, as the t family always is.
    check_values : bool
        Stop at a number that plainly stands for a gap, such as 9999, or -1 in a positive lab.
    random_state : int
        The same seed gives the same draws on any number of cores.

    Attributes
    ----------
    verdict_ : Verdict
        Read this first: `status` is "at_least", "ok", "weak" or "not_identified", with `reasons`.
    hidden_share_, prevalence_ : Estimate
        The share of cases among the unlabelled and among everyone, with 95% intervals. Under
        "at_least", `low` is the floor, `high` is 1, and `mean` supposes coding at random.
    rests_on_ : str
        Where those come from: "codes" for a floor, "random_coding", "known_prevalence",
        "known_sensitivity", "rule", "truth" or "review". Of several, the later here prevails.
    probability_ : ndarray of shape (n,)
        That each fitted patient is a case: 1 or 0 where a chart or a test says so. Without a
        level it is the cautious value, that under coding at random.
    labelled_, relabelled_ : ndarray of shape (n,)
        Who is coded, and who has a probability of 0.5 or more.
    is_identified_ : bool
        Whether the mixture can say who is a case. If not, only charts and tests change a label.
    follows_diagnosis_ : tuple of str
        Features that probably follow from the code, as a drug does, and should be left out.
    family_, family_reason_ : str
        "t" or "flexible", and why.
    class_summary_ : polars.DataFrame
        For cases, non-cases and their difference: each stratum's share and each lab's median.
    draws_ : dict of ndarray
        The two shares and every sampled parameter, each of shape (chains, draws, ...). Under
        "at_least" the shares are those under coding at random, and only their low end holds.
    convergence_ : Convergence
    held_out_auc_ : float
        How well the probabilities tell labelled from unlabelled patients outside the fit.
    ranges_ : dict of Range
        Where each lab's values lay, by which `score` tells a column in another unit.
    notes_ : tuple of str
        Features left out, pooled strata, transforms and shards.
    review_ : Reviewed or None
        What the chart review found, if there was one.
    fit_ : Fit
        The patients and their chances, which the findings read. A pickle holds it; `save` does not.

    Examples
    --------
    >>> from undercoded.simulate import paper_case
    >>> cohort = paper_case(1, hidden_share=0.3)
    >>> model = PUMixture().fit(cohort.X, cohort.labelled)
    >>> model.verdict_.status, model.hidden_share_.low < 0.3, model.hidden_share_.high
    ('at_least', True, 1.0)
    >>> model = PUMixture(coding="random").fit(cohort.X, cohort.labelled)
    >>> model.verdict_.status, model.family_, round(model.hidden_share_.mean, 1)
    ('ok', 't', 0.3)
    >>> model.predict_proba(cohort.X[:5]).shape
    (5, 2)
    """

    family: str = "auto"
    sampler: str = "exact"
    _: KW_ONLY
    coding: str = "unknown"
    rule: str | None = None
    untested_odds: tuple[float, float] = UNTESTED_ODDS
    known_sensitivity: tuple[float, float] | None = None
    known_prevalence: tuple[float, float] | None = None
    shards: int | None = None
    categorical: Keys = None
    groups: Keys = None
    prior: Prior | None = None
    pos_label: Any = None
    chains: int = 4
    draws: int = 500
    max_draws: int = 4000
    max_patients: int | None = 100_000
    check_values: bool = True
    random_state: Seed = 0

    def fit(
        self,
        X: Any,
        y: Any,
        *,
        reviewed: Any = None,
        inclusion: Any = None,
        person: Any = None,
        **columns: Unpack[Columns],
    ) -> Self:
        """Sample the posterior, and score every patient.

        Parameters
        ----------
        X : array, pandas frame or polars frame of shape (n, d)
            NaN and null are missing. Text, boolean and categorical columns are categories.
        y : array of shape (n,)
            Who carries the code.
        reviewed : array of shape (n,), optional
            A chart review's answers: 1, 0, or NaN for no answer.
        inclusion : array of shape (n,), optional
            Each patient's chance of being reviewed.
        person : array of shape (n,), optional
            Whose each row is, if people have several. Each row still counts in the estimates, but
            nothing that under 11 people have enters the model.
        truth : array of shape (n,), optional
            A deciding test: 1, 0, or NaN for a patient who was not tested.
        care : array or frame of shape (n, k), optional
            Visits, insurance or site. They explain being tested or coded, and are not features.
        exposure, adjust : arrays or frames of shape (n, k), optional
            A study's columns, for `associations` and `label_sets`. Charts and tests are counted
            along them. Without those, X must have them too, under the same names.
        definitions : array or frame of shape (n, k), optional
            Who meets each of some other definitions of a case, for `validation`.
        sample_weight, strata, psu : arrays of shape (n,), optional
            A survey's design. A weight is not a count of repeats, as scikit-learn's are: it adds
            no precision. So scikit-learn's ensembles are not shown this keyword.
        """
        frame, are_named = as_frame(X), has_names(X)
        features, groups = read_features(frame, self.categorical, self.groups, self.check_values)
        settings = self._settings(has_groups=bool(len(groups)))
        classes, labelled = read_labels(y, self.pos_label)
        if labelled.size != frame.height:
            raise UndercodedError(
                f"X has {frame.height:,} rows, but there are {labelled.size:,} labels."
            )
        require_same_order(X, columns)
        people = read_people(frame, are_named, person, self.categorical, self.groups)
        ranges = {name: getattr(self, name) for name in _RANGES}
        review = reviewed, inclusion
        evidence = read_evidence(
            features, labelled, people.person, columns, review, self.rule, **ranges
        )
        if settings.consensus and evidence.survey:
            raise UndercodedError(
                "The consensus sampler cannot follow a survey; use the exact one."
            )
        is_random = self.coding == "random" or settings.family == "t"
        request = Request(settings, is_random, groups, people, self.random_state, evidence)
        return self._hold(fit_patients(features, labelled, request), classes, are_named)

    def with_waves(self, waves: Sequence[Wave]) -> Self:
        """A copy whose charts are these `waves`. The mixture is not fitted again."""
        fit = with_charts(self.fit_on(), waves)
        return copy(self)._hold(fit, self.classes_, hasattr(self, "feature_names_in_"))

    def predict_proba(self, X: Any) -> Floats:
        """For patients who carry no code, the chance of each of `classes_`: (n, 2)."""
        case = self._model.probability(self._values(X))
        return np.column_stack([1 - case, case] if self.case_column else [case, 1 - case])

    def predict(self, X: Any) -> Array:
        """The coded class from a probability of 0.5, and for nobody if the data cannot tell."""
        is_case = self.is_case(self.predict_proba(X)[:, self.case_column])
        return np.asarray(self.classes_[np.where(is_case, self.case_column, 1 - self.case_column)])

    def is_case(self, probability: Floats) -> Bools:
        """Whom `predict` takes for cases, given their chances of being one."""
        return self._model.is_case(probability)

    def log_odds_draws(self, X: Any, n_draws: int = 100) -> Array:
        """(n_draws, n) float32: an uncoded patient's log odds of disease under evenly spaced draws.

        They are the mixture's, or what tests and charts taught, before they are moved to a level.
        """
        return self._model.log_odds(self._values(X), n_draws)

    @property
    def draws_(self) -> dict[str, Floats]:
        return self._model.draws()

    def fit_on(self, X: Any = None) -> Fit:
        """`fit_`, if `X` is omitted or is the table that was fitted, row for row."""
        check_is_fitted(self)
        if not hasattr(self, "fit_"):
            raise UndercodedError(
                "This needs a model that was just fitted: a saved model holds no patients."
            )
        if X is not None:
            self.fit_.patients.require_same(self._values(X))
        return self.fit_

    def to_arviz(self) -> Any:
        """The draws as an `xarray.DataTree` with a posterior group. Needs the arviz extra."""
        try:
            from arviz_base import from_dict
        except ImportError as error:
            raise UndercodedError("Export to ArviZ needs the extra named arviz.") from error
        dims, coords = self._model.family.axes(self.columns_)
        draws = self.draws_
        dims = {name: axes for name, axes in dims.items() if name in draws}
        return from_dict({"posterior": draws}, dims=dims, coords=coords)

    def save(self, path: str | Path) -> None:
        """Write the model for `undercoded.load`. Nothing about any one patient is kept."""
        write_model(path, self.to_stored())

    def to_stored(self) -> Stored:
        check_is_fitted(self)
        settings = stored_parameters(self.get_params() | {"prior": self.prior and vars(self.prior)})
        own = {"classes": self.classes_, "has_names": hasattr(self, "feature_names_in_")}
        return to_stored(self._model, getattr(self, "fit_", None), settings=settings, **own)

    @classmethod
    def from_stored(cls, stored: Stored) -> Self:
        fields, settings = stored.fields, stored.fields["settings"]
        settings = settings | {
            name: tuple(settings[name]) for name in _RANGES if settings.get(name)
        }
        estimator = cls(**settings | {"prior": from_plain(Prior | None, settings["prior"])})
        return estimator._adopt(
            from_stored(stored), np.array(fields["classes"]), fields["has_names"]
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.classifier_tags.multi_class = False
        # It predicts the disease among the uncoded, not the code that it was shown.
        tags.classifier_tags.poor_score = True
        return tags

    def _settings(self, *, has_groups: bool) -> FitSettings:
        for name, allowed in _CHOICES.items():
            if (value := getattr(self, name)) not in allowed:
                raise UndercodedError(f"{name} must be one of {', '.join(allowed)}, not {value!r}.")
        consensus = self.sampler == "consensus"
        if consensus and (self.family == "flexible" or has_groups):
            raise UndercodedError(
                "The consensus sampler fits only the t family, without groups; use the exact one."
            )
        if self.shards is not None and not consensus:
            raise UndercodedError(
                "Shards belong to the consensus sampler; ask for it, or omit them."
            )
        if self.chains < 2 or self.draws < 10:
            raise UndercodedError("Convergence needs at least 2 chains of 10 draws to be judged.")
        schedule = Schedule(self.chains, self.draws, max(self.draws, self.max_draws))
        if self.max_patients is not None and self.max_patients < 1000:
            raise UndercodedError("max_patients must be 1,000 or more, or None for no limit.")
        family, prior = "t" if consensus else self.family, self.prior or Prior()
        return FitSettings(family, consensus, self.shards, prior, schedule, self.max_patients)

    def _hold(self, fit: Fit, classes: Array, are_named: bool) -> Self:
        self.fit_, self.review_ = fit, fit.review
        self.labelled_, self.relabelled_ = fit.patients.labelled, fit.relabelled
        self.probability_ = fit.probability
        return self._adopt(fit.model, classes, are_named)

    def _adopt(self, model: Model, classes: Array, are_named: bool) -> Self:
        """Set the attributes that a model file keeps."""
        self._learned, self.classes_, self.family_ = model, classes, model.family.name
        self.__dict__.update({f"{name}_": it for name, it in model.description._asdict().items()})
        self.class_summary_ = pl.DataFrame(
            model.description.class_summary, ClassRow._fields, orient="row"
        )
        self.hidden_share_, self.prevalence_ = model.level.hidden_share, model.level.prevalence
        self.rests_on_, self.n_features_in_ = model.level.rests_on, len(self.columns_)
        self.__dict__.pop("feature_names_in_", None)
        if are_named:
            self.feature_names_in_ = np.array([it.name for it in self.columns_], dtype=object)
        return self

    @property
    def _model(self) -> Model:
        check_is_fitted(self)
        return self._learned

    def _values(self, X: Any) -> Floats:
        return encode_like(X, self.columns_).values

    @property
    def case_column(self) -> int:
        """The column of `predict_proba` that holds the chance of being a case."""
        return 1 if self.pos_label is None else self.classes_.tolist().index(self.pos_label)
