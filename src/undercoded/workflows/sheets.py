"""Read the answers back from reviewers' sheets."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, combinations, groupby
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import polars as pl

from undercoded.compute.arrays import Bools
from undercoded.errors import UndercodedError
from undercoded.relabel.evidence.blanks import Tally, answer_left_blank
from undercoded.relabel.evidence.waves import Wave, check_waves
from undercoded.table.categories import as_text
from undercoded.table.files import read_bytes, read_sheet
from undercoded.table.names import find_column, first_few, fold, same_name
from undercoded.table.sheet import Wanted
from undercoded.workflows.inputs import Prepared
from undercoded.workflows.keys import (
    Cohort,
    SamplingKey,
    as_spreadsheet_shows,
    find_keys,
    keys_in,
)
from undercoded.workflows.order import strata_agree

if TYPE_CHECKING:
    from undercoded.relabel.mixture import PUMixture

ANSWER, REVIEWER = "answer", "reviewer"
_CANNOT_TELL = "cannot tell"
_MEANINGS = {
    **dict.fromkeys(["yes", "y", "1", "true"], "yes"),
    **dict.fromkeys(["no", "n", "0", "false"], "no"),
    **dict.fromkeys(
        [_CANNOT_TELL, "can't tell", "can\u2019t tell", "cant tell", "can not tell", "?"],
        _CANNOT_TELL,
    ),
    **dict.fromkeys(["unsure", "unclear", "unknown"], _CANNOT_TELL),
    "": "blank",
}
_VALUES = {"yes": 1.0, "no": 0.0}
_MOST_ROWS_NAMED = 10

# For each id, in the order of the sheets, each reviewer's answer.
Votes = dict[str, dict[str, str]]


class Answers(NamedTuple):
    """What some filled sheets hold.

    Attributes
    ----------
    waves : tuple of Wave
    pairs : tuple of (bool, bool)
        The answers to each chart that had a yes or a no from two reviewers.
    disputed : tuple of str
        The ids with as many yeses as noes, which count as "cannot tell".
    unvouched : tuple of Wave
        Those whose key cannot show that the table's rows are in the order that they were.
    notices : tuple of str
        On waves whose sheet was not given, and on sheets without an answer. They name files, so
        they are not for the summary.
    """

    waves: tuple[Wave, ...] = ()
    pairs: tuple[tuple[bool, bool], ...] = ()
    disputed: tuple[str, ...] = ()
    unvouched: tuple[Wave, ...] = ()
    notices: tuple[str, ...] = ()

    def given_to(self, model: "PUMixture", X: pl.DataFrame) -> "PUMixture":
        """The `model` with these waves. If a key cannot tell whether rows have moved, it does."""
        for wave in self.unvouched:
            if not wave.read_before and not strata_agree(model, X, wave.rows, wave.stratum):
                raise UndercodedError(
                    "The sheet names patients by row number, and those rows do not rank as they "
                    "did when it was drawn, so the table seems to have been sorted; use the table "
                    "of that run or, if only the features have changed, number its rows from 1 in "
                    "a column named row and add --id row."
                )
        with _explained_by(self.notices):
            return model.with_waves(self.waves) if self.waves else model


def read_answers(
    sheets: Sequence[Path],
    table: Prepared,
    labelled: Bools,
    keys: Sequence[Path],
    folders: Sequence[Path],
) -> Answers:
    """Match filled sheets to the cohort. `keys` and `folders` are as for `find_keys`."""
    cells = {sheet: _cells(sheet, table.ids.name) for sheet in sheets}
    found = find_keys({sheet: it.to_series() for sheet, it in cells.items()}, keys, folders)
    cohort = Cohort(table, labelled)
    are_vouched = [key.check(cohort, str(sheet)) for key, sheet in found]
    votes: Votes = {}
    for sheet, rows in cells.items():
        _add_votes(votes, sheet, rows, [chart.id for key, _ in found for chart in key.charts])
    meanings = {patient: _settled(own.values()) for patient, own in votes.items()}

    waves = []
    for key, sheet in found:
        # A chart that was drawn again had not been read in this wave.
        later = [it for it, _ in found if it.read_before > key.read_before]
        own = {it.id for it in key.charts} - {it.id for other in later for it in other.charts}
        as_saved = {patient: it for patient, it in meanings.items() if patient in own}
        as_drawn = [as_saved.get(chart.id, "blank") for chart in key.charts]
        _check_blanks(sheet, as_drawn, list(as_saved.values()), key)
        answer = np.array([_VALUES.get(it, np.nan) for it in as_drawn])
        waves.append(key.wave(table.ids, answer, np.array(as_drawn) != "blank"))
    beside = keys_in([*folders, *(sheet.parent for sheet in sheets)])
    used = [key for key, _ in found]
    notices = [
        f"No sheet of the wave {path} is among --reviewed, so any answers to it do not count."
        for path, key in beside.items()
        if key not in used and key.cohort == cohort.fingerprint
    ]
    notices += (
        f"{sheet} has no answer. If its page was used, give the file that the page saved."
        for sheet, rows in cells.items()
        if (rows[ANSWER] == "").all()
    )
    with _explained_by(notices):
        check_waves(waves, labelled.size)
    disputed = (
        it for it, own in votes.items() if "yes" in own.values() and meanings[it] == _CANNOT_TELL
    )
    unvouched = (wave for wave, is_sure in zip(waves, are_vouched, strict=True) if not is_sure)
    return Answers(tuple(waves), _pairs(votes), tuple(disputed), tuple(unvouched), tuple(notices))


@contextmanager
def _explained_by(notices: Sequence[str]) -> Iterator[None]:
    try:
        yield
    except UndercodedError as error:
        raise UndercodedError(" ".join([str(error), *notices])) from error


def _cells(sheet: Path, id: str) -> pl.DataFrame:
    """Each row's id, answer and reviewer, as text."""
    content, names = read_bytes(sheet), [id, ANSWER]
    try:
        frame = read_sheet(content, sheet.name, Wanted(names, verbatim=names)).frame
        columns = [frame[find_column(name, frame.columns)] for name in names]
    except UndercodedError as error:
        raise UndercodedError(f"{sheet}: {error}") from error
    nobody = pl.repeat("", frame.height, eager=True)
    columns.append(next((it for it in frame if same_name(it.name, REVIEWER)), nobody))
    cells = (as_text(it).fill_null("").str.strip_chars() for it in columns)
    return pl.DataFrame(dict(zip(("id", ANSWER, REVIEWER), cells, strict=True)))


