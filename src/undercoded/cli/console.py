"""Where messages go, and the progress bar."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from undercoded.compute.progress import listening

# Users' column names pass through these, and must stay text.
console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
errors = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)


@contextmanager
def progress_bar() -> Iterator[None]:
    """Show what the library announces within the block, if standard error is a terminal."""
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    with Progress(*columns, console=errors, transient=True, disable=not errors.is_terminal) as bar:
        task = bar.add_task("Starting", total=None)

        def show(stage: str, done: int, total: int | None) -> None:
            bar.update(task, description=stage, completed=done, total=total or float("inf"))

        with listening(show):
            yield


def show_table(header: Sequence[str], rows: Sequence[Sequence[str | int]]) -> None:
    """Print aligned columns, which no narrow terminal or pipe cuts short."""
    lines = [
        header,
        *([f"{cell:,}" if isinstance(cell, int) else cell for cell in row] for row in rows),
    ]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    sides = [">" if isinstance(cell, int) else "<" for cell in (rows[0] if rows else header)]
    console.print()
    for line in lines:
        cells = (
            f"{cell:{side}{width}}" for cell, side, width in zip(line, sides, widths, strict=True)
        )
        console.print("  ".join(cells).rstrip(), style="bold" if line is header else None)
