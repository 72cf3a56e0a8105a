"""The cohort query, on extracts small enough to work out by hand."""

import gzip
from datetime import datetime

import polars as pl
import pytest

from undercoded import UndercodedError, build_cohort

BIG = -9223372036854775807
OMOP = {
    "PERSON.csv": f"""PERSON_ID,GENDER_CONCEPT_ID,YEAR_OF_BIRTH,MONTH_OF_BIRTH,DAY_OF_BIRTH
{BIG},8532,1960,7,1
2,8507,1950,,
3,0,2010,,
4,8507,1970,,
""",
    "condition_occurrence.csv": f"""person_id,condition_concept_id,condition_start_date,\
condition_source_value,condition_source_concept_id
{BIG},11,2019-01-01,E119  ,21
{BIG},11,2019-01-01,E119  ,21
{BIG},0,2019-03-01,N18.3,0
{BIG},11,2020-06-30,,0
{BIG},0,2020-06-30,E11.9,0
2,0,2020-01-01,25000,0
2,0,2020-01-01,25000,0
2,0,2020-01-02,5853,0
3,12,2020-01-01,E10.9,0
3,0,2019-01-01,O24.4,0
4,0,2020-01-01,25064002,0
4,0,2020-01-01,E119,22
""",
    "measurement.csv": f"""person_id,measurement_concept_id,measurement_date,value_as_number,\
unit_concept_id,unit_source_value,measurement_source_value,operator_concept_id,value_source_value
{BIG},31,2019-06-30,20,8554,,,,
{BIG},31,2019-07-01,9,8554,,,,
{BIG},31,2020-01-01,5,0,percent,,4171756,
{BIG},31,2020-06-30,48,9579,,,,
{BIG},31,2020-06-30,70,0,furlongs,,,
{BIG},31,2020-07-01,30,8554,,,,
2,0,2019-12-01,,0,%,4548-4,,>14
2,31,2019-12-02,,8554,,,,hemolysed
2,31,2019-12-03,3,0,,,,
""",
    "CONCEPT.csv": """concept_id\tconcept_name\tvocabulary_id\tconcept_code
11\t"Adult" diabetes\tSNOMED\t44054006
21\t5" of text\tICD10CM\tE11.9
22\tNot what it looks like\tICD9CM\tE11.9
31\tHbA1c\tLOINC\t4548-4
""",
    "concept_ancestor.csv": "ancestor_concept_id,descendant_concept_id\n11,12\n",
    "visit_occurrence.csv": "person_id,visit_start_date\n2,2019-01-01\n3,20211231\n4,2022-01-01\n",
}
DIABETES = {"ICD9CM": ["250*"], "ICD10CM": ["E10*", "E11*"]}


@pytest.fixture
def run(tmp_path):
    def run(files=(), source=(), lab=(), **changes):
        folder = tmp_path / "it's [here]"
        folder.mkdir(exist_ok=True)
        for name, text in (OMOP | dict(files)).items():
            if text is not None:
                (folder / name).write_text(text)
        study = {
            "source": {"layout": "omop", "path": folder, **dict(source)},
            "population": {"codes": DIABETES},
            "cases": {"codes": {"ICD9CM": ["585*"], "ICD10CM": ["N18*"]}},
            "labs": {"hba1c": {"codes": ["4548-4"], "unit": "%", **dict(lab)}},
        }
        return build_cohort(study | changes)

    return run


def test_defaults(run):
    table, record = run()
    assert table.rows() == [
        (BIG, 1, datetime(2020, 6, 30), 59, "F", 6.54304),
        (2, 0, datetime(2020, 1, 1), 70, "M", 14),
        (3, 0, datetime(2020, 1, 1), 10, None, None),
    ]
    assert record["coded_after_index"] == 1
    hits = [(hit["route"], hit["records"]) for hit in record["codes"] if hit["code"] == "E11*"]
    assert hits == [("source concept", 2), ("source text", 1)]
    (lab,) = record["labs"]
    assert (lab["results"], lab["without_number"], lab["bounds"]) == (7, 1, 2)
    assert {unit["unit"] for unit in lab["units"] if not unit["used"]} == {"furlongs", ""}
    assert sum(unit["results"] for unit in lab["units"]) == 6


