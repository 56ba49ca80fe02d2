#!/usr/bin/env python3
"""Writes the fixtures of the small functions, contractions and scatters, in the manner of numpy_fixtures.py."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
from numpy_fixtures import (
    COMPLEXES,
    DTYPES,
    FLOATS,
    INF,
    INTEGERS,
    NAN,
    PARTS,
    Array,
    Fixture,
    cast_operand,
    native,
    ordinary,
    product,
    rounded,
    wide,
)

# The operands are parts of one cube, and every result is a square.
EINSUMS = ["ij,jk", "ij,kj->ki", "bA,Ac", "iij,k->jk", "...ij,...jk->...k", "i...,i", "i,j", "ijk,ji,l->lk", "i i,ab"]
EINSUMS += ["bij,jk,bik->bi", "ab,bc,cd,de,ef,fg,gh,hi,ij,jk->ka"]


def approximate(out: Fixture, dtype: str, name: str, values: Any, scale: Any, result: str = "") -> None:
    result = result or dtype
    if result in INTEGERS:
        out.expect(dtype, name, np.asarray(values).astype(DTYPES[result]))
    else:
        out.expect(dtype, name, rounded(values, result), scale)


def moves(out: Fixture, dtype: str) -> None:
    x = out.operand(dtype, "x", out.random.permutation(cast_operand(out, dtype, 96))[:16].reshape(4, 4))
    indices = np.arange(16).reshape(4, 4) * 3 - 20
    results = {
        "tril": np.tril(x, -1),
        "triu": np.triu(x, -1),
        "diag": np.diag(x[0, :3], 1),
        "repeat": np.repeat(x[1:3], 2, 0),
        "repeat whole": np.repeat(x[:2].T, 2).reshape(4, 4),
        "repeat each": np.repeat(x, [1, 0, 3, 0], 1),
        "rot90": np.rot90(x),
        "rot90 axes": np.rot90(x, -5, (1, 0)),
        "meshgrid": np.meshgrid(x[0], x[1])[0],
        "meshgrid ij": np.meshgrid(x[0], x[1], indexing="ij")[0],
        "take_with wrap": np.take(x, indices, mode="wrap"),
        "take_with clip": np.take(x, indices, mode="clip"),
        "diff": np.diff(np.concatenate([x, x[:1]]), axis=0),
        "count_nonzero": np.count_nonzero(x, 1),
    }
    for name, values in results.items():
        out.expect(dtype, name, values)


def tolerances(out: Fixture, dtype: str) -> None:
    edges = [0, -0.0, 5e-9, 2e-8, 1, 1 + 9e-6, 1 + 2e-5, 1.25, 1.5, 2, 1000, 1000.005, INF, -INF, NAN, -60000]
    values = rounded(edges, dtype)
    if dtype in COMPLEXES:
        values[:3] = [complex(NAN, -INF), complex(1, 9e-6), complex(1, INF)]
    values = out.operand(dtype, "edges", values)
    a, b = np.meshgrid(values.astype(np.result_type(values, np.float32)), values, indexing="ij")
    out.expect(dtype, "isclose", np.isclose(a, b.astype(a.dtype)))
    out.expect(dtype, "isclose with", np.isclose(a, b.astype(a.dtype), 0.25, 0.01))
    out.expect(dtype, "nan_to_num", np.broadcast_to(np.nan_to_num(values), (16, 16)))
    out.expect(dtype, "nan_to_num with", np.broadcast_to(np.nan_to_num(values, nan=3, posinf=2, neginf=1), (16, 16)))


def statistics(out: Fixture, dtype: str) -> None:
    mean = "f64" if dtype in INTEGERS else dtype
    stored = out.operand(dtype, "samples", ordinary(out, dtype, 4, 24))
    weights = out.operand(dtype, "weights", out.random.randint(0, 9, 24).astype(np.uint8))
    x = wide(stored)
    at = out.operand(dtype, "at", rounded([-1, 0, 0.5, 3], PARTS.get(mean, mean)))
    approximate(out, dtype, "average", np.average(x, 1, weights), np.average(abs(x), 1, weights), mean)
    for name, values in {"cov": np.cov(x), "cov ddof": np.cov(x, ddof=0), "corrcoef": np.corrcoef(x)}.items():
        approximate(out, dtype, name, values, abs(values).max(), mean)
    square = x[:, :4]
    approximate(out, dtype, "gradient", np.gradient(square, 0.5, 3)[1], abs(square).max() / 3, mean)
    approximate(out, dtype, "gradient at", np.gradient(square, wide(at), axis=0), abs(square).max() * 2, mean)


def functions(out: Fixture) -> None:
    for dtype in ["bool", "i16", "f32", "c64"]:
        moves(out, dtype)
    for dtype in ["f16", "f64", "c32"]:
        tolerances(out, dtype)
    for dtype in ["i16", "f16", "c32"]:
        statistics(out, dtype)
    positions = out.operand("i16", "positions", np.array([0, 59, 17, 42], np.int16))
    for axis, indices in enumerate(np.unravel_index(positions, (3, 4, 5))):
        out.expect("i16", f"unravel_index {axis}", indices)


def contractions(out: Fixture) -> None:
    for dtype in ["i16", "f16", "c64"]:
        stored = out.operand(dtype, "cube", ordinary(out, dtype, 4, 4, 4))
        cube = stored.astype(np.int64) if dtype in INTEGERS else wide(stored)
        forms = {
            "vecdot": lambda x: np.vecdot(x, x[1].T),
            "tensordot": lambda x: np.tensordot(x, x[::-1], 2),
            "tensordot axes": lambda x: np.tensordot(x, x, ([2, 0], [0, 1])),
        }
        for name, form in forms.items():
            approximate(out, dtype, name, form(cube), form(abs(cube)))
        total = "i64" if dtype in INTEGERS else dtype
        approximate(out, dtype, "trace", np.linalg.trace(cube), np.linalg.trace(abs(cube)), total)
        approximate(out, dtype, "cross", np.cross(cube[0, :, :3], cube[1, 0, 1:]), 2 * abs(cube).max() ** 2)
        # NumPy's complex products may fuse.
        left, right = stored[0, :2, :2], stored[1, :2, :2]
        blocks = product(np.kron(left, np.ones((2, 2))), np.tile(right, (2, 2))) if dtype in COMPLEXES else None
        out.expect(dtype, "kron", np.kron(left, right) if blocks is None else blocks)
        out.expect(
            dtype, "outer", product(left.reshape(4, 1), right.ravel()) if dtype in COMPLEXES else np.outer(left, right)
        )
        for subscripts in EINSUMS if dtype == "i16" else EINSUMS[-2:-1]:
            ranks = [len(own.replace("...", ".").replace(" ", "")) for own in subscripts.split("->")[0].split(",")]
            if subscripts == "i...,i":
                ranks[0] = 3
            operands = [cube[(k % 4,) * (3 - rank)] for k, rank in enumerate(ranks)]
            scale = np.einsum(subscripts, *map(abs, operands), optimize=True)
            approximate(out, dtype, f"einsum {subscripts}", np.einsum(subscripts, *operands, optimize=True), scale)


def extreme(dtype: str, is_max: bool) -> Any:
    """What a segment with no rows gets."""
    if dtype in INTEGERS:
        return np.iinfo(DTYPES[dtype]).min if is_max else np.iinfo(DTYPES[dtype]).max
    return not is_max if dtype == "bool" else -INF if is_max else INF


def near_edges(out: Fixture, dtype: str) -> Array:
    """Each edge of ten bins, its two neighbours, and what lies outside."""
    edges = np.linspace(-0.3, 7.1, 11).astype(DTYPES[dtype])
    if dtype in INTEGERS:
        return np.concatenate([edges, out.random.randint(-3, 12, 50).astype(edges.dtype)])
    beside = [np.nextafter(edges, edges.dtype.type(side)) for side in (-INF, INF)]
    return np.concatenate([edges, *beside, rounded([NAN, INF, -INF, -9, 30], dtype)])


def scatters(out: Fixture) -> None:
    labels = out.operand("all", "labels", out.random.randint(0, 9, 30).astype(np.int16))
    for dtype in ["bool", "i8", "u32", "i64", "f16", "f32", "f64"]:
        values = out.random.permutation(cast_operand(out, dtype, 96))[:30]
        if dtype in FLOATS:
            values[:4] = rounded([NAN, -NAN, INF, -INF], dtype)
        out.operand(dtype, "values", values)
        for name, rule in [("min", np.minimum), ("max", np.maximum)]:
            result = np.full(10, extreme(dtype, name == "max"), values.dtype)
            rule.at(result, labels, values)
            out.expect(dtype, f"segment_{name}", result, 0 if dtype in FLOATS else None)
    for dtype in ["i16", "f32", "f64"]:
        x = native(out.operand(dtype, "x", near_edges(out, dtype)))
        out.expect(dtype, "histogram", np.histogram(x, 10, (-0.3, 7.1))[0])
        edges = out.operand(dtype, "edges", np.array([-1, 0, 0, 1, 2, 3, 3, 4, 5, 6, 7], x.dtype))
        out.expect(dtype, "histogram between", np.histogram(x[~np.isnan(x)], edges)[0])
        if dtype == "f64":
            weights = out.operand(dtype, "weights", ordinary(out, dtype, len(x)))
            sums, scale = (np.histogram(x, 10, (-0.3, 7.1), weights=own)[0] for own in (weights, abs(weights)))
            out.expect(dtype, "histogram_weighted", sums, scale)
            counts, edges = np.histogram(x[np.isfinite(x)], 10)
            out.expect(dtype, "histogram auto", counts)
            out.expect(dtype, "histogram auto_edges", edges[1:])


def main() -> None:
    warnings.simplefilter("ignore")
    folder = Path(__file__).parent.parent / "gpuarray/tests/numpy/fixtures"
    for name, family in [("small", functions), ("contractions", contractions), ("scatters", scatters)]:
        out = Fixture()
        family(out)
        (folder / f"{name}.bin").write_bytes(b"".join(out.records.values()))


if __name__ == "__main__":
    main()
