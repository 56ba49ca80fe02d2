"""The files that one `run.sh bench --json DIR` wrote."""

import json
import re
from pathlib import Path
from typing import Any

PEERS = {"cupy": "CuPy", "torch": "PyTorch", "compile": "torch.compile", "jax": "JAX"}
PROGRAM_PEERS = ["cupy", "torch", "jax"]
SETS = ["apps", "pipelines", "science", "gradients"]
PROGRAMS = Path(__file__).parent.parent / "programs"
CASES = Path(__file__).parent.parent / "sweep" / "cases.txt"

# For each row, microseconds by library; ours is "ours".
Times = dict[str, dict[str, float]]


class UnusableRun(Exception):
    pass


def sweep_cases() -> list[str]:
    return [line for line in CASES.read_text().splitlines() if line and not line.startswith("#")]


def program_names(group: str) -> list[str]:
    """The rows of one of the sets, in all their forms."""
    files = sorted([*PROGRAMS.glob(f"{group}.rs"), *PROGRAMS.glob(f"{group}/*.rs")])
    lists = (re.findall(r"const ALL:.*?;$", file.read_text(), re.DOTALL | re.MULTILINE) for file in files)
    return [name for found in lists for name in re.findall(r'\("([\w:]+)",', "".join(found))]


def program_times(ours: Any, peers: Any) -> dict[str, Times]:
    """By set. CuPy has no gradients."""
    return {
        group: {
            name: {"ours": ours[group][name]["us"]}
            | {
                peer: peers[group][name.partition(":")[0]][peer]["us"]
                for peer in PROGRAM_PEERS
                if (group, peer) != ("gradients", "cupy")
            }
            for name in [*ours[group], *program_names(group)]
        }
        for group in SETS
    }


def first_forms(times: Times) -> Times:
    return {name: row for name, row in times.items() if ":" not in name}


def last_forms(times: Times) -> Times:
    return {name.partition(":")[0]: row for name, row in times.items()}


def best_peer(row: dict[str, float]) -> float:
    return min(row[peer] for peer in PEERS if peer in row)


def ratios(times: Times) -> list[float]:
    return [row["ours"] / best_peer(row) for row in times.values()]


class Results:
    """A whole run, in which nothing failed."""

    def __init__(self, folder: Path) -> None:
        def read(name: str) -> Any:
            path = folder / f"{name}.json"
            try:
                return json.loads(path.read_text())
            except (OSError, ValueError) as error:
                raise UnusableRun(f"cannot read {path}: {error}") from None

        if not (folder / "run.json").exists():
            raise UnusableRun(f"{folder} has no run.json, which `run.sh bench` writes when it ends")
        self.run = read("run")
        if not self.run["build"].endswith("release profile"):
            raise UnusableRun(f"the bundle ({self.run['build']}) was not built for speed")
        if self.run["failed"]:
            raise UnusableRun(f"{self.run['failed']} of the run's benchmarks failed")
        self.ours, self.cached, self.peers = read("ours"), read("cached"), read("peers")
        self.matmul, self.matmul_peer = read("matmul"), read("matmul_peer")
        self.swept, self.function, self.host = read("sweep"), read("function"), read("host")
        self.programs, program_peers = read("programs"), read("programs_peers")
        self.batch, self.rust_kernels = read("batch"), read("rust_kernels")
        measured = (
            self.batch,
            self.rust_kernels,
            self.programs,
            program_peers,
            self.ours,
            self.cached,
            self.peers,
            self.matmul,
            self.matmul_peer,
            self.swept,
            self.function,
            self.host,
        )
        devices = sorted({file["device"] for file in measured})
        if len(devices) > 1:
            raise UnusableRun(f"the files are from several devices: {', '.join(devices)}")
        self.device: str = devices[0]

        ours, peers = self.ours["workloads"], self.peers["workloads"]
        self.arrays: Times = {
            name: {"ours": ours[name]["ours"]["us"]} | {peer: peers[name][peer]["us"] for peer in PEERS}
            for name in ours | peers
        }
        self.sets = program_times(self.programs, program_peers)
        # A peer that cannot run a case has no figure for it.
        peers = read("sweep_peers")["cases"]
        self.sweep: Times = {
            case: {"ours": self.swept["cases"][case]["us"]}
            | {who: us for who, us in peers[case].items() if who in PEERS}
            for case in sweep_cases()
        }
        for peer, label in PEERS.items():
            missing = sum(peer not in row for row in self.sweep.values())
            if missing > len(self.sweep) / 10:
                raise UnusableRun(f"{label} has no figure for {missing} of the sweep's cases")
