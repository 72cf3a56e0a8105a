"""The same results from a real cluster as from this process, whatever befalls its workers."""

import os
import pickle
import socket
import sys
import time

import numpy as np
import polars as pl
import pytest

from tests.compute import probes
from undercoded import MuralForest, PUMixture, UndercodedError, ValueDistance
from undercoded.atlas.forest.trees import route
from undercoded.cli import main
from undercoded.compute.cluster import connection
from undercoded.compute.cluster.packing import pack
from undercoded.compute.parallel import parallel_map
from undercoded.compute.progress import listening
from undercoded.simulate import demo_cohort
from undercoded.workflows.inputs import prepare

distributed = pytest.importorskip("distributed")

COHORT = demo_cohort(300, 1200)


@pytest.fixture
def connect(cluster):
    def connect():
        client = distributed.Client(cluster.address)
        client.wait_for_workers(2, timeout=120)
        return client

    return connect


def tasks_run(client):
    """By each worker, since it started."""
    return client.run(lambda dask_worker: dask_worker.state.executed_count)


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def run(*arguments):
    main([str(argument) for argument in arguments])


def test_tasks_run_on_every_worker_while_a_client_is_open(connect):
    with connect() as client:
        assert set(parallel_map(probes.where, range(8))) == set(client.run(os.getpid).values())
        assert set(parallel_map(probes.where, range(8), local=True)) == {os.getpid()}
        own, used = client.submit(probes.nested).result()
        assert used == {own}
        with pytest.raises(ZeroDivisionError):
            parallel_map(probes.fail, range(4))
    assert set(parallel_map(probes.where, range(8))) == {os.getpid()}


def test_workers_compute_as_this_process_would(connect):
    table = np.asfortranarray(np.ones((9, 3)))
    with connect():
        assert set().union(*parallel_map(probes.blas_threads, range(4))) <= {1}
        assert parallel_map(probes.layout, [table[:4], table[4:]]) == [(True, True)] * 2
    assert b"numba" not in pack(route)
    assert pickle.loads(pack(route)) is route


def test_each_worker_gets_the_data_once_and_keeps_it_no_longer_than_we_do(connect, monkeypatch):
    monkeypatch.setattr("undercoded.compute.cluster.dispatch._SECONDS_A_ROLL_CALL", 0.01)

    def received(dask_worker):
        return sum(transfer["total"] for transfer in dask_worker.transfer_incoming_log)

    def held(dask_worker):
        return dask_worker.state.nbytes

    rows = np.ones(2_000_000)
    with connect() as client:
        before, sent = sum(client.run(received).values()), []
        submit = client.submit
        client.submit = lambda *call, **options: (
            sent.extend(len(part) for part in call if isinstance(part, bytes))
            or submit(*call, **options)
        )
        for _ in range(4):
            assert parallel_map(probes.total, range(4), {"rows": rows})[3] == len(rows) + 3
            time.sleep(0.15)
        assert round(sum(sent) / rows.nbytes, 1) == 1
        assert round((sum(client.run(received).values()) - before) / rows.nbytes, 1) == 1
        del rows
        eventually(lambda: sum(client.run(held).values()) < 1e6)


def test_a_table_is_read_here(connect):
    with connect() as client:
        before = tasks_run(client)
        assert prepare(COHORT.X.with_row_index("patient_id")).features.width == 5
        assert tasks_run(client) == before


def fitted(**options):
    model = PUMixture(draws=100, max_draws=100, **options).fit(COHORT.X, COHORT.labelled)
    return model.draws_["hidden_share"], model.probability_


def neighbours(distance):
    return distance.fit(COHORT.X).kneighbors()


@pytest.mark.parametrize(
    "compute",
    [
        lambda: fitted(family="flexible"),
        lambda: fitted(sampler="consensus", shards=3),
        lambda: neighbours(MuralForest(n_estimators=30)),
        lambda: neighbours(ValueDistance()),
    ],
    ids=["flexible", "consensus", "forest", "values"],
)
def test_estimators_give_the_local_results(connect, compute):
    here = compute()
    with connect() as client:
        before = tasks_run(client)
        np.testing.assert_equal(compute(), here)
        assert all(count > before[worker] for worker, count in tasks_run(client).items())


