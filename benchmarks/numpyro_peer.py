"""The t family in NumPyro, with the same priors, as a careful user of it would write it."""

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from jax.scipy.special import gammaln
from numpyro.infer import MCMC, NUTS, init_to_value

from benchmarks.measure import timed


def _log_t(x, location, root, freedom):
    labs = len(x)
    # Written out a lab at a time, which XLA fuses: over twice as fast as a matrix product.
    residual = [x[a] - location[a] for a in range(labs)]
    distance = sum(sum(root[a, b] * residual[b] for b in range(a + 1)) ** 2 for a in range(labs))
    constant = gammaln((freedom + labs) / 2) - gammaln(freedom / 2)
    constant += jnp.log(jnp.diag(root)).sum() - labs / 2 * jnp.log(jnp.pi * freedom)
    return constant - (freedom + labs) / 2 * jnp.log1p(distance / freedom)


def _model(labelled, unlabelled):
    """Each argument holds one (labs, patients) array a stratum."""
    strata, labs = len(labelled), len(labelled[0])
    share = numpyro.sample("hidden_share", dist.Beta(1, 1))
    stratum_share = numpyro.sample("stratum_share", dist.Dirichlet(jnp.ones((2, strata))))
    location = numpyro.sample("location", dist.Normal(0, 1e5**0.5).expand((2, strata, labs)))
    freedom = numpyro.sample("freedom", dist.Gamma(5, 1).expand((2, strata)))
    # Bartlett's factor of a Wishart precision with as many degrees of freedom as labs.
    squares = numpyro.sample(
        "diagonal", dist.Chi2(jnp.arange(1, labs + 1.0)).expand((2, strata, labs))
    )
    below = numpyro.sample("below", dist.Normal().expand((2, strata, labs * (labs - 1) // 2)))
    root = (
        (jnp.sqrt(squares)[..., None] * jnp.eye(labs))
        .at[..., *np.tril_indices(labs, -1)]
        .set(below)
    )

    def joint(x, k, j):
        return jnp.log(stratum_share[k, j]) + _log_t(x, location[k, j], root[k, j], freedom[k, j])

    for j in range(strata):
        case = jnp.log(share) + joint(unlabelled[j], 0, j)
        other = jnp.log1p(-share) + joint(unlabelled[j], 1, j)
        total = joint(labelled[j], 0, j).sum() + jnp.logaddexp(case, other).sum()
        numpyro.factor(f"stratum_{j}", total)


def sample_with_numpyro(cohort, warm_up=300, draws=1000):
    """NUTS draws, each (1, draws, ...), and their CPU seconds with warm-up but not compilation."""
    labs = cohort.X.drop("sex").to_numpy()
    labs = (labs - np.median(labs, axis=0)) / np.subtract(*np.quantile(labs, [0.75, 0.25], axis=0))
    labs *= 1.349
    strata = [(cohort.X["sex"] == sex).to_numpy() for sex in ("female", "male")]
    sides = [
        [labs[rows & (cohort.labelled == side)].T for rows in strata] for side in (True, False)
    ]
    # It starts as we do, with cases like the labelled, or its classes would swap.
    start = {
        "hidden_share": 0.3,
        "location": jnp.array([[np.median(x, axis=1) for x in side] for side in sides]),
        "freedom": jnp.full((2, 2), 5.0),
        "diagonal": jnp.ones((2, 2, 3)),
        "below": jnp.zeros((2, 2, 3)),
        "stratum_share": jnp.full((2, 2), 0.5),
    }
    kernel = NUTS(_model, init_strategy=init_to_value(values=start))
    mcmc = MCMC(kernel, num_warmup=warm_up, num_samples=draws, progress_bar=False)

    def run(key):
        mcmc.run(key, *sides)
        return mcmc.get_samples(group_by_chain=True)

    compiled = jax.jit(run).lower(jax.random.key(0)).compile()
    timing = timed(lambda: jax.block_until_ready(compiled(jax.random.key(0))))
    return {name: np.asarray(values) for name, values in timing.result.items()}, timing.cpu
