"""The reviewer's page: a sheet's ids, one at a time, with no score and no sign of who is coded."""

import hashlib

import polars as pl

from undercoded.report.environment import templates
from undercoded.table.write import as_inert


def reviewer_page(
    sheet: pl.DataFrame, ids: pl.Series, name: str, cohort: str, question: str
) -> str:
    """`sheet` has the ids and then the answers, and is saved filled under its `name`.

    The browser keeps the answers under a digest of the `cohort` and the sheet, and keeps no id.
    """
    data = {
        "ids": ids.to_list(),
        "rows": [as_inert(pl.Series(sheet.columns)).to_list(), *sheet.rows()],
        "file": f"{name}.filled.csv",
        "store": hashlib.sha256(
            (cohort + name + question + sheet.write_csv()).encode()
        ).hexdigest(),
    }
    template = templates().get_template("reviewer.html")
    return template.render(data=data, name=name, column=ids.name, question=question)
