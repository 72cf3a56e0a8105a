"""The `undercoded` command: the only code that prints."""

import sys
from collections.abc import Sequence

from undercoded.cli.app import app
from undercoded.cli.console import errors
from undercoded.errors import UndercodedError


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command. Bad input ends in one sentence and a non-zero exit."""
    try:
        app(arguments)
    except (UndercodedError, OSError) as error:
        errors.print(f"Error: {error}")
        sys.exit(1)
    except KeyboardInterrupt:
        errors.print("Stopped. Earlier results are as they were.")
        sys.exit(130)
