"""The programs of `apps/`, with the same algorithms, sizes and inputs, written once for all the peers."""

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from peer_libraries import Array, NumPy, Program, Shape

S = np.s_
State = Sequence[Array]
# What makes the inputs, and the program that is timed.
App = tuple[Callable[[], State], Program]


class Entry(NamedTuple):
    build: Callable[..., App]
    small: Shape
    full: Shape
    overwrites: int


APPS: dict[str, Entry] = {}


def app(small: Shape, full: Shape, overwrites: int = 0) -> Callable[[Callable[..., App]], Callable[..., App]]:
    """Lists an app with its sizes. Its program may overwrite the first `overwrites` inputs."""

    def register(build: Callable[..., App]) -> Callable[..., App]:
        APPS[build.__name__] = Entry(build, small, full, overwrites)
        return build

    return register


@cache
def hashed(seed: int) -> np.ndarray:
    """One period of the integers that every input is made from."""
    at = np.arange(97 * 8191)
    return (at * (at % 97 + (31 * seed + 7)) + 1009 * seed) % 8191


def noise(seed: int) -> np.ndarray:
    return hashed(seed) / 8192.0


def cycle(o: NumPy, shape: Shape, period: np.ndarray) -> Array:
    return o.cycle(o.upload(period[: math.prod(shape)].copy()), shape)


def field(o: NumPy, shape: Shape, seed: int) -> Array:
    return cycle(o, shape, noise(seed))


def fields(o: NumPy, *shapes: Shape) -> Callable[[], State]:
    return lambda: [field(o, shape, seed) for seed, shape in enumerate(shapes, 1)]


def centred32(o: NumPy, shape: Shape, seed: int, scale: float) -> Array:
    return cycle(o, shape, ((noise(seed) - 0.5) * scale).astype("float32"))


@app((21, 3), (4096, 20), overwrites=2)
def jacobi_2d(o: NumPy, n: int, steps: int) -> App:
    def relax(to: Array, a: Array) -> Array:
        return o.set(to, S[1:-1, 1:-1], 0.2 * (a[1:-1, 1:-1] + a[1:-1, :-2] + a[1:-1, 2:] + a[2:, 1:-1] + a[:-2, 1:-1]))

    def step(_: int, state: State) -> State:
        b = relax(state[1], state[0])
        return relax(state[0], b), b

    return fields(o, (n, n), (n, n)), lambda a, b: o.loop(0, steps, step, (a, b))


@app((17, 22, 4), (4000, 4600, 20), overwrites=3)
def fdtd_2d(o: NumPy, nx: int, ny: int, steps: int) -> App:
    def program(ex: Array, ey: Array, hz: Array, source: Array) -> State:
        def step(t: int, state: State) -> State:
            ex, ey, hz = state
            ey = o.set(ey, S[0, :], source[t])
            ey = o.add(ey, S[1:, :], -0.5 * (hz[1:, :] - hz[:-1, :]))
            ex = o.add(ex, S[:, 1:], -0.5 * (hz[:, 1:] - hz[:, :-1]))
            hz = o.add(hz, S[:-1, :-1], -0.7 * (ex[:-1, 1:] - ex[:-1, :-1] + ey[1:, :-1] - ey[:-1, :-1]))
            return ex, ey, hz

        return o.loop(0, steps, step, (ex, ey, hz))

    return fields(o, (nx, ny), (nx, ny), (nx, ny), (steps,)), program


@app((9, 10, 7), (512, 512, 160))
def hdiff(o: NumPy, ni: int, nj: int, nk: int) -> App:
    def program(f: Array, weight: Array) -> State:
        lap = 4.0 * f[1:-1, 1:-1] - (f[2:, 1:-1] + f[:-2, 1:-1] + f[1:-1, 2:] + f[1:-1, :-2])
        fx = lap[1:, 1:-1] - lap[:-1, 1:-1]
        fx = o.where(fx * (f[2:-1, 2:-2] - f[1:-2, 2:-2]) > 0, 0.0, fx)
        fy = lap[1:-1, 1:] - lap[1:-1, :-1]
        fy = o.where(fy * (f[2:-2, 2:-1] - f[2:-2, 1:-2]) > 0, 0.0, fy)
        return [f[2:-2, 2:-2] - weight * (fx[1:] - fx[:-1] + fy[:, 1:] - fy[:, :-1])]

    return fields(o, (ni + 4, nj + 4, nk), (ni, nj, nk)), program


def walled(a: Array) -> State:
    return a[1:-1, 1:-1], a[1:-1, 2:], a[1:-1, :-2], a[2:, 1:-1], a[:-2, 1:-1]


def pressure_source(u: Array, v: Array, h: float, dt: float) -> Array:
    ux, uy = (u[1] - u[2]) / (2 * h), (u[3] - u[4]) / (2 * h)
    vx, vy = (v[1] - v[2]) / (2 * h), (v[3] - v[4]) / (2 * h)
    return (ux + vy) / dt - ux * ux - 2.0 * uy * vx - vy * vy


