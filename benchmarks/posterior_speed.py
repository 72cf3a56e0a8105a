"""Effective draws a CPU second, beside NumPyro's NUTS on the same model and rows."""

import tempfile
from pathlib import Path

import numpy as np
from arviz_stats.base import array_stats

from benchmarks.measure import print_table, run_command, timed
from benchmarks.numpyro_peer import sample_with_numpyro
from undercoded import PUMixture
from undercoded.simulate import demo_cohort, paper_case


def smallest_ess(draws):
    flat = np.concatenate([x.reshape(*x.shape[:2], -1) for x in draws.values()], axis=2)
    return float(array_stats.ess(np.moveaxis(flat, -1, 0)).min())


def command_seconds(cohort):
    """The CPU time of the whole default command, once it has compiled."""
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder) / "cohort.csv"
        cohort.X.with_columns(coded=cohort.labelled).write_csv(table)
        arguments = "relabel", table, "--label", "coded", "--out", Path(folder) / "out"
        return [run_command(*arguments).cpu for _ in range(2)][-1]


def main():
    cohort = paper_case(1, n_labelled=1207, n_unlabelled=39767)
    PUMixture("t").fit(cohort.X[:3000], cohort.labelled[:3000] | cohort.truth[:3000])
    draws, peer_seconds = sample_with_numpyro(cohort)
    peer = smallest_ess(draws) / peer_seconds
    rows = [
        ("NumPyro NUTS, 300 + 1,000 draws", draws["hidden_share"].mean(), peer_seconds, peer, 1)
    ]
    for length in (500, 2000):
        model, _, seconds = timed(PUMixture("t", draws=length).fit, cohort.X, cohort.labelled)
        speed = smallest_ess(model.draws_) / seconds
        name = f"The whole of `fit`, 4 x {length:,} draws"
        rows.append((name, model.hidden_share_.mean, seconds, speed, speed / peer))
    print_table(["Sampler", "Hidden share", "CPU s", "Smallest ESS a second", "Ratio"], rows)

    seconds = {"Case 1": command_seconds(cohort), "The demo": command_seconds(demo_cohort())}
    print_table(
        ["Default `relabel` on 40,974 rows", "CPU s", "Share of NumPyro's time to 1,000 draws"],
        [(name, cpu, cpu * peer / 1000) for name, cpu in seconds.items()],
    )


if __name__ == "__main__":
    main()