@pytest.mark.parametrize(
    "command", [("relabel", "--label", "coded", "--family", "t"), ("map", "--exclude", "coded")]
)
def test_commands_write_the_local_results(cluster, connect, command, tmp_path):
    table, many = tmp_path / "cohort.csv", tmp_path / "many.parquet"
    COHORT.X.with_columns(coded=COHORT.labelled)[:800].write_csv(table)
    demo_cohort(1, 9000, seed=1).X.write_parquet(many)

    def count_tasks():
        with connect() as client:
            return sum(tasks_run(client).values())

    def written(out, *options):
        run(command[0], table, *command[1:], "--out", out, *options)
        counts = [count_tasks()]
        run("score", out / "model.undercoded", many, "--out", out / "scores.csv", *options)
        files = [pl.read_csv(out / name).rows() for name in ("patients.csv", "scores.csv")]
        return files, [*counts, count_tasks()]

    here, (idle, _) = written(tmp_path / "here")
    there, (after_fit, after_score) = written(tmp_path / "there", "--scheduler", cluster.address)
    assert there == here
    assert idle < after_fit < after_score


def test_compare_writes_the_local_results(cluster, connect, tmp_path):
    table = tmp_path / "cohort.csv"
    COHORT.X.with_columns(coded=COHORT.labelled)[:800].write_csv(table)

    def written(out, *options):
        run("compare", table, "--by", "coded", "--permutations", 99, "--out", out, *options)
        with connect() as client:
            return (out / "importances.csv").read_text(), sum(tasks_run(client).values())

    here, idle = written(tmp_path / "here")
    there, busy = written(tmp_path / "there", "--scheduler", cluster.address)
    assert there == here
    assert busy > idle


def test_a_worker_of_another_release_is_named(connect, monkeypatch):
    class Newer:
        def __call__(self, _):
            return "99"

        def __reduce__(self):  # The workers still call the real function.
            return getattr, (sys.modules["importlib.metadata"], "version")

    monkeypatch.setattr(connection, "version", Newer())
    with connect(), pytest.raises(UndercodedError, match=r"127.0.0.1.* install undercoded 99"):
        parallel_map(probes.where, range(4))


def test_killed_workers_change_no_result(cluster, connect):
    here, data = fitted(family="t"), {"rows": np.ones(10_000)}
    with connect() as client:
        victims = list(client.run(os.getpid).values())

        def kill_one_in(wanted):
            alive = [victims.pop()]

            def listener(stage, done, _):
                if stage == wanted and done and alive:
                    cluster.kill(alive.pop())

            return listening(listener)

        with kill_one_in("Sampling the posterior"):
            np.testing.assert_equal(fitted(family="t"), here)
        assert len(client.nthreads()) == 1
        # The last one dies with tasks under way and the only copy of the data.
        with kill_one_in("Adding"):
            cluster.add_worker()
            sums = parallel_map(probes.slowly, range(20), data, stage="Adding")
        assert sums == [*range(10_000, 10_020)]
        cluster.add_worker()


def test_a_scheduler_without_workers_or_lost_is_explained(bare_scheduler, monkeypatch):
    with connection.connected(bare_scheduler.address):
        with monkeypatch.context() as patch:
            patch.setattr(connection, "_SECONDS_WITHOUT_WORKERS", 0)
            with pytest.raises(UndercodedError, match="has had no worker"):
                parallel_map(probes.where, range(4))
        with (
            listening(lambda *_: bare_scheduler.scheduler.kill()),
            pytest.raises(UndercodedError, match="was lost"),
        ):
            parallel_map(probes.where, range(4))


def refusal(capsys, tmp_path, address):
    with pytest.raises(SystemExit, match="1"):
        run("map", tmp_path / "table.csv", "--out", tmp_path / "out", "--scheduler", address)
    assert not (tmp_path / "out").exists()
    (line,) = capsys.readouterr().err.splitlines()
    return line


@pytest.fixture
def closed_port():
    with socket.socket() as reserved:  # Bound, so that nobody else can take it, but not listening.
        reserved.bind(("127.0.0.1", 0))
        yield reserved.getsockname()[1]


@pytest.mark.parametrize("scheme", ["tcp", "http"])
def test_an_unreachable_scheduler_is_explained(scheme, closed_port, capsys, tmp_path, monkeypatch):
    monkeypatch.setattr(connection, "_SECONDS_TO_CONNECT", 0.5)
    address = f"{scheme}://127.0.0.1:{closed_port}"
    assert f"Cannot reach a Dask scheduler at {address!r}" in refusal(capsys, tmp_path, address)


def test_a_missing_extra_is_named(closed_port, capsys, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "extra named dask" in refusal(capsys, tmp_path, f"tcp://127.0.0.1:{closed_port}")
