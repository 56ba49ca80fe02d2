"""The rows of `science/` and `gradients.rs`, written once for all the peers. Each takes a library and our inputs."""

from collections.abc import Sequence
from functools import partial

from peer_libraries import Array, NumPy, Program

SCIENCE: dict[str, Program] = {
    "fft_rows_1024": lambda o, x: o.fft.fft(x),
    "fft_rows_1009": lambda o, x: o.fft.fft(x),
    "fft_long": lambda o, x: o.fft.fft(x),
    "fft_3d_f64": lambda o, x: o.fft.fftn(x),
    "rfft_2d": lambda o, x: o.fft.rfft2(x),
    "fft_filter": lambda o, x, response: o.fft.ifft(o.fft.fft(x) * response),
    "power_spectrum": lambda o, x, window: (abs(o.fft.rfft(x * window)) ** 2).mean(0),
    "solve_4096": lambda o, a, b: o.linalg.solve(a, b),
    "cholesky_4096": lambda o, a: o.linalg.cholesky(a),
    "eigh_1024": lambda o, a: o.linalg.eigh(a),
    "qr_tall": lambda o, a: o.linalg.qr(a),
    "svd_512": lambda o, a: o.linalg.svd(a, full_matrices=False),
    "solve_many_8": lambda o, a, b: o.linalg.solve(a, b),
    "inv_many_4": lambda o, a: o.linalg.inv(a),
    "eigh_many_3": lambda o, a: o.linalg.eigh(a),
    "cholesky_many_16": lambda o, a: o.linalg.cholesky(a),
    "einsum_chain": lambda o, x, w, y: o.einsum("bij,jk,bik->bi", x, w, y),
    "einsum_heads": lambda o, q, k: o.einsum("bqhd,bkhd->bhqk", q, k),
    "cross_3": lambda o, a, b: o.linalg.cross(a, b),
    "kron": lambda o, a, b: o.kron(a, b),
    "upsample_2": lambda o, x: o.repeat(o.repeat(x, 2, 0), 2, 1),
    "histogram_256": lambda o, x: o.count_between(x, 256, -4.0, 4.0),
    "segment_max": lambda o, x, labels: o.segment_max(x, labels, 1000),
    "median": lambda o, x: o.median(x),
}


def rosenbrock(o: NumPy, x: Array) -> Array:
    return (100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum()


def network(o: NumPy, w1: Array, w2: Array, x: Array, y: Array) -> Array:
    z = o.tanh(x @ w1) @ w2
    return (o.log(o.exp(z).sum(1)) - (z * y).sum(1)).mean()


def layer_norm(o: NumPy, x: Array, gain: Array) -> Array:
    centred = x - x.mean(1)[:, None]
    return o.tanh(centred / o.sqrt((centred * centred).mean(1)[:, None] + 1e-5) * gain).sum()


def pendulum(o: NumPy, stiffness: Array, start: Array) -> Array:
    def step(_: int, state: Sequence[Array]) -> Sequence[Array]:
        angle, speed = state
        speed = speed - 0.01 * (1 + stiffness * stiffness) * o.sin(angle)
        return angle + 0.01 * speed, speed

    return (o.loop(0, 200, step, (start, 0 * start), unroll=8)[0] ** 2).sum()


# Each loss, and in how many of its first inputs the gradient is taken.
LOSSES: dict[str, tuple[Program, int]] = {
    "grad_rosenbrock": (rosenbrock, 1),
    "grad_network": (network, 2),
    "grad_layer_norm": (layer_norm, 2),
    "grad_pendulum": (pendulum, 2),
}


def program(o: NumPy, name: str) -> Program:
    if name in SCIENCE:
        return partial(SCIENCE[name], o)
    loss, leading = LOSSES[name]
    return o.gradient(partial(loss, o), leading)
