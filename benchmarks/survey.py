"""Kidney disease in NHANES 2013-18: the survey's design beside svy's, and a rule with gaps.

python -m benchmarks.survey
"""

import numpy as np
import polars as pl
import svy
from scipy.special import expit

from benchmarks.measure import data_folder, print_table
from undercoded import PUMixture
from undercoded.workflows import relabel

c = pl.col
FEATURES = ["age", "sex", "bun", "hemoglobin", "uric_acid", "sbp", "hba1c"]
DESIGN = {"weights": "weight_mec_2yr", "strata": "stratum", "psu": "psu"}
RULE = "egfr < 60 OR acr >= 30"


def adults():
    """Those of 2013-18 who are not pregnant, and whose labels and truths are known."""
    path = data_folder() / "nhanes" / "nhanes_adults_2005_2018.csv.gz"
    table = pl.read_csv(path, infer_schema_length=None)
    table = table.filter(c("cycle") >= "2013", c("pregnant").ne_missing(1))
    return table.drop_nulls(["told_kidney", "told_diabetes", "lab_ckd", "lab_diabetes"])


def beside_svy(table):
    """Each prevalence in percent, with its standard error and its interval, and then svy's."""
    groups = ["sex", "race_ethnicity"]
    results = relabel(
        table, "told_kidney", features=FEATURES, truth="lab_ckd", groups=groups, **DESIGN
    )
    design = svy.Design(stratum="stratum", psu="psu", wgt="weight_mec_2yr")
    peer = svy.Sample(table.select("lab_ckd", *groups, *DESIGN.values()), design).estimation

    def row(name, share, error, theirs):
        figures = *share, error, theirs.est, theirs.lci, theirs.uci, theirs.se
        return name, *(f"{100 * figure:.3f}" for figure in figures)

    error = results.survey.standard_errors["prevalence"]
    (everyone,) = (it for it in peer.prop("lab_ckd").estimates if it.y_level == 1)
    yield row("Everyone", results.model.prevalence_, error, everyone)
    for column in results.subgroups:
        found = peer.prop("lab_ckd", by=column.column).estimates
        theirs = {np.ravel(it.by_level)[0]: it for it in found if it.y_level == 1}
        for it in column.groups:
            yield row(it.level, it.prevalence, it.standard_error, theirs[it.level])


def with_gaps(table, repeats=60):
    """Urine is tested in some, more where eGFR is low or HbA1c high. A tenth lack an eGFR."""
    coded, truth = table["told_kidney"].to_numpy() == 1, table["lab_ckd"].to_numpy() == 1
    pull = (90 - table["egfr"]) / 25 + 1.5 * table["hba1c"].ge(6.5).fill_null(False) + coded - 1.6
    rng, rows = np.random.default_rng(0), []
    for _ in range(repeats):
        X = table.select(
            *FEATURES,
            pl.when(pl.Series(rng.random(len(table))) < 0.9).then("egfr"),
            pl.when(pl.Series(rng.random(len(table))) < expit(pull)).then("acr"),
        )
        decided = X.select((c("egfr") < 60) | (c("acr") >= 30)).to_series()
        options = {"untested_odds": (1, 1)}
        by_rule = PUMixture(rule=RULE, **options).fit(X, coded).hidden_share_
        as_test = PUMixture(**options).fit(X[FEATURES], coded, truth=decided).hidden_share_
        rows.append([by_rule, as_test, [decided.fill_null(False).to_numpy()[~coded].mean()] * 3])
    names = "`--rule`", "The rule's outcome as `--truth`", "The undecided count as well"
    hidden = truth[~coded].mean()
    for name, (mean, low, high) in zip(names, np.transpose(rows, (1, 2, 0)), strict=True):
        yield (
            name,
            hidden,
            mean.mean(),
            f"{((low <= hidden) & (hidden <= high)).sum()} of {repeats}",
        )


def main():
    table = adults()
    figures = ["Prevalence", "Low", "High", "Standard error"]
    print_table(
        [f"{len(table):,} people", *figures, *(f"svy: {it}" for it in figures)], beside_svy(table)
    )
    print_table(
        ["Hidden share by", "Truth", "Mean estimate", "Holds"],
        with_gaps(table.drop_nulls(["egfr", "acr"])),
    )


if __name__ == "__main__":
    main()
