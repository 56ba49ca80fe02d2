#!/usr/bin/env python3
"""Writes the fixtures of order statistics, filters and sparse matrices, in the manner of `numpy_fixtures.py`."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import scipy.ndimage
import scipy.signal
import scipy.sparse
from numpy_fixtures import FLOATS, INF, NAN, Array, Fixture, edge_rows, native, ordinary, rounded, wide

TESTS = Path(__file__).parent.parent / "gpuarray/tests"
# Each `Edge` as a mode of scipy.ndimage.
MODES = {
    "constant": "grid-constant",
    "nearest": "nearest",
    "wrap": "grid-wrap",
    "reflect": "mirror",
    "symmetric": "reflect",
}


def double(x: Array) -> Array:
    return native(x).astype(np.complex128 if x.dtype.kind == "c" else np.float64)


def quantile(x: Array, q: Any, nan: str) -> tuple[Array, Array]:
    """Along rows, and its scale. Beside an infinity NumPy has NaN, and we have the limit."""
    function = getattr(np, nan + "quantile")
    low, high = (function(wide(x), q, -1, method=side) for side in ("lower", "higher"))
    between = np.where(np.isfinite(low) & np.isfinite(high), function(wide(x), q, -1), low + high)
    return np.where(low == high, low, between), np.nan_to_num(np.maximum(abs(low), abs(high)), posinf=0)


def ranks(out: Fixture) -> None:
    for dtype in ["u8", "i64", "f16", "f32"]:
        rows = native(
            out.operand(dtype, "rows", edge_rows(out, dtype)[:, :12] if dtype == "u8" else edge_rows(out, dtype))
        )
        mean = dtype if dtype in FLOATS else "f64"
        out.expect(dtype, "median", rounded(np.median(wide(rows), -1), mean), quantile(rows, 0.5, "")[1])
        if dtype in ("i64", "f32"):
            values, scale = quantile(rows, [0, 0.01, 0.3, 0.99, 1], "")
            out.expect(dtype, "quantiles", rounded(values, mean), scale)
        if dtype == "f32":
            out.expect(dtype, "nanmedian", rounded(np.nanmedian(wide(rows), -1), mean), 0)
            values, scale = quantile(rows, 0.02, "nan")
            out.expect(dtype, "nanquantile", rounded(values, mean), scale)
        if dtype in ("u8", "f32"):
            falling = rows.shape[1] - 1 - np.argsort(rows[:, ::-1], kind="stable")[:, ::-1]
            out.expect(dtype, "argsort_descending", falling)
            out.expect(dtype, "top_k", falling[:, :5])
            out.expect(dtype, "partition", np.partition(rows, 9)[:, 9], 0 if dtype in FLOATS else None)

    x = out.operand("f32", "x", rounded(out.random.choice([NAN, -INF, -0.0, 0.0, 1, 2.5, -3], (3, 20)), "f32"))
    values, indices, inverse, counts = np.unique(x, True, True, True)
    out.expect("f32", "unique_all values", values, 0)
    for name, result in [("indices", indices), ("inverse", inverse.reshape(x.shape)), ("counts", counts)]:
        out.expect("f32", f"unique_all {name}", result)
    out.expect("f32", "unique_inverse", inverse.reshape(x.shape))
    out.expect("f32", "lexsort", np.lexsort(x))
    members = out.operand("f32", "set", rounded([NAN, 0.0, 2.5, *range(3, 50)], "f32"))
    out.expect("f32", "isin few", np.isin(x, members[:3]))
    out.expect("f32", "isin many", np.isin(x, members))


def convolutions(out: Fixture, dtype: str, modes: list[str], overlaps: list[str]) -> None:
    x, w = (
        out.operand(dtype, "image", ordinary(out, dtype, 13, 17)),
        out.operand(dtype, "w", ordinary(out, dtype, 4, 3)),
    )
    x, w = double(x), double(w)
    scale = 2 * abs(w).sum()
    for name in ["correlate", "convolve"]:
        results = {mode: getattr(scipy.ndimage, name)(x, w, mode=MODES[mode], cval=2) for mode in modes}
        results |= {mode: getattr(scipy.signal, name)(x, w, mode, "direct") for mode in overlaps}
        if "valid" in overlaps and dtype == "f32":
            results["swapped"] = getattr(scipy.signal, name)(w, x, "valid", "direct")
            results["vector"] = getattr(np, name)(x.ravel(), w.ravel(), "same")
        for mode, result in results.items():
            out.expect(dtype, f"{name} {mode}", rounded(result, dtype), scale)


def filters(out: Fixture) -> None:
    convolutions(out, "f32", list(MODES), ["full", "same", "valid"])
    convolutions(out, "f16", ["reflect"], [])
    convolutions(out, "c64", ["constant"], ["same"])

    x = out.operand("f32", "field", ordinary(out, "f32", 13, 17))
    edges = [[0, 12, -0.5, 12.5, 2.5, -31.25, 40.75], [16, 0, 3, 16.25, 3.5, 70.5, -55]]
    at = out.operand("f32", "at", rounded(np.hstack([edges, out.random.uniform(-4, 20, (2, 25))]), "f32"))
    for edge, mode in MODES.items():
        blurred = scipy.ndimage.gaussian_filter(double(x), [0.8, 5], mode=mode, cval=2)
        out.expect("f32", f"gaussian_filter {edge}", rounded(blurred, "f32"), 2)
        out.expect("f32", f"median_filter {edge}", scipy.ndimage.median_filter(x, (2, 3), mode=mode, cval=2))
        # Halfway between elements beyond the edge, SciPy's choice depends on how it folds the coordinate.
        for order, points in [(0, at[:, 7:]), (1, at)]:
            sampled = scipy.ndimage.map_coordinates(double(x), double(points), order=order, mode=mode, cval=2)
            out.expect("f32", f"map_coordinates {order} {edge}", rounded(sampled, "f32"), 2)

    points = out.operand("f64", "points", np.array([-2, 0, 0, 1, 3, 4, 6, 7.5, 9]))
    values = out.operand("f64", "values", np.array([1, -2, 5, 0.1, INF, INF, 3, NAN, 7]))
    where = np.concatenate([points, points + 0.3, [-INF, -5, NAN, INF]])
    out.expect("f64", "interp", np.interp(out.operand("f64", "where", where), points, values), 8)


def sparse(out: Fixture) -> None:
    rows, columns = (
        out.operand("all", name, out.random.randint(0, n, 90)) for name, n in [("rows", 9), ("columns", 14)]
    )
    for dtype in ["f32", "c64"]:
        values, x = out.operand(dtype, "entries", ordinary(out, dtype, 90)), ordinary(out, dtype, 14, 4)
        x[3, 1], x[5, 2] = (INF, NAN) if dtype == "f32" else (1, 0)
        a = scipy.sparse.coo_array((double(values), (rows, columns)), shape=(11, 14)).tocsr()
        out.expect(dtype, "matmul", rounded(a @ double(out.operand(dtype, "dense", x)), dtype), 32)
        out.expect(dtype, "matmul vector", rounded(a @ double(x[:, 1]), dtype), 32)
    out.expect("c64", "offsets", a.indptr.astype(np.int64))
    out.expect("c64", "columns", a.indices.astype(np.int32))

    small = scipy.sparse.coo_array(np.array([[0, 1.5, 0], [2, 0, -3]]))
    for form in ["csr", "csc", "coo", "dia"]:
        scipy.sparse.save_npz(TESTS / f"suite/exchange/fixtures/{form}.npz", small.asformat(form), form == "csr")


def main() -> None:
    warnings.simplefilter("ignore")
    for family in [ranks, filters, sparse]:
        out = Fixture()
        family(out)
        (TESTS / f"numpy/fixtures/{family.__name__}.bin").write_bytes(b"".join(out.records.values()))


if __name__ == "__main__":
    main()
