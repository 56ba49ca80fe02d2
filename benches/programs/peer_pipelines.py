"""The jobs of `pipelines/`, each by the peer's best natural call.

A row is a function of the inputs. It does whatever is not timed, and returns the call that is.
"""

import importlib
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from peer_libraries import Array, NumPy, Program

# Returns an array or a list of them; an empty list where the results are not comparable with ours.
Call = Callable[[], Any]
Rows = dict[str, Callable[..., Call]]

DT = 1 / 252


class Sizes(NamedTuple):
    """Those that the inputs do not tell."""

    vocabulary: int
    resized: int
    paths: int


FULL, SMALL = Sizes(50257, 224, 1 << 20), Sizes(40, 7, 4000)


def plain(program: Program) -> Callable[..., Call]:
    return lambda *inputs: partial(program, *inputs)


def mandelbrot_step(state: Sequence[Array], cr: Array, ci: Array) -> Sequence[Array]:
    x, y, count = state
    return x * x - y * y + cr, 2 * x * y + ci, count + (x * x + y * y <= 4)


def mandelbrot(o: NumPy, cr: Array, ci: Array) -> Array:
    return o.loop(0, 256, lambda _, state: mandelbrot_step(state, cr, ci), (cr, ci, o.full(cr.shape, 0, "int32")))[2]


def rope(o: NumPy, x: Array) -> Array:
    time, h = x.shape[1], x.shape[2] // 2
    angle = o.positions(time, "float32")[:, None] * 10000.0 ** (o.positions(h, "float32") * (-1 / h))
    cos, sin, p, q = o.cast(o.cos(angle), "float16"), o.cast(o.sin(angle), "float16"), x[..., :h], x[..., h:]
    return o.concatenate([p * cos - q * sin, p * sin + q * cos], -1)


def life(o: NumPy, x: Array) -> Array:
    rolled = [o.roll(x, (i, j), (0, 1)) for i in (-1, 0, 1) for j in (-1, 0, 1) if i or j]
    around = sum(rolled[1:], rolled[0])
    return (around == 3) | ((around == 2) & (x == 1))


def barrier(o: NumPy, normals: Array) -> Array:
    s = 100 * o.exp((0.03 * DT + 0.2 * DT**0.5 * normals).cumsum(1))
    return ((o.row_max(s)[:, 0] < 130) * o.at_least(s[:, -1] - 100, 0)).mean()


def distances(o: NumPy, p: Array, q: Array, products: Array) -> Array:
    return o.sqrt(o.maximum((p * p).sum(1)[:, None] + (q * q).sum(1) - 2 * products, 0))


def padded_laplacian(p: Array, padded: Array) -> Array:
    return 4 * p - padded[:-2, 1:-1] - padded[2:, 1:-1] - padded[1:-1, :-2] - padded[1:-1, 2:]


def conjugate_gradient(laplacian: Program, dot: Program, rhs: Array) -> Call:
    x, r, p, rs = rhs * 0, rhs * 1, rhs * 1, dot(rhs, rhs)

    def step() -> Array:
        nonlocal x, r, p, rs
        ap = laplacian(p)
        alpha = rs / dot(p, ap)
        x += alpha * p
        r -= alpha * ap
        new = dot(r, r)
        p *= new / rs
        p += r
        rs = new
        return x

    return step


