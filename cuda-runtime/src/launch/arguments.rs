//! Holding a launch's arguments against the kernel's parameters, and converting numbers as C does.

use crate::error::{Failure, Outcome, because};
use crate::runtime::address;
use crate::*;
use cuda_safe::half::{bf16, f16};
use cuda_safe::num_complex::Complex;
use cuda_safe::runtime_support::{CType, Scalar, Signature, signature};
use cuda_safe::vector::*;
use cuda_safe::{DevicePtr, Kernel, Null, Value};
use std::any::type_name;
use std::ffi::c_void;
use std::marker::PhantomData;

/// What [`launch!`](crate::launch) takes as an argument.
///
/// | pass | for a parameter |
/// | --- | --- |
/// | a number or `bool` | of any arithmetic or enum type that its value fits; a float is truncated for an integer |
/// | `*mut T`, `*const T`, [`DevicePtr`] | that points to `T`; `c_void` on either side suits anything |
/// | [`Null`] | that is a pointer |
/// | a [vector](cuda_safe::vector), `Complex`, [`dim3`](struct@dim3), [`cudaExtent`], [`cudaPitchedPtr`] | of that type |
/// | [`Value`] of a `Copy` struct with `#[repr(C)]` | that is a struct of the same size |
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an argument of `launch!`",
    note = "pass a number, a raw pointer or `Value(plain_struct)`; `hand_over` gives a buffer's pointer"
)]
pub trait Argument: sealed::Sealed {
    #[doc(hidden)]
    fn pass(&self) -> Passed<'_>;
}

mod sealed {
    pub trait Sealed {}
}

/// An argument with its type. Other crates cannot name it.
#[derive(Debug)]
pub struct Passed<'a> {
    c_type: CType,
    rust_name: fn() -> &'static str,
    meaning: Meaning,
    /// The value as it was given.
    bytes: *const c_void,
    /// Room for the value after conversion.
    converted: u64,
    _borrow: PhantomData<&'a ()>,
}

#[derive(Clone, Copy, Debug)]
enum Meaning {
    Integer(i128),
    Float(f64),
    Address(u64),
    Bytes,
}

impl<'a> Passed<'a> {
    /// `T` is the value's type, or for an address what it points to.
    #[inline(always)]
    fn new<T: 'static>(value: &'a impl Sized, meaning: Meaning) -> Self {
        let c_type = CType::of::<T>(matches!(meaning, Meaning::Address(_)));
        let bytes = std::ptr::from_ref(value).cast();
        Self { c_type, rust_name: type_name::<T>, meaning, bytes, converted: 0, _borrow: PhantomData }
    }
}

macro_rules! arguments {
    ($([$($generics:tt)*] $type:ty => |$value:ident| $passed:expr;)*) => {$(
        impl<$($generics)*> sealed::Sealed for $type {}

        impl<$($generics)*> Argument for $type {
            #[inline(always)]
            fn pass(&self) -> Passed<'_> {
                let $value = self;
                $passed
            }
        }
    )*};
    (|$value:ident| $meaning:expr; $($type:ty),*) => {
        arguments! { $([] $type => |$value| Passed::new::<$type>($value, $meaning);)* }
    };
}

