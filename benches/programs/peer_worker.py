"""One process of one peer: it warms some rows up, and later times them."""

import statistics
import time
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import peer_pipelines
import peer_science
from peer_apps import APPS
from peer_libraries import LIBRARIES, NumPy
from peer_results import summaries

BATCH_SECONDS = 0.01
# A row that has taken this long gets no more batches.
ROW_SECONDS = 0.25

# Makes so many calls, and returns the seconds that one took and the last one's results.
Batch = Callable[[int], tuple[float, Any]]


class Job(NamedTuple):
    peer: str
    group: str
    name: str
    small: bool
    inputs: list[Path]


warmed: dict[str, Batch] = {}


@cache
def library(peer: str) -> NumPy:
    return LIBRARIES[peer]()


def timed(o: NumPy, call: Callable[[], Any], calls: int) -> tuple[float, Any]:
    start = time.perf_counter()
    for _ in range(calls):
        results = call()
    o.wait(results)
    return (time.perf_counter() - start) / calls, results


def app_batch(o: NumPy, job: Job) -> Batch:
    entry = APPS[job.name]
    make, program = entry.build(o, *(entry.small if job.small else entry.full))
    program = o.compile(program, entry.overwrites)

    def batch(calls: int) -> tuple[float, Any]:
        inputs = make()
        o.wait(inputs)
        return timed(o, lambda: program(*inputs), calls)

    return batch


def pipeline_batch(o: NumPy, job: Job) -> Batch:
    inputs = [o.upload(np.load(path)) for path in job.inputs]
    if job.group == "pipelines":
        rows = peer_pipelines.ROWS[job.peer](o, peer_pipelines.SMALL if job.small else peer_pipelines.FULL)
        call = rows[job.name](*inputs)
    else:
        call = partial(o.compile(peer_science.program(o, job.name)), *inputs)
    o.wait(inputs)
    return lambda calls: timed(o, call, calls)


def warm_up(job: Job) -> dict[str, Any]:
    """Compiles the row, and summarises the results of its second call."""
    o = library(job.peer)
    o.configure(for_pipelines=job.group == "pipelines")
    batch = warmed[job.name] = (app_batch if job.group == "apps" else pipeline_batch)(o, job)
    first = batch(1)[0]
    results = batch(1)[1]
    arrays = [o.download(a) for a in (results if isinstance(results, list | tuple) else [results])]
    del results
    o.release()
    return {"first_ms": first * 1e3, "results": summaries(job.group, job.name, arrays)}


def measure(job: Job) -> dict[str, Any]:
    """The median of up to five batches, after a call that fills the pool. An app's batch is one run."""
    o, batch = library(job.peer), warmed.pop(job.name)
    o.configure(for_pipelines=job.group == "pipelines")
    batch(1)
    calls = 1 if job.small or job.group == "apps" else min(max(int(BATCH_SECONDS / batch(1)[0]), 1), 50)
    times: list[float] = []
    while len(times) < 5 and sum(times) * calls < ROW_SECONDS:
        times.append(batch(calls)[0])
    del batch
    o.release()
    return {"us": statistics.median(times) * 1e6}
