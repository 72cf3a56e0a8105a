import numpy as np

from undercoded.atlas.binning import GAP, fit_bins, fit_scores, to_codes, to_scores
from undercoded.atlas.gaps.chained import Equations, fit_equations, impute
from undercoded.table.features import encode


def test_equations_fill_numbers_and_categories_of_new_rows(clinic):
    features = encode(clinic[0])
    bins = fit_bins(features)
    codes = to_codes(bins, features.values)
    scores = fit_scores(bins, codes[::2])
    equations = fit_equations(scores, to_scores(scores, codes[::2]))
    names = clinic[0].columns
    number, category, kept = (names.index(name) for name in ("a", "ward", "lactate"))
    truth, new = codes[1::2], codes[1::2].copy()
    new[:, [number, category]] = GAP
    filled = impute(equations, new, np.arange(len(names)) != kept)
    assert np.mean(filled[:, category] == truth[:, category]) > 0.9
    assert np.corrcoef(filled[:, number], truth[:, number])[0, 1] > 0.6
    assert np.array_equal(filled[:, kept], truth[:, kept])
    assert np.array_equal(filled[new != GAP], new[new != GAP])


def test_a_gap_takes_the_first_code_that_is_nearest_to_its_prediction():
    rng = np.random.default_rng(0)
    table = np.sort(rng.normal(size=(40, GAP + 1)).round(1))
    table[np.arange(GAP + 1) >= np.linspace(1, GAP, 40).round()[:, None]] = np.nan
    nothing = np.zeros((40, 1), int), np.zeros((40, 1))
    for prediction in rng.normal(scale=2, size=(20, 40)):
        equations = Equations(np.arange(40), table, *nothing, prediction)
        (filled,) = impute(equations, np.full((1, 40), GAP, np.uint8), np.ones(40, bool))
        assert np.array_equal(filled, np.nanargmin(abs(table - prediction[:, None]), axis=1))
