"""Find the patients whom diagnosis codes miss, and map patients despite missing values."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from undercoded.compute.lazy import import_name
from undercoded.errors import UndercodedError

if TYPE_CHECKING:
    from undercoded.atlas.forest.mural import MuralForest as MuralForest
    from undercoded.atlas.patient_map import PatientMap as PatientMap
    from undercoded.atlas.values.value_distance import ValueDistance as ValueDistance
    from undercoded.relabel.mixture import PUMixture as PUMixture
    from undercoded.workflows.cohort import build_cohort as build_cohort
    from undercoded.workflows.models import load as load

# Public names are imported on first use, so that `undercoded --help` answers at once.
_HOMES = {
    "MuralForest": "atlas.forest.mural",
    "PatientMap": "atlas.patient_map",
    "ValueDistance": "atlas.values.value_distance",
    "PUMixture": "relabel.mixture",
    "build_cohort": "workflows.cohort",
    "load": "workflows.models",
}

__all__ = ["UndercodedError", *_HOMES]


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    return import_name(__name__, _HOMES, name)


def __dir__() -> list[str]:
    return sorted(__all__)