@pytest.mark.parametrize(
    ("lab", "expected"),
    [
        ({"value": "first"}, [9, 14]),
        ({"value": "median"}, [6.54304, 14]),
        ({"value": "mean"}, [20.54304 / 3, 14]),
        ({"value": "max", "lookback_days": 366}, [20, 14]),
        ({"value": "min", "lookback_days": 0}, [6.54304, None]),
        ({"convert": {"Furlongs": {"factor": 0.1, "offset": 1}, "": 2}}, [8, 6]),
        ({"codes": ["31"]}, [6.54304, None]),
    ],
)
def test_lab_options(run, lab, expected):
    assert run(lab=lab).table["hba1c"].to_list()[:2] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("changes", "ids"),
    [
        ({"population": {"codes": DIABETES, "min_days": 2}}, [BIG]),
        ({"population": {"codes": DIABETES, "min_age": 18, "max_age": 59}}, [BIG]),
        ({"population": {"concepts": [11]}}, [BIG, 3]),
        ({"population": {"concepts": [11], "descendants": False}}, [BIG]),
        ({"population": {"codes": {"SNOMED": ["44054006", 25064002]}}}, [BIG, 4]),
        ({"population": {}}, [2, 3, 4]),
        ({"exclusions": {"codes": {"ICD10CM": ["O24*"], "ICD9CM": ["585*"]}}}, [BIG, 2]),
    ],
)
def test_who_stays(run, changes, ids):
    table, record = run(**changes)
    assert table["patient_id"].to_list() == ids
    assert record["steps"][0]["people"] - sum(step["removed"] for step in record["steps"]) == len(
        ids
    )


def test_the_papers_index(run):
    table = run(index={"rule": "paper"}).table
    assert table["index_date"].dt.strftime("%F").to_list() == [
        "2019-03-01",
        "2020-01-02",
        "2021-12-31",
    ]
    assert table["labelled"].to_list() == [1, 1, 0]


def test_the_index_falls_inside_an_observation_period(run):
    periods = "person_id,observation_period_start_date,observation_period_end_date\n"
    periods += (
        f"{BIG},2018-01-01,2019-01-01\n{BIG},2018-06-01,2019-12-31\n2,2010-01-01,2019-12-31\n"
    )
    table = run({"observation_period.csv": periods}).table
    assert table.select("patient_id", "index_date").rows() == [(BIG, datetime(2019, 1, 1))]


def test_renamed_files(run):
    files = {"PERSON.csv": None, "people.txt": OMOP["PERSON.csv"].replace(",", "|")}
    files |= {"measurement.csv": None, "measurement_2024_export.csv": OMOP["measurement.csv"]}
    table, record = run(files, source={"tables": {"person": "people.txt"}})
    assert table["hba1c"].count() == 2
    assert "measurement_2024_export.csv" in record["notes"][0]


def test_study_text_never_becomes_sql(run):
    text = "x'); DROP TABLE person; --\""
    labs = {text: {"codes": ["4548-4", text], "unit": "%", "convert": {text: 1}}}
    table = run(labs=labs, population={"codes": {**DIABETES, "SOURCE": [text]}}).table
    assert table[text].to_list() == [6.54304, 14, None]


