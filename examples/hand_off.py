"""Does relabelling make a better classifier? The paper's sections 6.1 and 6.4, on NHANES.

Screen many labs with a random forest, relabel with the best few, train a random forest with SMOTE
on each kind of label, and judge them all on later survey cycles, against the laboratory's truth.

    python examples/hand_off.py $UNDERCODED_DATA/nhanes/nhanes_adults_2005_2018.csv.gz
"""

import sys

import numpy as np
import polars as pl
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import NearestNeighbors
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from undercoded.workflows import relabel, review

LABEL, TRUTH, FIRST_OUTSIDE_CYCLE = "told_kidney", "lab_ckd", "2015"
LABS = [
    *("hba1c", "hemoglobin", "hematocrit", "wbc", "platelets", "mcv", "rdw", "bun", "creatinine"),
    *("albumin", "glucose_serum", "sodium", "potassium", "chloride", "bicarbonate", "calcium"),
    *("phosphorus", "uric_acid", "alt", "ast", "alp", "bilirubin", "total_protein"),
    *("cholesterol", "triglycerides", "acr"),
]


def smote(X, y, rng):
    """Balance the classes with new points between the rarer one's near neighbours."""
    rare = y.mean() < 0.5
    few = X[y == rare]
    neighbours = NearestNeighbors(n_neighbors=5).fit(few).kneighbors(return_distance=False)
    start = rng.integers(len(few), size=len(y) - 2 * len(few))
    end = neighbours[start, rng.integers(5, size=start.size)]
    new = few[start] + rng.random((start.size, 1)) * (few[end] - few[start])
    return np.vstack([X, new]), np.append(y, np.full(start.size, rare))


def train(X, y, trees=100, seed=0):
    """A random forest, on classes that SMOTE has balanced."""
    filled = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    forest = RandomForestClassifier(
        trees, min_samples_leaf=10, max_samples=0.3, n_jobs=-1, random_state=seed
    )
    forest.fit(*smote(filled.fit_transform(X), y, np.random.default_rng(seed)))
    return make_pipeline(filled, forest)


def after_review(results, truth):
    """Label sets after a review of 200 charts, which the truth column answers."""
    drawn = review(results, charts=200)
    return results.with_answers(drawn, truth[drawn.sample.rows]).label_sets


def compare(inside, outside, labs, label, truth, keep=4, trees=100):
    """Return the relabelling, and each kind of label's sensitivity, specificity and AUC."""
    X, coded = inside.select(labs).to_numpy(), inside[label].to_numpy() == 1
    original = train(X, coded, trees)
    best = [labs[j] for j in np.argsort(-original[-1].feature_importances_)[:keep]]

    results = relabel(inside, label, features=best, coding="random", label_sets=5)
    reviewed_sets = after_review(results, inside[truth].to_numpy())
    kinds = {
        "Relabelled at 0.5": [results.model.relabelled_],
        "Five label sets, if coded at random": results.label_sets,
        "Five label sets, after 200 charts": reviewed_sets,
    }
    forests = {"Original codes": [original]} | {
        name: [train(X, y, trees // len(sets), seed) for seed, y in enumerate(sets)]
        for name, sets in kinds.items()
    }
    X_outside, is_case = outside.select(labs).to_numpy(), outside[truth].to_numpy() == 1
    scores = {}
    for name, fitted in forests.items():
        if fitted:  # There are no label sets if the data cannot tell who is a case.
            risk = np.mean([forest.predict_proba(X_outside)[:, 1] for forest in fitted], axis=0)
            sensitivity, specificity = (risk[is_case] >= 0.5).mean(), (risk[~is_case] < 0.5).mean()
            scores[name] = sensitivity, specificity, roc_auc_score(is_case, risk)
    return results, scores


def main(path):
    adults = pl.read_csv(path, infer_schema_length=None).drop_nulls([LABEL, TRUTH])
    is_later = pl.col("cycle") >= FIRST_OUTSIDE_CYCLE
    inside, outside = adults.filter(~is_later), adults.filter(is_later)
    results, scores = compare(inside, outside, LABS, LABEL, TRUTH)
    print(f"Trained on {inside.height:,} people, judged on {outside.height:,} of later cycles.")
    print("Relabelled with", ", ".join(results.settings["features"]))
    print(*results.headline(), sep="\n")
    print("\n| Trained on | Sensitivity | Specificity | AUC |\n|---|---|---|---|")
    for name, figures in scores.items():
        print("| {} | {:.3f} | {:.3f} | {:.3f} |".format(name, *figures))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
