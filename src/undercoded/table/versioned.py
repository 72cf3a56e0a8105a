"""Open the JSON files that we wrote, each of which states its format's version."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from undercoded.errors import UndercodedError


def refuse_newer(path: str | Path, content: dict[str, Any], newest: int) -> None:
    """Stop at a format that is later than the `newest` that this release knows."""
    if content["format_version"] > newest:
        raise UndercodedError(f"{path} was written by a newer undercoded; upgrade to read it.")


@contextmanager
def versioned_json(path: Path, newest: int, if_damaged: str) -> Iterator[dict[str, Any]]:
    """Yield the file's content. A field that the block finds absent or wrong counts as damage."""
    try:
        content = json.loads(path.read_bytes())
        refuse_newer(path, content, newest)
        yield content
    except UndercodedError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise UndercodedError(if_damaged) from error