def torch_rows(o: NumPy, sizes: Sizes) -> Rows:
    torch, nn = o.xp, o.xp.nn.functional

    def csr(rows: Array, columns: Array, values: Array, x: Array) -> Call:
        n = x.numel()
        starts = torch.searchsorted(rows, o.positions(n + 1, "int32")).int()
        return partial(torch.mv, torch.sparse_csr_tensor(starts, columns, values, (n, n), check_invariants=False), x)

    def adam(*arrays: Array) -> Call:
        parameters = list(arrays[:50])
        for p, g in zip(parameters, arrays[150:], strict=True):
            p.requires_grad_(True).grad = g
        optimiser = torch.optim.Adam(parameters, fused=True)

        def step() -> list[Array]:
            torch.nn.utils.clip_grad_norm_(parameters, 1.0)
            optimiser.step()
            # The optimiser starts from moments of its own, and corrects their bias.
            return []

        return step

    def resize(x: Array) -> Array:
        resized = nn.interpolate(x.permute(0, 3, 1, 2).float(), size=(sizes.resized,) * 2, mode="bilinear")
        return (resized / 255).contiguous()

    def embedding_grad(ids: Array, g: Array) -> Array:
        return torch.ops.aten.embedding_dense_backward(g, ids, sizes.vocabulary, -1, False)

    conv = plain(lambda x, w: nn.conv2d(x[None, None], w[None, None])[0, 0])
    return {
        "topk_1d": plain(lambda x: torch.topk(x, 100)[1]),
        "topk_rows": plain(lambda x: torch.topk(x, 10)[1]),
        "rope_f16": plain(partial(rope, o)),
        "unique_counts": plain(lambda x: torch.unique(x, return_counts=True)[1]),
        "life_rolls_u8": plain(lambda x: life(o, x).view(torch.uint8)),
        "embedding_bag": plain(lambda table, ids: nn.embedding_bag(ids, table, mode="sum")),
        "embedding_grad_f16": plain(embedding_grad),
        "csr_power_law": csr,
        "stack_last": plain(lambda *columns: torch.stack(columns, -1)),
        "conv_7x7": conv,
        "median_5x5": plain(lambda x: x.unfold(0, 5, 1).unfold(1, 5, 1).flatten(2).median(-1)[0]),
        "resize_u8_to_chw": plain(resize),
        "cdist_128": plain(torch.cdist),
        "bmm_4x4": plain(torch.matmul),
        "linear_bias_relu_f16": plain(lambda x, w, b: nn.linear(x, w, b).relu_()),
        "adam_50_clipped": adam,
        "barrier_252": plain(lambda: barrier(o, torch.randn(sizes.paths, 252, device="cuda"))),
        "cg_step_item": partial(
            conjugate_gradient,
            lambda p: padded_laplacian(p, nn.pad(p, (1, 1, 1, 1))),
            lambda u, v: torch.dot(u.view(-1), v.view(-1)).item(),
        ),
        "conv_31x31": conv,
        "mandelbrot_256": plain(partial(mandelbrot, o)),
    }


