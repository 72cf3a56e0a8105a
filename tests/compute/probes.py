"""Tasks that tell where and how they ran. Workers import them from here."""

import os
import time

from threadpoolctl import threadpool_info

from undercoded.compute.parallel import parallel_map


def where(*_):
    return os.getpid()


def total(data, task):
    return data["rows"].sum() + task


def slowly(data, task):
    time.sleep(0.05)
    return total(data, task)


def blas_threads(_):
    return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}


def layout(array):
    return array.flags.writeable, array.strides[0] < array.strides[1]


def nested():
    from distributed import get_client

    get_client()
    return os.getpid(), set(parallel_map(where, range(8)))


def fail(task):
    raise ZeroDivisionError(task)
