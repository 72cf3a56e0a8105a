"""What a chart is worth, read in waves, on real diagnoses whose truth is known.

python -m benchmarks.waves [DRAWS]

The truth answers the charts, which are all of uncoded patients. Worth is the variance of 200 charts
drawn at random, over the mean squared error of ours.
"""

import sys

import numpy as np
import polars as pl
from joblib import Parallel, delayed
from sklearn.metrics import roc_auc_score

from benchmarks.measure import print_table, timed
from benchmarks.real_labels import runs
from undercoded.simulate import demo_cohort
from undercoded.workflows import relabel, review

c = pl.col
WAVE, WAVES, MOST_WAVES, MOST_UNCODED, FLIPPED = 50, 4, 6, 4000, 0.05
# No choice was made with these in view.
KEPT_ASIDE = {"eicu_diabetes", "eicu_kidney", "nhanes_copd", "nhanes_hearing_loss"}
KEPT_ASIDE |= {"nhanes_hepatitis_c", "nhanes_hypertension"}


def in_waves(results, truth, waves, seed):
    """After each wave, the hidden share, its true value and how well its width was foretold."""
    uncoded, rows = ~results.model.labelled_, []
    for wave in range(1, waves + 1):
        drawn = review(results, WAVE, coded_charts=0, seed=seed)
        results = results.with_answers(drawn, truth[drawn.sample.rows])
        mean, low, high = results.model.hidden_share_
        unread, hidden = results.model.fit_.in_doubt, truth[uncoded].mean()
        rows.append(
            {
                "seed": seed,
                "wave": wave,
                "error": mean - hidden,
                "holds": low <= hidden <= high,
                "width": high - low,
                "foretold": np.clip(high - low, *drawn.sample.hidden_share_width) / (high - low),
                "auc": roc_auc_score(truth[unread], results.patients["probability"][unread]),
            }
        )
    return rows


def measure(number, run, table, draws):
    share = min(MOST_UNCODED / (table["labelled"] == 0).sum(), 1)
    table = table.sample(fraction=share, seed=1)
    results = relabel(table, "labelled", id="id", features=run["features"].split())
    truth, uncoded = table["truth"].to_numpy() == 1, ~results.model.labelled_
    plain, flipped = [], []
    for seed in range(number * draws, (number + 1) * draws):
        plain += in_waves(results, truth, MOST_WAVES, seed)
        flips = np.random.default_rng([seed, 1]).random(truth.size) < FLIPPED
        flipped += in_waves(results, truth ^ flips, WAVES, seed)
    plain, flipped = pl.DataFrame(plain), pl.DataFrame(flipped)
    last, later = plain.filter(wave=WAVES), plain.filter(c("wave").is_between(2, WAVES))
    target = plain.filter(wave=3)["width"].median()
    stopped = plain.filter((c("width") <= target) | (c("wave") == MOST_WAVES)).unique(
        "seed", keep="first"
    )
    charts = WAVE * WAVES
    at_random = truth[uncoded].var() / charts * (1 - charts / uncoded.sum())
    return {
        "task": run["task"],
        "run": run["run"],
        "worth": at_random / (last["error"] ** 2).mean(),
        "width": last["width"].mean(),
        "random width": 2 * 1.96 * np.sqrt(at_random),
        "AUC before": roc_auc_score(truth[uncoded], results.model.probability_[uncoded]),
        "AUC": last["auc"].mean(),
        "holds": last["holds"].mean(),
        "stopped": stopped["holds"].mean(),
        "flipped": flipped.filter(wave=WAVES)["holds"].mean(),
        "foretold, first": plain.filter(wave=1)["foretold"].median(),
        "foretold, later": later["foretold"].median(),
        "within a quarter": ((later["foretold"] - 1).abs() <= 0.25).mean(),
    }


def overall(found):
    holding = ["holds", "stopped", "flipped"]
    for name, among in {"all": True, "kept aside": c("task").is_in(KEPT_ASIDE)}.items():
        for (run,), own in found.filter(among).group_by("run", maintain_order=True):
            yield own.select(
                pl.lit(f"{run}, {name}").alias("runs"),
                pl.len(),
                c("worth").log().mean().exp(),
                c("worth").median().alias("median worth"),
                pl.exclude("task", "run", "worth").mean(),
                c(*holding).min().name.prefix("least: "),
            )


def speed():
    X, labelled, truth = demo_cohort()
    results = relabel(X.with_columns(coded=labelled), "coded")
    for wave in range(1, WAVES + 1):
        drawing = timed(review, results, WAVE)
        adding = timed(results.with_answers, drawing.result, truth[drawing.result.sample.rows])
        results = adding.result
        yield wave, len(truth), drawing.wall, adding.wall, timed(results.summary).wall


def main():
    draws = int(sys.argv[1]) if sys.argv[1:] else 60
    tasks = (delayed(measure)(j, *run, draws) for j, run in enumerate(runs()))
    found = pl.DataFrame(Parallel(-1)(tasks))
    for table in found, pl.concat(overall(found)):
        print_table(table.columns, table.rows())
    print_table(["Wave", "Patients", "review, s", "with_answers, s", "summary, s"], speed())


if __name__ == "__main__":
    main()
