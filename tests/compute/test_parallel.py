import subprocess
import sys

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from tests.compute import probes
from undercoded.compute.parallel import parallel_map
from undercoded.compute.progress import listening


@pytest.mark.parametrize("count", [0, 1, 9])
def test_results_come_in_the_order_of_the_tasks(count):
    assert parallel_map(probes.total, range(count), {"rows": np.ones(5)}) == [*range(5, 5 + count)]


def test_a_stage_is_announced_task_by_task():
    heard = []
    with listening(lambda *news: heard.append(news)):
        parallel_map(probes.where, range(2), stage="Counting")
    assert heard == [("Counting", 1, 2), ("Counting", 2, 2)]


@pytest.mark.parametrize("count", [1, 4])
def test_tasks_get_one_blas_thread_and_the_user_gets_the_rest_back(count):
    with threadpool_limits(2):
        before = probes.blas_threads(None)
        assert set().union(*parallel_map(probes.blas_threads, range(count))) <= {1}
        with pytest.raises(ZeroDivisionError):
            parallel_map(probes.fail, range(count))
        assert probes.blas_threads(None) == before


def test_dask_is_not_imported_unasked():
    code = (
        "import sys, undercoded.cli; from undercoded.compute.parallel import parallel_map;"
        "parallel_map(abs, [1, 2]); sys.exit(bool({'dask', 'distributed'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
