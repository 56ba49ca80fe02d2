#!/usr/bin/env python3
"""Writes the operands and expected results that gpuarray/tests/numpy embeds.

Needs numpy, ml_dtypes, scipy and mpmath, and a `long double` wider than `double`. Exact operations come from NumPy
in the dtype itself, and the others from higher precision, rounded once. Where docs/numerics.md lists a difference
from NumPy, the rule is spelled out here.

A file is a run of records: a line `key:dtype:extents`, then the elements in row-major order, little-endian.
"""

import math
import warnings
from collections.abc import Callable
from fractions import Fraction
from pathlib import Path
from typing import Any

import ml_dtypes
import mpmath
import numpy as np
import scipy.special
from numpy.typing import NDArray

Array = NDArray[Any]

SIGNED: dict[str, Any] = {"i8": np.int8, "i16": np.int16, "i32": np.int32, "i64": np.int64}
UNSIGNED: dict[str, Any] = {"u8": np.uint8, "u16": np.uint16, "u32": np.uint32, "u64": np.uint64}
INTEGERS = SIGNED | UNSIGNED
FLOATS: dict[str, Any] = {"f16": np.float16, "bf16": ml_dtypes.bfloat16, "f32": np.float32, "f64": np.float64}
COMPLEXES: dict[str, Any] = {"c32": np.complex64, "c64": np.complex128}
DTYPES: dict[str, Any] = {"bool": np.bool_} | INTEGERS | FLOATS | COMPLEXES
NAMES = {np.dtype(dtype): name for name, dtype in DTYPES.items()}
PARTS = {"c32": "f32", "c64": "f64"}
INF, NAN = math.inf, math.nan


class Fixture:
    """One file. Its keys are a dtype and a name."""

    def __init__(self) -> None:
        self.records: dict[str, bytes] = {}
        self.random = np.random.RandomState(0)

    def put(self, key: str, values: Any) -> Array:
        values = np.asarray(values)
        assert key not in self.records, key
        extents = " ".join(map(str, values.shape))
        self.records[key] = f"{key}:{NAMES[values.dtype]}:{extents}\n".encode() + values.tobytes()
        return values

    def operand(self, dtype: str, name: str, values: Array) -> Array:
        return self.put(f"{dtype} ${name}", values)

    def expect(self, dtype: str, name: str, values: Any, scale: Any = None) -> None:
        """Where `scale` is a number, ULPs are no finer than that number's, and the sign of a zero is free."""
        values = self.put(f"{dtype} {name}", values)
        if scale is not None:
            limited = np.minimum(scale, np.finfo(np.float64).max).astype(np.float64)
            self.put(f"{dtype} {name} $scale", np.broadcast_to(limited, values.shape))


# Rounding


def wide(x: Any) -> Array:
    x = np.asarray(x)
    return x.astype(np.clongdouble if x.dtype.kind == "c" else np.longdouble)


def native(x: Array) -> Array:
    """In a dtype that NumPy itself has."""
    return x.astype(np.float32) if x.dtype == ml_dtypes.bfloat16 else x


def rounded(x: Any, dtype: str) -> Array:
    """Rounded once, where `astype` would take a half through `float32`."""
    if dtype not in ("f16", "bf16"):
        return np.asarray(x).astype(DTYPES[dtype])
    x, info = wide(x), ml_dtypes.finfo(DTYPES[dtype])
    step = np.ldexp(np.longdouble(1), np.maximum(np.frexp(x)[1] - 1, info.minexp) - info.nmant)
    return (np.rint(x / step) * step).astype(np.float32).astype(DTYPES[dtype])


def fused(a: Array, b: Array, c: Array, dtype: str) -> Array:
    info, result = ml_dtypes.finfo(DTYPES[dtype]), wide(a) * wide(b) + wide(c)
    for k in np.flatnonzero(np.isfinite(result)):
        exact = Fraction(float(a[k])) * Fraction(float(b[k])) + Fraction(float(c[k]))
        if exact:
            place = max(abs(exact.numerator).bit_length() - exact.denominator.bit_length(), info.minexp) - info.nmant
            result[k] = np.copysign(
                np.ldexp(np.longdouble(round(exact / Fraction(2) ** place)), place), 1 if exact > 0 else -1
            )
    return rounded(result, dtype)


