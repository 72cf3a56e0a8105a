"""The options of each command."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import field
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

from undercoded.errors import UndercodedError
from undercoded.options.definition import SHAREABLE, Options
from undercoded.relabel.limits import MOST_LABEL_SETS, MOST_LISTED, UNTESTED_ODDS, range_fault
from undercoded.relabel.prior import Prior
from undercoded.table.fewest import MIN_COUNT
from undercoded.table.names import Missing


def at_least(low: int, advice: str = "") -> Callable[[int], str | None]:
    return lambda value: f"must be {low} or more, not {value}{advice}" if value < low else None


def between(low: int, high: int) -> Callable[[int], str | None]:
    return lambda value: None if low <= value <= high else f"must lie between {low} and {high:,}"


def none_or_several(value: int) -> str | None:
    return "takes the number of repeats, 2 or more" if value < 0 or value == 1 else None


def is_text(value: object) -> str | None:
    is_right = value is None or isinstance(value, str)
    return (
        None if is_right else f"takes text, such as a column's name, not a {type(value).__name__}"
    )


def is_share(value: float | None) -> str | None:
    is_right = value is None or 0 <= value <= 1
    return None if is_right else f"takes a share, such as 0.05 for 5%, not {value:g}"


_SHARES = partial(range_fault, "shares")
Paths = str | Path | Sequence[str | Path] | None


class TableOptions(Options, heading="Reading the table"):
    """These go to `prepare` by name."""

    table: Any = field(kw_only=False)
    """One row a patient: CSV, Excel, Parquet, SAS, Stata or SPSS.

    A path, or a pandas or polars DataFrame. CSV or TSV may be gzipped."""

    id: Annotated[str | None, SHAREABLE] = None
    """The id column. By default, one that is evidently an id."""

    person: Annotated[str | None, SHAREABLE] = None
    """The column that tells people apart, if some have several rows, or `none`. By default, one
    that evidently does."""

    features: Annotated[Sequence[str] | None, SHAREABLE] = None
    """The columns to learn from, such as labs. By default, all but ids, dates and free text."""

    exclude: Annotated[Sequence[str], SHAREABLE] = ()
    """Columns to leave out of the default features.

    They are not read, so no fault in them counts."""

    categorical: Annotated[Sequence[str], SHAREABLE] = ()
    """Columns whose numbers are categories."""

    missing: Missing | None = None
    """Values that stand for a gap, as COL=VALUE or COL=VALUE,VALUE. "*=-1" applies to every
    column; COL= says that a column has none, or no others.

    In Python, a mapping such as {"wbc": [-1], "balance": []}. An empty list, or "" among the
    values, says that the column's other values are real, however suspect."""


class PrepareOptions(TableOptions):
    keep: Sequence[str] = ()
    """Further columns to return, such as the label. They are not among the default features."""

    thresholds: Mapping[str, Sequence[float]] | None = None
    """The columns of a rule, each with the numbers that it is set against. They are returned as
    those of `keep` are, but read and checked as features."""


class RunOptions(TableOptions):
    """What every command has that reads a table and writes a report."""

    out: str | Path | None = None
    """The folder for the results.

    It is checked before the work starts. Without one, nothing is written."""

    seed: Annotated[int, SHAREABLE, at_least(0)] = 0
    """The same seed gives the same results."""

    min_count: Annotated[int, SHAREABLE, at_least(1, "; 1 withholds no count")] = MIN_COUNT
    """The smallest count of patients that shareable/ may show or let be worked out."""


class ModelOptions(Options, heading="The model"):
    """These go to `PUMixture` by name."""

    coding: Annotated[Literal["unknown", "random"], SHAREABLE] = "unknown"
    """unknown gives a floor on the cases. random assumes that cases are coded at random and that
    codes are true, and gives an estimate. --family t and --sampler consensus force random."""

    family: Annotated[Literal["auto", "t", "flexible"], SHAREABLE] = "auto"
    """The paper's t-mixture, a flexible one, or whichever suits held-out patients."""

    sampler: Annotated[Literal["exact", "consensus"], SHAREABLE] = "exact"
    """The exact posterior, or the paper's consensus over shards, which implies the t family."""

    shards: Annotated[int | None, SHAREABLE] = None
    """How many shards the consensus sampler uses. By default, chosen from the data."""

    prior: Annotated[Prior | None, SHAREABLE] = None
    """A,B for a Beta prior on the hidden share (1,1 by default), or A,B,SHAPE,RATE to set the
    Gamma prior on the t's degrees of freedom too.

    In Python, Prior(hidden_share=(A, B), degrees_of_freedom=(SHAPE, RATE))."""


