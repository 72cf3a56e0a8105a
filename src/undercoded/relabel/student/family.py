"""The t family for one table's columns."""

from typing import NamedTuple

import numpy as np

from undercoded.compute.arrays import Array, Floats, Ints
from undercoded.relabel.family import Axes
from undercoded.relabel.patients import Patients
from undercoded.relabel.prior import Prior
from undercoded.relabel.sampling.target import SHARE, evaluate
from undercoded.relabel.strata import Strata
from undercoded.relabel.student.position import Index, to_parameters
from undercoded.relabel.student.posterior import StudentTarget, log_joints
from undercoded.relabel.student.rows import arrange
from undercoded.relabel.student.transform import LabTransform
from undercoded.table.features import Column


class StudentFamily(NamedTuple):
    """`labs` are the numeric columns. The categories form the `strata`."""

    labs: Ints
    lab_scale: LabTransform
    strata: Strata

    @property
    def name(self) -> str:
        return "t"

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of strata and of labs."""
        return len(self.strata.rules), len(self.labs)

    @property
    def at(self) -> Index:
        return Index.of(*self.shape)

    def notes(self, patients: Patients) -> list[str]:
        """Sentences on the strata that were pooled and the labs that were transformed."""
        return self.strata.note(patients) + [
            f"{patients.columns[j].name} is skewed, and got a Yeo-Johnson power of {power:.2f}."
            for j, power in zip(self.labs, self.lab_scale.power, strict=True)
            if power != 1
        ]

    def standardise(self, values: Floats) -> Floats:
        return self.lab_scale.apply(values[:, self.labs])

    def share_prior(self, prior: Prior) -> tuple[float, float]:
        return prior.hidden_share

    def target(self, patients: Patients, prior: Prior) -> StudentTarget:
        labs, strata = self.standardise(patients.values), self.strata.assign(patients.values)
        rows, _ = arrange(labs, strata, patients.labelled, patients.counts_for)
        return StudentTarget.of(rows, self.strata.group, prior)

    def rough_sd(self, patients: Patients) -> Floats:
        at, stratum = self.at, self.strata.assign(patients.values)
        size = np.bincount(stratum, minlength=self.shape[0]) / 2 + 10
        precision = np.empty(at.size)
        for j, its_size in enumerate(size):
            for block in at.location, at.root, at.freedom:
                precision[block[:, j]] = its_size
        precision[SHARE], precision[at.ratios] = size.sum() / 2, size[1:] / 2
        return precision**-0.5

    def log_odds(self, values: Floats, positions: Floats) -> Array:
        joint = self.log_joints(values, positions)
        return np.asarray(joint[:, 0] - joint[:, 1])

    def log_joints(self, values: Floats, positions: Floats) -> Array:
        """(positions, 2, rows): the log of each class's share of U times its density.

        A row whose stratum is unknown gets the sum over the strata that it may be in.
        """
        row, stratum = np.nonzero(self.strata.candidates(values).T)
        rows, order = arrange(self.standardise(values)[row], stratum, np.zeros(len(row), bool))
        joint = np.empty((len(positions), 2, len(row)), dtype=np.float32)
        log_joints(rows, self.at, np.ascontiguousarray(positions), order, joint)
        if len(row) == len(values):
            return joint
        firsts = np.flatnonzero(np.diff(row, prepend=-1))
        return np.asarray(np.logaddexp.reduceat(joint, firsts, axis=2))

    def log_prior(self, positions: Floats, prior: Prior) -> Floats:
        nobody, _ = arrange(np.empty((0, len(self.labs))), np.empty(0, int), np.empty(0, bool))
        target = StudentTarget.of(nobody, self.strata.group, prior)
        return np.array([evaluate(target, position)[0] for position in positions])

    def realise(self, shares: Floats, variance: float, rng: np.random.Generator) -> Floats:
        return shares

    def axes(self, columns: tuple[Column, ...]) -> Axes:
        component, labs = ["class", "stratum"], [columns[j].name for j in self.labs]
        dims = {"stratum_share": component, "degrees_of_freedom": component}
        dims |= {"location": [*component, "lab"], "scatter": [*component, "lab", "other_lab"]}
        labels = {"class": ["case", "non-case"], "stratum": self.strata.names(columns)}
        return dims, labels | {"lab": labs, "other_lab": labs}

    def parameters(self, positions: Floats) -> dict[str, Floats]:
        parameters = to_parameters(positions, self.at)
        named = parameters._replace(location=self.lab_scale.invert(parameters.location))._asdict()
        del named["hidden_share"]
        if self.shape[0] == 1:
            del named["stratum_share"]
        return named
