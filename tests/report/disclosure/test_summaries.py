"""What a reader of shareable/ can and cannot find out."""

import json
from dataclasses import replace

import numpy as np
import polars as pl

from undercoded.relabel.estimate import Estimate
from undercoded.relabel.findings.groups import Group, Subgroups
from undercoded.report.disclosure.threshold import Threshold, to_step
from undercoded.report.sections.subgroups import shareable_column
from undercoded.table.readings import CHANGES
from undercoded.workflows import compare, map_patients, relabel, review

COUNTS = {"patients", "labelled", "unlabelled", "size", "missing", "people", "removed", *CHANGES}
COUNTS |= {"blank_labels", "newly_relabelled", "almost_no_data", "without_cohort"}
COUNTS |= {"charts", "yes", "no", "cannot_tell", "blank"}


def counts_in(node):
    if isinstance(node, dict):
        yield from (it for name, it in node.items() if name in COUNTS and isinstance(it, int))
        node = list(node.values())
    for child in node if isinstance(node, list) else ():
        yield from counts_in(child)


def small_counts(summary):
    return [count for count in counts_in(summary) if 0 < count <= 10]


def written(run):
    return json.loads((run.out / "shareable/summary.json").read_text(encoding="utf-8"))


def test_no_id_rare_level_extreme_value_or_path_gets_out(run, planted):
    paths = sorted((run.out / "shareable").iterdir())
    assert [path.name for path in paths] == ["report.html", "summary.json"]
    text = "".join(path.read_text(encoding="utf-8") for path in paths)
    assert [secret for secret in planted.secrets if secret in text] == []


def test_no_small_count_gets_out_though_the_results_have_some(run):
    assert small_counts(json.loads(json.dumps(run.results.summary())))
    assert small_counts(written(run)) == []


def test_every_field_of_the_results_has_a_rule(run):
    assert set(run.results.summary()) <= set(written(run))


def test_a_subgroup_of_seven_cannot_be_recovered(runs):
    summary = written(runs["relabel"])
    large, cover = summary["subgroups"][0]["groups"]
    assert (large["patients"], cover["patients"], cover["labelled"]) == (880, None, None)
    left = summary["counts"]["patients"] - large["patients"]
    coded_left = summary["counts"]["labelled"] - large["labelled"]
    # Every size of the hidden group, 0 included, fits the one share that is published.
    for size in range(11):
        shares = (coded_left - np.arange(size + 1)) / (left - size)
        assert np.abs(shares - cover["coded_prevalence"]).min() <= cover["rounded_to"]
    (difference,) = summary["subgroups"][0]["differences"]
    exact = large["coded_prevalence"] - cover["coded_prevalence"]
    assert difference["coded_prevalence"] == to_step(exact, cover["rounded_to"])
    assert all(row["quantity"] != "share" for row in summary["classes"])


def test_a_cohort_of_seven_cannot_be_recovered(runs):
    summary = written(runs["compare"])
    assert [cohort["size"] for cohort in summary["cohorts"]] == [880, None]
    assert len(summary["pairs"]) == 1
    assert "count_inside" not in json.dumps(summary)


def shown_groups(sizes, prevalence, is_floor):
    """All but the first group are hidden. `prevalence` gives an estimate for a coded share."""
    groups = [Group(name, n, c, c / n, prevalence(c / n), prevalence(0)) for name, n, c in sizes]
    hidden, people = np.arange(len(sizes)) > 0, np.array([[c, n - c, n] for _, n, c in sizes])
    found = Subgroups("site", groups, ())
    return shareable_column(found, hidden, people, is_floor, Threshold()).groups


def test_a_large_group_with_few_codes_keeps_only_its_prevalence():
    sizes = [("a", 900, 90), ("b", 700, 4), ("c", 800, 50)]
    a, b, c = shown_groups(sizes, lambda _: Estimate(0.2137, 0.1519, 0.2833), False)
    assert (a.labelled, b.labelled, c.labelled) == (90, None, None)
    assert (b.coded_prevalence, b.missed_share, c.coded_prevalence) == (None, None, 0.06)
    assert b.prevalence == (0.21, 0.15, 0.29)


def test_a_floor_that_is_the_coded_share_says_no_more_than_its_rounding():
    sizes = [("a", 900, 90), ("few", 700, 8), ("nearly all", 100, 98)]
    sizes += [(str(coded), 880, coded) for coded in range(93, 102)]  # All of these round to 11%.
    _, few, nearly_all, *alike = shown_groups(sizes, lambda coded: Estimate(1, coded, 1), True)
    assert (few.prevalence.low, nearly_all.prevalence.low) == (0, 0.9)
    assert {(it.coded_prevalence, it.prevalence.low) for it in alike} == {(0.11, 0.11)}


