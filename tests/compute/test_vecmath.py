import numpy as np

from undercoded.compute.vecmath import exp32, log32


def test_log_matches_numpy_across_the_range():
    x = np.geomspace(1e-30, 1e30, 5001).astype(np.float32)
    np.testing.assert_allclose([log32(v) for v in x], np.log(x.astype(float)), rtol=3e-7, atol=2e-7)


def test_exp_matches_numpy_and_saturates():
    x = np.linspace(-20, 20, 5001).astype(np.float32)
    np.testing.assert_allclose([exp32(v) for v in x], np.exp(x.astype(float)), rtol=2e-6)
    assert 0 < exp32(np.float32(-1e9)) < 1e-25
    assert np.isfinite(exp32(np.float32(1e9)))
