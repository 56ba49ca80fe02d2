"""The charts, as SVG."""

import math

from results import PEERS, Times, best_peer, first_forms, last_forms

WON, LOST = "#0072b2", "#d55e00"
TIMES = "\N{MULTIPLICATION SIGN}"


def text(x: float, y: float, words: str, anchor: str = "start", weight: str = "normal") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}" font-weight="{weight}">{words}</text>'


def svg(width: int, height: int, parts: list[str]) -> str:
    size = f'width="{width}" height="{height}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    return "\n".join([opening, f'<rect {size} fill="white"/>', *parts, "</svg>\n"])


def arrays_chart(times: Times, device: str) -> str:
    """Each peer's time as a multiple of ours, on a logarithmic axis."""
    left, octave, top, pitch, lowest, highest = 130, 80, 70, 20, -1, 7
    width, bottom = left + octave * (highest - lowest) + 30, top + pitch * len(times)
    colours = dict(zip(PEERS, ("#009e73", "#e69f00", "#d55e00", "#0072b2"), strict=True))

    def x(multiple: float) -> int:
        return round(left + octave * (min(max(math.log2(multiple), lowest), highest) - lowest))

    def dot(x: float, y: float, peer: str) -> str:
        return f'<circle cx="{x}" cy="{y}" r="5" fill="{colours[peer]}" fill-opacity="0.8"/>'

    parts = [text(left, 22, f"Time as a multiple of gpuarray's, on an {device}. Right of the black line is slower.")]
    for number, (peer, label) in enumerate(PEERS.items()):
        parts += [dot(left + 5 + 130 * number, 43, peer), text(left + 16 + 130 * number, 47, label)]
    for number, name in enumerate(times):
        y = top + pitch * number
        parts += [f'<path d="M{left} {y}H{x(2**highest)}" stroke="#eee"/>', text(left - 10, y + 4, name, "end")]
    for multiple in (2.0**power for power in range(lowest, highest + 1)):
        stroke = "black" if multiple == 1 else "#ddd"
        parts.append(f'<path d="M{x(multiple)} {top - 10}V{bottom - 8}" stroke="{stroke}"/>')
        parts.append(text(x(multiple), bottom + 10, f"{multiple:g}{TIMES}", "middle"))
    for number, row in enumerate(times.values()):
        parts += [dot(x(row[peer] / row["ours"]), top + pitch * number, peer) for peer in PEERS if peer in row]
    return svg(width, bottom + 30, parts)


def ring(x: float, y: float) -> str:
    return f'<circle cx="{x}" cy="{y}" r="3.5" fill="white" stroke="black"/>'


def bar(start: float, end: float, y: float, colour: str) -> str:
    return f'<path d="M{start} {y}H{end}" stroke="{colour}" stroke-width="10"/>'


def panel(left: int, top: int, groups: dict[str, tuple[Times, Times]]) -> tuple[list[str], int]:
    """Groups of rows, each in its first and its last form, on one logarithmic axis. Returns the bottom too."""
    octave, pitch, lowest, highest = 22, 15, -4, 6

    def x(speedup: float) -> int:
        return round(left + octave * (min(max(math.log2(speedup), lowest), highest) - lowest))

    rows, y = [], top
    for title, (first, last) in groups.items():
        rows.append(text(left - 140, y + 4, title, weight="bold"))
        gains = {name: best_peer(row) / row["ours"] for name, row in last.items()}
        for name in sorted(gains, key=gains.__getitem__, reverse=True):
            y += pitch
            gain, as_written = gains[name], best_peer(first[name]) / first[name]["ours"]
            rows += [text(left - 5, y + 4, name, "end"), bar(x(1), x(gain), y, WON if gain >= 1 else LOST)]
            rows += [ring(x(as_written), y)] if as_written != gain else []
            rows.append(text(x(max(gain, as_written, 1)) + 7, y + 4, f"{gain:.2f}" if gain < 10 else f"{gain:.0f}"))
        y += 2 * pitch
    grid = []
    for power in range(lowest, highest + 1, 2):
        stroke, label = "#e4e4e4" if power else "black", f"1/{2**-power}" if power < 0 else f"{2**power}{TIMES}"
        grid.append(f'<path d="M{x(2**power) + 0.5} {top + 8}V{y - pitch - 5}" stroke="{stroke}"/>')
        grid.append(text(x(2**power), y - 5, label, "middle"))
    return grid + rows, y + 5


def programs_chart(sets: dict[str, Times], device: str) -> str:
    """How many times as fast as the best peer each whole program is."""
    first = {group: first_forms(times) for group, times in sets.items()}
    looping = {group.capitalize(): (first[group], last_forms(sets[group])) for group in ("apps", "pipelines")}
    # Their other forms do without NVIDIA's libraries, which the peers use.
    others = {group.capitalize(): (first[group], first[group]) for group in ("science", "gradients")}
    (left, left_bottom), (right, right_bottom) = panel(150, 75, looping), panel(560, 75, others)
    legend = [
        text(10, 22, f"Times as fast as the best of CuPy, PyTorch and JAX, on an {device}"),
        *(bar(10, 30, 43, WON), text(36, 47, "quicker"), bar(110, 130, 43, LOST), text(136, 47, "slower")),
        *(ring(215, 43), text(226, 47, "as first written, without for_loop, top_k, correlate and the like")),
    ]
    return svg(820, max(left_bottom, right_bottom), legend + left + right)
