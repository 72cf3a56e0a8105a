"""``report.html``: one file with no script and no link, drawn from a shareable summary alone."""

from importlib.metadata import version
from platform import python_version

from markupsafe import Markup

from undercoded.report.disclosure.threshold import Json
from undercoded.report.environment import templates
from undercoded.report.figures import plots_of
from undercoded.report.plots.canvas import as_svg, styled
from undercoded.report.plots.maps import cluster_colour
from undercoded.table.readings import CHANGES

_HELPERS = {
    "svg": lambda panel: Markup(as_svg(panel)),
    "cluster_colour": cluster_colour,
    "CHANGES": CHANGES,
}


def report_page(summary: Json) -> str:
    """The report of a run of `relabel`, `map` or `compare`."""
    libraries = {name: version(name) for name in ("NumPy", "SciPy", "numba")}
    versions = {"Python": python_version(), **libraries}
    template = templates().get_template(f"{summary['command']}.html")
    findings = _findings(summary) if summary["command"] == "relabel" else {}
    with styled():
        plots = plots_of(summary)
        return template.render(s=summary, plots=plots, versions=versions, **findings, **_HELPERS)


def _findings(summary: Json) -> Json:
    """A relabelling's typed records under their sections' names, and its sentences."""
    from undercoded.report import headline, sections  # A map does without the mixture.

    records = {section.name: section.read(summary) for section in sections.SECTIONS}
    words = {
        "headline": headline,
        "subgroup_tables": sections.subgroups.tables,
        "validation_tables": sections.validation.tables,
        "adjustment": sections.associations.adjustment,
        "caveats": sections.associations.caveats,
        "association_table": sections.associations.table,
    }
    return records | words | {"sections": [*records], "answer": sections.section.answer_in(summary)}


def framed(page: str) -> str:
    """A page within a notebook, whose styles neither reach it nor are changed by it."""
    frame = '<iframe sandbox title="Report" srcdoc="{}" style="{}"></iframe>'
    return str(Markup(frame).format(page, "width: 100%; height: 720px; border: 0"))
