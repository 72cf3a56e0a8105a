"""Check the place that results are to go, and which files there are ours to replace.

A run records the digests of its files. Where a folder has no record, their content must show it.
"""

import gzip
import hashlib
import os
import re
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import polars as pl

from undercoded.errors import UndercodedError
from undercoded.storage import formats
from undercoded.storage.atomic import check_not_open, clear_unfinished, files_under
from undercoded.storage.container import read_model
from undercoded.storage.records import write_json
from undercoded.storage.versioned import Content, Format
from undercoded.table.attrition import attrition_path
from undercoded.table.write import PARQUET
from undercoded.workflows.order import RowOrder

RECORD = ".undercoded.json"
SUMMARY, REPORT, EXPLORER = "shareable/summary.json", "shareable/report.html", "explore.html"
PATIENTS, LABEL_SETS, MODEL = "patients.csv", "label_sets.csv", "model.undercoded"
WORKLIST, FRAME = "worklist.csv", "review_frame.csv"
RELABEL_FILES = (PATIENTS, WORKLIST, LABEL_SETS, FRAME, MODEL, EXPLORER, SUMMARY, REPORT)

_SECONDS_TO_WRITE = 120  # A file that is this much younger than its run's summary was edited.
_CELL, _NUMBER = rb'(?:(?:"[^"]*")++|[^,"\n]*)', rb"[-+.\de]+"
# Whole files, so that an added column or note, or a spreadsheet's line endings, show.
_LOOKS = {
    PATIENTS: rb"%b,labelled,probability,relabelled\n(?:%b,[01],%b,[01]\n)++"
    % (_CELL, _CELL, _NUMBER)
    + rb"|%b,x,y,cluster,almost_no_data\n(?:%b(?:,%b){4}\n)++" % (_CELL, _CELL, _NUMBER),
    WORKLIST: rb"%b,rank,probability,reason_1,reason_2,reason_3(?:,%b)+\n(?:%b(?:,%b)++\n)++"
    % (_CELL, _CELL, _CELL, _CELL),
    FRAME: rb"id,probability,weight,labelled,read,tested\n(?:%b(?:,%b){5}\n)++" % (_CELL, _NUMBER),
    LABEL_SETS: rb"%b(?:,set_\d+)+\n(?:%b(?:,[01])++\n)++" % (_CELL, _CELL),
    "importances.csv": rb"first,second,column,importance,value,measured,chance,p_value,differs_in\n"
    rb"(?:%b(?:,%b){8}\n)++" % (_CELL, _CELL),
    "simulated_cohort.csv": rb"patient_id,[\w,]+,coded\n(?:SIM\d+,[-.\w,]+,[01]\n)++",
    "simulated_truth.csv": rb"patient_id,truth\n(?:SIM\d+,[01]\n)++",
    "map.h5ad": rb"\x89HDF.*undercoded.*",
    REPORT: rb'<!doctype html>.*<p class="masthead"><b>undercoded</b>.*</html>\s*',
    EXPLORER: rb"<!doctype html>.*<title>Patient-level data: the map</title>.*</html>\s*",
}


def check_folder(
    out: str | Path | None, command: str, files: Iterable[str], inputs: Iterable[Path] = ()
) -> None:
    """Stop unless `command` can write these files into `out`, replacing none but its own."""
    if out is None:
        return
    clear_unfinished(Path(out))
    paths, earlier = [Path(out) / name for name in files], EarlierRun(Path(out))
    check_outputs(paths, inputs)
    if earlier.command not in (None, command):
        raise UndercodedError(
            f"{out} holds the results of {earlier.command}, which {command} would overwrite; "
            "change --out."
        )
    check_ours(paths, command, earlier.wrote)


def paths_among(*inputs: Any) -> tuple[Path, ...]:
    """Those of `inputs` that name files, as opposed to frames, models or None."""
    return tuple(Path(item).resolve() for item in inputs if isinstance(item, str | os.PathLike))


def check_outputs(outputs: Iterable[Path], inputs: Iterable[Path] = ()) -> None:
    """Stop unless each of these files can be written, and none is one of the inputs."""
    existing = [path for path in inputs if path.exists()]
    for path in outputs:
        if path.is_dir():
            raise UndercodedError(f"{path} is a folder, where a file is to go; change --out.")
        if path.exists() and any(map(path.samefile, existing)):
            raise UndercodedError(f"Writing {path} would overwrite an input; change --out.")
        parent = next(parent for parent in path.absolute().parents if parent.exists())
        if not parent.is_dir():
            raise UndercodedError(f"{parent} is a file, where a folder is needed; change --out.")
        if not os.access(parent, os.W_OK | os.X_OK):
            raise UndercodedError(f"You may not write in {parent}; change --out.")
        check_not_open([path])