def from_parts(re: Any, im: Any) -> Array:
    return np.ascontiguousarray(np.stack([re, im], -1)).view(np.result_type(re, np.complex64))[..., 0]


def size(z: Array) -> Array:
    return np.fmax(abs(z.real), abs(z.imag))


# Operands


def pairs(values: Array) -> tuple[Array, Array]:
    return np.repeat(values, len(values)), np.tile(values, len(values))


def integer_edges(dtype: str) -> Array:
    info = np.iinfo(DTYPES[dtype])
    ends = [info.max // 2 + 1, info.max - 1, info.max, info.min + 1, info.min]
    values = [0, 1, 2, 3, 7, info.bits - 1, info.bits, -1, -2, -7, *ends]
    return np.array([value % 2**64 for value in values], np.uint64).astype(DTYPES[dtype])


def random_integers(out: Fixture, dtype: str, count: int) -> Array:
    """Of every magnitude."""
    bits = np.frombuffer(out.random.bytes(8 * count), np.int64) >> out.random.randint(0, 64, count)
    return (bits >> (64 - 8 * np.dtype(DTYPES[dtype]).itemsize) // 2).astype(DTYPES[dtype])


def float_limits(dtype: str) -> list[float]:
    info = ml_dtypes.finfo(DTYPES[dtype])
    return [float(info.smallest_subnormal), float(info.tiny), float(info.max), float(info.eps)]


def signed(magnitudes: list[float], dtype: str) -> Array:
    """Both signs of each, and NaN."""
    return rounded([*magnitudes, *(-float(value) for value in magnitudes), NAN], dtype)


def random_floats(out: Fixture, dtype: str, count: int, low: int, high: int) -> Array:
    """Of either sign, with magnitudes from `2**low` to `2**high`."""
    if dtype in COMPLEXES:
        return from_parts(*(random_floats(out, PARTS[dtype], count, low, high) for _ in range(2)))
    mantissas = out.random.uniform(1, 2, count) * out.random.choice([-1, 1], count)
    return rounded(np.ldexp(mantissas, out.random.randint(low, high, count)), dtype)


def any_floats(out: Fixture, dtype: str, count: int) -> Array:
    """Three quarters of ordinary size, and the rest from the whole range."""
    info = ml_dtypes.finfo(DTYPES[PARTS.get(dtype, dtype)])
    ordinary = random_floats(out, dtype, count - count // 4, -4, 5)
    return np.concatenate([ordinary, random_floats(out, dtype, count // 4, info.minexp - 4, info.maxexp - 1)])


# Elementwise operations

CLASSES = {"is_nan": np.isnan, "is_infinite": np.isinf, "is_finite": np.isfinite}
INEXACT_FUNCTIONS: dict[str, Any] = {
    name: getattr(np, name)
    for name in ["exp", "log", "sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh"]
    + ["asinh", "acosh", "atanh"]
}
REAL_FUNCTIONS: dict[str, Any] = {
    name: getattr(np, name) for name in ["cbrt", "exp2", "expm1", "log2", "log10", "log1p"]
} | {"rsqrt": lambda x: 1 / np.sqrt(x), "sigmoid": scipy.special.expit, "arg": np.angle}


def expect_exact(out: Fixture, dtype: str, functions: dict[str, Any], *operands: Array, scale: Any = None) -> None:
    for name, function in functions.items():
        result = function(*map(native, operands))
        out.expect(
            dtype, name, rounded(result, dtype) if dtype == "bf16" and result.dtype.kind == "f" else result, scale
        )


def scalar_operations(out: Fixture, dtype: str, x: Array, a: Array, b: Array) -> None:
    parts = {"real": np.real, "imag": np.imag, "conj": lambda x: np.conj(x).astype(x.dtype)}
    expect_exact(out, dtype, CLASSES | parts, x)
    expect_exact(out, dtype, {"equal": np.equal, "not_equal": np.not_equal}, a, b)
    out.expect(dtype, "select", np.where(np.isfinite(native(a)) & (native(b) != 0), a, b))


def ordered_operations(out: Fixture, dtype: str, x: Array, a: Array, b: Array, c: Array) -> None:
    scalar_operations(out, dtype, x, a, b)
    expect_exact(out, dtype, {"abs": np.abs}, x)
    names = ["less", "less_equal", "greater", "greater_equal"]
    expect_exact(out, dtype, {name: getattr(np, name) for name in names}, a, b)
    # Which of two zeros NumPy takes depends on the CPU.
    either_zero = 0 if dtype in FLOATS else None
    expect_exact(out, dtype, {"minimum": np.minimum, "maximum": np.maximum}, a, b, scale=either_zero)
    expect_exact(out, dtype, {"clamp": np.clip}, a, b, c, scale=either_zero)


def real_arithmetic(out: Fixture, dtype: str, x: Array, a: Array, b: Array) -> None:
    expect_exact(out, dtype, {"negate": np.negative, "sign": np.sign, "scalar": lambda x: x - x.dtype.type(3)}, x)
    expect_exact(out, dtype, {"square": np.square}, x)
    functions = {"add": np.add, "subtract": np.subtract, "multiply": np.multiply, "remainder": np.fmod}
    expect_exact(out, dtype, functions | {"floor_div": np.floor_divide, "floor_mod": np.mod}, a, b)


def truncated_quotient(a: int, b: int) -> int:
    return math.trunc(Fraction(a, b)) if b else 0


def truncated_power(a: int, b: int) -> int:
    return pow(a, abs(b), 2**64) if b >= 0 or abs(a) == 1 else 0


def integers(out: Fixture) -> None:
    for dtype in ["bool", *INTEGERS]:
        if dtype == "bool":
            a, b, c = (np.arange(8) >> bit & 1 == 1 for bit in range(3))
        else:
            a, b = (np.concatenate([side, random_integers(out, dtype, 31)]) for side in pairs(integer_edges(dtype)))
            c = out.random.permutation(a)
        for name, values in zip("xabc", (a, a, b, c)):
            out.operand(dtype, name, values)
        ordered_operations(out, dtype, a, a, b, c)
        expect_exact(out, dtype, {"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor}, a, b)
        out.expect(dtype, "not", ~a)
        if dtype == "bool":
            continue
        real_arithmetic(out, dtype, a, a, b)
        expect_exact(out, dtype, {"shift_left": np.left_shift, "shift_right": np.right_shift}, a, b)
        out.expect(dtype, "mul_add", a * b + c)
        for name, rule in [("divide", truncated_quotient), ("pow", truncated_power)]:
            wrapped = [rule(int(left), int(right)) % 2**64 for left, right in zip(a, b)]
            out.expect(dtype, name, np.array(wrapped, np.uint64).astype(a.dtype))


def special(x: Array, rough: Any, precise: Callable[[Any], Any], reach: float) -> Array:
    """SciPy at poles and limits, and mpmath between them."""
    points = x.astype(np.float64)
    result = rough(points)
    for k, point in enumerate(points):
        if 0 < abs(point) < reach and (np.isfinite(result[k]) or point % 1 or rough is np.sinc):
            value = precise(mpmath.mpf(point))
            result[k] = math.copysign(float(value), mpmath.sign(value))
    return result


def real_functions(out: Fixture, dtype: str, x: Array) -> None:
    exact = {"floor": np.floor, "ceil": np.ceil, "round": np.rint, "trunc": np.trunc, "sqrt": np.sqrt}
    expect_exact(out, dtype, exact | {"recip": np.reciprocal, "norm_sqr": np.square}, x)
    expect_exact(out, dtype, {"mantissa": lambda x: np.frexp(x)[0], "exponent": lambda x: np.frexp(x)[1]}, x)
    expect_exact(out, dtype, {"fraction": lambda x: np.modf(x)[0], "whole": lambda x: np.modf(x)[1]}, x)
    for name, function in (INEXACT_FUNCTIONS | REAL_FUNCTIONS).items():
        out.expect(dtype, name, rounded(function(wide(x)), dtype))
    for name, reach in [("erf", 1e3), ("erfc", 1e3), ("gamma", 2.0**53)]:
        out.expect(dtype, name, rounded(special(x, getattr(scipy.special, name), getattr(mpmath, name), reach), dtype))
    out.expect(
        dtype, "erfinv", rounded(np.copysign(special(x, scipy.special.erfinv, mpmath.erfinv, 1), wide(x)), dtype)
    )
    out.expect(dtype, "sinc", rounded(special(x, np.sinc, mpmath.sincpi, INF), dtype), 0)
    out.expect(dtype, "signbit", np.signbit(x))
    lgamma = special(x, lambda x: np.where(np.isinf(x), INF, scipy.special.gammaln(x)), real_loggamma, INF)
    among_zeros = (wide(x) > -24) & (wide(x) < -2)
    scale = np.where(among_zeros, 4 + scipy.special.gammaln(1 - x.astype(np.float64)), NAN)
    out.expect(dtype, "lgamma", rounded(lgamma, dtype), scale)


def real_loggamma(x: Any) -> Any:
    return mpmath.loggamma(x).real


def floats(out: Fixture) -> None:
    for dtype in FLOATS:
        least, tiny, most, eps = float_limits(dtype)
        edges = [0, least, tiny / 2, tiny, eps, 0.1, 0.5 - eps / 4, 0.5, 1 - eps / 2, 1, 1 + eps, 1.5, 2, 2.5, 3, 8, 10]
        edges += [math.pi / 2, math.pi, 26.5, 34.5, 100, 170.5, 710, 740, 1 / eps - 0.5, 1 / eps + 1, 1e22, most, INF]
        x = out.operand(dtype, "x", np.concatenate([signed(edges, dtype), any_floats(out, dtype, 163)]))
        sides = pairs(signed([0, least, 0.1, 0.5, 1, 2, 3, most, INF], dtype))
        a, b = (np.concatenate([side, any_floats(out, dtype, 87)]) for side in sides)
        # Addends that cancel the product, or only decide which way it rounds, tell one rounding from two.
        addends = [out.random.permutation(a), rounded(-wide(a) * wide(b), dtype), np.full_like(a, least)]
        c = np.stack(addends)[out.random.randint(0, 3, len(a)), np.arange(len(a))]
        n = out.random.choice([0, 1, -1, 5, -14, -24, 127, -149, 277, -1074, 2098, 2**31 - 1, -(2**31)], len(x))
        n = out.operand(dtype, "n", n.astype(np.int32))
        for name, values in zip("abc", (a, b, c)):
            out.operand(dtype, name, values)
        ordered_operations(out, dtype, x, a, b, c)
        real_arithmetic(out, dtype, x, a, b)
        real_functions(out, dtype, x)
        expect_exact(out, dtype, {"divide": np.divide, "copysign": np.copysign}, a, b)
        # Of two zeros, NumPy's halves give the first, and C the second.
        out.expect(dtype, "nextafter", np.where(a == b, b, np.nextafter(a, b)))
        expect_exact(out, dtype, {"ldexp": np.ldexp}, x, n)
        out.expect(dtype, "uncontracted", a * b + c)
        out.expect(dtype, "mul_add", fused(a, b, c, dtype))
        for name in ["pow", "atan2", "hypot"]:
            out.expect(dtype, name, rounded(getattr(np, name)(wide(a), wide(b)), dtype))
        out.expect(dtype, "logaddexp", rounded(np.logaddexp(wide(a), wide(b)), dtype), 1)
        if dtype in PARTS.values():
            out.expect(dtype, "complex", from_parts(a, b))
            out.expect(dtype, "cis", from_parts(rounded(np.cos(wide(x)), dtype), rounded(np.sin(wide(x)), dtype)))
        else:
            out.expect(dtype, "f32_scalar", rounded(wide(rounded(0.1, dtype)) * wide(x), dtype))


def product(a: Array, b: Array) -> Array:
    """Each step rounded. NumPy fuses some of them where the CPU can."""
    return from_parts(a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real)


def expect_quotient(out: Fixture, dtype: str, name: str, a: Array, b: Array) -> None:
    quotient = wide(a).astype(np.clongdouble) / wide(b)
    out.expect(dtype, name, rounded(quotient, dtype), np.where(size(quotient) > 0, size(quotient), NAN))


def complex_near_zero(out: Fixture, dtype: str, x: Array) -> None:
    """`expm1` and `log1p`: mpmath near their zeros, where NumPy loses digits."""
    z = wide(x)
    for name, result in [("expm1", np.exp(z) - 1), ("log1p", np.log(from_parts(z.real + 1, z.imag)))]:
        for k in np.flatnonzero(np.isfinite(x) & (abs(result) < 0.5)):
            result[k] = complex(getattr(mpmath, name)(mpmath.mpc(complex(x[k]))))
        out.expect(dtype, name, rounded(result, dtype), np.nan_to_num(size(result), posinf=0))


def complex_functions(out: Fixture, dtype: str, x: Array) -> None:
    complex_near_zero(out, dtype, x)
    out.expect(dtype, "round", np.rint(x))
    more = {"sqrt": np.sqrt, "sign": np.sign, "log2": np.log2, "log10": np.log10}
    for name, function in (INEXACT_FUNCTIONS | more).items():
        result = rounded(function(wide(x)), dtype)
        # C leaves open the sign of a zero that stands for a NaN.
        unsigned = np.isnan(x) & ~np.isnan(result)
        out.expect(dtype, name, result, np.where(unsigned, 0, NAN) if unsigned.any() else None)
    inverse = np.reciprocal(wide(x))
    out.expect(dtype, "recip", rounded(inverse, dtype), np.where(size(inverse) > 0, size(inverse), NAN))
    out.expect(dtype, "abs", rounded(np.abs(wide(x)), PARTS[dtype]))
    out.expect(dtype, "arg", rounded(np.angle(wide(x)), PARTS[dtype]))
    out.expect(dtype, "square", product(x, x))
    out.expect(dtype, "norm_sqr", x.real * x.real + x.imag * x.imag)
    expect_exact(out, dtype, {"negate": np.negative, "scalar": lambda x: x - 3}, x)


def complex_powers(out: Fixture, dtype: str) -> None:
    bases = [0, 1, -1, complex(-1, -0.0), 1j, 2, -2 + 1j, 0.5 - 0.25j, INF, complex(1, -INF), complex(INF, NAN), NAN]
    powers = [0, 1, 2, 3, 4, 17, -1, -2, -5, 100, 0.5, -0.5, 1j, 2 - 1j, -1 + 1j, INF, NAN]
    base, power = (side.ravel() for side in np.meshgrid(rounded(bases, dtype), rounded(powers, dtype)))
    base = out.operand(dtype, "base", np.concatenate([base, random_floats(out, dtype, 52, -3, 3)]))
    power = out.operand(dtype, "power", np.concatenate([power, random_floats(out, dtype, 52, -3, 2)]))
    result = np.power(wide(base), wide(power))
    scale = size(result) * (1 + np.abs(wide(power) * np.log(wide(base))))
    out.expect(dtype, "pow", rounded(result, dtype), np.where(np.isfinite(scale), scale, 0))


def complexes(out: Fixture) -> None:
    for dtype, part in PARTS.items():
        least, tiny, most, eps = float_limits(part)
        past_exp = math.ceil(math.log(most)) + 0.25
        grid = from_parts(*pairs(signed([0, least, 0.5, 1, 2, past_exp, most, INF], part)))
        angles = wide(out.random.uniform(-3, 3, 24))
        awkward = [1 + eps, complex(1 - eps / 2, eps), complex(1, tiny), complex(eps, -1 - eps), 3e20 + 4e20j]
        awkward += [complex(eps, math.pi / 2), complex(2 * past_exp, least), complex(-past_exp - 5, 1), 21 + 1j]
        awkward += [complex(4 / eps, 1), complex(-16 / eps, 8 / eps), complex(tiny, -tiny / 4), -4, 3 + 4j, 5e-5j]
        x = np.concatenate([grid, rounded(np.exp(1j * angles), dtype), rounded(awkward, dtype)])
        x = out.operand(dtype, "x", np.concatenate([x, any_floats(out, dtype, 72)]))
        edges = [0, complex(-0.0, -0.0), 1, -1j, 3 + 4j, complex(most, -most), complex(most / 2, 1), 3e20 + 4e20j]
        edges += [complex(3 * least, least), INF, complex(1, -INF), complex(INF, INF), complex(NAN, 1)]
        a, b = (np.concatenate([side, any_floats(out, dtype, 55)]) for side in pairs(rounded(edges, dtype)))
        c = out.random.permutation(a)
        for name, values in zip("abcr", (a, b, c, b.real)):
            out.operand(dtype, name, values)
        scalar_operations(out, dtype, x, a, b)
        complex_functions(out, dtype, x)
        complex_powers(out, dtype)
        real, two = b.real.astype(b.dtype), np.full_like(a, 2)
        out.expect(dtype, "mul_add", product(a, b) + c)
        out.expect(dtype, "multiply real_scalar", product(two, a))
        out.expect(dtype, "multiply complex_scalar", product(two * 1j, real))
        for form, left, right in [("", a, b), (" real_right", a, real), (" real_left", real, a)]:
            functions = {"add": np.add, "subtract": np.subtract, "multiply": product}
            expect_exact(out, dtype, {name + form: function for name, function in functions.items()}, left, right)
            expect_quotient(out, dtype, "divide" + form, left, right)


# Casts


def cast_operand(out: Fixture, dtype: str, count: int) -> Array:
    if dtype == "bool":
        return np.arange(count) % 3 == 0
    if dtype in COMPLEXES:
        return from_parts(cast_operand(out, PARTS[dtype], count), np.resize(rounded([1, 0, NAN], PARTS[dtype]), count))
    if dtype in INTEGERS:
        # Ties of each float format, and their neighbours, which rounding twice would take for ties.
        ties = [2**top + 2 ** (top - digits) for top in (14, 30, 62) for digits in (8, 11, 24, 53) if digits <= top]
        near = [sign * (tie + step) % 2**64 for tie in ties for step in (-1, 0, 1) for sign in (1, -1)]
        edges = np.concatenate([integer_edges(dtype), np.array([*near, 65519, 65520], np.uint64).astype(DTYPES[dtype])])
        return np.concatenate([edges, random_integers(out, dtype, count - len(edges))])
    least, tiny, most, eps = float_limits(dtype)
    magnitudes = [0, least, tiny, 0.5, 1, 1.5, 2.0**-25, 2.0**-134, 2.0**-150, 65520, 65520 * (1 - eps), most, INF]
    magnitudes += [1 + 2.0**-digits + step for digits in (8, 11, 24) for step in (-eps, 0, eps)]
    magnitudes += [2.0**bits * factor for bits in (7, 8, 15, 16, 31, 32, 63, 64) for factor in (1, 1 - eps / 2)]
    edges = signed(magnitudes, dtype)
    return np.concatenate([edges, any_floats(out, dtype, count - len(edges))])


def cast(x: Array, dtype: str) -> Array:
    x = native(x)
    if dtype != "bool" and dtype not in COMPLEXES:
        x = x.real
    if dtype in INTEGERS and x.dtype.kind == "f":
        info = np.iinfo(DTYPES[dtype])
        return np.array([0 if np.isnan(v) else int(min(max(float(v), info.min), info.max)) for v in x], DTYPES[dtype])
    return rounded(x, dtype) if dtype == "bf16" else x.astype(DTYPES[dtype])


def casts(out: Fixture) -> None:
    for source in DTYPES:
        x = out.operand(source, "x", cast_operand(out, source, 96))
        for target in DTYPES:
            out.expect(source, f"cast {target}", cast(x, target))


# Reductions


def ordinary(out: Fixture, dtype: str, *shape: int) -> Array:
    """Floats whose sums and products overflow in no order, odd integers, or mostly true."""
    count = math.prod(shape)
    if dtype == "bool":
        return out.random.uniform(size=shape) < 0.8
    if dtype in INTEGERS:
        return (random_integers(out, dtype, count) | 1).reshape(shape)
    values = wide(random_floats(out, dtype, count, -1, 1))
    return rounded(values * (0.6 if dtype in COMPLEXES else 0.96), dtype).reshape(shape)


def edge_rows(out: Fixture, dtype: str) -> Array:
    rows = ordinary(out, dtype, 12, 37)
    rows[1], rows[2], rows[3, 20] = 0, 1, 0
    rows[4] = np.resize(rows[4, :5], 37)
    if dtype in INTEGERS:
        info = np.iinfo(DTYPES[dtype])
        rows[5], rows[6], rows[7, 9:24] = info.min, info.max, integer_edges(dtype)
    elif dtype != "bool":
        rows[5], rows[6, [3, 30]], rows[7, 0] = NAN, NAN, NAN
    if dtype in FLOATS:
        rows[8, [7, 21]], rows[9, [2, 36]], rows[10, [5, 6]] = INF, [-INF, INF], [-INF, NAN]
        rows[1, ::2], rows[11] = -0.0, -INF
    return rows


def expect_reductions(out: Fixture, dtype: str, form: str, x: Array, axis: Any) -> None:
    inexact, x = dtype in FLOATS or dtype in COMPLEXES, native(x)
    mean = dtype if inexact else "f64"
    spread, precise = PARTS.get(mean, mean), wide(x)

    def approximate(name: str, values: Any, result: str, scale: Any = 0) -> None:
        scale = np.fmax(scale, size(values))
        out.expect(dtype, f"{name} {form}", rounded(values, result), np.where(np.isfinite(scale), scale, 0))

    for nan in ["", "nan"] if inexact else [""]:
        total, average = getattr(np, nan + "sum"), getattr(np, nan + "mean")
        if inexact:
            approximate(nan + "sum", total(precise, axis), dtype, total(abs(precise), axis))
            approximate(nan + "prod", getattr(np, nan + "prod")(precise, axis), dtype)
        approximate(nan + "mean", average(precise, axis), mean, average(abs(precise), axis))
        # The mean's own rounding error is all that a row of equal values has for a spread.
        noise = average(abs(precise), axis) * (0 if inexact else 1)
        approximate(nan + "var", getattr(np, nan + "var")(precise, axis), spread, noise**2 * 2.0**-48)
        approximate(nan + "std", getattr(np, nan + "std")(precise, axis), spread, noise)
        if dtype in COMPLEXES:
            continue
        reduced = np.atleast_1d(range(x.ndim) if axis is None else axis)
        rows = np.moveaxis(x, reduced, range(-len(reduced), 0))
        rows = rows.reshape(*rows.shape[: -len(reduced)], -1)
        for name in ["min", "max"]:
            extreme = getattr(np, nan + name)(rows, -1)
            out.expect(dtype, f"{nan}{name} {form}", rounded(extreme, dtype), 0 if inexact else None)
            # NumPy refuses a row of NaNs, and can point at a NaN beside an infinity.
            position = np.argmax(rows == extreme[..., None], -1) if nan else getattr(np, "arg" + name)(rows, -1)
            out.expect(dtype, f"{nan}arg{name} {form}", position)
    for name in ["any", "all"] + ([] if inexact else ["sum", "prod"]):
        out.expect(dtype, f"{name} {form}", getattr(np, name)(x, axis))
    approximate("norm", np.sqrt(np.sum(precise.real**2 + precise.imag**2, axis)), spread)


def reductions(out: Fixture) -> None:
    for dtype in DTYPES:
        rows = out.operand(dtype, "rows", edge_rows(out, dtype))
        x, y = (out.operand(dtype, name, ordinary(out, dtype, 61)) for name in "xy")
        expect_reductions(out, dtype, "rows", rows, -1)
        expect_reductions(out, dtype, "whole", x, None)
        if dtype in ("i16", "f32", "c64"):
            expect_reductions(out, dtype, "columns", out.operand(dtype, "columns", rows.T), 0)
            cube = out.operand(dtype, "cube", ordinary(out, dtype, 5, 3, 7))
            expect_reductions(out, dtype, "axes", cube, (0, 2))
        if dtype in FLOATS or dtype in COMPLEXES:
            out.expect(dtype, "dot", rounded(wide(x) @ wide(y), dtype), abs(wide(x)) @ abs(wide(y)))
            out.expect(dtype, "var ddof", rounded(np.var(wide(x), ddof=1), PARTS.get(dtype, dtype)))
            out.expect(dtype, "std ddof", rounded(np.std(wide(x), ddof=1), PARTS.get(dtype, dtype)))
        else:
            out.expect(dtype, "dot", x.astype(x.sum().dtype) @ y.astype(x.sum().dtype))


# Scans and order


def scans(out: Fixture) -> None:
    for dtype in DTYPES:
        rows = native(out.operand(dtype, "rows", edge_rows(out, dtype)[3:, :17]))
        inexact = rows.dtype.kind in "fc"
        terms = wide(rows) if inexact else rows
        sums = {"": np.cumsum(terms, -1)}
        if dtype in ("i16", "f32"):
            backwards = np.cumsum(terms[:, ::-1], -1)[:, ::-1]
            sums |= {" whole": np.cumsum(terms[:2]), " columns": np.cumsum(terms, 0), " reverse": backwards}
            sums[" exclusive"] = np.pad(sums[""][:, :-1], [(0, 0), (1, 0)])
            sums[" reverse_exclusive"] = np.pad(backwards[:, 1:], [(0, 0), (0, 1)])
        for form, total in sums.items():
            scale = np.sum(abs(terms), where=np.isfinite(terms)) / len(terms) if inexact else None
            out.expect(dtype, "cumsum" + form, rounded(total, dtype) if inexact else total, scale)
        if dtype in ("bool", "i16", "u64", "f16", "f32", "c64"):
            total = np.cumprod(terms, -1)
            scale = np.nan_to_num(size(total), posinf=0) if inexact else None
            out.expect(dtype, "cumprod", rounded(total, dtype) if inexact else total, scale)
        if dtype in ("bool", "i8", "u32", "bf16", "f64"):
            out.expect(dtype, "cummin", rounded(np.minimum.accumulate(rows, -1), dtype))
            out.expect(dtype, "cummax", rounded(np.maximum.accumulate(rows, -1), dtype))


def order(out: Fixture) -> None:
    for dtype in ["bool", *INTEGERS, *FLOATS]:
        edges = cast_operand(out, dtype, 96)
        if dtype in FLOATS:
            edges[-6:] = rounded([0.0, -0.0, NAN, -NAN, -0.0, 0.0], dtype)
        stored = out.operand(dtype, "x", out.random.permutation(np.concatenate([edges, edges[-16:]])))
        x, positions = native(stored), np.argsort(native(stored), kind="stable")
        out.expect(dtype, "argsort", positions)
        out.expect(dtype, "sort", stored[positions])
        ladder = native(out.operand(dtype, "ladder", stored[positions][::3]))
        out.expect(dtype, "searchsorted", np.searchsorted(ladder, x))
        if dtype in ("bool", "i8", "u64", "f16", "f32"):
            out.expect(dtype, "searchsorted_right", np.searchsorted(ladder, x, "right"))
            values, counts = np.unique(x, return_counts=True)
            out.expect(dtype, "unique", values, 0 if dtype in FLOATS else None)
            out.expect(dtype, "unique counts", counts)
        if dtype == "f32":
            out.expect(dtype, "sort columns", np.sort(x.reshape(14, 8), 0, kind="stable"))
            out.expect(dtype, "argsort columns", np.argsort(x.reshape(14, 8), 0, kind="stable"))


# Moving data


def moving(out: Fixture) -> None:
    indices = out.operand("all", "indices", np.array([4, 0, -1, 2, -5, 2, 2], np.int16))
    distinct = out.operand("all", "distinct", np.array([3, -1, 0], np.int64))
    for dtype, element in DTYPES.items():
        x = out.operand(dtype, "x", out.random.permutation(cast_operand(out, dtype, 96))[:25].reshape(5, 5))
        out.expect(dtype, "take", np.take(x, indices))
        out.expect(dtype, "take_axis", np.take(x, indices, 1))
        out.expect(dtype, "roll", np.roll(x, -7, 1))
        out.expect(dtype, "tile", np.tile(x[0], (5, 1)))
        out.expect(dtype, "pad constant", np.pad(x[0], (11, 13), constant_values=1))
        for mode in ("edge", "wrap", "reflect", "symmetric"):
            out.expect(dtype, f"pad {mode}", np.pad(x[0], (11, 13), mode))
        written = x.copy()
        written[distinct] = x[:3]
        out.expect(dtype, "put", written)
        if dtype == "bool":
            continue
        # Small whole numbers add exactly in any order.
        terms = random_integers(out, dtype, 35) if dtype in INTEGERS else rounded(out.random.randint(-9, 9, 35), dtype)
        terms = out.operand(dtype, "terms", (terms + 1j * terms[::-1] if dtype in COMPLEXES else terms).reshape(7, 5))
        sums = native(terms[:5]).copy()
        np.add.at(sums, indices, native(terms))
        out.expect(dtype, "scatter_add", sums.astype(terms.dtype))
        if dtype in INTEGERS:
            labels = out.operand(dtype, "labels", out.random.randint(0, 9, 100).astype(element))
            out.expect(dtype, "bincount", np.bincount(labels.astype(np.int64), minlength=11))


def main() -> None:
    assert np.finfo(np.longdouble).nmant >= 63, "the reference needs a `long double` wider than `double`"
    warnings.simplefilter("ignore")
    mpmath.mp.prec = 160
    folder = Path(__file__).parent.parent / "gpuarray/tests/numpy/fixtures"
    for family in [integers, floats, complexes, casts, reductions, scans, order, moving]:
        out = Fixture()
        family(out)
        (folder / f"{family.__name__}.bin").write_bytes(b"".join(out.records.values()))


if __name__ == "__main__":
    main()