def momentum(q: Array, u: Array, v: Array, dp: Array, h: float, dt: float) -> Array:
    return (
        q[0]
        - dt / h * (u[0] * (q[0] - q[2]) + v[0] * (q[0] - q[4]))
        - dt / (2 * h) * dp
        + 0.1 * dt / (h * h) * (q[1] + q[2] + q[3] + q[4] - 4.0 * q[0])
    )


@app((15, 4, 3), (1024, 10, 50), overwrites=3)
def cavity_flow(o: NumPy, side: int, steps: int, sweeps: int) -> App:
    h = 2.0 / (side - 1)
    dt = 0.25 * h * h

    def step(_: int, state: State) -> State:
        u, v, p = state
        us, vs = walled(o.copy(u)), walled(o.copy(v))
        b = pressure_source(us, vs, h, dt)

        def sweep(number: int, p: Array) -> Array:
            _, e, w, n, s = walled(o.copy(p))
            p = o.set(p, S[1:-1, 1:-1], 0.25 * (e + w + n + s - h * h * b))
            p = o.set(p, S[:, -1], p[:, -2])
            p = o.set(p, S[0, :], p[1, :])
            p = o.set(p, S[:, 0], p[:, 1])
            return o.set(p, S[-1, :], 0.0)

        p = o.loop(0, sweeps, sweep, p)
        _, e, w, n, s = walled(p)
        u = o.set(u, S[1:-1, 1:-1], momentum(us, us, vs, e - w, h, dt))
        v = o.set(v, S[1:-1, 1:-1], momentum(vs, us, vs, n - s, h, dt))
        return o.set(u, S[-1, :], 1.0), v, p

    return lambda: [o.full((side, side), 0.0) for _ in "uvp"], lambda u, v, p: o.loop(0, steps, step, (u, v, p))


@app((12, 2), (512, 2), overwrites=1)
def adi(o: NumPy, n: int, steps: int) -> App:
    r = 0.8

    def sweep(to: Array, of: Array, at: Program) -> Array:
        def forward(j: int, state: State) -> State:
            p, q = state
            rhs = r * of[at(j, S[:-2])] + (1 - 2 * r) * of[at(j, S[1:-1])] + r * of[at(j, S[2:])]
            pivot = (1 + 2 * r) - r * p[j - 1]
            return o.set(p, j, r / pivot), o.set(q, j, (rhs + r * q[j - 1]) / pivot)

        p, q = o.loop(1, n - 1, forward, (o.full((n, n - 2), 0.0), o.full((n, n - 2), 1.0)))
        to = o.set(o.set(to, at(0, S[1:-1]), 1.0), at(-1, S[1:-1]), 1.0)

        def back(i: int, to: Array) -> Array:
            j = n - 1 - i
            return o.set(to, at(j, S[1:-1]), p[j] * to[at(j + 1, S[1:-1])] + q[j])

        return o.loop(1, n - 1, back, to)

    def step(_: int, state: State) -> State:
        v = sweep(state[1], state[0], lambda j, part: (j, part))
        return sweep(state[0], v, lambda j, part: (part, j)), v

    return fields(o, (n, n)), lambda u: o.loop(0, steps, step, (u, o.full((n, n), 1.0)))[:1]


@app((37, 45), (12000, 14000))
def atax(o: NumPy, m: int, n: int) -> App:
    return fields(o, (m, n), (n,)), lambda a, x: [(a @ x) @ a]


@app((37, 45), (12000, 14000))
def bicg(o: NumPy, m: int, n: int) -> App:
    return fields(o, (m, n), (n,), (m,)), lambda a, p, r: [r @ a, a @ p]


@app((41,), (10000,), overwrites=3)
def gemver(o: NumPy, n: int) -> App:
    def program(a: Array, x: Array, w: Array, u1: Array, v1: Array, u2: Array, v2: Array, y: Array, z: Array) -> State:
        a += u1[:, None] * v1 + u2[:, None] * v2
        x += 1.2 * (y @ a) + z
        w += 1.5 * (a @ x)
        return a, x, w

    return fields(o, (n, n), *[(n,)] * 8), program


@app((50, 19), (40000, 1000))
def correlation(o: NumPy, n: int, m: int) -> App:
    def program(data: Array) -> State:
        spread = o.column_std(data)
        z = (data - data.mean(0)) / (math.sqrt(n) * o.where(spread <= 0.1, 1.0, spread))
        return [o.unit_diagonal(z.T @ z)]

    return fields(o, (n, m)), program


@app((23,), (2048,), overwrites=1)
def floyd_warshall(o: NumPy, n: int) -> App:
    def through(k: int, p: Array) -> Array:
        return o.minimum(p, p[:, k][:, None] + p[k, :])

    return lambda: [cycle(o, (n, n), (hashed(1) + 1).astype("int32"))], lambda path: [o.loop(0, n, through, path)]