class LevelOptions(Options, heading="Evidence"):
    """These go to `PUMixture` by name too."""

    rule: Annotated[str | None, SHAREABLE, is_text] = None
    """A guideline in SQL's syntax, such as "egfr < 60 OR acr >= 30". Whom its gaps leave undecided
    is untested, and a coded patient stays a case."""

    untested_odds: Annotated[
        tuple[float, float], SHAREABLE, partial(range_fault, "untested_odds")
    ] = UNTESTED_ODDS
    """LOW HIGH: the odds of disease to allow the untested, as multiples of a tested look-alike's.
    1 1 suits a random sub-study."""

    known_sensitivity: Annotated[tuple[float, float] | None, SHAREABLE, _SHARES] = None
    """LOW HIGH: a published range for the share of cases who carry the code, such as 0.2 0.4."""

    known_prevalence: Annotated[tuple[float, float] | None, SHAREABLE, _SHARES] = None
    """LOW HIGH: a published range for the prevalence in patients like these."""


class EvidenceOptions(Options, heading="Evidence"):
    truth: Annotated[str | None, SHAREABLE, is_text] = None
    """The column with a deciding test's result: yes, no, or blank if not tested. A no overrules a
    code."""

    care: Annotated[Sequence[str], SHAREABLE] = ()
    """Columns such as visits, insurance or site. They explain being tested or coded, and are never
    evidence of disease."""


class SurveyOptions(Options, heading="A survey's design"):
    weights: Annotated[str | None, SHAREABLE, is_text] = None
    """The column of sampling weights. Shares are then the population's, and counts still the
    table's."""

    strata: Annotated[str | None, SHAREABLE, is_text] = None
    """The column of the design's strata."""

    psu: Annotated[str | None, SHAREABLE, is_text] = None
    """The column of primary sampling units, which may be numbered afresh in each stratum."""


class LabelOptions(Options):
    label: Annotated[str, SHAREABLE] = field(kw_only=False)
    """The column that says who carries the code. A blank is unlabelled."""

    positive: Annotated[str | float | None, SHAREABLE] = None
    """The label's value for coded patients, unless it is 1, yes or true."""


class RelabelOptions(
    LabelOptions,
    RunOptions,
    ModelOptions,
    SurveyOptions,
    LevelOptions,
    EvidenceOptions,
    heading="Findings",
):
    groups: Annotated[Sequence[str], SHAREABLE] = ()
    """Columns to break the results down by. Each group may be coded at its own rate."""

    reviewed: Paths = None
    """The filled sheets from `undercoded review`: those of every wave, or one that joins them."""

    key: Paths = None
    """Their sampling keys, if those are neither beside the sheets nor in the results' folder."""

    definitions: Annotated[Sequence[str], SHAREABLE] = ()
    """Yes/no columns with other definitions of a case, to judge beside the code. That needs charts
    or tests."""

    exposure: Annotated[Sequence[str], SHAREABLE] = ()
    """Columns whose odds ratio, risk ratio and risk difference are wanted, for the disease and for
    the code."""

    adjust: Annotated[Sequence[str], SHAREABLE] = ()
    """Columns to adjust those for. The label sets suit an analysis of both kinds."""

    worklist: Annotated[int, SHAREABLE, between(0, MOST_LISTED)] = 1000
    """How many of the likeliest uncoded patients worklist.csv has."""

    other_priors: Annotated[Sequence[Prior] | None, SHAREABLE] = None
    """Priors to compare, written as for --prior, in place of the paper's five scenarios."""

    refit_priors: Annotated[bool, SHAREABLE] = False
    """Fit again under those of the paper's scenarios that reweighting cannot reach.

    That is always done for `other_priors`."""

    masking: Annotated[int, SHAREABLE, none_or_several] = 0
    """Run the paper's masking check this many times (the paper has 30)."""

    label_sets: Annotated[int, SHAREABLE, between(0, MOST_LABEL_SETS)] = 10
    """How many plausible sets of labels to write, for analyses that carry the uncertainty. They
    need more than a floor."""

    map: Annotated[bool, SHAREABLE] = False
    """Also map the patients, to see whether the relabelled look like the coded."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.key is not None and self.reviewed is None:
            raise UndercodedError("--key is of use only with the filled sheet; add --reviewed.")
        if self.adjust and not self.exposure:
            raise UndercodedError("--adjust is of use only with --exposure.")
        if tuple(self.untested_odds) != UNTESTED_ODDS and not (self.truth or self.rule):
            raise UndercodedError("--untested-odds is of use only with --truth or --rule.")


class MapOptions(RunOptions, heading="The map"):
    colour: Annotated[Sequence[str], SHAREABLE] = ()
    """Columns to colour the map by, such as an outcome. They do not shape it, unless --features
    names them."""

    distance: Annotated[Literal["forest", "values"], SHAREABLE] = "forest"
    """forest counts what was measured; values estimates what complete data would have given."""

    clusters: Annotated[int | None, SHAREABLE] = None
    """How many clusters. By default, chosen from the data."""

    informative_gaps: Annotated[Sequence[str], SHAREABLE] = ()
    """Columns whose gaps mean something, whatever the tests say."""

    random_gaps: Annotated[Sequence[str], SHAREABLE] = ()
    """Columns whose gaps are to be imputed, whatever the tests say."""

    anndata: Annotated[bool, SHAREABLE] = False
    """Also write map.h5ad, for scanpy and ehrapy."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.distance != "forest" and (self.informative_gaps or self.random_gaps):
            raise UndercodedError(
                "Only the forest sorts gaps; leave out --distance, or those options."
            )


