//! The types of device code, and the traits that tell them at run time.

use super::{NdSlice, NdSliceMut};
use half::{bf16, f16};
use num_complex::Complex;

/// `usize` is `U64`, and `isize` is `I64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Scalar {
    Bool,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F16,
    Bf16,
    F32,
    F64,
}

impl Scalar {
    /// The name in C, and in Rust but for the first.
    pub(super) fn name(self) -> &'static str {
        ["boolean", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "f16", "bf16", "f32", "f64"][self as usize]
    }

    pub(super) fn size(self) -> usize {
        [1, 1, 2, 4, 8, 1, 2, 4, 8, 2, 2, 4, 8][self as usize]
    }
}

/// A type of device code. The flag of a reference says whether it is `&mut`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Type {
    Scalar(Scalar),
    /// Of `f64` if set, or else of `f32`.
    Complex(bool),
    Tuple(Vec<Type>),
    Array(Box<Type>, usize),
    Struct(&'static str, Vec<(&'static str, Type)>),
    Reference(bool, Box<Type>),
    Slice(bool, Box<Type>),
    /// An [`NdSlice`] of this many axes.
    Strided(bool, Box<Type>, usize),
}

/// Kinds of number, as bits of a set.
pub(super) mod class {
    pub(in crate::rust) const BOOL: u8 = 1;
    pub(in crate::rust) const SIGNED: u8 = 2;
    pub(in crate::rust) const UNSIGNED: u8 = 4;
    pub(in crate::rust) const HALF: u8 = 8;
    pub(in crate::rust) const FLOAT: u8 = 16;
    pub(in crate::rust) const COMPLEX: u8 = 32;
    pub(in crate::rust) const INTEGER: u8 = SIGNED | UNSIGNED;
    pub(in crate::rust) const INEXACT: u8 = HALF | FLOAT | COMPLEX;
}

impl Type {
    pub(super) const UNIT: Self = Self::Tuple(Vec::new());
    pub(super) const BOOL: Self = Self::Scalar(Scalar::Bool);
    pub(super) const USIZE: Self = Self::Scalar(Scalar::U64);

    pub(super) fn is(&self, classes: u8) -> bool {
        use Scalar::*;
        let class = match self {
            Self::Scalar(Bool) => class::BOOL,
            Self::Scalar(I8 | I16 | I32 | I64) => class::SIGNED,
            Self::Scalar(U8 | U16 | U32 | U64) => class::UNSIGNED,
            Self::Scalar(F16 | Bf16) => class::HALF,
            Self::Scalar(F32 | F64) => class::FLOAT,
            Self::Complex(_) => class::COMPLEX,
            _ => 0,
        };
        class & classes != 0
    }

    /// The named parts of a struct, a tuple or a complex number. Other types have none.
    pub(super) fn fields(&self) -> Vec<(String, Type)> {
        match self {
            Self::Struct(_, fields) => fields.iter().map(|(name, ty)| (name.to_string(), ty.clone())).collect(),
            Self::Tuple(parts) => parts.iter().enumerate().map(|(at, ty)| (at.to_string(), ty.clone())).collect(),
            Self::Complex(double) => {
                let part = Self::Scalar(if *double { Scalar::F64 } else { Scalar::F32 });
                vec![("re".into(), part.clone()), ("im".into(), part)]
            }
            _ => Vec::new(),
        }
    }

    /// For any kind of reference, whether it is `&mut`, and what it points to.
    pub(super) fn referent(&self) -> Option<(bool, &Type)> {
        match self {
            Self::Reference(mutable, to) | Self::Slice(mutable, to) | Self::Strided(mutable, to, _) => {
                Some((*mutable, to))
            }
            _ => None,
        }
    }

    /// Whether this type or one that it holds by value passes `test`.
    pub(super) fn holds(&self, test: &impl Fn(&Type) -> bool) -> bool {
        match self {
            _ if test(self) => true,
            Self::Array(element, _) => element.holds(test),
            _ => self.fields().iter().any(|(_, field)| field.holds(test)),
        }
    }

    pub(super) fn is_plain(&self) -> bool {
        !self.holds(&|part| part.referent().is_some())
    }

    /// The size and the alignment in C. A size that overflows is some huge number.
    pub(super) fn layout(&self) -> (usize, usize) {
        const HUGE: usize = 1 << 48;
        match self {
            Self::Scalar(scalar) => (scalar.size(), scalar.size()),
            Self::Reference(..) => (8, 8),
            Self::Slice(..) => (16, 8),
            Self::Strided(_, _, axes) => (8 + axes.saturating_mul(16).min(HUGE), 8),
            Self::Array(element, len) => {
                let (size, alignment) = element.layout();
                (size.saturating_mul(*len).min(HUGE), alignment)
            }
            _ => {
                let (end, alignment) = self.fields().iter().map(|(_, field)| field.layout()).fold(
                    (0, 1),
                    |(end, widest): (usize, usize), (size, alignment)| {
                        ((end.next_multiple_of(alignment) + size).min(HUGE), widest.max(alignment))
                    },
                );
                (end.next_multiple_of(alignment).max(1), alignment)
            }
        }
    }
}

/// A type that a variable of device code can have.
#[diagnostic::on_unimplemented(
    message = "device code cannot use the type `{Self}`",
    note = "it has numbers, tuples, fixed arrays, structs marked `#[device]`, and references to and slices of them"
)]
pub trait Described {
    /// The same type with no borrow in it, so that a slot outside the probe can stand for it.
    type Static: Described + 'static;
    /// The type, for the translator.
    fn describe() -> Type;
}

