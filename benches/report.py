#!/usr/bin/env python3
"""Print the table of docs/performance.md from the folder that `run.sh bench --json DIR` wrote."""

import argparse
import json
from pathlib import Path
from statistics import geometric_mean

PEERS = {"cupy": "CuPy", "torch": "PyTorch", "compile": "torch.compile", "jax": "JAX"}


def figure(us: float) -> str:
    return f"{us:.1f}" if us < 100 else f"{us:,.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    ours, peers = (json.loads((folder / f"{name}.json").read_text()) for name in ("ours", "peers"))

    print(f"| workload | floor | gpuarray | {' | '.join(PEERS.values())} | gpuarray / best peer |")
    print("| --- |" + " ---: |" * (len(PEERS) + 3))
    ratios = []
    for name, row in peers["workloads"].items():
        own = ours["workloads"][name]["ours"]["us"]
        times = [row[peer]["us"] if peer in row else None for peer in PEERS]
        best = min(time for time in times if time is not None)
        ratios.append(own / best)
        cells = ["" if t is None else f"**{figure(t)}**" if t == min(own, best) else figure(t) for t in (own, *times)]
        floor = figure(row["floor_us"]) if row["floor_us"] else ""
        print(f"| {name} | {floor} | {' | '.join(cells)} | {ratios[-1]:.2f} |")
    print(f"\n{ours['device']}; geometric mean of the last column: {geometric_mean(ratios):.2f}")


if __name__ == "__main__":
    main()
