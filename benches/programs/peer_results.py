"""Summaries of results, as `summary.rs` makes them, and whether two agree."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

Summary = dict[str, Any]

SAMPLES = 128
STEP = 2_654_435_761

F64, F32, F16 = 1e-9, 2e-4, 1e-2
# The other apps are in f64 or integers, and the other rows in f32 or integers.
TOLERANCES = {
    "mlp": F32,
    "conv2d": F32,
    "rope_f16": F16,
    "linear_bias_relu_f16": F16,
    # Some peers round to f16 after each addition.
    "embedding_grad_f16": 5e-2,
    # Some peers add millions of terms one after another.
    "csr_power_law": 2e-3,
    # The orbits are chaotic, and the peers contract their products.
    "mandelbrot": 1e-3,
    "mandelbrot_256": 1e-3,
    "fft_3d_f64": F64,
    "solve_4096": F64,
    "cholesky_4096": F64,
    "eigh_1024": F64,
    # Some peers use Jacobi's method, and stop early.
    "svd_512": 2e-3,
    # Rounding errors grow along the path.
    "grad_pendulum": 2e-3,
}
# How many samples may lie on an orbit that rounding decides.
OUTLIERS = {"mandelbrot": 2, "mandelbrot_256": 2}


def eigenvalues_and_product(values: np.ndarray, vectors: np.ndarray) -> list[np.ndarray]:
    return [values, (vectors * values[..., None, :]) @ vectors.mT]


# What is compared of a factorisation, whose vectors each library gives signs of its own.
INVARIANTS: dict[str, Callable[..., list[np.ndarray]]] = {
    "eigh_1024": eigenvalues_and_product,
    "eigh_many_3": eigenvalues_and_product,
    "qr_tall": lambda q, r: [abs(r), q @ r],
    "svd_512": lambda u, s, vt: [s, (u * s) @ vt],
}


def summaries(group: str, name: str, results: list[np.ndarray]) -> list[Summary]:
    def parts(a: np.ndarray) -> list[np.ndarray]:
        if not np.iscomplexobj(a):
            return [a]
        # The apps return real arrays.
        return [abs(a)] if group == "apps" else [a.real, a.imag]

    return [summary(part) for a in (INVARIANTS[name](*results) if name in INVARIANTS else results) for part in parts(a)]


def summary(values: np.ndarray) -> Summary:
    flat = values.reshape(-1)
    places = [*(k * STEP % flat.size for k in range(SAMPLES - 1)), flat.size - 1]
    magnitude = float(abs(flat).mean(dtype="float64"))
    return {"shape": list(values.shape), "magnitude": magnitude, "samples": flat[places].astype("float64").tolist()}


def tolerance(group: str, name: str, paths: int) -> float:
    if name == "barrier_252":
        # Each library, and each of our forms, draws its own paths, so they agree only statistically.
        return 10 / math.sqrt(paths)
    return TOLERANCES.get(name, F64 if group == "apps" else F32)


def difference(name: str, ours: list[Summary], theirs: list[Summary]) -> float:
    """The largest error, relative to the element and the mean magnitude together. NaN counts as infinite."""
    if [result["shape"] for result in ours] != [result["shape"] for result in theirs]:
        return math.inf
    worst = 0.0
    for a, b in zip(ours, theirs, strict=True):
        found, wanted = (np.array([result["magnitude"], *result["samples"]], dtype="float64") for result in (a, b))
        errors = np.nan_to_num(abs(found - wanted) / (abs(wanted) + wanted[0] + 1e-300), nan=math.inf)
        worst = max(worst, errors[0], np.sort(errors[1:])[-1 - OUTLIERS.get(name, 0)])
    return float(worst)
