//! What the threads of a [kernel in Rust](crate::RustKernel) know and do together.
//!
//! These functions have a meaning only on the device: in a `#[kernel]`, and in the `#[device]` functions that it calls.
//! On the host they panic.
//!
//! A barrier or a warp operation waits for those threads of the block or the warp that have not yet returned or failed.
//! What a shuffle reads from any other lane is an unspecified number.

use super::probe::{Callable, id_of};
use super::tree::{Callee, Target};
use super::types::{Number, Plain, Type};
use std::any::TypeId;
use std::marker::PhantomData;

/// The number of threads in a warp.
pub const WARP_SIZE: usize = 32;

mod sealed {
    pub trait Sealed {}
}

/// A number that has atomic operations: an integer or a float of 32 or 64 bits.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no atomic operations: use an integer or a float of 32 or 64 bits"
)]
pub trait Atomic: Number + sealed::Sealed {}

/// An [`Atomic`] integer.
#[diagnostic::on_unimplemented(message = "this atomic operation is for integers of 32 or 64 bits, not for `{Self}`")]
pub trait AtomicInteger: Atomic {}

macro_rules! atomics {
    ($($integer:ty)*; $($float:ty)*) => {
        $(impl sealed::Sealed for $integer {} impl Atomic for $integer {} impl AtomicInteger for $integer {})*
        $(impl sealed::Sealed for $float {} impl Atomic for $float {})*
    };
}
atomics!(i32 u32 i64 u64 isize usize; f32 f64);

/// A function of `device/thread.cuh`, which has the same name and signature there.
#[derive(Clone, Debug)]
pub(super) struct Intrinsic {
    pub(super) name: &'static str,
    pub(super) parameters: Vec<Type>,
    pub(super) output: Type,
}

#[cold]
#[track_caller]
fn on_host(name: &str) -> ! {
    panic!("`thread::{name}` was called on the host: it has a meaning only in a kernel")
}

