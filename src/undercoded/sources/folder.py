"""An extract as a folder of CSV or Parquet files."""

import csv
import glob
import gzip
import re
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

from undercoded.errors import UndercodedError
from undercoded.sources.engine import Engine, quoted
from undercoded.sources.stores import Among, Raw, Store, described
from undercoded.sources.study import Source
from undercoded.table.names import fold, listed

_ENDING = re.compile(r"(\.(snappy|zstd|gz))?\.parquet$|\.(csv|tsv|txt)(\.gz)?$", re.IGNORECASE)
_OTHER_TABLES = re.compile(r"concept_.*|.*_(map|ext|era)|d_.*")


class Folder(Store):
    """A table is a file, numbered files or a folder of files, named after it in any case."""

    def __init__(self, engine: Engine, source: Source) -> None:
        super().__init__(engine, source)
        self._all = _table_files(source.path)
        self._found: dict[str, list[Path]] = {}

    def has(self, table: str) -> bool:
        return bool(self._files(table))

    def raw(self, table: str, columns: Collection[str], among: Among | None, distinct: bool) -> Raw:
        files = self._files(table)
        if files[0].suffix.lower() == ".parquet":
            paths = self._paths(files)
            return described(
                self.engine,
                f"read_parquet({paths}, union_by_name = true, hive_partitioning = false)",
            )
        by_header = defaultdict(list)
        for file in files:
            by_header[_header(file)].append(file)
        parts = [self._csv(header, own, columns) for header, own in by_header.items()]
        raw = described(self.engine, f"({' UNION ALL BY NAME '.join(parts)})")
        return raw._replace(has_decimal_commas=all(";" in header for header in by_header))

    def _csv(self, header: str, files: list[Path], wanted: Collection[str]) -> str:
        # The dialect is stated in full, since DuckDB's sniffer can drop and merge rows.
        separator = max(",\t;|", key=header.count)
        names = [fold(name) for name in next(csv.reader([header], delimiter=separator), [""])] or [
            ""
        ]
        # OMOP's vocabulary files are tab-separated, and their quotes are plain characters.
        quote = "" if separator == "\t" and '"' not in header else '"'
        types = ", ".join(f"c{j}: 'VARCHAR'" for j in range(len(names)))
        columns = [f"c{names.index(name)} AS {quoted(name)}" for name in wanted if name in names]
        return f"""
            SELECT {", ".join(columns) or "c0"} FROM read_csv(
                {self._paths(files)}, auto_detect = false, header = true, columns = {{{types}}},
                delim = '{separator}', quote = '{quote}', escape = '{quote}', strict_mode = true,
                nullstr = ['', 'NULL', 'NA', '\\N'], hive_partitioning = false
            )"""

    def _paths(self, files: list[Path]) -> str:
        return self.engine.texts(glob.escape(str(file.absolute())) for file in files)

    def _files(self, table: str) -> list[Path]:
        if table not in self._found:
            self._found[table] = self._find(table)
        return self._found[table]

    def _find(self, table: str) -> list[Path]:
        root = self.source.path
        if name := self.source.tables.get(table):
            if files := _table_files(root / name):
                return _one_table(table, files, root / name)
            raise UndercodedError(
                f"source.tables.{table} is {name!r}, and {root} has no such table."
            )
        for folder in (
            root / each
            for each in sorted(
                {part for file in self._all for part in file.relative_to(root).parents}
            )
        ):
            if folder.name.lower().removesuffix(".parquet") == table and folder != root:
                own = [file for file in self._all if folder in file.parents]
                return _one_table(table, own, folder)
        if files := [
            file for file in self._all if re.fullmatch(rf"{table}([-_.]?\d+)?", _stem(file))
        ]:
            return _one_table(table, files, None)
        if table == "data":  # MEDS shards, when the study points at their own folder.
            return [
                file
                for file in self._all
                if file.suffix == ".parquet" and "metadata" not in file.relative_to(root).parts
            ]
        renamed = [
            file
            for file in self._all
            if re.fullmatch(rf".+[-_.]{table}|{table}[-_.].+", _stem(file))
            and not _OTHER_TABLES.fullmatch(_stem(file))
        ]
        if len(renamed) == 1:
            self.notes.append(f"Read the table {table} from {renamed[0].name}.")
        return renamed if len(renamed) == 1 else []


def _table_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path] if path.is_file() else []
    return sorted(
        file
        for file in path.rglob("*")
        if _ENDING.search(file.name)
        and file.is_file()
        and not any(part.startswith((".", "_")) for part in file.relative_to(path).parts)
    )


def _stem(file: Path) -> str:
    return _ENDING.sub("", file.name).lower()


def _one_table(table: str, files: list[Path], folder: Path | None) -> list[Path]:
    """Guard against reading a table twice, as when a file lies beside its own gzipped copy."""
    files = [file for file in files if not (file.suffix == ".gz" and file.with_suffix("") in files)]
    formats = {file.suffix.lower() == ".parquet" for file in files}
    has_whole_and_parts = len(files) > 1 and any(_stem(file) == table for file in files)
    if len(formats) > 1 or (
        folder is None and (has_whole_and_parts or len({file.parent for file in files}) > 1)
    ):
        names = listed([Path(*file.parts[-2:]) for file in files], "or")
        raise UndercodedError(
            f"The table {table!r} could be {names}; name one as source.tables.{table}."
        )
    return files


def _header(file: Path) -> str:
    try:
        with (gzip.open if file.suffix.lower() == ".gz" else open)(
            file, "rt", encoding="utf-8-sig", errors="replace"
        ) as lines:
            header = lines.readline(1_000_000).rstrip("\n")
    except (gzip.BadGzipFile, EOFError) as error:
        raise UndercodedError(f"{file} is damaged or cut short; copy it again.") from error
    if "\0" in header:
        raise UndercodedError(f"{file} is not UTF-8 text; export it again as UTF-8.")
    return header
