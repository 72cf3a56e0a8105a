"""A class of options as a command's flags."""

import inspect
from collections.abc import Callable, Sequence
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from undercoded.errors import UndercodedError
from undercoded.options.commands import Paths
from undercoded.options.definition import Option, Options, set_signature
from undercoded.relabel.prior import Prior
from undercoded.table.names import Missing


def parse_prior(text: str) -> Prior:
    try:
        numbers = [float(part) for part in text.split(",")]
    except ValueError:
        numbers = []
    match numbers:
        case [a, b]:
            return Prior(hidden_share=(a, b))
        case [a, b, shape, rate]:
            return Prior(hidden_share=(a, b), degrees_of_freedom=(shape, rate))
    raise UndercodedError(f"A prior is written A,B or A,B,SHAPE,RATE, such as 5,12, not {text!r}.")


def parse_missing(options: Sequence[str] | None) -> dict[str, list[str]]:
    """The `missing` argument of `prepare`, from the values of ``--missing``.

    Examples
    --------
    >>> parse_missing(["wbc=-1", "DIQ010=7,9", "balance="])
    {'wbc': ['-1'], 'DIQ010': ['7', '9'], 'balance': []}
    """
    missing: dict[str, list[str]] = {}
    for text in options or ():
        column, _, values = text.rpartition("=")
        if not column.strip():
            raise UndercodedError(f"--missing takes COL=VALUE, such as wbc=-1, not {text!r}.")
        missing.setdefault(column.strip(), []).extend(map(str.strip, values.split(",")))
    return {column: values if any(values) else [] for column, values in missing.items()}


_ARGUMENTS = {"model", "results", "table"}
_ALIASES = {"colour": "--color"}
# How a value of each type is typed on the command line, where that differs from Python.
_TYPED: dict[Any, Any] = {
    Any: Path,
    str | Path: Path,
    str | Path | None: Path | None,
    Paths: list[Path] | None,
    str | float | None: str | None,
    Prior | None: str | None,
    Sequence[Prior] | None: list[str] | None,
    Sequence[str]: list[str] | None,
    Sequence[str] | None: list[str] | None,
    Missing | None: list[str] | None,
}
_PARSERS: dict[str, Callable[[Any], Any]] = {
    "prior": parse_prior,
    "other_priors": lambda texts: [parse_prior(text) for text in texts],
    "missing": parse_missing,
}


def with_flags(kind: type[Options]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a flag for each option of `kind` to a command that takes them as its first parameter.

    Its other parameters are flags too. One with an option's name sets that flag's type and default.
    cyclopts can flatten a dataclass itself, but would read a `Prior` and a mapping in its own
    ways, and would word our parsers' errors as its own.
    """

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        _options, *rest = inspect.signature(command).parameters.items()
        own = dict(rest)
        flags = [
            _flag(keyword, kind.described[name]) if name in kind.described else keyword
            for name, keyword in (inspect.signature(kind).parameters | own).items()
        ]
        flags.sort(key=lambda flag: (flag.kind, flag.default is not flag.empty))
        signature = inspect.Signature(flags)

        @wraps(command)
        def run(*arguments: Path, **keywords: Any) -> None:
            given = signature.bind(*arguments, **keywords).arguments
            given |= {name: parse(given[name]) for name, parse in _PARSERS.items() if name in given}
            options = kind(**{name: given[name] for name in given.keys() & kind.described})
            command(options, **{name: given[name] for name in given.keys() & own})

        set_signature(run, signature)
        return run

    return decorate


def _flag(keyword: inspect.Parameter, option: Option) -> inspect.Parameter:
    is_argument = keyword.name in _ARGUMENTS
    shown = Parameter(
        alias=_ALIASES.get(keyword.name),
        help=" ".join(option.doc.partition("\n\n")[0].split()),
        group="Arguments" if is_argument else option.heading,
    )
    typed = Path if keyword.annotation is Path else _TYPED.get(option.type, option.type)
    return keyword.replace(
        kind=keyword.POSITIONAL_ONLY if is_argument else keyword.KEYWORD_ONLY,
        default=None if keyword.default == () else keyword.default,
        annotation=Annotated[typed, shown],
    )
