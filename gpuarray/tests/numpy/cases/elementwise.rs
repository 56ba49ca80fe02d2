//! Operators, elementwise methods and casts.

use super::Sheet;
use super::record::Words;
use gpuarray::{Bits, Complex, Float, Inexact, Integer, Number, Ordered, bf16, f16};

fn scalar<T: Words<Real: Words>>(sheet: &mut Sheet) {
    let [x] = sheet.operands::<T, 1>(["x"]);
    methods!(sheet, x(): abs real imag conj is_nan is_infinite is_finite);
    let [a, b] = sheet.operands::<T, 2>(["a", "b"]);
    methods!(sheet, a(&b): equal not_equal);
    sheet.add("select", (a.is_finite() & b.not_equal(T::ZERO)).select(&a, &b));
}

fn ordered<T: Words<Real: Words> + Ordered>(sheet: &mut Sheet) {
    scalar::<T>(sheet);
    let [a, b, c] = sheet.operands::<T, 3>(["a", "b", "c"]);
    methods!(sheet, a(&b): less less_equal greater greater_equal minimum maximum);
    sheet.add("clamp", a.clamp(&b, &c));
}

fn bits<T: Words<Real: Words> + Bits>(sheet: &mut Sheet) {
    ordered::<T>(sheet);
    let [a, b] = sheet.operands::<T, 2>(["a", "b"]);
    sheet.add("and", &a & &b);
    sheet.add("or", &a | &b);
    sheet.add("xor", &a ^ &b);
    sheet.add("not", !a);
}

fn number<T: Words + Number>(sheet: &mut Sheet, three: T) {
    let [x] = sheet.operands::<T, 1>(["x"]);
    sheet.add("negate", -&x);
    methods!(sheet, x(): sign square);
    sheet.add("scalar", x - three);
    let [a, b, c] = sheet.operands::<T, 3>(["a", "b", "c"]);
    sheet.add("add", &a + &b);
    sheet.add("subtract", &a - &b);
    sheet.add("multiply", &a * &b);
    sheet.add("divide", &a / &b);
    sheet.add("mul_add", a.mul_add(&b, &c));
}

fn real_number<T: Words + Number + Ordered>(sheet: &mut Sheet, three: T) {
    number(sheet, three);
    let [a, b] = sheet.operands::<T, 2>(["a", "b"]);
    sheet.add("remainder", &a % &b);
    methods!(sheet, a(&b): floor_div floor_mod pow);
}

fn integer<T: Words<Real: Words> + Integer>(sheet: &mut Sheet) {
    bits::<T>(sheet);
    real_number(sheet, T::from_words(&[3]));
    let [a, b] = sheet.operands::<T, 2>(["a", "b"]);
    sheet.add("shift_left", &a << &b);
    sheet.add("shift_right", &a >> &b);
}

fn inexact<T: Words<Real: Words> + Inexact>(sheet: &mut Sheet) {
    let [x] = sheet.operands::<T, 1>(["x"]);
    methods!(sheet, x(): recip sqrt exp log arg norm_sqr sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh);
    methods!(sheet, x(): expm1 log2 log10 log1p round);
}

fn float<T: Words + Float>(sheet: &mut Sheet) {
    ordered::<T>(sheet);
    real_number(sheet, T::from_f64(3.0));
    inexact::<T>(sheet);
    let [x] = sheet.operands::<T, 1>(["x"]);
    methods!(sheet, x(): rsqrt cbrt exp2 sigmoid sinc erf erfc erfinv gamma lgamma floor ceil trunc signbit);
    let ((mantissa, exponent), (fraction, whole)) = (x.frexp(), x.modf());
    sheet.add("mantissa", mantissa);
    sheet.add("exponent", exponent);
    sheet.add("fraction", fraction);
    sheet.add("whole", whole);
    let n = sheet.operand::<i32>("n");
    sheet.add("ldexp", x.ldexp(n));
    let [a, b] = sheet.operands::<T, 2>(["a", "b"]);
    methods!(sheet, a(&b): hypot atan2 logaddexp copysign nextafter);
    let c = sheet.operand::<T>("c");
    sheet.add("uncontracted", a * b + c);
}

fn complex<T: Words<Real: Words> + Inexact>(sheet: &mut Sheet) {
    scalar::<T>(sheet);
    number(sheet, T::from_f64(3.0));
    inexact::<T>(sheet);
    let [base, power] = sheet.operands::<T, 2>(["base", "power"]);
    sheet.add("pow", base.pow(power));
}

pub(crate) fn integers() -> Sheet {
    let mut sheet = Sheet::new(include_bytes!("../fixtures/integers.bin"));
    bits::<bool>(&mut sheet);
    each!(integer(&mut sheet): integers);
    sheet
}

pub(crate) fn floats() -> Sheet {
    let mut sheet = Sheet::new(include_bytes!("../fixtures/floats.bin"));
    macro_rules! cases {
        ([$($half:ty),*] [$($part:ty),*]) => {
            $(
                float::<$half>(&mut sheet);
                let [x] = sheet.operands::<$half, 1>(["x"]);
                sheet.add("f32_scalar", 0.1f32 * x);
            )*
            $(
                float::<$part>(&mut sheet);
                let [x] = sheet.operands::<$part, 1>(["x"]);
                sheet.add("cis", x.cis());
                let [a, b] = sheet.operands::<$part, 2>(["a", "b"]);
                sheet.add("complex", a.complex(b));
            )*
        };
    }
    cases!([f16, bf16] [f32, f64]);
    sheet
}

pub(crate) fn complexes() -> Sheet {
    let mut sheet = Sheet::new(include_bytes!("../fixtures/complexes.bin"));
    macro_rules! cases {
        ($($part:ty),*) => {$(
            complex::<Complex<$part>>(&mut sheet);
            let [z] = sheet.operands::<Complex<$part>, 1>(["a"]);
            let real = sheet.operand::<$part>("r");
            sheet.add("add real_right", &z + &real);
            sheet.add("add real_left", &real + &z);
            sheet.add("subtract real_right", &z - &real);
            sheet.add("subtract real_left", &real - &z);
            sheet.add("multiply real_right", &z * &real);
            sheet.add("multiply real_left", &real * &z);
            sheet.add("divide real_right", &z / &real);
            sheet.add("divide real_left", &real / &z);
            sheet.add("multiply real_scalar", <$part>::from(2u8) * z);
            sheet.add("multiply complex_scalar", Complex::<$part>::new(0.0, 2.0) * real);
        )*};
    }
    cases!(f32, f64);
    sheet
}

fn casts_from<T: Words>(sheet: &mut Sheet) {
    let [x] = sheet.operands::<T, 1>(["x"]);
    macro_rules! to {
        ($($target:ty),*) => { $(sheet.add(&format!("cast {}", <$target>::NAME), x.cast::<$target>());)* };
    }
    to!(bool, i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32, f64, Complex<f32>, Complex<f64>);
}

pub(crate) fn casts() -> Sheet {
    let mut sheet = Sheet::new(include_bytes!("../fixtures/casts.bin"));
    each!(casts_from(&mut sheet): scalars);
    sheet
}