def _add_votes(votes: Votes, sheet: Path, rows: pl.DataFrame, drawn: list[str]) -> None:
    known = {patient: patient for patient in drawn}
    shown = Counter(map(as_spreadsheet_shows, known))
    known = {short: id for id in known if shown[short := as_spreadsheet_shows(id)] == 1} | known
    faults = defaultdict(list)
    for row, (cell, answer, reviewer) in enumerate(rows.iter_rows(), start=1):
        meaning = _MEANINGS.get(fold(answer).removesuffix(".0").rstrip(".").replace("_", " "))
        if cell not in known:
            if cell or answer:
                faults["ids that were not drawn for review"].append(f"row {row} ({cell!r})")
        elif meaning is None:
            unclear = "answers other than yes, no, cannot tell or blank"
            faults[unclear].append(f"row {row} ({answer!r} for {cell})")
        else:
            own, name = votes.setdefault(known[cell], {}), fold(reviewer).removesuffix(".0") or "1"
            if meaning != "blank" and own.setdefault(name, meaning) != meaning:
                twice = f"a second, different answer for the same patient and {REVIEWER}"
                faults[twice].append(f"row {row} ({cell!r})")
    if told := [f"{it} in {first_few(rows, _MOST_ROWS_NAMED)}" for it, rows in faults.items()]:
        raise UndercodedError(
            f"{sheet} has {', and '.join(told)}, counting from below the header; mend those rows."
        )


def _settled(meanings: Iterable[str]) -> str:
    """The commoner of yes and no."""
    counts = Counter(meanings)
    if counts["yes"] != counts["no"]:
        return max(_VALUES, key=counts.__getitem__)
    return _CANNOT_TELL if counts else "blank"


def _pairs(votes: Votes) -> tuple[tuple[bool, bool], ...]:
    """Of three reviewers, the two who share most charts count. The other has settled disputes."""
    couples = [list(combinations(sorted(own), 2)) for own in votes.values()]
    shared, pairs = Counter(chain(*couples)), []
    for own, among in zip(votes.values(), couples, strict=True):
        answers = [own[name] for name in max(among, key=shared.__getitem__, default=())]
        if answers and _CANNOT_TELL not in answers:
            pairs.append((answers[0] == "yes", answers[1] == "yes"))
    return tuple(pairs)


def _check_blanks(sheet: Path, as_drawn: list[str], as_saved: list[str], key: SamplingKey) -> None:
    """Stop where the blanks stand for an answer, and not for charts that are still to be read."""
    # Sorting by the answer also gathers the blanks, but it gathers the yeses too.
    is_mixed = len(list(groupby(each for each in as_saved if each in _VALUES))) > 2
    if _was_read_from_one_end(as_drawn) or (is_mixed and _was_read_from_one_end(as_saved)):
        return
    counts = Counter(zip(as_drawn, (chart.stratum for chart in key.charts), strict=True))
    strata = [*sorted({chart.stratum for chart in key.charts} - {0}), 0]
    tally = Tally(*(np.array([counts[kind, s] for s in strata], float) for kind in Tally._fields))
    if meant := answer_left_blank(tally):
        yes, no, blank = map(as_drawn.count, Tally._fields)
        raise UndercodedError(
            f"Column {ANSWER!r} of {sheet} has {yes:,} yes and {no:,} no among {blank:,} blanks "
            f"that seem to stand for {meant}, and leaving those out would bias the prevalence; "
            f"write {meant!r} where that is meant, and {_CANNOT_TELL!r} for a chart not read."
        )


def _was_read_from_one_end(meanings: list[str]) -> bool:
    return len(list(groupby(each == "blank" for each in meanings))) == 2
