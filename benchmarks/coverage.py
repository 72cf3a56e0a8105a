"""Whether the t family's samplers are calibrated, and their 95% intervals hold the truth."""

import numpy as np

from benchmarks.measure import print_table
from tests.relabel import calibration
from undercoded import PUMixture
from undercoded.simulate import paper_case

CALIBRATION_RUNS, DATA_SETS = 1000, 200
# The locations are by class (cases first), stratum (women first) and lab.
TRUTH = {
    "hidden_share": 0.3,
    "stratum_share": 0.5,
    "location": np.array([[2, 1], [4, 3]])[..., None],
}


def held(sampler, seed):
    # Shorter chains than the default's: they add noise to an interval's ends, not width.
    options = {"chains": 2, "draws": 400, "max_draws": 400}
    model = PUMixture("t", sampler, **options).fit(*paper_case(1, seed=seed)[:2])
    shares = []
    for name, truth in TRUTH.items():
        low, high = np.quantile(model.draws_[name], [0.025, 0.975], axis=(0, 1))
        inside = np.atleast_1d((low <= truth) & (truth <= high))
        shares += [each.mean() for each in inside]
    return shares


def main():
    samplers = calibration.exact, calibration.gibbs_steps, calibration.broken
    print_table(
        ["Sampler", "Calibration's p-value"],
        ((f.__name__, calibration.smallest_p_value(f, CALIBRATION_RUNS, seed=1)) for f in samplers),
    )
    print_table(
        [
            "Sampler",
            "Hidden share",
            "Case shares",
            "Non-case shares",
            "Case locations",
            "Non-case locations",
        ],
        (
            (sampler, *np.mean([held(sampler, seed) for seed in range(DATA_SETS)], axis=0))
            for sampler in ("exact", "consensus")
        ),
    )


if __name__ == "__main__":
    main()
