"""What each column was taken to be. A reading holds counts, and never a patient's value."""

from typing import Literal, TypedDict

from undercoded.table.columns import Typed

Role = Literal["feature", "id", "kept", "left out"]

# What each count of changed cells means, to follow the number in a sentence.
CHANGES = {
    "sentinels": "named as missing",
    "bounds": "read as their bound",
    "words": "not numbers, so missing",
    "reformatted": "with a decimal comma, thousands mark or unit",
    "respelled": "merged with another spelling",
    "unseen": "new to the model, so missing",
}


class Reading(TypedDict):
    """One column. `kind` is number, category, id, date, text, other, or unread.

    `used` is whether it is a feature, and `reason` says why it was left out. `missing` counts
    all its gaps; `CHANGES` explains the counts after that.
    """

    name: str
    kind: str
    role: Role
    used: bool
    reason: str | None
    levels: int | None
    missing: int
    sentinels: int
    bounds: int
    words: int
    reformatted: int
    respelled: int
    unseen: int


def reading_of(typed: Typed, role: Role, reason: str | None = None, sentinels: int = 0) -> Reading:
    return Reading(
        name=typed.values.name,
        kind=typed.kind,
        role=role,
        used=role == "feature",
        reason=reason,
        levels=typed.levels,
        missing=typed.values.null_count(),
        sentinels=sentinels,
        bounds=typed.bounds,
        words=typed.words,
        reformatted=typed.reformatted,
        respelled=typed.respelled,
        unseen=typed.unseen,
    )
