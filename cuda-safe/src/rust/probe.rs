//! What a probe calls. A probe is a copy of a function's body that never runs, in which rustc infers types for us and
//! refuses those that device code does not have.
#![allow(missing_docs)]

use super::tree::{Callee, Target};
use super::types::{Described, Operand, Plain, Type};
use super::{NdSlice, NdSliceMut};
use std::any::{TypeId, type_name};
use std::marker::PhantomData;

/// Declared outside the probe, it takes its `T` from the one use inside.
#[derive(Debug)]
pub struct Slot<T>(PhantomData<fn() -> T>);

impl<T> Slot<T> {
    pub const NEW: Self = Self(PhantomData);

    pub fn is<U: Described<Static = T>>(&self, value: U) -> U {
        value
    }

    pub fn value(&self) -> T
    where
        T: Plain,
    {
        unreachable!("a probe never runs")
    }

    pub fn calls(&self, _function: T) -> T::Pointer
    where
        T: Callable,
    {
        unreachable!("a probe never runs")
    }

    pub fn describe(&self) -> Type
    where
        T: Described,
    {
        T::describe()
    }

    pub fn names(&self, _function: T) {}

    /// Functions and types have their names apart, so an unmarked function can hide a marked one and leave its type.
    pub fn callee<F: 'static>(&self, _called: &Slot<F>) -> Callee
    where
        T: Callable,
    {
        if TypeId::of::<F>() == T::function() { T::callee() } else { Callee(Target::Unmarked(type_name::<F>())) }
    }
}

/// The two sides of `+=` and its kin. Rust evaluates the right one first only if both are known to be primitive, which
/// a type parameter is not, whatever it stands for.
#[derive(Debug)]
pub struct Sides<'s, L, R>(pub &'s Slot<L>, pub &'s Slot<R>);

impl<L: Concrete, R: Concrete> Sides<'_, L, R> {
    pub fn are_primitive(&self) -> bool {
        L::IS_PRIMITIVE && R::IS_PRIMITIVE
    }
}

/// What the call resolves to where the method above does not apply.
pub trait GenericSides {
    fn are_primitive(&self) -> bool {
        false
    }
}

impl<L, R> GenericSides for Sides<'_, L, R> {}

/// An operand that is no type parameter.
pub trait Concrete {
    const IS_PRIMITIVE: bool = false;
}

macro_rules! primitives {
    ($($type:ty)*) => {$(
        impl Concrete for $type {
            const IS_PRIMITIVE: bool = true;
        }
    )*};
}
primitives!(bool i8 i16 i32 i64 isize u8 u16 u32 u64 usize f32 f64);

impl Concrete for half::f16 {}
impl Concrete for half::bf16 {}
impl<T> Concrete for num_complex::Complex<T> {}
impl<T> Concrete for &T {}

/// The type that is declared beside a device function, under the same name.
#[diagnostic::on_unimplemented(
    message = "device code can only call functions that are marked `#[device]`",
    label = "mark this function `#[device]`, or use a method such as `a.min(b)`"
)]
pub trait Callable: 'static {
    /// The function's signature.
    type Pointer;
    /// The function's own type.
    fn function() -> TypeId;
    fn callee() -> Callee;
}

/// The result of a function that returns no tuple.
#[derive(Debug)]
pub struct Single<T>(PhantomData<T>);

/// What a call resolves to if no type has its function's name.
pub mod fallback {
    #[derive(Debug)]
    pub struct __Callee {}

    impl __Callee {
        pub const __DEVICE: Self = Self {};
    }
}

#[diagnostic::on_unimplemented(message = "in device code, only slices, arrays and `NdSlice`s have this method")]
pub trait Sequence {}

impl<T> Sequence for [T] {}
impl<T, const N: usize> Sequence for [T; N] {}
impl<T, const N: usize> Sequence for NdSlice<'_, T, N> {}
impl<T, const N: usize> Sequence for NdSliceMut<'_, T, N> {}
impl<S: Sequence + ?Sized> Sequence for &S {}
impl<S: Sequence + ?Sized> Sequence for &mut S {}

pub fn any() -> bool {
    unreachable!("a probe never runs")
}

pub fn number<T: Operand>(value: T) -> T {
    value
}

pub fn number_type<T: Operand>() {}

pub fn id_of<F: 'static>(_function: F) -> TypeId {
    TypeId::of::<F>()
}

pub fn receiver<T: Operand>(value: &T) -> &T {
    value
}

pub fn sequence<S: Sequence + ?Sized>(value: &S) -> &S {
    value
}

pub fn plain<T: Plain>(value: T) -> T {
    value
}

pub fn type_of<T: Described>() -> Type {
    T::describe()
}

pub fn plain_type<T: Plain>() -> Type {
    T::describe()
}

pub fn constant<T: Plain>(value: &T) -> (Type, Vec<u64>) {
    let mut scalars = Vec::new();
    value.flatten(&mut scalars);
    (T::describe(), scalars)
}
