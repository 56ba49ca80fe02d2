#!/usr/bin/env python3
"""Time the rows that the `programs` benchmark ran in CuPy, PyTorch and JAX, and check its results against theirs.

    programs --json programs.json --inputs DIR
    python3 programs_peers.py --ours programs.json --inputs DIR --json programs_peers.json

Several processes compile the rows at once, and then one row at a time is timed. Without a GPU, `programs --small` and
`--peers numpy`, which needs SciPy, check the results. For the gradients, `--peers jax` runs on the CPU too.
"""

import argparse
import json
import multiprocessing
import os
import queue
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.pool import Pool
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import peer_pipelines
from peer_libraries import LIBRARIES
from peer_results import difference, tolerance
from peer_worker import Job, measure, warm_up

GROUPS = ("apps", "pipelines", "science", "gradients")
# Of the cores, by how long each peer takes to compile.
SHARES = {"cupy": 0.32, "torch": 0.13, "jax": 0.5, "numpy": 0.1}
MOST_CORES = 16
MEASURING_SECONDS = 20

Figures = dict[str, Any]


def attempt(worker: Pool, step: Callable[[Job], Figures], job: Job, seconds: float) -> Figures:
    try:
        return worker.apply_async(step, (job,)).get(max(seconds, 0))
    except multiprocessing.TimeoutError:
        # It must not share the GPU with the rows that are timed next.
        worker.terminate()
        return {"error": "out of time, or its process died"}
    except Exception as error:  # noqa: BLE001 - a peer may raise anything, and costs only its own row
        return {"error": f"{type(error).__name__}: {error}"[:300]}


def peers_row(name: str) -> str:
    """All forms of a row, such as `adi` and `adi:loop`, are set beside the same row of the peers."""
    return name.partition(":")[0]


def jobs_of(peer: str, ours: Figures, report: Figures, inputs: Path) -> list[Job]:
    """The rows that `report` has no time for."""
    jobs = {}
    for group in GROUPS:
        if group == "gradients" and not hasattr(LIBRARIES[peer], "gradient"):
            continue
        # The rows that take longest to compile come last in their groups.
        for form, row in reversed(ours[group].items()):
            name = peers_row(form)
            if "us" not in report[group].setdefault(name, {}).get(peer, {}):
                files = [inputs / f"{name}.{k}.npy" for k in range(row.get("inputs", 0))]
                jobs[name] = Job(peer, group, name, ours["small"], files)
    return list(jobs.values())


def run_peers(ours: Figures, report: Figures, peers: list[str], inputs: Path, seconds: float) -> None:
    """Adds the figures of each group, row and peer to `report`."""
    start = time.monotonic()
    owners: list[tuple[Job, Pool]] = []

    def drain(worker: Pool, jobs: queue.SimpleQueue[Job]) -> None:
        while True:
            try:
                job = jobs.get_nowait()
            except queue.Empty:
                return
            report[job.group][job.name][job.peer] = attempt(worker, warm_up, job, start + seconds - time.monotonic())
            owners.append((job, worker))

    workers = []
    for peer in peers:
        jobs: queue.SimpleQueue[Job] = queue.SimpleQueue()
        for job in jobs_of(peer, ours, report, inputs):
            jobs.put(job)
        count = round(SHARES[peer] * min(os.cpu_count() or 1, MOST_CORES))
        workers += [
            (multiprocessing.get_context("spawn").Pool(1), jobs) for _ in range(min(max(count, 1), jobs.qsize()))
        ]
    with ThreadPoolExecutor(max(len(workers), 1)) as threads:
        for drained in [threads.submit(drain, *worker) for worker in workers]:
            drained.result()
    print(f"warmed up after {time.monotonic() - start:.0f} s", flush=True)

    for job, worker in owners:
        row = report[job.group][job.name][job.peer]
        if "error" not in row:
            row |= attempt(worker, measure, job, MEASURING_SECONDS)
    for worker, _ in workers:
        worker.terminate()
    print(f"timed after {time.monotonic() - start:.0f} s")


