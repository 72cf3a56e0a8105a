"""Write the files of the current format version: `python -m tests.stored.write FOLDER`.

Run it once, into a new folder, when a format changes. Earlier folders are never rewritten.
"""

import sys
from pathlib import Path

import polars as pl

from tests.stored.commands import write_commands
from undercoded import MuralForest, PatientMap, PUMixture, ValueDistance
from undercoded.simulate import demo_cohort
from undercoded.workflows import relabel, review


def results(model, X):
    """What a user would ask of a saved model."""
    if isinstance(model, PUMixture):
        return model.predict_proba(X)[:, 1]
    return model.transform(X)[:, 0] if isinstance(model, PatientMap) else model.distances(X, X)[0]


def main(folder):
    folder.mkdir()
    X, labelled, truth = demo_cohort(n_labelled=60, n_unlabelled=240)
    X, short = X.drop("hemoglobin", "bun"), {"chains": 2, "draws": 20, "max_draws": 20}
    models = {
        "t": PUMixture("t", **short).fit(X, labelled),
        "flexible": PUMixture("flexible", **short).fit(X, labelled),
        "forest": MuralForest(n_estimators=3).fit(X[:60]),
        "values": ValueDistance().fit(X[:60]),
        "map": PatientMap(MuralForest(n_estimators=3)).fit(X[:60]),
    }
    for name, model in models.items():
        model.save(folder / f"{name}.undercoded")
    expected = {name: results(model, X[:12]) for name, model in models.items()}
    pl.DataFrame(expected).write_csv(folder / "expected.csv")

    table = X.with_columns(coded=labelled).with_row_index("patient_id")
    table.write_csv(folder / "cohort.csv")
    charts = review(relabel(folder / "cohort.csv", "coded"), charts=40)
    charts.write(folder / "charts.csv")
    answers = pl.Series("answer", truth[charts.sample.rows]).cast(pl.Int8)
    charts.sheet.with_columns(answers).write_csv(folder / "charts.csv")
    (folder / "charts.html").unlink()
    write_commands(folder / "commands")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
