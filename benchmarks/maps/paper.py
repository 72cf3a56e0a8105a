"""The MURAL paper's neighbour experiment (its Table I) and ablation (its Table II)."""

import numpy as np
from sklearn.preprocessing import scale

from benchmarks.maps import peers
from benchmarks.maps.tables import EICU_PAPER, SUPPORT_LABS, complete_cases, swiss_roll
from benchmarks.measure import print_table
from undercoded import MuralForest, PatientMap, ValueDistance

KS = 5, 10, 100
SEEDS = 5
# The leads over mean imputation, and over MICE with CART, that the paper's text gives.
PRINTED = {
    "Swiss roll": ("+32% / +30% / +22%", "+6% / +3% / not given"),
    "eICU": ("+7% / +10% / +15%", "+15% / +15% / +14%"),
    "SUPPORT2": ("", ""),
}
ABLATION = [
    {},
    {"entropy": "marginal"},
    *({"max_depth": depth} for depth in (4, 7, 14)),
    *({"n_estimators": trees} for trees in (10, 30, 300)),
    *({"n_candidates": variables} for variables in (2, 4)),
    *({"gap_depth": depth} for depth in (0, 6)),
]


def roll_with_gaps(rows):
    """One column lacks its top 30%, and two lack a fifth at random."""
    values = swiss_roll(rows)
    gaps = np.zeros(values.shape, bool)
    gaps[:, 0] = values[:, 0] > np.quantile(values[:, 0], 0.7)
    gaps[:, 1:3] = np.random.default_rng(0).random((rows, 2)) < 0.2
    return values, np.where(gaps, np.nan, values)


def without_high_bilirubin(values):
    return values, np.where((values > 3) & (np.arange(values.shape[1]) == 0), np.nan, values)


def precisions(index, truth):
    return np.array([peers.precision(index, truth, k) for k in KS])


def from_distances_and_map(model, values, truth):
    """Precisions of the neighbours by the distance itself, and on its PHATE map."""
    on_map = peers.neighbours(PatientMap(model).fit_transform(values), 100)
    direct = model.fit(values).kneighbors(n_neighbors=100)[1]
    return np.array([precisions(direct, truth), precisions(on_map, truth)])


def joined(figures, form):
    return " / ".join(format(figure, form) for figure in figures)


def experiment():
    tables = {
        "Swiss roll": roll_with_gaps(3000),
        "eICU": without_high_bilirubin(complete_cases("eICU", EICU_PAPER, 3000)),
        "SUPPORT2": without_high_bilirubin(complete_cases("SUPPORT2", SUPPORT_LABS[:10], 3000)),
    }
    for name, (complete, values) in tables.items():
        entropy = "joint" if name == "Swiss roll" else "marginal"
        truth = peers.neighbours(scale(complete), 100)
        methods = {
            "Mean imputation": (ValueDistance(), peers.mean_imputed(values)),
            "MICE with CART": (ValueDistance(), peers.mice_cart(values)),
            "Paper's rules": (MuralForest("paper", entropy=entropy), values),
            "Default forest": (MuralForest(), values),
            "Values": (ValueDistance(), values),
        }
        yield name, {key: from_distances_and_map(*each, truth) for key, each in methods.items()}


def ablation_rows():
    complete, values = roll_with_gaps(1500)
    truth = peers.neighbours(scale(complete), 100)
    for change in ABLATION:
        results = []
        for seed in range(SEEDS):
            forest = MuralForest("paper", **{"entropy": "joint"} | change, random_state=seed)
            results.append(precisions(forest.fit(values).kneighbors(n_neighbors=100)[1], truth))
        name = ", ".join(f"{key}={value}" for key, value in change.items()) or "As in the paper"
        mean, deviation = np.mean(results, axis=0), np.std(results, axis=0, ddof=1)
        yield name, *(f"{m:.3f} ± {s:.3f}" for m, s in zip(mean, deviation, strict=True))


def lead_rows(results):
    for name, result in results.items():
        for peer, printed in zip(("Mean imputation", "MICE with CART"), PRINTED[name], strict=True):
            leads = result["Paper's rules"] / result[peer] - 1
            yield name, peer, printed, *(joined(each, "+.0%") for each in leads)


if __name__ == "__main__":
    results = dict(experiment())
    print_table(
        ["Table", "Method", "From distances (k = 5 / 10 / 100)", "From the map"],
        (
            (name, method, *(joined(each, ".2f") for each in figures))
            for name, result in results.items()
            for method, figures in result.items()
        ),
    )
    header = [
        "Table",
        "Lead of the paper's rules over",
        "Printed",
        "From distances",
        "From the map",
    ]
    print_table(header, lead_rows(results))
    print_table(["Ablation", *(f"k = {k}" for k in KS)], ablation_rows())
