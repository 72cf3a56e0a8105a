"""A fitted mixture as the fields and arrays of a model file, and back."""

from typing import Any

import numpy as np

from undercoded.relabel.counted import counts_a_few
from undercoded.relabel.estimate import Estimate
from undercoded.relabel.evidence.learned import Learned
from undercoded.relabel.evidence.level import Level
from undercoded.relabel.fit import Fit
from undercoded.relabel.flexible.family import FlexibleFamily
from undercoded.relabel.model import Description, Model
from undercoded.relabel.student.family import StudentFamily
from undercoded.storage.codec import as_arrays, from_arrays
from undercoded.storage.container import Stored
from undercoded.storage.records import as_plain, from_plain
from undercoded.table.fewest import MIN_COUNT
from undercoded.table.quantiles import blurred

_FAMILIES: dict[str, Any] = {"t": StudentFamily, "flexible": FlexibleFamily}
_DRAWS = "hidden_share_draws", "true_code_draws"


def to_stored(model: Model, fit: Fit | None, **fields: Any) -> Stored:
    """With the estimator's own `fields`. Without a `fit`, it was blurred when it was saved."""
    kept = model.level
    if fit and counts_a_few(fit, fit.patients.fewest):
        kept = _rounded(kept, fit)
    if fit and min(fit.patients.n_labelled, fit.patients.n_unlabelled) < MIN_COUNT:
        kept = _blurred(kept)
    level = kept._asdict()
    draws = {name: level.pop(name) for name in _DRAWS}
    fields |= {
        "family": model.family.name,
        "rule": model.rule,
        "is_taught": model.is_taught,
        **level,
        **model.description._asdict(),
    }
    arrays = as_arrays(positions=model.positions, family=model.family, **draws)
    if model.learned:
        arrays |= as_arrays(learned=model.learned)
    return Stored("PUMixture", as_plain(fields), arrays)


def from_stored(stored: Stored) -> Model:
    _, fields, arrays = stored
    family = from_arrays(_FAMILIES[fields["family"]], "family", arrays)
    level = from_plain(Level, {**fields, **arrays})
    learned = from_arrays(Learned, "learned", arrays) if "learned.slopes" in arrays else None
    description = from_plain(Description, fields)
    taught = learned, fields["rule"], fields["is_taught"]
    return Model(family, arrays["positions"], level, description, *taught)


def _blurred(level: Level) -> Level:
    """As exact fractions, the shares of the coded and of their true codes would count the few."""
    exact = level.coded_share
    rare = float(f"{min(exact, 1 - exact):.1g}")
    coded = rare if exact < 0.5 else 1 - rare
    prevalence = Estimate(
        *(coded if it == exact else float(f"{it:.2g}") for it in level.prevalence)
    )
    true_codes = level.true_code_draws.round(1)
    return level._replace(coded_share=coded, prevalence=prevalence, true_code_draws=true_codes)


def _rounded(level: Level, fit: Fit) -> Level:
    """In steps worth 11 patients or more, since in full the shares would count a few results."""
    fewest, sizes = 2 * fit.patients.fewest, (fit.patients.n_unlabelled, fit.patients.n_labelled)
    hidden, cases = (
        Estimate(*blurred(np.array(it), sizes[0], fewest).tolist())
        for it in (level.hidden_share, level.prevalence)
    )
    return level._replace(
        hidden_share=hidden,
        prevalence=cases,
        hidden_share_draws=blurred(level.hidden_share_draws, sizes[0], fewest),
        true_code_draws=blurred(level.true_code_draws, sizes[1], fewest),
    )
