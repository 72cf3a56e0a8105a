"""``--scheduler``, for the commands whose work can go to a cluster."""

from contextlib import AbstractContextManager, nullcontext
from typing import Annotated

from cyclopts import Parameter

SchedulerOption = Annotated[
    str | None,
    Parameter(
        help="The address of a Dask scheduler, such as tcp://host:8786, whose workers then do the "
        "heavy work. They receive the features and the label, but no ids.",
    ),
]


def working_on(scheduler: str | None) -> AbstractContextManager[None]:
    """Send the block's parallel work to `scheduler`, if there is one."""
    if scheduler is None:
        return nullcontext()
    from undercoded.compute.cluster.connection import connected

    return connected(scheduler)
