"""Pool the waves of a review, each drawn in the light of those before it, into one sample.

A chart stands for the patients like it by its chance of being read in any wave. A key holds only
the chance in its own wave, so the others come from drawing up each wave's design again. If the
features have changed since, that design is not quite the one that was used. A chart's weight is
therefore scaled by the two chances in its own wave, which keeps the estimate unbiased, as in
multiple importance sampling.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from undercoded.compute.arrays import Bools, Floats, Ints
from undercoded.errors import UndercodedError
from undercoded.relabel.evidence.charts import Frame, design
from undercoded.relabel.evidence.lessons import Pupil
from undercoded.relabel.evidence.outlook import by_side

_WITNESSES = 100
_WITHDRAWN = 0.02  # Of the results, as in a corrected table. So few bias nothing.


class Wave(NamedTuple):
    """The charts of one draw, with what became of them.

    Attributes
    ----------
    rows, stratum, chance : ndarray of shape (charts,)
    answer : ndarray of shape (charts,)
        1, 0 or NaN.
    is_read : ndarray of shape (charts,)
        A chart may be read and yet give no answer.
    read_before : int
        The patients who could not be drawn, since their charts had been read.
    tested : ndarray
        Some of those who could not be drawn for having a test's result, as `some_tested` gives.
    """

    rows: Ints
    stratum: Ints
    chance: Floats
    answer: Floats
    is_read: Bools
    read_before: int
    tested: Ints

    @property
    def chance_of_answer(self) -> Floats:
        """Those who have an answer in a stratum stand in for those who have none."""
        replied = np.bincount(self.stratum, ~np.isnan(self.answer))[self.stratum]
        return np.asarray(self.chance * replied / np.bincount(self.stratum)[self.stratum])


def some_tested(frame: Frame) -> Ints:
    """Enough of each side's tested patients to tell later whether they still have their results."""
    sides = (np.flatnonzero(frame.is_tested & it) for it in (~frame.labelled, frame.labelled))
    return np.concatenate([rows[:: 1 + rows.size // _WITNESSES] for rows in sides])


def answers_in(waves: Sequence[Wave], patients: int) -> tuple[Floats, Bools]:
    """Each patient's answer, and whether their chart was read."""
    answer, is_read = np.full(patients, np.nan), np.zeros(patients, bool)
    for wave in waves:
        answer[wave.rows[wave.is_read]] = wave.answer[wave.is_read]
        is_read[wave.rows[wave.is_read]] = True
    return answer, is_read


def check_waves(waves: Sequence[Wave], patients: int) -> None:
    """Stop if a wave lacks an earlier one, since it cannot stand for that one's patients."""
    for wave in waves:
        if (read := answers_in(_before(wave, waves), patients)[1].sum()) < wave.read_before:
            raise UndercodedError(
                f"A wave was drawn after {wave.read_before:,} charts had been read, and the "
                f"earlier waves that are given have {read:,}; give every wave's sheet, each with "
                "the answers that it had, and each as a file of its own or joined in one table."
            )


def pooled_chances(waves: Sequence[Wave], first: Frame, pupil: Pupil) -> Floats:
    """(n,): each answered chart's chance over all `waves`, and NaN for the others.

    `first` is the frame before any chart was read.
    """
    n, passed_over = first.labelled.size, np.concatenate([wave.tested for wave in waves])
    if (~first.is_tested[passed_over]).sum() > _WITHDRAWN * passed_over.size:
        raise UndercodedError(
            "The charts were drawn without the patients who had a test's result, and some of those "
            "now have none; give the --truth or --rule of the run that drew them. A new --truth "
            "takes the place of a rule."
        )
    waves = sorted(waves, key=lambda wave: (wave.read_before, wave.rows.min()))
    missed, scale = np.ones(n), np.full(n, np.nan)
    for wave, again in zip(waves, _chances_again(waves, first, pupil), strict=True):
        missed *= 1 - again
        is_new = ~np.isnan(wave.answer) & np.isnan(scale[wave.rows])
        rows = wave.rows[is_new]
        scale[rows] = wave.chance_of_answer[is_new] / np.maximum(again[rows], 1e-12)
    return np.asarray(np.clip(scale * np.maximum(1 - missed, 1e-12), 0, 1))


def _chances_again(waves: Sequence[Wave], first: Frame, pupil: Pupil) -> list[Floats]:
    """Everyone's chance of an answer in each wave, had they been unread until then."""
    n = first.labelled.size
    if len(waves) == 1:  # It cancels.
        return [np.full(n, 0.5)]
    earlier = [answers_in(_before(wave, waves), n) for wave in waves]
    _, odds = pupil.learn([answer for answer, _ in earlier])
    chances = []
    for wave, (_, is_read), risk in zip(waves, earlier, expit(odds), strict=True):
        frame = first._replace(
            probability=risk if is_read.any() else first.probability,
            is_read=is_read,
            is_tested=first.is_tested & np.isin(first.labelled, first.labelled[wave.tested]),
        )
        counts = by_side(~np.isnan(wave.answer), first.labelled[wave.rows])
        counts = np.minimum(counts, frame.outlook.unread).tolist()
        chances.append(design(frame, counts[0], counts[1], np.random.default_rng(0)).chance)
    return chances


def _before(wave: Wave, waves: Sequence[Wave]) -> list[Wave]:
    return [other for other in waves if other.read_before < wave.read_before]
