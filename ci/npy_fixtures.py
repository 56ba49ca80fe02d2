#!/usr/bin/env python3
"""Has NumPy write the files that gpuarray/tests/suite/exchange embeds. Some hold several arrays, one after another."""

import itertools
from pathlib import Path
from typing import Any

import numpy as np

FOLDER = Path(__file__).parent.parent / "gpuarray/tests/suite/exchange/fixtures"
DTYPES = ["b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16"]
VERSIONS = [(1, 0), (2, 0), (3, 0)]


def matrix(dtype: str) -> Any:
    """0 to 5 in two rows. A complex number's imaginary part is -2 times its real one."""
    values = np.arange(6).reshape(2, 3)
    return (values - 2j * values if "c" in dtype else values).astype(dtype)


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    with open(FOLDER / "dtypes.npy", "wb") as file:
        for dtype in DTYPES:
            for byte_order, arrange in itertools.product("<>", (np.ascontiguousarray, np.asfortranarray)):
                np.save(file, arrange(matrix(byte_order + dtype)))
    with open(FOLDER / "shapes.npy", "wb") as file:
        for version, values in itertools.product(VERSIONS, (7.5, [1.5, 2.5, 3.5], np.zeros((0, 2)))):
            np.lib.format.write_array(file, np.array(values, ">f4"), version)

    np.save(FOLDER / "objects.npy", np.array([1, "two", None], object))
    np.save(FOLDER / "records.npy", np.zeros(2, [("x", "<f4"), ("y", "<i2")]))

    named: dict[str, Any] = {"labels": ["cat", "dog"], "weights": np.asfortranarray(matrix(">f8"))}
    named |= {"step": np.int64(7), "größe": np.zeros((0, 2), "u1")}
    np.savez(FOLDER / "stored.npz", matrix("i4"), **named)
    np.savez_compressed(FOLDER / "compressed.npz", matrix("i4"), **named)


if __name__ == "__main__":
    main()