def check_ours(outputs: Iterable[Path], command: str, is_ours: Callable[[Path], bool]) -> None:
    """Stop at a file that holds something, unless it can be shown to be an earlier result."""
    for path in outputs:
        if path.is_file() and path.stat().st_size and not is_ours(path):
            raise UndercodedError(
                f"{path} is not as `undercoded {command}` would have left it, so it may be your "
                "own work, which this run would destroy; move it, or change --out."
            )


class EarlierRun:
    """What `folder` holds of our results. `command` is the one that wrote them, if known."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._summary = _json(folder / SUMMARY, formats.SUMMARY, "undercoded", "command")
        self._record = _json(folder / RECORD, formats.FOLDER_RECORD, "sha256", "command")
        self._digests: dict[str, str] = self._record.get("sha256", {})
        self.command: str | None = (self._summary or self._record).get("command")

    @property
    def row_order(self) -> RowOrder | None:
        """That of the table which the run read, for a review's key."""
        fields = self._record.get("row_order")
        return RowOrder(**fields) if fields else None

    def wrote(self, path: Path) -> bool:
        """Whether this file of the folder is as a run left it."""
        name = path.relative_to(self._folder).as_posix()
        if self._record:
            return name in self._digests and self._digests[name] == _digest(path)
        if name in (SUMMARY, MODEL):
            return bool(self._summary) if name == SUMMARY else self._has_model()
        if not (self._summary or self._has_model()):
            return False
        witness = self._folder / (SUMMARY if self._summary else MODEL)
        return (
            name in _LOOKS
            and path.stat().st_mtime - witness.stat().st_mtime < _SECONDS_TO_WRITE
            and bool(re.fullmatch(_LOOKS[name], content := path.read_bytes(), re.DOTALL))
            and (name not in (PATIENTS, LABEL_SETS) or self._counts_agree(content))
        )

    def record(
        self, scratch: Path, command: str, replaced: Collection[str], order: RowOrder | None
    ) -> None:
        """Add to `scratch` the record of its files, and of the earlier ones that stay."""
        digests = {name: it for name, it in self._digests.items() if name not in replaced}
        digests |= {name: _digest(scratch / name) for name in files_under(scratch)}
        record = {"command": command, "sha256": digests, "row_order": order}
        write_json({"format_version": formats.FOLDER_RECORD.version} | record, scratch / RECORD)

    def _has_model(self) -> bool:
        """A command's model says how its table was read. One that a user saved does not."""
        try:
            return "reading" in read_model(self._folder / MODEL).fields
        except UndercodedError:
            return False

    def _counts_agree(self, content: bytes) -> bool:
        rows = pl.read_csv(content, infer_schema=False)
        found = {"patients": rows.height}
        if "relabelled" in rows.columns:
            coded, is_case = rows["labelled"] == "1", rows["relabelled"] == "1"
            found |= {
                "labelled": int(coded.sum()),
                "newly_relabelled": int((is_case & ~coded).sum()),
            }
        stated = self._summary.get("counts") or {}
        return all(stated.get(name) in (None, count) for name, count in found.items())


def holds_scores(path: Path) -> bool:
    """Whether the table has just the columns that `score` writes, and is not a map's own."""
    results = ",".join(_columns(path)[1:])
    is_of_a_run = path.name == PATIENTS and path.with_name(MODEL).exists()
    looks = r"probability,relabelled|x(,[yz]|,axis_\d+)*,cluster,almost_no_data"
    return bool(re.fullmatch(looks, results)) and not is_of_a_run


def holds_cohort(path: Path) -> bool:
    """Whether the table has just the columns that `cohort` wrote, by the attrition beside it."""
    labs = _json(attrition_path(path), formats.ATTRITION, "labs").get("labs")
    fixed = ["patient_id", "labelled", "index_date", "age", "sex"]
    return labs is not None and _columns(path) == [*fixed, *(lab["name"] for lab in labs)]


def _columns(path: Path) -> list[str]:
    with suppress(OSError, EOFError, pl.exceptions.PolarsError), path.open("rb") as file:
        if path.suffix.lower() in PARQUET:
            return list(pl.read_parquet_schema(file))
        text = gzip.GzipFile(fileobj=file) if path.suffix.lower() == ".gz" else file
        return pl.read_csv(text.readline()).columns
    return []


def _json(path: Path, format: Format, *fields: str) -> Content:
    """The file's content if it is of this format and has these fields, and otherwise nothing."""
    with suppress(UndercodedError), format.opened(path) as content:
        if content.keys() >= set(fields):
            return content
    return {}


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
