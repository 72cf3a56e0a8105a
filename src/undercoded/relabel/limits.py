"""The sizes past which a relabelling is refused, and the ranges that it may be given."""

import math
from typing import Any

MOST_FEATURES, MOST_GROUPS, MOST_LABEL_SETS, MOST_CARE_LEVELS = 200, 100, 1000, 300
MOST_EXPOSURE_LEVELS, MOST_STUDY_TERMS, MOST_DEFINITIONS, MOST_LISTED = 20, 100, 20, 100_000
UNTESTED_ODDS = 0.5, 1.5


def range_fault(name: str, ends: Any) -> str | None:
    """What is wrong with the range called `name`, as the rest of a sentence about it."""
    if ends is None and name != "untested_odds":
        return None
    try:
        low, high = map(float, [ends] if isinstance(ends, str) else ends)
    except (TypeError, ValueError):
        return "takes two numbers, the low end and the high end"
    if low > high:
        return f"takes the low end first, not {low:g} and then {high:g}"
    if name == "untested_odds":
        return None if 0 < low <= high < math.inf else "takes ratios above 0, such as 0.5 and 1.5"
    if not 0 < low <= high <= 1:
        return f"takes shares above 0 and up to 1, such as 0.2 for 20%, not {low:g} and {high:g}"
    return None
