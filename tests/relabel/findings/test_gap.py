import numpy as np
import pytest

from undercoded.relabel.findings.gap import pool, quantiles


@pytest.mark.parametrize("n", [1, 2, 1001])
def test_quantiles_are_numpys(n):
    values = np.random.default_rng(0).normal(size=n).round(1)
    for shares in (0.01, [0, 0.3, 0.995, 1]):
        assert quantiles(values, shares) == pytest.approx(np.quantile(values, shares))


def test_cells_keep_each_groups_patients_at_its_own_coding_rate():
    rng = np.random.default_rng(0)
    odds, severity = rng.normal(size=(2, 3000))
    labelled, group = rng.random(3000) < 0.2, rng.integers(3, size=3000)
    offsets = np.array([-2.0, -1.0, 0.5])
    cells = pool(labelled, odds, severity, group, offsets)
    for j, offset in enumerate(offsets):
        own, patients = cells.offset == offset, cells.coded + cells.uncoded
        assert cells.coded[own].sum() == labelled[group == j].sum()
        assert patients[own] @ cells.odds[own] == pytest.approx(odds[group == j].sum())
