"""Packs Joe and Kuo's Sobol table (new-joe-kuo-6.21201), as SciPy ships it, for gpuarray. Needs SciPy.

The file is a stream of bits, most significant first. For each dimension after the first: the polynomial's degree s in
5 bits, its s - 1 inner coefficients, and each initial value m_k, k = 1..s, in k - 1 bits, since it is odd and below 2^k.
"""

from importlib.resources import files
from pathlib import Path

import numpy as np


def field(value: int, width: int) -> str:
    assert 0 <= value < 1 << width
    return format(value, f"0{width}b") if width else ""


with (files("scipy") / "stats" / "_sobol_direction_numbers.npz").open("rb") as file:
    table = np.load(file)
    polynomials, initial_values = table["poly"].tolist(), table["vinit"].tolist()

fields: list[str] = []
for polynomial, values in zip(polynomials[1:], initial_values[1:], strict=True):
    degree = polynomial.bit_length() - 1
    fields += [field(degree, 5), field((polynomial - (1 << degree)) >> 1, degree - 1)]
    fields += [field(value >> 1, k) for k, value in enumerate(values[:degree])]
bits = "".join(fields)
bits += "0" * (-len(bits) % 8)
target = Path(__file__).parent.parent / "gpuarray/src/random/sobol/joe-kuo.bin"
target.write_bytes(int(bits, 2).to_bytes(len(bits) // 8, "big"))
