"""Keep what the commands write and give: `python -m tests.stored.commands FOLDER`.

`write.py` runs this for each new format version. ``1/commands`` was written by release 0.1.0
(b7fe9af). Every patient is simulated. Beside the commands' own files, each run's folder has
``scores.csv`` from `score`, and ``expected.json`` with the names that `figures` drew and the
attributes of the loaded model.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl

from undercoded import PUMixture, load
from undercoded.simulate import demo_cohort, write_extract

LABS = "--features hba1c bun --missing bun=-1"
RUNS = {
    "groups": f"relabel table.csv --label coded {LABS} --family flexible --groups sex",
    "t": f"relabel large.csv --label coded {LABS} --family t --prior 2,3 --masking 2",
    "reviewed": f"relabel table.csv --label coded {LABS} --family t --reviewed charts.csv",
    "random": f"relabel table.csv --label coded {LABS} --coding random --groups sex",
    "floor_reviewed": f"relabel table.csv --label coded {LABS} --groups sex --reviewed charts.csv",
    "tested": f"relabel table.csv --label coded {LABS} --truth exam --weights w --family t",
    "rule": f"relabel table.csv --label coded {LABS} --rule albumin_ratio>=30 --family t",
    "known": f"relabel table.csv --label coded {LABS} --known-sensitivity 0.3 0.5 --family t",
    "waves": f"relabel table.csv --label coded {LABS} --exposure sex --definitions by_lot "
    "--reviewed charts.csv wave2.csv wave2.second.csv",
    "not_identified": "relabel table.csv --label by_lot --features hba1c --family t",
    "few": "relabel table.csv --label rare --features hba1c --family t",
    "with_map": f"relabel table.csv --label coded {LABS} --family t --map",
    "from_study": "relabel study/cohort.csv --label labelled --family t",
    "map": f"map table.csv {LABS} --distance values --colour coded",
    "forest_map": "map table.csv --features hba1c albumin_ratio sex",
    "compare": "compare table.csv --by coded --features hba1c albumin_ratio sex --permutations 99",
}
WAVES = {
    "groups": "--charts 60 --out charts.csv",
    "reviewed": "--charts 80 --double 0.25 --out wave2.csv",
}
# Pages are drawn from the summary, and the rest would only add weight.
NOT_KEPT = ["**/*.html", "*/label_sets.csv", "*/worklist.csv", "large.csv", "study/truth.csv"]
ONLY_KEPT_FOR = {
    "model.undercoded": ("groups", "t", "reviewed", "tested", "rule", "known", "few", "map"),
    "patients.csv": ("groups", "reviewed"),
    "review_frame.csv": ("reviewed",),
}


def attributes(model):
    """What a user would read off a loaded model, in JSON's types."""
    if not isinstance(model, PUMixture):
        return {"labels": model.labels_.tolist(), "embedding": model.embedding_[:12].tolist()}
    return {
        "family": model.family_,
        "verdict": {"status": model.verdict_.status, "reasons": list(model.verdict_.reasons)},
        "hidden_share": model.hidden_share_._asdict(),
        "prevalence": model.prevalence_._asdict(),
        "held_out_auc": model.held_out_auc_,
        "converged": bool(model.convergence_.converged),
        "notes": list(model.notes_),
        "class_summary": model.class_summary_.to_dicts(),
        "draws": {
            name: {
                "shape": list(draws.shape),
                "mean": float(draws.mean()),
                "sd": float(draws.std()),
            }
            for name, draws in model.draws_.items()
            if draws.size
        },
    }


def write_tables(folder):
    """Write the patients to fit and the new ones to score. Returns who of the former is a case."""
    X, labelled, truth = demo_cohort(n_labelled=1000, n_unlabelled=3000)
    rng = np.random.default_rng(0)
    table = X.drop("hemoglobin").with_columns(
        pl.col("bun").fill_null(-1),
        patient_id=pl.Series([f"P{row:04}" for row in range(len(X))]),
        coded=labelled.astype(int),
        by_lot=rng.permutation(labelled).astype(int),
        rare=(labelled & (labelled.cumsum() <= 10)).astype(int),
        exam=pl.Series(np.where(rng.random(len(X)) < 0.4, truth, np.nan), nan_to_null=True),
        w=rng.lognormal(0, 0.5, len(X)).round(2),
    )
    table[:600].write_csv(folder / "table.csv")
    table[:-20].write_csv(folder / "large.csv")
    table[-20:].drop("coded", "by_lot", "rare", "exam", "w").write_csv(folder / "new.csv")
    return dict(zip(table["patient_id"], np.where(truth, "yes", "no").tolist(), strict=True))


def write_commands(folder):
    def run(command):  # From inside the folder, so that no file holds a path beyond it.
        subprocess.run(
            [sys.executable, "-m", "undercoded", *command.split()], cwd=folder, check=True
        )

    folder.mkdir()
    truth = write_tables(folder)
    write_extract(folder / "study", people=300, other_results=0)
    run("cohort study/study.toml --out study/cohort.csv")
    for name, command in RUNS.items():
        run(f"{command} --out {name}")
        if name in WAVES:
            run(f"review {name} {WAVES[name]}")
            for path in folder.glob(WAVES[name].split()[-1].replace(".csv", "*.csv")):
                sheet = pl.read_csv(path)
                sheet.with_columns(answer=pl.col("patient_id").replace_strict(truth)).write_csv(
                    path
                )
    for path in [path for pattern in NOT_KEPT for path in folder.glob(pattern)]:
        path.unlink()

    for name in RUNS:
        for file, runs in ONLY_KEPT_FOR.items():
            if name not in runs:
                (folder / name / file).unlink(missing_ok=True)
        run(f"figures {name} --out figures")
        expected = {"figures": sorted(path.stem for path in folder.glob("figures/*.svg"))}
        shutil.rmtree(folder / "figures", ignore_errors=True)  # A small cohort has none.
        if (model := folder / name / "model.undercoded").exists():
            run(f"score {name}/{model.name} new.csv --out {name}/scores.csv")
            expected["attributes"] = attributes(load(model))
        (folder / name / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")


if __name__ == "__main__":
    write_commands(Path(sys.argv[1]))
