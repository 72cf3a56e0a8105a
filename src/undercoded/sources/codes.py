"""Codes with their systems, as studies ask for them and as extracts spell them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import translate
from os.path import commonprefix
from typing import NamedTuple

from undercoded.errors import UndercodedError

CONCEPT = "OMOP"  # The system of OMOP concept ids.
SOURCE = "SOURCE"  # The text in the extract, whatever its system.
SYSTEMS = ("ICD9CM", "ICD10CM", "SNOMED", "ICD10GM", "ICD10CN", "CIM10", "KCD7", "READ", SOURCE)
DESCENDANT = "descendant"
SOURCE_TEXT = "source text"

_ALIASES = {"ICD9": "ICD9CM", "ICD10": "ICD10CM", "SNOMEDCT": "SNOMED"}
_SHAPES = {
    "ICD9CM": re.compile(r"(\d{3}|V\d\d)(\.?\d{1,2})?|E(0[0-2]\d|030|[89]\d\d)(\.?\d)?"),
    "ICD10CM": re.compile(r"(?!E9[1-9])[A-Z]\d[\dA-Z](\.?[\dA-Z]{1,4})?"),
    "SNOMED": re.compile(r"\d{6,18}"),
}
_PREFIXED = re.compile(r"(?:(?:DIAGNOSIS|CONDITION|DX)//)?(ICD//\d+|[A-Z][\w-]+)(?://|[/:|])(.+)")


class Term(NamedTuple):
    """What a record says of itself: its text and, in OMOP, its two concept ids."""

    code: str | None
    concept: int | None = None
    source_concept: int | None = None


class Name(NamedTuple):
    """A code that a term stands for, and the route by which we know it.

    `rival` is another system that the same text fits, when nothing tells which is meant.
    """

    system: str
    code: str
    route: str
    rival: str | None = None


class Pattern(NamedTuple):
    """An entry in a code list. Its wildcards are ``*``, ``?`` and, for ICD, ``[1-5]``."""

    system: str
    text: str
    descendants: bool = False

    @property
    def regex(self) -> re.Pattern[str]:
        text = self.text.strip()
        if self.system.startswith("ICD"):  # Papers write 250.xx.
            text = re.sub("[xX]+$" if self.system == "ICD9CM" else "x+$", "*", text)
        else:
            text = text.replace("[", "[[]")
        return re.compile(translate(comparable(self.system, text)))


class Match(NamedTuple):
    term: Term
    pattern: Pattern
    route: str


def system_named(name: str) -> str:
    """One spelling for ``ICD-10``, ``icd10cm`` and the like."""
    key = re.sub(r"[\W_]", "", name).upper()
    return _ALIASES.get(key, key)


def comparable(system: str, code: str) -> str:
    """A code without its padding, case and dots. In Read codes, case and dots carry meaning."""
    return code.strip() if system == "READ" else code.strip().upper().replace(".", "")


def stated_name(text: str, route: str) -> Name | None:
    """The code in text that states its system: ``ICD10CM/E11.9``, ``DIAGNOSIS//ICD//10//E119``."""
    found = _PREFIXED.fullmatch(text.strip().upper())
    if not found or (system := system_named(found[1])) not in (*SYSTEMS, "LOINC"):
        return None
    return Name(system, text.strip()[-len(found[2]) :].split("//")[0], route)


def guessed_names(text: str, route: str) -> list[Name]:
    """The codes that bare text can be, by its shape: 25064002 starts with 250 but is no ICD-9."""
    if stated := stated_name(text, route):
        return [stated]
    code = text.strip().upper()
    systems = [system for system, shape in _SHAPES.items() if shape.fullmatch(code)]
    return [
        Name(system, code, route, next((other for other in systems if other != system), None))
        for system in systems
    ]


def match(patterns: Sequence[Pattern], names: Mapping[Term, Sequence[Name]]) -> list[Match]:
    """Each term that a pattern covers, once a pattern, by the first of its names that fits."""
    regexes: dict[str, dict[Pattern, re.Pattern[str]]] = defaultdict(dict)
    for pattern in patterns:
        regexes[pattern.system][pattern] = pattern.regex
    any_of = {
        system: re.compile("|".join(regex.pattern for regex in own.values()))
        for system, own in regexes.items()
    }
    matches = []
    for term, own_names in names.items():
        fits = [
            (pattern, name)
            for name in own_names
            if name.system in any_of
            and any_of[name.system].match(code := comparable(name.system, name.code))
            for pattern, regex in regexes[name.system].items()
            if regex.match(code) and (pattern.descendants or name.route != DESCENDANT)
        ]
        _refuse_doubt([name for _, name in fits])
        routes = {pattern: name.route for pattern, name in reversed(fits)}
        matches += [Match(term, pattern, route) for pattern, route in routes.items()]
    return matches


def nearest_codes(texts: Iterable[str], present: Iterable[Name], most: int = 8) -> list[str]:
    """The codes in an extract that start most like any of `texts`."""
    stems = [comparable("", text).rstrip("*") for text in texts]

    def closeness(name: tuple[str, str]) -> tuple[int, tuple[str, str]]:
        code = comparable("", name[1])
        return -max(len(commonprefix([code, stem])) for stem in stems), name  # noqa: RUF071

    distinct = {(name.system, name.code.strip()) for name in present}
    return [f"{system} {code}".strip() for system, code in sorted(distinct, key=closeness)[:most]]


def _refuse_doubt(fitting: Sequence[Name]) -> None:
    systems = {name.system for name in fitting}
    if fitting and all(name.rival and name.rival not in systems for name in fitting):
        name = fitting[0]
        raise UndercodedError(
            f"The extract's code {name.code!r} could be {name.system} or {name.rival}, and nothing "
            "in it tells which; add its concept table, or list such codes under SOURCE to match "
            "them in either system."
        )