def numpy_rows(o: NumPy, sizes: Sizes) -> Rows:
    """For NumPy with SciPy, and with the changes of `cupy_rows` for CuPy."""

    def scipy(name: str) -> Any:
        return importlib.import_module(f"{o.scipy}.{name}")

    def top(k: int, x: Array) -> Array:
        # CuPy's argpartition is a full argsort.
        return o.argsort(x, axis=-1)[..., ::-1][..., :k]

    def embedding_grad(ids: Array, g: Array) -> Array:
        table = o.zeros((sizes.vocabulary, g.shape[1]), g.dtype)
        o.xp.add.at(table, ids, g)
        return table

    def csr(rows: Array, columns: Array, values: Array, x: Array) -> Call:
        n = x.size
        starts = o.searchsorted(rows, o.positions(n + 1, "int32")).astype("int32")
        a = scipy("sparse").csr_matrix((values, columns, starts), shape=(n, n))
        a.sum_duplicates()
        return lambda: a @ x

    def conv(x: Array, w: Array) -> Call:
        correlate, r = scipy("ndimage").correlate, len(w) // 2
        return lambda: correlate(x, w, mode="constant")[r:-r, r:-r]

    def conv_by_fft(x: Array, w: Array) -> Call:
        fftconvolve = scipy("signal").fftconvolve
        return lambda: fftconvolve(x, w[::-1, ::-1], mode="valid")

    def median(x: Array) -> Call:
        median_filter = scipy("ndimage").median_filter
        return lambda: median_filter(x, 5)[2:-2, 2:-2]

    def resize(x: Array) -> Array:
        size, to = x.shape[1], sizes.resized
        at = o.maximum((o.positions(to, "float32") + 0.5) * (size / to) - 0.5, 0)
        low = at.astype("int64")
        high, t = o.minimum(low + 1, size - 1), at - o.floor(at)
        x = x.transpose(0, 3, 1, 2)
        rows = x.take(low, 2) * (1 - t[:, None]) + x.take(high, 2) * t[:, None]
        return (rows.take(low, 3) * (1 - t) + rows.take(high, 3) * t) / 255

    def linear(x: Array, w: Array, b: Array) -> Array:
        return o.maximum(x.reshape(-1, x.shape[2]) @ w.T + b, 0).reshape(*x.shape[:2], -1)

    def adam(*a: Array) -> list[Array]:
        scale = o.minimum(1 / (o.sqrt(sum((g * g).sum() for g in a[150:])) + 1e-6), 1)
        for p, m, v, unclipped in zip(a[:50], a[50:100], a[100:150], a[150:], strict=True):
            g = unclipped * scale
            m *= 0.9
            m += 0.1 * g
            v *= 0.999
            v += 0.001 * g * g
            p -= 1e-3 * m / (o.sqrt(v) + 1e-8)
        return [a[0], a[50], a[49]]

    def laplacian(p: Array) -> Array:
        out = 4 * p
        out[1:] -= p[:-1]
        out[:-1] -= p[1:]
        out[:, 1:] -= p[:, :-1]
        out[:, :-1] -= p[:, 1:]
        return out

    return {
        "topk_1d": plain(partial(top, 100)),
        "topk_rows": plain(partial(top, 10)),
        "rope_f16": plain(partial(rope, o)),
        "unique_counts": plain(lambda x: o.unique(x, return_counts=True)[1]),
        "life_rolls_u8": plain(lambda x: life(o, x).view("uint8")),
        "embedding_bag": plain(lambda table, ids: table[ids].sum(1)),
        "embedding_grad_f16": plain(embedding_grad),
        "csr_power_law": csr,
        "stack_last": plain(lambda *columns: o.stack(columns, -1)),
        "conv_7x7": conv,
        "median_5x5": median,
        "resize_u8_to_chw": plain(resize),
        "cdist_128": plain(lambda p, q: distances(o, p, q, p @ q.T)),
        "bmm_4x4": plain(lambda p, q: p @ q),
        "linear_bias_relu_f16": plain(linear),
        "adam_50_clipped": plain(adam),
        "barrier_252": plain(lambda: barrier(o, o.random.default_rng(1).standard_normal((sizes.paths, 252)))),
        "cg_step_item": partial(conjugate_gradient, laplacian, lambda u, v: o.vdot(u, v).item()),
        "conv_31x31": conv_by_fft,
        "mandelbrot_256": plain(partial(mandelbrot, o)),
    }


def cupy_rows(o: NumPy, sizes: Sizes) -> Rows:
    # What a CuPy user writes: a loop in C that leaves early.
    escape = """
        float x = cr, y = ci;
        int k = 0;
        for (; k < 256 && x * x + y * y <= 4.f; k++) {
            float t = x * x - y * y + cr;
            y = 2.f * x * y + ci;
            x = t;
        }
        count = k;"""
    return numpy_rows(o, sizes) | {
        "barrier_252": plain(lambda: barrier(o, o.random.standard_normal((sizes.paths, 252), dtype=o.float32))),
        "mandelbrot_256": plain(o.ElementwiseKernel("float32 cr, float32 ci", "int32 count", escape, "mandelbrot")),
    }