/// Declares each function, and the type of the same name that `#[device]` would.
macro_rules! intrinsics {
    ($($(#[$doc:meta])* fn $name:ident $(<$t:ident: $bound:ident>)? ($($parameter:ident: $type:ty),*) -> $output:ty;)*) => {$(
        $(#[$doc])*
        #[track_caller]
        #[allow(unused_variables, clippy::unused_unit)]
        pub fn $name $(<$t: $bound>)? ($($parameter: $type),*) -> $output {
            on_host(stringify!($name))
        }

        #[doc(hidden)]
        #[derive(Debug)]
        #[allow(non_camel_case_types)]
        pub struct $name $(<$t>)? {
            marker: PhantomData<($($t,)?)>,
        }

        impl $(<$t>)? $name $(<$t>)? {
            #[doc(hidden)]
            pub const __DEVICE: Self = Self { marker: PhantomData };
        }

        impl $(<$t: $bound>)? Callable for $name $(<$t>)? {
            type Pointer = fn($($type),*) -> $output;

            fn function() -> TypeId {
                id_of($name $(::<$t>)?)
            }

            fn callee() -> Callee {
                let (parameters, output) = (vec![$(super::probe::type_of::<$type>()),*], super::probe::type_of::<$output>());
                Callee(Target::Intrinsic(Intrinsic { name: stringify!($name), parameters, output }))
            }
        }
    )*};
}

intrinsics! {
    /// This thread's position in the grid along x.
    fn index() -> usize;
    /// This thread's position in its block along x.
    #[doc(alias = "threadIdx")]
    fn index_in_block() -> usize;
    /// The block's position in the grid along x.
    #[doc(alias = "blockIdx")]
    fn block_index() -> usize;
    /// The threads of a block along x.
    #[doc(alias = "blockDim")]
    fn block_size() -> usize;
    /// The blocks of the grid along x.
    #[doc(alias = "gridDim")]
    fn block_count() -> usize;
    /// The threads of the grid along x: the step of a loop over more elements than threads.
    fn count() -> usize;

    /// [`index()`] along x, y and z.
    fn index_3d() -> [usize; 3];
    /// [`index_in_block()`] along x, y and z.
    fn index_in_block_3d() -> [usize; 3];
    /// [`block_index()`] along x, y and z.
    fn block_index_3d() -> [usize; 3];
    /// [`block_size()`] along x, y and z.
    fn block_size_3d() -> [usize; 3];
    /// [`block_count()`] along x, y and z.
    fn block_count_3d() -> [usize; 3];
    /// [`count()`] along x, y and z.
    fn count_3d() -> [usize; 3];
    /// This thread's position in its warp.
    fn lane() -> usize;

    /// Waits for the block's threads, whose earlier writes are then visible.
    #[doc(alias = "__syncthreads")]
    fn sync_block() -> ();
    /// Waits for the warp's threads, whose earlier writes are then visible.
    #[doc(alias = "__syncwarp")]
    fn sync_warp() -> ();
    /// Makes this thread's earlier writes visible to the whole device before its later ones.
    #[doc(alias = "__threadfence")]
    fn fence() -> ();

    /// Adds to `place` in one step, and returns what it held. Integers wrap. As in CUDA C, `f32` in global memory
    /// flushes subnormal numbers to zero.
    fn atomic_add<T: Atomic>(place: &mut T, value: T) -> T;
    /// Subtracts from `place` in one step, and returns what it held.
    fn atomic_sub<T: Atomic>(place: &mut T, value: T) -> T;
    /// Lowers `place` to `value` in one step, and returns what it held. A NaN loses.
    fn atomic_min<T: Atomic>(place: &mut T, value: T) -> T;
    /// Raises `place` to `value` in one step, and returns what it held. A NaN loses.
    fn atomic_max<T: Atomic>(place: &mut T, value: T) -> T;
    /// Replaces `place` in one step, and returns what it held.
    fn atomic_swap<T: Atomic>(place: &mut T, value: T) -> T;
    /// Replaces `place` if it has the bits of `expected`, in one step, and returns what it held.
    #[doc(alias = "atomicCAS")]
    fn atomic_compare_exchange<T: Atomic>(place: &mut T, expected: T, value: T) -> T;
    /// `*place &= value` in one step. Returns what it held.
    fn atomic_and<T: AtomicInteger>(place: &mut T, value: T) -> T;
    /// `*place |= value` in one step. Returns what it held.
    fn atomic_or<T: AtomicInteger>(place: &mut T, value: T) -> T;
    /// `*place ^= value` in one step. Returns what it held.
    fn atomic_xor<T: AtomicInteger>(place: &mut T, value: T) -> T;

    /// The `value` of the warp's lane `lane % 32`.
    #[doc(alias = "__shfl_sync")]
    fn shuffle<T: Plain>(value: T, lane: usize) -> T;
    /// The `value` of the lane `by % 32` below, or this one's own if there is none.
    fn shuffle_up<T: Plain>(value: T, by: usize) -> T;
    /// The `value` of the lane `by % 32` above, or this one's own if there is none.
    fn shuffle_down<T: Plain>(value: T, by: usize) -> T;
    /// The `value` of the lane whose number differs from this one's in the bits of `mask % 32`.
    fn shuffle_xor<T: Plain>(value: T, mask: usize) -> T;
    /// Whether `vote` is true in any lane of the warp.
    fn warp_any(vote: bool) -> bool;
    /// Whether `vote` is true in all lanes of the warp.
    fn warp_all(vote: bool) -> bool;
    /// One bit for each lane of the warp, set where `vote` is true.
    fn ballot(vote: bool) -> u32;
}

/// An array that the block's threads share. It starts with unspecified numbers.
///
/// Write `let mut name = thread::shared::<T, N>();` in the kernel itself. For two axes, `T` is an array. A kernel's
/// shared arrays hold at most 48 KiB together.
#[track_caller]
#[doc(alias = "__shared__")]
pub fn shared<T: Plain, const N: usize>() -> [T; N] {
    on_host("shared")
}

#[doc(hidden)]
#[derive(Debug)]
#[allow(non_camel_case_types)]
pub struct shared<T, const N: usize> {
    marker: PhantomData<T>,
}

impl<T, const N: usize> shared<T, N> {
    #[doc(hidden)]
    pub const __DEVICE: Self = Self { marker: PhantomData };
}

impl<T: Plain, const N: usize> Callable for shared<T, N> {
    type Pointer = fn() -> [T; N];

    fn function() -> TypeId {
        id_of(shared::<T, N>)
    }

    fn callee() -> Callee {
        Callee(Target::Shared(super::probe::type_of::<[T; N]>()))
    }
}
