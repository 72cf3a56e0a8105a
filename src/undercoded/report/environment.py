"""The pages' templates, without the libraries that draw."""

from functools import cache

from jinja2 import ChoiceLoader, Environment, PackageLoader, PrefixLoader, StrictUndefined

from undercoded.report import wording


@cache
def templates() -> Environment:
    """Whatever they are given is escaped, unless it is `Markup`."""
    pages, sections = (PackageLoader("undercoded.report", it) for it in ("templates", "sections"))
    environment = Environment(
        loader=ChoiceLoader([pages, PrefixLoader({"sections": sections})]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["say"], environment.filters["listed"] = wording, wording.listed
    return environment
