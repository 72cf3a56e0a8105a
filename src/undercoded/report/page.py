"""``report.html``: one file with no script and no link, drawn from a shareable summary alone."""

from functools import cache
from importlib.metadata import version
from platform import python_version

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from undercoded.report import wording
from undercoded.report.disclosure.threshold import Json
from undercoded.report.plots.canvas import as_svg, styled
from undercoded.report.plots.catalogue import plots_of
from undercoded.report.plots.findings import is_estimated
from undercoded.report.plots.maps import cluster_colour
from undercoded.table.readings import CHANGES


@cache
def templates() -> Environment:
    """The pages' templates. Whatever they are given is escaped, unless it is `Markup`."""
    environment = Environment(
        loader=PackageLoader("undercoded.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {
        "say": wording,
        "svg": lambda panel: Markup(as_svg(panel)),
        "cluster_colour": cluster_colour,
        "is_estimated": is_estimated,
        "CHANGES": CHANGES,
    }
    environment.filters["listed"] = wording.listed
    return environment


def report_page(summary: Json) -> str:
    """The report of a run of `relabel`, `map` or `compare`."""
    libraries = {name: version(name) for name in ("NumPy", "SciPy", "numba")}
    versions = {"Python": python_version(), **libraries}
    template = templates().get_template(f"{summary['command']}.html")
    with styled():
        return template.render(s=summary, plots=plots_of(summary), versions=versions)


def framed(page: str) -> str:
    """A page within a notebook, whose styles neither reach it nor are changed by it."""
    frame = '<iframe sandbox title="Report" srcdoc="{}" style="{}"></iframe>'
    return str(Markup(frame).format(page, "width: 100%; height: 720px; border: 0"))
