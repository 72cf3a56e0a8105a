"""What the data can say, with the reasons in a clinician's words."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from undercoded.relabel.estimate import Estimate
from undercoded.relabel.sampling.convergence import Convergence
from undercoded.relabel.selection import Selection

Status = Literal["ok", "weak", "at_least", "not_identified"]

POOR_AUC = 0.6
_SLIGHT, WIDE, _VERY_WIDE, _HOPELESSLY_WIDE = 0.03, 0.2, 0.55, 0.7
_HOPELESS_RHAT = 1.2
_FEW_LABELLED = 30
_DISAGREEMENT, _CLEAR_LEAD = 0.05, 2
_EVERYONE = 0.99

_OF_FLOOR = (
    "The floor assumes that the codes are true, and that the cases with the plainest signs are "
    "coded at least as often as the others."
)
_OF_RANDOM_CODING = (
    "The estimate assumes that cases are coded at random and that every code is true, which no fit "
    "can test. If sicker patients are likelier to be coded, more cases are hidden than it says."
)


class Verdict(NamedTuple):
    """How far a result can be trusted.

    Attributes
    ----------
    status : {"at_least", "ok", "weak", "not_identified"}
        "at_least" is a floor, with no upper limit. "ok" and "weak" are estimates, which need a
        level. With "not_identified" the data cannot tell, and nobody is relabelled.
    reasons : tuple of str
        The gravest first.
    assumption : str
        What the result takes for granted.
    """

    status: Status
    reasons: tuple[str, ...]
    assumption: str


class Doubt(NamedTuple):
    """A fault of the mixture. One that `is_fatal` leaves it unable to say who is a case."""

    reason: str
    is_fatal: bool = False
    is_of_ranking: bool = True  # Else it concerns only the level, which evidence replaces.


def doubts_about(
    selection: Selection,
    convergence: Convergence,
    share: Estimate,
    n_labelled: int,
    follow_diagnosis: Sequence[str],
    *,
    is_coded_at_random: bool,
) -> list[Doubt]:
    """Every doubt about a mixture whose hidden share is `share`, the fatal ones first."""
    doubts = [
        *_separation(selection, share, n_labelled),
        *_width(share, selection.chosen.auc, is_coded_at_random),
        *_computation(convergence),
        *_shape(selection, share, is_coded_at_random),
        *map(_following, follow_diagnosis),
    ]
    return sorted(doubts, key=lambda doubt: not doubt.is_fatal)


def judge(doubts: Sequence[Doubt], auc: float, *, is_coded_at_random: bool) -> Verdict:
    """The verdict on what the codes alone give."""
    reasons = tuple(doubt.reason for doubt in doubts)
    assumption = _OF_RANDOM_CODING if is_coded_at_random else _OF_FLOOR
    if any(doubt.is_fatal for doubt in doubts):
        return Verdict("not_identified", reasons, assumption)
    if not is_coded_at_random:
        why = "How many more cases there are hangs on who gets coded, which codes cannot show."
        return Verdict("at_least", (*reasons, why), assumption)
    if doubts:
        return Verdict("weak", reasons, assumption)
    merits = (
        "The features tell coded patients from the rest, also among patients whom the fit had not "
        f"seen (AUC {auc:.2f}).",
        "The computation settled, and the interval is narrow enough to use.",
    )
    return Verdict("ok", merits, assumption)


def _separation(selection: Selection, share: Estimate, n_labelled: int) -> Iterator[Doubt]:
    auc = f"AUC {selection.chosen.auc:.2f} on patients whom the fit had not seen"
    is_few = n_labelled < _FEW_LABELLED
    if not selection.has_signal:
        yield Doubt(
            f"These features do not tell coded patients from the rest better than chance ({auc}), "
            "so they cannot say who else has the disease. "
            + ("Add coded patients." if is_few else "Add labs that the disease changes."),
            is_fatal=True,
        )
    elif share.high > _EVERYONE:
        # The interval can be narrow here, so no other rule would doubt it.
        yield Doubt(
            "The fit allows that every uncoded patient has the disease, which only says that they "
            "look like the coded ones. Add labs that the disease changes, or healthier patients.",
            is_fatal=True,
        )
    elif selection.chosen.auc < POOR_AUC:
        yield Doubt(f"These features barely tell coded patients from the rest ({auc}).")
    if is_few:
        yield Doubt(f"Fewer than {_FEW_LABELLED} coded patients show what the disease looks like.")


def _width(share: Estimate, auc: float, is_coded_at_random: bool) -> Iterator[Doubt]:
    width = share.high - share.low
    # Where the features do rank patients, a loose total still leaves their labels of use.
    is_fatal = width > (_VERY_WIDE if auc < POOR_AUC else _HOPELESSLY_WIDE)
    is_loose = width > WIDE or (width > _SLIGHT and share.high > 3 * share.low)
    if is_loose and is_coded_at_random:
        yield Doubt(f"The {anywhere(share)}", is_fatal, is_of_ranking=False)
    elif is_fatal:  # Short of that, a floor has allowed for the width.
        reason = "The fit cannot tell whether few of the uncoded have the disease, or most."
        yield Doubt(reason, is_fatal, is_of_ranking=False)


def anywhere(share: Estimate) -> str:
    return (
        "share of uncoded patients who have the disease could be anywhere from "
        f"{share.low:.0%} to {share.high:.0%}."
    )


def _computation(convergence: Convergence) -> Iterator[Doubt]:
    if not convergence.converged:
        yield Doubt(
            "The computation had not settled when it reached its limit (R-hat "
            f"{convergence.rhat:.2f}, effective draws {convergence.ess:,.0f}), so another run "
            "may give another answer.",
            is_fatal=convergence.rhat > _HOPELESS_RHAT,
        )


def _shape(selection: Selection, share: Estimate, is_coded_at_random: bool) -> Iterator[Doubt]:
    if selection.fits_badly:
        yield Doubt(
            "The labs do not follow the t shape that this family assumes, so it may take the "
            "tail of the healthy for disease, and its interval is too narrow. "
            "Use the flexible family."
        )
    rival = selection.rival
    if rival and rival.has_signal and selection.chosen.lead_over(rival) < _CLEAR_LEAD:
        margin = max(_DISAGREEMENT, (share.high - share.low) / 2)
        is_above = rival.hidden_share >= share.high + margin  # Which is no doubt of a floor.
        if rival.hidden_share <= share.low - margin or (is_above and is_coded_at_random):
            yield Doubt(
                f"The {rival.family.name} family fits about as well or better, and puts the "
                f"hidden share near {rival.hidden_share:.0%}: the answer hangs on the model.",
                is_of_ranking=False,
            )


def _following(column: str) -> Doubt:
    return Doubt(
        f"{column} probably follows the diagnosis, as a drug or a referral does: it goes with the "
        "code far more than the other features explain. If so, leave it out, since it hides the "
        "uncoded cases and spoils their ranking."
    )
