"""A table and options in, results and files out: what the commands and notebooks call."""

from typing import TYPE_CHECKING, Any

from undercoded.compute.lazy import import_name

if TYPE_CHECKING:
    from undercoded.workflows.comparing import compare as compare
    from undercoded.workflows.demonstration import demo as demo
    from undercoded.workflows.drawing import save_figures as save_figures
    from undercoded.workflows.mapping import map_patients as map_patients
    from undercoded.workflows.relabelling import relabel as relabel
    from undercoded.workflows.reviewing import review as review
    from undercoded.workflows.scoring import score as score

# Each is imported on first use, so that no command waits for another's libraries.
_HOMES = {
    "compare": "comparing",
    "demo": "demonstration",
    "map_patients": "mapping",
    "relabel": "relabelling",
    "review": "reviewing",
    "save_figures": "drawing",
    "score": "scoring",
}

__all__ = [*_HOMES]


def __getattr__(name: str) -> Any:
    return import_name(__name__, _HOMES, name)
