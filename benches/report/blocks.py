"""The Markdown of each block of figures."""

import math
import textwrap
from collections.abc import Iterable, Sequence
from itertools import pairwise
from statistics import geometric_mean

from results import PEERS, PROGRAM_PEERS, SETS, Results, Times, best_peer, first_forms, last_forms, ratios

REDUCTIONS = ["sum", "sq_distance", "argmax", "sum_axis0", "sum_axis1", "sum_narrow", "softmax", "nearest"]
COPIES = {"64kib": "64 KiB", "1mib": "1 MiB", "16mib": "16 MiB", "512mib": "512 MiB"}


def figure(us: float) -> str:
    return f"{us:.1f}" if us < 100 else f"{us:,.0f}"


def three_digits(value: float) -> str:
    return f"{value:.2f}" if value < 10 else figure(value)


def span(values: Sequence[float], digits: int) -> str:
    least, most = (f"{value:.{digits}f}" for value in (min(values), max(values)))
    return least if least == most else f"{least} to {most}"


def paragraph(text: str) -> str:
    return textwrap.fill(text, 125, break_on_hyphens=False) + "\n"


def table(heading: Sequence[str], rows: Iterable[Sequence[str]], words: Sequence[int] = (0,)) -> str:
    """Every column but those in `words` is aligned to the right."""
    lines = [heading, ["---" if column in words else "---:" for column in range(len(heading))], *rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def speedup(times: Times) -> str:
    return f"{1 / geometric_mean(ratios(times)):.2f}"


def worst(times: Times) -> str:
    return f"{max(ratios(times)):.2f}"


def comparison(times: Times, extra: str, extras: dict[str, str], peers: Sequence[str] = tuple(PEERS)) -> str:
    def cells(row: dict[str, float]) -> list[str]:
        shown = {name: f"**{figure(us)}**" if us == min(row.values()) else figure(us) for name, us in row.items()}
        return [*(shown.get(name, "") for name in ("ours", *peers)), f"{row['ours'] / best_peer(row):.2f}"]

    rows = [[name, *cells(row), extras[name]] for name, row in times.items()]
    return table(["", "gpuarray", *(PEERS[peer] for peer in peers), "gpuarray / best peer", extra], rows) + (
        f"\ngpuarray is the fastest in {sum(ratio < 1 for ratio in ratios(times))} of {len(times)} rows. Its worst ratio "
        f"is {worst(times)}, and by the geometric mean it is {speedup(times)} times as fast as the best peer.\n"
    )


def headline(results: Results) -> str:
    arrays, sweep = results.arrays, results.sweep
    return paragraph(
        f"Single expressions run at the speed of memory. Over [{len(arrays)} workloads](docs/performance.md#arrays) "
        f"gpuarray is {speedup(arrays)} times as fast as the best peer, torch.compile included, and over {len(sweep)} "
        f"[other shapes and types](docs/sweep.md) {speedup(sweep)} times, by the geometric mean. Its worst rows take "
        f"{worst(arrays)} and {worst(sweep)} times as long. [Performance](docs/performance.md) has every figure and "
        "the method."
    )


def programs_headline(results: Results) -> str:
    apps, pipelines, science, gradients = (results.sets[group] for group in SETS)
    kinds = {
        "scientific apps, as first written": first_forms(apps),
        "the same with `for_loop` and `Csr`": last_forms(apps),
        "short pipelines, as first written": first_forms(pipelines),
        "the same with `top_k`, `correlate` and the like": last_forms(pipelines),
        "transforms, solvers and statistics": first_forms(science),
        "gradients": first_forms(gradients),
    }
    heading = [
        "[whole programs](docs/performance.md#whole-programs)",
        "rows",
        "times as fast as the best peer (geometric mean)",
        "worst ratio",
    ]
    return table(heading, [[kind, str(len(times)), speedup(times), worst(times)] for kind, times in kinds.items()])


def machine(results: Results) -> str:
    run = results.run
    version = {name: ".".join(full.split(".")[:2]) for name, full in results.peers["versions"].items()}
    return paragraph(
        f"All GPU figures are from one run ({run['build']}) on one {results.device}, with driver {run['driver']}, "
        f"CUDA {run['cuda']}, CuPy {version['cupy']}, PyTorch {version['torch']} and JAX {version['jax']}, and "
        f"{run['cores']} cores of an {run['processor']}. The card copies {results.peers['copy_gb_per_s']:,.0f} GB/s."
    )


def arrays(results: Results) -> str:
    floors = {name: figure(us) if (us := row["floor_us"]) else "" for name, row in results.peers["workloads"].items()}
    return comparison(results.arrays, "floor", floors)


def programs(results: Results, group: str) -> str:
    times = first_forms(results.sets[group])
    first = {name: f"{results.programs[group][name]['first_ms']:,.0f}" for name in times}
    return comparison(
        times, "first call, ms", first, [peer for peer in PROGRAM_PEERS if peer in next(iter(times.values()))]
    )


def apps(results: Results) -> str:
    return programs(results, "apps")


def pipelines(results: Results) -> str:
    return programs(results, "pipelines")


def science(results: Results) -> str:
    return programs(results, "science")


def gradients(results: Results) -> str:
    return programs(results, "gradients")


def forms(results: Results) -> str:
    rows, totals = [], []
    for group, times in results.sets.items():
        later = [name for name in times if ":" in name]
        for name in later:
            first, ours, peer = times[name.partition(":")[0]]["ours"], times[name]["ours"], best_peer(times[name])
            first_call = f"{results.programs[group][name]['first_ms']:,.0f}"
            rows.append([name, figure(ours), figure(first), figure(peer), f"{ours / peer:.2f}", first_call])
        if later and group in ("apps", "pipelines"):
            last = last_forms(times)
            totals.append(
                f"the {group} are {speedup(last)} times as fast as the best peer, with a worst ratio of {worst(last)}"
            )
    heading = ["", "gpuarray", "its first form", "best peer", "gpuarray / best peer", "first call, ms"]
    return table(heading, rows) + "\n" + paragraph(f"With each row in its last form, {'; '.join(totals)}.")


def sweep(results: Results) -> str:
    kib = {case: f"{math.ceil(row['temporary_bytes'] / 1024):,}" for case, row in results.swept["cases"].items()}
    gaps = sum(peer not in row for row in results.sweep.values() for peer in PEERS)
    note = f"Empty cells, where a peer failed to run the case: {gaps}.\n" if gaps else ""
    return comparison(results.sweep, "temporary KiB", kib) + note


def scaling(results: Results) -> str:
    """The steepest steps between cases that differ only by a vector's being ten times as long."""
    series: dict[str, list[tuple[int, float]]] = {}
    for case, row in results.sweep.items():
        family, dtype, shape, *_ = case.split()
        if shape.isdigit():
            series.setdefault(f"{family} {dtype}", []).append((int(shape), row["ours"]))
    steps = [
        (long_us / short_us, name, round(math.log10(short)))
        for name, points in series.items()
        for (short, short_us), (long, long_us) in pairwise(sorted(points))
        if round(long / short) == 10
    ]
    steepest = [
        f"{growth:.1f} times as long (`{name}` from 10^{power})" for growth, name, power in sorted(steps)[:-3:-1]
    ]
    return paragraph(f"Of its {len(steps)} steps to ten times the data, the steepest take {' and '.join(steepest)}.")


def first_calls(results: Results) -> str:
    first = {name: row["ours"]["first_ms"] for name, row in results.ours["workloads"].items()}
    # `add_f32` starts the compiler too, and the small rows may find their kernels compiled.
    apart = [*REDUCTIONS, "chain", "cumsum", "sort", "add_f32", "small_add", "small_chain"]
    elementwise = [ms for name, ms in first.items() if name not in apart]
    cold, cached = (
        results.host["workloads"][f"first_kernel_{disk}"]["ours"]["us"] / 1e3 for disk in ("cold", "cached")
    )
    rows = [
        ["`chain`, compiled", f"{first['chain']:.0f}"],
        ["`chain`, from the disk cache", f"{results.cached['workloads']['chain']['ours']['first_ms']:.1f}"],
        ["the other elementwise rows, compiled", span(elementwise, 0)],
        ["reductions and `softmax`", span([first[name] for name in REDUCTIONS], 0)],
        ["`cumsum`, `sort`", f"{first['cumsum']:.0f}, {first['sort']:.0f}"],
        ["a `SourceModule` of one small kernel: compiled, from the disk cache", f"{cold:.0f}, {cached:.1f}"],
    ]
    return table(["", "ms"], rows)


def functions(results: Results) -> str:
    def rows(size: str) -> list[tuple[float, float]]:
        workloads = results.function["workloads"].items()
        return [(row["function"]["us"], row["eval"]["us"]) for name, row in workloads if name.endswith(size)]

    def share(size: str) -> str:
        return span([call / evaluation for call, evaluation in rows(size)], 2)

    return paragraph(
        f"On small arrays the call takes {span([call for call, _ in rows('small')], 1)} µs, which is {share('small')} "
        f"of the time. On large ones it takes {share('large')} of the time."
    )


def matmul(results: Results) -> str:
    ours, torch, size = results.matmul["workloads"], results.matmul_peer["workloads"], results.matmul["size"]

    def cells(name: str) -> list[str]:
        own = ours.get(f"{name}_built_in")
        times = [ours[name]["ours"], torch[name]["torch"], own and own["ours"]]
        return [three_digits(time["us"] / 1e3) if time else "" for time in times]

    heading = [f"{size} x {size} `matmul`, ms", f"gpuarray on {results.matmul['library']}", "PyTorch"]
    labels = {"bf16": "`bf16`", "f32": "`f32`", "tf32": "`f32` as TF32"}
    return table([*heading, "gpuarray's own kernel"], [[label, *cells(name)] for name, label in labels.items()])


def rust_kernels(results: Results) -> str:
    def cells(row: dict[str, dict[str, float]]) -> list[str]:
        rust, c = row["ours"]["us"], row["c"]["us"]
        return [three_digits(rust), three_digits(c), f"{rust / c:.2f}"]

    rows = [[name, *cells(row)] for name, row in results.rust_kernels["workloads"].items()]
    return table(["µs a call", "Rust", "CUDA C", "ratio"], rows)


def host(results: Results) -> str:
    workloads = results.host["workloads"]

    def times(name: str, contestants: Sequence[str] = ("plain", "cudarc", "ours")) -> list[str]:
        return [three_digits(workloads[name][who]["us"]) if who else "" for who in contestants]

    def rates(name: str) -> list[str]:
        return [f"{workloads[name][who]['gb_per_s']:.1f}" for who in ("plain", "cudarc", "ours")]

    rows = [
        ["launch, µs", *times("launch")],
        ["launch with the context pushed, µs", *times("launch", ["", "", "ours_pushed"])],
        ["`cuda-runtime`'s `launch!`, µs", *times("launch", ["", "", "ours_runtime"])],
        ["four slow kernels on four streams and four buffers, µs", *times("four_streams", ["", "", "ours_buffers"])],
        ["the same on four slices of one buffer, µs", *times("four_streams", ["", "", "ours_slices"])],
        ["allocate, launch, free, µs", *times("allocate_launch_free")],
        ["a kernel in a replayed graph, µs", *times("graph_kernel", ["plain", "", "ours"])],
        ["two `In` and an `Out` of 400 floats, µs", *times("in_out_400")],
        ["the same with the driver's page kept mapped, µs", *times("in_out_400", ["plain_page_kept", "", ""])],
        *([f"{size} from a slice, GB/s", *rates(f"from_slice_{name}")] for name, size in COPIES.items()),
        *([f"{size} to a new `Vec`, GB/s", *rates(f"to_vec_{name}")] for name, size in COPIES.items()),
    ]
    return table(["", "plain driver calls", "cudarc", "cuda-safe"], rows)


def batch(results: Results) -> str:
    def cells(name: str) -> list[str]:
        plain, batched = (results.batch["workloads"][name][way]["us"] for way in ("plain", "batched"))
        return [three_digits(value) for value in (plain, batched, batched / plain)]

    labels = {"evaluations": "`(&x + k).eval()`", "launches": "a `SourceModule` kernel"}
    rows = [[label, *cells(name)] for name, label in labels.items()]
    host, looped = (results.batch["conjugate_gradient"][way]["us"] for way in ("tested_on_the_host", "while_loop"))
    solver = [["conjugate gradient", *(three_digits(value) for value in (host, looped, looped / host))]]
    launches = table(["µs a launch", "plain", "in a batch", "ratio"], rows)
    return launches + "\n" + table(["µs an iteration", "tested on the host", "`while_loop`", "ratio"], solver)