def changed(name, old, new):
    return {"files": {name: OMOP[name].replace(old, new, 1)}}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (changed("PERSON.csv", "4,", "2,"), "1 duplicate person"),
        (changed("PERSON.csv", str(BIG), "-9.22e18"), "person.person_id holds '-9.22e18'"),
        (changed("PERSON.csv", "\n", "\r\n"), "mixed line endings"),
        (changed("PERSON.csv", "YEAR_", "YR_"), "lacks the column 'year_of_birth'"),
        (changed("PERSON.csv", "1950,,", "1950,,,x"), "Line 3 of .*PERSON.csv does not fit"),
        (changed("condition_occurrence.csv", "2019-03-01", "01/03/19"), "holds '01/03/19'"),
        ({"files": {"measurement.csv": None}}, "no table 'measurement'.*source.tables.measurement"),
        ({"files": {"person_1.csv": "person_id\n"}}, "could be .*name one as source.tables.person"),
        ({"cases": {"codes": {"ICD10CM": ["N19*"]}}}, "cases.codes; the nearest .*: ICD10CM N18.3"),
        ({"lab": {"codes": ["4548-5"]}}, "labs.hba1c.codes; the nearest .*4548-4"),
        (changed("measurement.csv", ",4548-4", ",HbA1c") | {"lab": {"codes": ["hba1c"]}}, "HbA1c"),
        ({"lab": {"unit": "g/dL"}}, "No result of labs.hba1c can be converted to 'g/dL'"),
        ({"labs": {"hba1c": {"codes": ["4548-4"]}}}, "labs.hba1c.unit is missing"),
        ({"population": {"codes": DIABETES, "min_age": 99}}, "Nobody is left at the step 'Aged 99"),
        (
            {"files": {"concept_ancestor.csv": None}, "population": {"concepts": [11]}},
            "descendants = false",
        ),
    ],
)
def test_refusals(run, changes, message):
    with pytest.raises(UndercodedError, match=message):
        run(**changes)


def study_of(layout, path):
    return {
        "source": {"layout": layout, "path": path},
        "population": {"codes": DIABETES},
        "cases": {"codes": {"ICD10CM": ["N18*"]}},
        "labs": {"hba1c": {"codes": ["50852", "4548-4"], "unit": "%"}},
    }


def test_mimic(tmp_path):
    tables = {
        "patients": "subject_id,gender,anchor_age,anchor_year\n1,F,91,2150\n2,M,40,2120\n",
        "admissions": "subject_id,hadm_id,dischtime\n1,7,2152-01-05 14:00:00\n2,8,2120-03-01\n",
        "diagnoses_icd": "subject_id,hadm_id,icd_code,icd_version\n"
        "1,7,E119,10\n1,7,N183   ,10\n2,8,25000,9\n2,8,N183,9\n",
        "labevents": "subject_id,hadm_id,itemid,charttime,value,valuenum,valueuom,comments\n"
        "1,,50852,2152-01-05 14:00:00,___,5.7,%,\n1,7,50852,2152-01-05 14:00:01,9,9,%,\n"
        '2,8,50852,2120-02-01 08:00:00,,,%,"<4.0.  Repeated, and confirmed."\n',
    }
    (tmp_path / "hosp").mkdir()
    for name, text in tables.items():
        (tmp_path / f"hosp/{name}.csv.gz").write_bytes(gzip.compress(text.encode()))
    table = build_cohort(study_of("mimic-iv", tmp_path)).table
    assert table.drop("index_date").rows() == [(1, 1, 93, "F", 5.7), (2, 0, 40, "M", 4)]


def test_meds(tmp_path):
    def shard(name, subject, events):
        rows = [(subject, day and datetime(day, 1, 1), *rest) for day, *rest in events]
        schema = {
            "subject_id": pl.Int64,
            "time": pl.Datetime,
            "code": pl.String,
            "numeric_value": pl.Float32,
        }
        frame = pl.DataFrame([(*row, None)[:4] for row in rows], schema, orient="row")
        frame.write_parquet(tmp_path / "data" / name, mkdir=True)

    first = [(None, "GENDER//F"), (1950, "MEDS_BIRTH//YEAR"), (2020, "DIAGNOSIS//ICD//10//E119")]
    shard("train/0.parquet", 1, [*first, (2020, "LAB//RESULT//50852//%", 5.7), (2019, "local//7")])
    shard("test/0.parquet", 2, [(2020, "ICD9CM/250.00"), (2020, "LOINC/4548-4//mmol/mol", 48)])
    codes = pl.DataFrame({"code": ["local//7"], "parent_codes": [["ICD10CM/N18.3"]]})
    codes.write_parquet(tmp_path / "metadata/codes.parquet", mkdir=True)
    table = build_cohort(study_of("meds", tmp_path)).table
    assert table.drop("index_date").rows() == [(1, 1, 70, "F", 5.7), (2, 0, None, None, 6.54304)]

    shard("tuning/0.parquet", 1, first)
    with pytest.raises(UndercodedError, match="1 duplicate person"):
        build_cohort(study_of("meds", tmp_path))
