"""The commands, one line each. Their modules import the heavy libraries only when they run."""

from cyclopts import App, Parameter

from undercoded.cli.cohort import cohort, simulate_extract
from undercoded.cli.compare import compare
from undercoded.cli.demo import demo
from undercoded.cli.figures import figures
from undercoded.cli.map import map_patients
from undercoded.cli.relabel import relabel
from undercoded.cli.review import review
from undercoded.cli.score import score

app = App(
    name="undercoded",
    help="Find the patients whom diagnosis codes miss, and map patients despite missing values.",
    default_parameter=Parameter(consume_multiple=True, negative=()),
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)
app.command(demo)
app.command(relabel)
app.command(review)
app.command(score)
app.command(map_patients, name="map")
app.command(compare)
app.command(figures)
app.command(cohort)
app.command(simulate_extract)
