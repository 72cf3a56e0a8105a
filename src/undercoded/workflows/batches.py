"""Read a Parquet data set, and write a table, a batch of rows at a time."""

import gzip
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars as pl

from undercoded.errors import UndercodedError
from undercoded.table.atomic import replacing
from undercoded.table.write import as_inert

PARQUET = (".parquet", ".pq")
BATCH_CELLS = 2_000_000


class DataSet:
    """A Parquet file, or a folder of them, whose partitions such as site=north are columns."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.files = [path] if path.is_file() else _parts(path)
        if not self.files:
            raise UndercodedError(f"There is no Parquet file in the folder {path}.")
        with self._explained():
            self._scan = pl.scan_parquet(self.files, glob=False, hive_partitioning=path.is_dir())
            self.columns = self._scan.collect_schema().names()
            self.height: int = self._scan.select(pl.len()).collect().item()
        if not self.height:
            raise UndercodedError(f"{path} has no rows.")

    @staticmethod
    def is_at(table: Any) -> bool:
        """Whether `table` names a folder or a Parquet file."""
        if not isinstance(table, str | Path):
            return False
        path = Path(table)
        return path.is_dir() or (path.is_file() and path.suffix.lower() in PARQUET)

    def batches(self, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        """These columns, in the order of the files' names and of their rows."""
        chosen = self._scan.select(pl.nth([self.columns.index(name) for name in columns]))
        rows = max(BATCH_CELLS // len(columns), 1)
        for start in range(0, self.height, rows):
            with self._explained():
                batch = chosen.slice(start, rows).collect()
            yield batch

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            raise UndercodedError(
                f"{self.path} cannot be read as Parquet: it is damaged, or its files differ in "
                f"their columns ({str(error).splitlines()[0]})."
            ) from error


def write_batches(batches: Iterable[pl.DataFrame], path: Path) -> None:
    """Write batches, whose first column is the ids, as one Parquet or CSV file: whole or not."""
    with replacing(path) as scratch:
        if path.suffix.lower() in PARQUET:
            with tempfile.TemporaryDirectory(prefix=".unfinished-", dir=path.parent) as folder:
                parts = []
                for number, batch in enumerate(batches):
                    parts.append(Path(folder) / f"{number}.parquet")
                    batch.write_parquet(parts[-1], compression="lz4")
                pl.scan_parquet(parts, glob=False, hive_partitioning=False).sink_parquet(scratch)
            return
        is_gzip = path.suffix.lower() == ".gz"
        with gzip.open(scratch, "wb", 3) if is_gzip else scratch.open("wb") as file:
            for number, batch in enumerate(batches):
                safe = batch.with_columns(as_inert(batch.to_series()))
                safe.columns = as_inert(pl.Series(batch.columns)).to_list()
                file.write(safe.write_csv(include_header=not number).encode())


def _parts(folder: Path) -> list[Path]:
    """A data set's files, without the bookkeeping that Spark and the like leave beside them."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in PARQUET
        and path.is_file()
        and not any(part.startswith((".", "_")) for part in path.relative_to(folder).parts)
    )