@app((40,), (2_000_000,))
def spmv(o: NumPy, n: int) -> App:
    def inputs() -> State:
        starts = (np.resize(hashed(1), n + 1) % 32).cumsum()
        starts = starts - starts[0]
        stored = int(starts[-1])
        columns = o.cast((o.positions(stored) * 7919 + cycle(o, (stored,), hashed(2))) % n, "int32")
        return o.upload(starts), columns, field(o, (stored,), 3), field(o, (n,), 4)

    def program(starts: Array, columns: Array, values: Array, x: Array) -> State:
        rows = o.searchsorted(starts, o.positions(len(values)), side="right") - 1
        return [o.tally(rows, n, values * x[columns])]

    return inputs, program


@app((20, 3), (4096, 10), overwrites=2)
def nbody(o: NumPy, n: int, steps: int) -> App:
    dt = 0.01

    def gaps(pos: Array) -> State:
        return [pos[:, k : k + 1].T - pos[:, k : k + 1] for k in range(3)]

    def program(pos: Array, vel: Array, mass: Array) -> State:
        def pull(pos: Array) -> Array:
            dx, dy, dz = gaps(pos)
            w = (dx * dx + dy * dy + dz * dz + 0.01) ** -1.5
            return o.hstack([(dx * w) @ mass, (dy * w) @ mass, (dz * w) @ mass])

        def step(t: int, state: State) -> State:
            pos, vel, acc, energy = state
            vel += acc * (dt / 2)
            pos += vel * dt
            acc = pull(pos)
            vel += acc * (dt / 2)
            dx, dy, dz = gaps(pos)
            r = o.sqrt(dx * dx + dy * dy + dz * dz)
            pair = o.where(r > 0, -(mass * mass.T) / r, 0.0)
            energy = o.set(energy, S[t, 0], 0.5 * (mass * (vel * vel)).sum())
            return pos, vel, acc, o.set(energy, S[t, 1], o.triu(pair, 1).sum())

        vel -= (mass * vel).mean(0) / mass.mean()
        pos, vel, _, energy = o.loop(0, steps, step, (pos, vel, pull(pos), o.full((steps, 2), 0.0)))
        return pos, vel, energy

    return lambda: [field(o, (n, 3), 1), field(o, (n, 3), 2), cycle(o, (n, 1), (noise(3) + 0.5) / n)], program


@app((32, 12), (2048, 100))
def mandelbrot(o: NumPy, n: int, rounds: int) -> App:
    def inputs() -> State:
        ramp = np.arange(n) / n
        return o.upload(3.0 * ramp - 2.25), o.upload(2.5 * ramp - 1.25)

    def program(x: Array, y: Array) -> State:
        c = x + y[:, None] * 1j

        def step(i: int, state: State) -> State:
            count, z = state
            inside = abs(z) < 2.0
            return o.where(inside, i, count), o.where(inside, z * z + c, z)

        return o.loop(0, rounds, step, (o.full((n, n), 0, "int64"), o.full((n, n), 0, "complex128")))

    return inputs, program


@app((900, 10), (40_000_000, 1000))
def azimint_hist(o: NumPy, n: int, bins: int) -> App:
    def program(data: Array, radius: Array) -> State:
        low, high = radius.min(), radius.max()
        ring = o.at_most(o.cast((radius - low) / (high - low) * bins, "int64"), bins - 1)
        return [o.tally(ring, bins, data) / o.tally(ring, bins)]

    return fields(o, (n,), (n,)), program


def normalised(o: NumPy, x: Array) -> Array:
    e = o.exp(x - o.row_max(x))
    return e / e.sum(-1)[..., None]


@app((6, 20, 30, 25, 18), (1024, 2048, 4096, 4096, 1000))
def mlp(o: NumPy, n: int, a: int, b: int, c: int, d: int) -> App:
    parts = ((n, a), 1.0), ((a, b), 0.125), ((b, c), 0.125), ((c, d), 0.125), ((b,), 1.0), ((c,), 1.0), ((d,), 1.0)

    def program(x: Array, w1: Array, w2: Array, w3: Array, b1: Array, b2: Array, b3: Array) -> State:
        hidden = o.at_least(x @ w1 + b1, 0.0)
        hidden = o.at_least(hidden @ w2 + b2, 0.0)
        return [normalised(o, hidden @ w3 + b3)]

    return lambda: [centred32(o, shape, seed, scale) for seed, (shape, scale) in enumerate(parts, 1)], program


@app((2, 9, 3, 5), (32, 128, 32, 64))
def conv2d(o: NumPy, n: int, side: int, inner: int, outer: int) -> App:
    m = side - 2

    def program(x: Array, w: Array, bias: Array) -> State:
        out = o.full((n, m, m, outer), 0.0, "float32")
        for i in range(3):
            for j in range(3):
                out += x[:, i : i + m, j : j + m, :] @ w[i, j]
        out += bias
        return [out]

    shapes = (n, side, side, inner), (3, 3, inner, outer), (outer,)
    return lambda: [centred32(o, shape, seed, 1.0) for seed, shape in enumerate(shapes, 1)], program
