#!/usr/bin/env python3
"""Runs the standard's side of each row of docs/array-api.md with NumPy, for gpuarray/tests/numpy/array_api.rs."""

import re
from pathlib import Path

import numpy as np
from numpy_fixtures import INF, NAN, Fixture

ROOT = Path(__file__).parent.parent

# `x` is positive definite and within (-1, 1). `y` is above 1, and not symmetric.
X = np.array([[0.9, -0.2, 0.1], [-0.2, 0.6, 0.3], [0.1, 0.3, 0.7]])
Y = np.array([[2.5, 7.25, 1.5], [4.75, 1.125, 3.0], [6.5, 9.0, 5.375]])
OPERANDS = {
    "x": X,
    "y": Y,
    "z": X + 1j * Y,
    "w": np.array([[NAN, INF, 0], [-INF, 1, NAN], [2, 3, 4]]),
    "v": np.array([-0.5, 0.25, 0.75]),
    "i": np.array([[5, 0, 2], [7, 2, 0], [-3, 5, 1]]),
    "j": np.array([[2, 0, 1], [1, 1, 0], [0, 2, 2]]),
    "p": X > 0,
    "q": Y > 4,
}


def main() -> None:
    out = Fixture()
    for name, operand in OPERANDS.items():
        out.put(name, operand)
    namespace = {name: getattr(np, name) for name in np.__all__} | OPERANDS
    for call in re.findall(r"^\| `([^`]+\))` \|", (ROOT / "docs/array-api.md").read_text(), re.MULTILINE):
        result = eval(call, namespace)
        for number, part in enumerate(result if isinstance(result, tuple) else [result]):
            values = np.zeros_like(part) if call.startswith("empty") else np.asarray(part)
            out.put(f"{call} {number}", values.astype(np.complex128))
    (ROOT / "gpuarray/tests/numpy/fixtures/array_api.bin").write_bytes(b"".join(out.records.values()))


if __name__ == "__main__":
    main()