arguments!(|value| Meaning::Integer(*value as i128); bool, i8, i16, i32, i64, isize, u8, u16, u32, u64, usize);
arguments!(|value| Meaning::Float(f64::from(*value)); f16, bf16, f32);
arguments!(|value| Meaning::Float(*value); f64);
arguments!(|value| Meaning::Bytes; Complex<f32>, Complex<f64>, dim3, cudaExtent, cudaPos, cudaPitchedPtr);
arguments!(|value| Meaning::Bytes; Char2, Char3, Char4, Uchar2, Uchar3, Uchar4, Short2, Short3, Short4, Ushort2, Ushort3);
arguments!(|value| Meaning::Bytes; Ushort4, Int2, Int3, Int4, Uint2, Uint3, Uint4, Longlong2, Longlong3, Longlong4);
arguments!(|value| Meaning::Bytes; Ulonglong2, Ulonglong3, Ulonglong4, Float2, Float3, Float4, Double2, Double3, Double4);
arguments! {
    [T: 'static] *const T => |pointer| pass_address::<T>(pointer, address(*pointer));
    [T: 'static] *mut T => |pointer| pass_address::<T>(pointer, address(*pointer));
    [T: 'static] DevicePtr<T> => |pointer| pass_address::<T>(pointer, pointer.address());
    [] Null => |_null| pass_address::<c_void>(&0u64, 0);
    [T: Copy + 'static] Value<T> => |value| Passed::new::<T>(&value.0, Meaning::Bytes);
}

#[inline(always)]
fn pass_address<T: 'static>(pointer: &impl Sized, address: u64) -> Passed<'_> {
    let mut passed = Passed::new::<T>(pointer, Meaning::Address(address));
    if std::any::TypeId::of::<T>() == std::any::TypeId::of::<c_void>() {
        passed.c_type = CType { scalar: Scalar::Void, pointer: true, size: 0 };
    }
    passed
}

/// Fills `pointers` with the address of each argument's value, as its parameter takes it.
#[inline]
pub(crate) fn pack(kernel: &Kernel, arguments: &mut [Passed<'_>], pointers: &mut [*mut c_void]) -> Outcome {
    let (signature, given) = (signature(kernel), arguments.len());
    let wanted = match signature {
        Signature::Types(types) => types.len(),
        Signature::Sizes(sizes) => sizes.len(),
        Signature::Unknown => given,
    };
    if wanted != given {
        let cause = format!("kernel `{}` takes {wanted} arguments but got {given}", kernel.name());
        return Err(because(cudaErrorInvalidValue, cause));
    }
    for (index, (argument, pointer)) in arguments.iter_mut().zip(pointers).enumerate() {
        *pointer = match signature {
            Signature::Types(types) => argument.suit(types[index]),
            Signature::Sizes(sizes) if sizes[index] != argument.c_type.passed_size() => Err(Misfit::Type),
            _ => Ok(argument.bytes.cast_mut()),
        }
        .map_err(|misfit| argument.refusal(kernel, index, misfit))?;
    }
    Ok(())
}

enum Misfit {
    Type,
    Range,
    Alignment(u64),
}

impl Passed<'_> {
    #[inline]
    fn suit(&mut self, wanted: CType) -> Result<*mut c_void, Misfit> {
        match self.meaning {
            Meaning::Integer(_) | Meaning::Float(_) if wanted != self.c_type => {
                // Every host that CUDA runs on is little-endian, so a narrow value starts where the word does.
                self.converted = convert(self.meaning, wanted)?;
                return Ok((&raw mut self.converted).cast());
            }
            _ if !wanted.accepts(self.c_type) => return Err(Misfit::Type),
            Meaning::Address(address) if !address.is_multiple_of(16) && !address.is_multiple_of(wanted.alignment()) => {
                return Err(Misfit::Alignment(wanted.alignment()));
            }
            _ => {}
        }
        Ok(self.bytes.cast_mut())
    }

    #[cold]
    fn refusal(&self, kernel: &Kernel, index: usize, misfit: Misfit) -> Failure {
        let parameter = match signature(kernel) {
            Signature::Types(types) => format!("`{}`", types[index]),
            Signature::Sizes(sizes) => format!("of {} bytes", sizes[index]),
            Signature::Unknown => "unknown".into(),
        };
        let problem = match (misfit, self.meaning) {
            (Misfit::Alignment(bytes), _) => format!("the pointer is not aligned to {bytes} bytes"),
            (Misfit::Range, Meaning::Integer(value)) => format!("{value} does not fit in it"),
            (Misfit::Range, Meaning::Float(value)) => format!("{value:e} does not fit in it"),
            (_, Meaning::Address(_)) => format!("got a pointer to `{}`", (self.rust_name)()),
            _ => format!("got `{}`", (self.rust_name)()),
        };
        let (name, position) = (kernel.name(), index + 1);
        let cause = format!("kernel `{name}`, argument {position}: the parameter is {parameter}, but {problem}");
        because(cudaErrorInvalidValue, cause)
    }
}

/// The bits of a number as another type.
#[inline]
fn convert(number: Meaning, wanted: CType) -> Result<u64, Misfit> {
    // Each float comes straight from the number given, so that it is rounded once.
    let (integer, single, double) = match number {
        Meaning::Integer(value) => {
            let (single, double) = match i64::try_from(value) {
                Ok(narrow) => (narrow as f32, narrow as f64),
                Err(_) => (value as u64 as f32, value as u64 as f64),
            };
            (Some(value), single, double)
        }
        Meaning::Float(value) => ((!value.is_nan()).then_some(value as i128), value as f32, value),
        _ => return Err(Misfit::Type),
    };
    let whole = |least: i128, most: i128| {
        integer.filter(|value| (least..=most).contains(value)).map(|value| value as u64).ok_or(Misfit::Range)
    };
    let float =
        |bits: u64, is_infinite: bool| if is_infinite && double.is_finite() { Err(Misfit::Range) } else { Ok(bits) };
    let half = 1i128 << (8 * wanted.size.clamp(1, 8) - 1);
    match (wanted.scalar, wanted.size) {
        _ if wanted.pointer => Err(Misfit::Type),
        (Scalar::Bool, 1) => Ok((double != 0.0).into()),
        (Scalar::I8, 1) | (Scalar::I16, 2) | (Scalar::I32, 4) | (Scalar::I64, 8) => whole(-half, half - 1),
        (Scalar::U8, 1) | (Scalar::U16, 2) | (Scalar::U32, 4) | (Scalar::U64, 8) => whole(0, 2 * half - 1),
        // Whether these have a sign is not known.
        (Scalar::Char, 1) | (Scalar::Enum, 1..=8) => whole(-half, 2 * half - 1),
        (Scalar::F16, 2) => float(f16::from_f64(double).to_bits().into(), f16::from_f64(double).is_infinite()),
        (Scalar::Bf16, 2) => float(bf16::from_f64(double).to_bits().into(), bf16::from_f64(double).is_infinite()),
        (Scalar::F32, 4) => float(single.to_bits().into(), single.is_infinite()),
        (Scalar::F64, 8) => Ok(double.to_bits()),
        _ => Err(Misfit::Type),
    }
}
