"""One seed, many independent streams."""

import numpy as np

Seed = int | np.random.SeedSequence | np.random.Generator | np.random.RandomState | None


def generators(seed: Seed, count: int) -> list[np.random.Generator]:
    """Independent generators, one a task, so that results do not depend on who runs which."""
    if isinstance(seed, np.random.RandomState):
        seed = int(seed.randint(2**31 - 1))
    return np.random.default_rng(seed).spawn(count)