def test_the_odds_follow_the_simulated_disease(runs):
    curves = {it["column"]: it["mean"] for it in written(runs["relabel"])["figures"]["odds"]}
    assert curves["albumin_ratio"][0] < 0 < curves["albumin_ratio"][-1]
    assert curves["hemoglobin"][0] > 0 > curves["hemoglobin"][-1]
    assert "site" not in curves


def test_the_threshold_is_a_setting(runs):
    results = runs["relabel"].results

    def sizes(min_count):
        shared = replace(results, settings=results.settings | {"min_count": min_count}).shareable
        assert min(filter(None, counts_in(shared))) >= min_count
        return [group["patients"] for group in shared["subgroups"][0]["groups"]]

    assert sorted(sizes(1)) == [7, 613, 880]
    assert sizes(150) == [None, None]


def test_with_few_coded_patients_no_size_is_given(planted, tmp_path):
    table = planted.table.head(400).with_columns(coded=pl.int_range(400) < 10)
    results = relabel(table, "coded", features=["hba1c", "bun"], out=tmp_path)
    assert list(counts_in(results.shareable)) == []
    shown = {name for name, value in results.shareable.items() if value is not None}
    judged = (  # A field that joins the answer must be judged before it joins these.
        "format_version command undercoded min_count settings table_sha256 headline verdict "
        "rests_on hidden_share prevalence is_coded_at_random is_identified features "
        "follows_diagnosis held_out_auc family family_reason share_prior convergence is_weighted"
    )
    assert shown == set(judged.split())
    assert results.shareable["prevalence"]["low"] <= results.model.prevalence_.low
    assert "400 patients" not in results.report()


def test_a_review_shows_calibration_and_hides_its_few_odd_answers(runs, planted, tmp_path):
    before, sheet = runs["relabel"].results, tmp_path / "charts.csv"
    charts = review(before, 200)
    charts.write(sheet)
    chance = charts.sheet.join(before.patients, on="mrn", maintain_order="left")["probability"]
    answers = np.where(np.random.default_rng(0).random(200) < 0.9 * chance.to_numpy(), "yes", "no")
    filled = ["cannot tell"] * 3 + answers[3:].tolist()
    charts.sheet.with_columns(answer=pl.Series(filled)).write_csv(sheet)
    results = relabel(
        planted.path, "coded", id="mrn", features=["hba1c", "hemoglobin"], reviewed=sheet
    )

    shown = results.shareable["review"]["answers"]
    assert shown["charts"] - sum(filter(None, list(shown.values())[1:])) > 10
    assert small_counts(results.shareable) == []
    assert f"{results.model.review_.positive_predictive_value.low:.1%}" not in " ".join(
        results.shareable["headline"]
    )
    assert results.shareable["review"]["positive_predictive_value"]["mean"] is None
    bands = results.shareable["figures"]["calibration"]
    assert bands[0]["high"] < bands[-1]["high"]
    assert "The model against the charts" in results.report()


def test_an_id_that_repeats_does_not_colour_the_shared_map(planted):
    people = ["ZQ73-frequent"] * 40 + [f"ZQ73-{j}" for j in range(260)]
    table = planted.table.head(300).select("hba1c", "bun", "mrn", person_id=pl.Series(people))
    results = map_patients(table, id="mrn", colour=["person_id"])
    assert "ZQ73" not in results.report() + json.dumps(results.shareable)


def test_a_few_frequent_attenders_do_not_hide_the_groups_of_everyone_else():
    rng = np.random.default_rng(0)
    who = np.r_[np.repeat(np.arange(5), 30), np.arange(5, 900)]
    site = np.repeat(["few", "small", "middle", "large"], [5, 80, 215, 600])[who]
    is_case = rng.random(900)[who] < 0.5
    table = pl.DataFrame(
        {
            "patient_id": who,
            "site": site,
            "coded": is_case & (rng.random(900)[who] < 0.7) & (who >= 5),
            "bun": rng.normal(14 + 6 * is_case + 5 * (site == "middle"), 3),
        }
    )
    shared = relabel(table, "coded", person="patient_id", groups=["site"], label_sets=0).shareable
    groups = {it["level"]: it for it in shared["subgroups"][0]["groups"]}
    sizes = {"large": 600, "middle": 215, "small": None}
    assert {level: it["patients"] for level, it in groups.items()} == sizes
    assert groups["small"]["rounded_to"] <= 0.1
    assert "coded" in shared["figures"]["labs"][0]["shares"]

    shared = compare(table, "site", person="patient_id", permutations=119).shareable
    assert {it["name"]: it["size"] for it in shared["cohorts"]} == sizes
    assert shared["pairs"][0]["columns"][0]["values"]["column"] == "bun"