class CompareOptions(RunOptions):
    by: Annotated[str, SHAREABLE] = field(kw_only=False)
    """The column that gives each patient's cohort. There may be up to ten."""

    permutations: Annotated[int, SHAREABLE, between(1, 100_000)] = 999
    """How many shuffles of the cohorts give the p-values.

    The smallest p-value is 1 / (permutations + 1)."""


class DemoOptions(Options, kw_only=False):
    out: str | Path | None = None
    """The folder for the results, and for the cohort and its truth, to try other commands on."""

    seed: Annotated[int, at_least(0)] = 0
    """Another seed gives another cohort."""


class ScoreOptions(Options):
    model: Any = field(kw_only=False)
    """The model.undercoded that `relabel` or `map` wrote.

    A path, or a fitted PUMixture or PatientMap."""

    table: Any = field(kw_only=False)
    """A table with the model's features. A Parquet file or folder may be larger than memory.

    A path, or a pandas or polars DataFrame. Without `out`, the scores must fit in memory."""

    id: str | None = None
    """The id column. By default, the one that the model was fitted with, if this table has it."""

    missing: Missing | None = None
    """Values that stand for a gap, as COL=VALUE or COL=VALUE,VALUE, with * for every column.
    Those of the fit apply unless their column is named again here; COL= says that it has none.

    In Python, a mapping such as {"wbc": [-1]}."""

    allow_shift: bool = False
    """Go on although a column's values lie far from the fitted ones, as in another unit."""

    out: str | Path | None = None
    """The file to write: .csv, .csv.gz or .parquet."""


class ReviewOptions(Options, kw_only=False):
    results: Any
    """The folder that `undercoded relabel` wrote.

    A path, or the Relabelling that `relabel` returned."""

    charts: int | None = None
    """How many charts will be read in this wave. 50 is a good size."""

    coded_charts: int | None = None
    """How many of the charts are coded patients', to check the codes. By default an eighth, and
    more in a later wave if the doubt lies there."""

    seed: Annotated[int, at_least(0)] = 0
    """The same seed draws the same charts."""

    width: Annotated[float | None, is_share] = None
    """After a first wave, the width wanted of the prevalence's interval, such as 0.03 for 3 points.
    Without --charts, as many are drawn as that should take."""

    double: Annotated[float, is_share] = 0.0
    """The share of the charts that go to a second reviewer too, such as 0.2."""

    question: str = "Does this patient have the disease?"
    """What the reviewer's page asks. Name the disease, and how it is defined."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.charts is None and self.width is None:
            raise UndercodedError("Say how many charts to draw, with --charts.")


class FigureOptions(Options, kw_only=False):
    results: str | Path
    """The folder that relabel, map, compare or demo wrote, or its shareable folder or summary."""

    out: str | Path
    """The folder for the figures."""

    names: Sequence[str] = ()
    """Which figures, such as labs or odds. By default, all that the results have."""

    format: Literal["svg", "png", "pdf"] = "svg"
    """SVG and PDF stay sharp at any size."""

    dpi: Annotated[int, between(50, 600)] = 200
    """The resolution of a PNG."""


# `gaps` is what a map's `informative_gaps` and `random_gaps` came to.
SHAREABLE_SETTINGS = {"gaps"} | {
    name
    for kind in (RelabelOptions, MapOptions, CompareOptions)
    for name, option in kind.described.items()
    if SHAREABLE in option.marks
}
