import polars as pl
import pytest

from undercoded import UndercodedError
from undercoded.table.labels import parse_labels


@pytest.mark.parametrize(
    ("cells", "positive"),
    [
        ([1, 0, None], None),
        ([1.0, 0.0, float("nan")], None),
        ([True, False, None], None),
        (["yes ", "No", ""], None),
        (["TRUE", "FALSE", "NA"], None),
        (["Y", "N", None], None),
        (["1.0", "0.0", None], None),
        ([1.0, 2.0, None], "1"),
        ([250.0, 401.0, None], "250.00"),
        (["Case", "control", None], "case"),
        ([False, True, None], "0"),
    ],
)
def test_spellings(cells, positive):
    labelled, blanks = parse_labels(pl.Series(cells), positive)
    assert (labelled.tolist(), blanks) == ([True, False, False], 1)


def test_a_survey_needs_positive():
    with pytest.raises(UndercodedError, match=r"'told' holds '1' and '2'.*--positive"):
        parse_labels(pl.Series("told", [1, 2, 2]))


def test_positive_must_occur():
    with pytest.raises(UndercodedError, match="never holds 'case', only 'a' and 'b'"):
        parse_labels(pl.Series(["a", "b"]), "case")
