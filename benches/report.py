#!/usr/bin/env python3
"""Write the tables of docs/performance.md and docs/sweep.md, and the chart, from what `run.sh bench --json DIR` wrote."""

import argparse
import json
import math
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import geometric_mean
from typing import Any

PEERS = {"cupy": "CuPy", "torch": "PyTorch", "compile": "torch.compile", "jax": "JAX"}
DOCS = Path(__file__).parent.parent / "docs"

# For each row, microseconds by library; ours is "ours".
Times = dict[str, dict[str, float]]


def figure(us: float) -> str:
    return f"{us:.1f}" if us < 100 else f"{us:,.0f}"


def table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [heading, ["---", *["---:"] * (len(heading) - 1)], *rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def ratio(row: dict[str, float]) -> float:
    return row["ours"] / min(row[peer] for peer in PEERS if peer in row)


def comparison(times: Times, extra: str, extras: dict[str, str]) -> str:
    def cells(row: dict[str, float]) -> list[str]:
        shown = {name: f"**{figure(us)}**" if us == min(row.values()) else figure(us) for name, us in row.items()}
        return [shown.get(name, "") for name in ("ours", *PEERS)]

    rows = [[name, *cells(row), f"{ratio(row):.2f}", extras[name]] for name, row in times.items()]
    ratios = [ratio(row) for row in times.values()]
    return table(["", "gpuarray", *PEERS.values(), "gpuarray / best peer", extra], rows) + (
        f"\ngpuarray is the fastest in {sum(r < 1 for r in ratios)} of {len(ratios)} rows. Its worst ratio is "
        f"{max(ratios):.2f}, and by the geometric mean it is {1 / geometric_mean(ratios):.2f} times as fast as the best peer.\n"
    )


def chart(times: Times, device: str) -> str:
    """Each peer's time as a multiple of ours, on a logarithmic axis."""
    left, octave, top, pitch, lowest, highest = 130, 80, 70, 20, -1, 7
    width, bottom = left + octave * (highest - lowest) + 30, top + pitch * len(times)
    colours = dict(zip(PEERS, ("#009e73", "#e69f00", "#d55e00", "#0072b2"), strict=True))

    def x(multiple: float) -> int:
        return round(left + octave * (min(max(math.log2(multiple), lowest), highest) - lowest))

    def text(x: float, y: float, words: str, anchor: str = "start") -> str:
        return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{words}</text>'

    def dot(x: float, y: float, peer: str) -> str:
        return f'<circle cx="{x}" cy="{y}" r="5" fill="{colours[peer]}" fill-opacity="0.8"/>'

    parts = [f'<rect width="{width}" height="{bottom + 30}" fill="white"/>']
    parts.append(
        text(left, 22, f"Time as a multiple of gpuarray's, on an {device}. Right of the black line is slower.")
    )
    for number, (peer, label) in enumerate(PEERS.items()):
        parts += [dot(left + 5 + 130 * number, 43, peer), text(left + 16 + 130 * number, 47, label)]
    for number, name in enumerate(times):
        y = top + pitch * number
        parts += [f'<path d="M{left} {y}H{x(2**highest)}" stroke="#eee"/>', text(left - 10, y + 4, name, "end")]
    for multiple in (2.0**power for power in range(lowest, highest + 1)):
        stroke = "black" if multiple == 1 else "#ddd"
        parts.append(f'<path d="M{x(multiple)} {top - 10}V{bottom - 8}" stroke="{stroke}"/>')
        parts.append(text(x(multiple), bottom + 10, f"{multiple:g}\N{MULTIPLICATION SIGN}", "middle"))
    for number, row in enumerate(times.values()):
        parts += [dot(x(row[peer] / row["ours"]), top + pitch * number, peer) for peer in PEERS if peer in row]
    size = f'width="{width}" height="{bottom + 30}" font-family="sans-serif" font-size="13"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {size}>', *parts, "</svg>\n"])


def replace(page: str, name: str, content: str) -> None:
    """Puts `content` between the page's `<!-- name -->` and the next `<!-- end -->`."""
    path = DOCS / page
    block = re.compile(f"<!-- {name} -->\n.*?<!-- end -->", re.DOTALL)
    text, count = block.subn(lambda _: f"<!-- {name} -->\n{content}<!-- end -->", path.read_text())
    if count != 1:
        raise SystemExit(f"{path} has no block {name}")
    path.write_text(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder

    def read(name: str) -> Any:
        return json.loads((folder / f"{name}.json").read_text())

    ours, peers = read("ours"), read("peers")["workloads"]
    times = {
        name: {who: result["us"] for who, result in (row | peers[name]).items() if who != "floor_us"}
        for name, row in ours["workloads"].items()
    }
    floors = {name: figure(row["floor_us"]) if row["floor_us"] else "" for name, row in peers.items()}
    replace("performance.md", "arrays", comparison(times, "floor", floors))
    (DOCS / "performance.svg").write_text(chart(times, ours["device"]))

    cases, peers = read("sweep")["cases"], read("sweep_peers")["cases"]
    times = {
        case: {"ours": row["us"]} | {peer: us for peer, us in peers[case].items() if peer in PEERS}
        for case, row in cases.items()
    }
    temporaries = {case: f"{math.ceil(row['temporary_bytes'] / 1024):,}" for case, row in cases.items()}
    replace("sweep.md", "sweep", comparison(times, "temporary KiB", temporaries))


if __name__ == "__main__":
    main()