def tabulate(ours: Figures, report: Figures, peers: list[str]) -> list[str]:
    """Prints the table, and returns what went wrong."""
    paths = (peer_pipelines.SMALL if ours["small"] else peer_pipelines.FULL).paths
    faults = []
    titles = "".join(f"{who:>9}" for who in ("ours", *peers))
    print(f"{'us':26}{titles}{'ours/best':>11}{'first ms':>10}{'error':>9}{'/first form':>13}")
    for group in GROUPS:
        # Of each row's forms, in order.
        ratios: dict[str, list[float]] = {}
        for form, own in ours[group].items():
            name = peers_row(form)
            row = {peer: report[group].get(name, {}).get(peer, {}) for peer in peers}
            first = ours[group].get(name, {}) if form != name else {}
            faults += [f"{form} in {peer}: {figures['error']}" for peer, figures in row.items() if "error" in figures]
            errors = {
                who: difference(name, own["results"], figures["results"])
                for who, figures in (row | {name: first}).items()
                if figures.get("results")
            }
            wrong = {who: error for who, error in errors.items() if error > tolerance(group, name, paths)}
            faults += [f"{form} differs from {who} by {error:.1e}" for who, error in wrong.items()]
            faults += [] if errors else [f"{form} was compared with nothing"]
            best = min((figures["us"] for figures in row.values() if "us" in figures), default=None)
            if best:
                ratios.setdefault(name, []).append(own["us"] / best)
            times = "".join(
                f"{figures['us']:9.0f}" if "us" in figures else f"{'-':>9}" for figures in (own, *row.values())
            )
            ratio, error = f"{own['us'] / best:.2f}" if best else "-", f"{max(errors.values()):.0e}" if errors else "-"
            notes = (f"{own['us'] / first['us']:13.2f}" if first else "") + ("  MISMATCH" if wrong else "")
            print(f"{form:26}{times}{ratio:>11}{own['first_ms']:10.0f}{error:>9}{notes}")
        if ratios:
            print(f"{group}: {totals([forms[0] for forms in ratios.values()])}")
            if any(len(forms) > 1 for forms in ratios.values()):
                print(f"{group}, each in its last form: {totals([forms[-1] for forms in ratios.values()])}")
            print()
    return faults


def totals(ratios: list[float]) -> str:
    return f"worst {max(ratios):.2f}, geometric mean {1 / geometric_mean(ratios):.2f} times as fast"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--ours", type=Path, required=True, help="what `programs --json` wrote")
    parser.add_argument("--inputs", type=Path, help="what `programs --inputs` wrote; without it, nothing is run")
    parser.add_argument("--earlier", type=Path, help="what `--json` wrote before, whose rows are not run again")
    parser.add_argument("--peers", default="cupy,torch,jax")
    parser.add_argument("--json", type=Path)
    parser.add_argument("--seconds", type=float, default=300, help="the most that warming up may take")
    args = parser.parse_args()
    # `run.sh` names torch.compile too, which these rows leave out.
    peers = [peer for peer in args.peers.split(",") if peer != "compile"]
    if not peers or not set(peers) <= set(SHARES):
        parser.error(f"the peers are {', '.join(SHARES)}")
    if not (args.inputs or args.earlier):
        parser.error("give --inputs, --earlier or both")
    os.environ.setdefault("OMP_NUM_THREADS", "1")

    ours = json.loads(args.ours.read_text())
    report: Figures = {"device": ours["device"]} | {group: {} for group in GROUPS}
    if args.earlier:
        report |= json.loads(args.earlier.read_text())
        if report["device"] != ours["device"]:
            parser.error(f"{args.earlier} is from {report['device']}, and {args.ours} from {ours['device']}")
    if args.inputs:
        run_peers(ours, report, peers, args.inputs, args.seconds)
    if args.json:
        args.json.write_text(json.dumps(report))
    faults = tabulate(ours, report, peers)
    print("\n".join(faults) or "Every result agrees.")
    sys.exit(1 if faults else 0)


if __name__ == "__main__":
    main()