def jax_rows(o: NumPy, sizes: Sizes) -> Rows:
    jax, lax = o.jax, o.jax.lax
    # Our products are in full f32.
    exact = lax.Precision.HIGHEST

    def jit(program: Program) -> Callable[..., Call]:
        return plain(o.compile(program))

    def median(x: Array) -> Array:
        h, w = x.shape[0] - 4, x.shape[1] - 4
        return o.sort(o.stack([x[i : i + h, j : j + w] for i in range(5) for j in range(5)], -1))[..., 12]

    def resize(x: Array) -> Array:
        shape = (len(x), sizes.resized, sizes.resized, 3)
        return jax.image.resize(x.astype("float32"), shape, "bilinear", antialias=False).transpose(0, 3, 1, 2) / 255

    def adam(*a: Array) -> Call:
        def advance(ps: Sequence[Array], ms: Sequence[Array], vs: Sequence[Array], gs: Sequence[Array]) -> Any:
            scale = o.minimum(1 / (o.sqrt(sum((g * g).sum() for g in gs)) + 1e-6), 1)
            ms = [0.9 * m + 0.1 * g * scale for m, g in zip(ms, gs, strict=True)]
            vs = [0.999 * v + 0.001 * (g * scale) ** 2 for v, g in zip(vs, gs, strict=True)]
            return [p - 1e-3 * m / (o.sqrt(v) + 1e-8) for p, m, v in zip(ps, ms, vs, strict=True)], ms, vs

        compiled, state = o.compile(advance), (list(a[:50]), list(a[50:100]), list(a[100:150]))

        def step() -> list[Array]:
            nonlocal state
            state = compiled(*state, a[150:])
            return [state[0][0], state[1][0], state[0][49]]

        return step

    def conjugate(b: Array) -> Call:
        def advance(x: Array, r: Array, p: Array, rs: Array) -> Any:
            ap = padded_laplacian(p, o.pad(p, 1))
            alpha = rs / (p * ap).sum()
            x, r = x + alpha * p, r - alpha * ap
            new = (r * r).sum()
            return x, r, r + new / rs * p, new

        compiled, state = o.compile(advance), o.compile(lambda b: (b * 0, b, b, (b * b).sum()))(b)

        def step() -> Array:
            nonlocal state
            state = compiled(*state)
            state[3].item()
            return state[0]

        return step

    def escape(cr: Array, ci: Array) -> Array:
        start = (cr, ci, o.zeros(cr.shape, "int32"))
        return lax.fori_loop(0, 256, lambda _, state: mandelbrot_step(state, cr, ci), start, unroll=8)[2]

    priced = jit(lambda key: barrier(o, jax.random.normal(key, (sizes.paths, 252))))
    conv = jit(lambda x, w: lax.conv(x[None, None], w[None, None], (1, 1), "VALID", precision=exact)[0, 0])
    return {
        "topk_1d": jit(lambda x: lax.top_k(x, 100)[1]),
        "topk_rows": jit(lambda x: lax.top_k(x, 10)[1]),
        "rope_f16": jit(partial(rope, o)),
        "unique_counts": jit(lambda x: o.unique(x, return_counts=True, size=1000)[1]),
        "life_rolls_u8": jit(lambda x: life(o, x).astype("uint8")),
        "embedding_bag": jit(lambda table, ids: table[ids].sum(1)),
        "embedding_grad_f16": jit(lambda ids, g: jax.ops.segment_sum(g, ids, sizes.vocabulary)),
        "csr_power_law": jit(lambda r, c, v, x: jax.ops.segment_sum(v * x[c], r, len(x), indices_are_sorted=True)),
        "stack_last": jit(lambda *columns: o.stack(columns, -1)),
        "conv_7x7": conv,
        "median_5x5": jit(median),
        "resize_u8_to_chw": jit(resize),
        "cdist_128": jit(lambda p, q: distances(o, p, q, o.matmul(p, q.T, precision=exact))),
        "bmm_4x4": jit(partial(o.matmul, precision=exact)),
        "linear_bias_relu_f16": jit(lambda x, w, b: jax.nn.relu(x @ w.T + b)),
        "adam_50_clipped": adam,
        "barrier_252": lambda: priced(jax.random.key(1)),
        "cg_step_item": conjugate,
        "conv_31x31": conv,
        "mandelbrot_256": jit(escape),
    }


ROWS = {"cupy": cupy_rows, "torch": torch_rows, "jax": jax_rows, "numpy": numpy_rows}
