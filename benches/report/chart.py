"""The chart of the array workloads, as SVG."""

import math

from results import PEERS, Times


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