/// A value that device code can copy and store: a number, a `bool`, or a tuple, an array or a `#[device]` struct of
/// such values. The attribute implements it; what that takes is not a stable API.
#[diagnostic::on_unimplemented(
    message = "device code cannot use `{Self}` as a value here",
    note = "values are numbers, tuples, fixed arrays, and structs marked `#[device]`; dereference a reference with `*`"
)]
pub trait Plain: Described<Static = Self> + Copy + 'static {
    /// Appends the bits of each scalar in it.
    #[doc(hidden)]
    fn flatten(&self, scalars: &mut Vec<u64>);
}

/// What operators and methods apply to.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a number, and device code has operators and methods for numbers only",
    note = "work on its parts, or write a `#[device]` function for it"
)]
pub trait Operand {}

impl<T: Operand> Operand for &T {}
impl<T: Operand> Operand for &mut T {}

/// What a type parameter of device code can stand for.
#[diagnostic::on_unimplemented(message = "a type parameter of device code stands for a number, which `{Self}` is not")]
pub trait Number: Plain + Operand {}

macro_rules! described {
    ($(impl[$($generics:tt)*] $type:ty as $static:ty => $description:expr;)*) => {$(
        impl<$($generics)*> Described for $type {
            type Static = $static;
            fn describe() -> Type {
                $description
            }
        }
    )*};
}

macro_rules! numbers {
    ($($type:ty => $description:expr, |$value:ident| $bits:expr;)*) => {$(
        described! { impl[] $type as Self => $description; }

        impl Plain for $type {
            fn flatten(&self, scalars: &mut Vec<u64>) {
                let $value = *self;
                scalars.extend($bits.map(|bits| bits as u64));
            }
        }

        impl Operand for $type {}
        impl Number for $type {}
    )*};
}

macro_rules! scalars {
    ($($integer:ident $exact:ident)*; $($float:ident $inexact:ident)*) => {
        numbers! {
            $($integer => Type::Scalar(Scalar::$exact), |value| [value];)*
            $($float => Type::Scalar(Scalar::$inexact), |value| [value.to_bits()];)*
        }
    };
}

scalars!(bool Bool i8 I8 i16 I16 i32 I32 i64 I64 isize I64 u8 U8 u16 U16 u32 U32 u64 U64 usize U64; f16 F16 bf16 Bf16 f32 F32 f64 F64);

// One impl for both, so that `Complex<T>` is known to be a number wherever `T` is.
impl<T: Number> Described for Complex<T> {
    type Static = Self;
    fn describe() -> Type {
        match T::describe() {
            Type::Scalar(Scalar::F32) => Type::Complex(false),
            Type::Scalar(Scalar::F64) => Type::Complex(true),
            part => Type::Struct("Complex", vec![("re", part.clone()), ("im", part)]),
        }
    }
}

impl<T: Number> Plain for Complex<T> {
    fn flatten(&self, scalars: &mut Vec<u64>) {
        [self.re, self.im].flatten(scalars);
    }
}

impl<T: Number> Operand for Complex<T> {}
impl<T: Number> Number for Complex<T> {}

described! {
    impl[T: Plain, const N: usize] [T; N] as Self => Type::Array(T::describe().into(), N);
    impl[T: Plain] &T as &'static T => Type::Reference(false, T::describe().into());
    impl[T: Plain] &mut T as &'static mut T => Type::Reference(true, T::describe().into());
    impl[T: Plain] &[T] as &'static [T] => Type::Slice(false, T::describe().into());
    impl[T: Plain] &mut [T] as &'static mut [T] => Type::Slice(true, T::describe().into());
    impl[T: Plain, const N: usize] NdSlice<'_, T, N> as NdSlice<'static, T, N> => Type::Strided(false, T::describe().into(), N);
    impl[T: Plain, const N: usize] NdSliceMut<'_, T, N> as NdSliceMut<'static, T, N> => Type::Strided(true, T::describe().into(), N);
    impl[T: Plain, const N: usize] &NdSlice<'_, T, N> as NdSlice<'static, T, N> => <NdSlice<T, N>>::describe();
    impl[T: Plain, const N: usize] &NdSliceMut<'_, T, N> as NdSlice<'static, T, N> => <NdSlice<T, N>>::describe();
    impl[T: Plain, const N: usize] &mut NdSliceMut<'_, T, N> as NdSliceMut<'static, T, N> => <NdSliceMut<T, N>>::describe();
}

impl<T: Plain, const N: usize> Plain for [T; N] {
    fn flatten(&self, scalars: &mut Vec<u64>) {
        self.iter().for_each(|element| element.flatten(scalars));
    }
}

macro_rules! tuples {
    ($($part:ident)*) => {
        described! {
            impl[$($part: Described),*] ($($part,)*) as ($($part::Static,)*) => Type::Tuple(vec![$($part::describe()),*]);
        }

        #[allow(non_snake_case, unused_variables)]
        impl<$($part: Plain),*> Plain for ($($part,)*) {
            fn flatten(&self, scalars: &mut Vec<u64>) {
                let ($($part,)*) = self;
                $($part.flatten(scalars);)*
            }
        }
        tuples!(@shorter $($part)*);
    };
    (@shorter) => {};
    (@shorter $head:ident $($tail:ident)*) => { tuples!($($tail)*); };
}
tuples!(A B C D E F G H I J K L M N O P);
