#!/usr/bin/env python3
"""Writes the matrices and expected results of gpuarray/tests/suite/solvers/fixtures.rs. Needs numpy and scipy.

The inputs are multiples of 1/8, so every type holds them. Results are computed in double precision.
"""

from pathlib import Path
from typing import Any, Literal

import numpy as np
import scipy.linalg
from numpy.typing import NDArray

Array = NDArray[Any]

NORMS: list[float | Literal["fro", "nuc"]] = ["fro", "nuc", 1, -1, 2, -2, np.inf, -np.inf]
ORDERS = [0, 1, 2, 3.5, -1, np.inf, -np.inf]


def records(is_complex: bool) -> dict[str, Any]:
    rng = np.random.default_rng(1)

    def draw(*shape: int) -> Array:
        real, imaginary = rng.integers(1, 32, (2, *shape)) * rng.choice([-1, 1], (2, *shape)) / 8
        return np.asarray(real + 1j * imaginary if is_complex else real)

    def conditioned(*shape: int) -> Array:
        while True:
            matrices = draw(*shape)
            if np.linalg.cond(matrices).max() < 5:
                return matrices

    square, tall, sides = conditioned(2, 4, 4), conditioned(2, 5, 3), draw(4, 2)
    definite = square @ square.conj().mT + 8 * np.eye(4)
    deficient = conditioned(4, 2) @ conditioned(2, 5)
    places, lower, upper = scipy.linalg.lu(tall, p_indices=True)
    sign, logdet = np.linalg.slogdet(square)
    q, r = np.linalg.qr(tall)
    return {
        "square": square,
        "definite": definite,
        "tall": tall,
        "deficient": deficient,
        "sides": sides,
        "solve": np.linalg.solve(square, sides),
        "solve_vector": np.linalg.solve(square, sides[:, 0]),
        "solve_triangular": [scipy.linalg.solve_triangular(matrix, sides) for matrix in definite],
        "inv": np.linalg.inv(square),
        "det": np.linalg.det(square),
        "sign": sign,
        "logdet": logdet,
        "rows": np.argsort(places),
        "l": lower,
        "u": upper,
        "cholesky": np.linalg.cholesky(definite),
        "cholesky_upper": np.linalg.cholesky(definite, upper=True),
        "cholesky_solve": np.linalg.solve(definite, sides),
        "q": q,
        "r": r,
        "q_full": np.linalg.qr(tall, mode="complete")[0],
        "eigvalsh": np.linalg.eigvalsh(square),
        "svdvals": np.linalg.svdvals(tall),
        "lstsq": np.linalg.lstsq(deficient, sides)[0],
        "pinv": np.linalg.pinv(deficient),
        "pinv_truncated": np.linalg.pinv(tall, rtol=0.5),
        "matrix_rank": np.linalg.matrix_rank(deficient),
        "matrix_power": [np.linalg.matrix_power(square, exponent) for exponent in (0, 1, 6, -3)],
        "matrix_norm": [np.linalg.matrix_norm(tall, ord=norm) for norm in NORMS],
        "cond": [np.linalg.cond(square, norm) for norm in NORMS],
        "vector_norm": [np.linalg.vector_norm(tall, axis=1, ord=order) for order in ORDERS],
    }


def main() -> None:
    lines = []
    for kind in ("real", "complex"):
        for name, value in records(kind == "complex").items():
            array = np.asarray(value, dtype=complex)
            parts = " ".join(f"{part:.17g}" for element in array.flat for part in (element.real, element.imag))
            lines.append(f"{kind}/{name}:{' '.join(map(str, array.shape))}:{parts}\n")
    (Path(__file__).parent.parent / "gpuarray/tests/suite/solvers/fixtures.txt").write_text("".join(lines))


if __name__ == "__main__":
    main()
