//! One routine of cuSOLVER on each matrix of a batch.

use super::cusolver::{Cusolver, Handle, Status, check};
use super::matrices::Matrices;
use crate::dispatch::{Callee, Located};
use crate::dtype::{DType, ScalarValue};
use crate::{Error, Result};
use cuda_safe::Context;
use cuda_safe::raw::Memory;
use std::ffi::c_int;

/// `CUBLAS_FILL_MODE_LOWER`
const LOWER: c_int = 0;
/// `CUBLAS_OP_N`
const UNTRANSPOSED: c_int = 0;

/// Each with the arrays that it takes after the matrix.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Lapack {
    /// The pivots.
    Getrf,
    /// The pivots, the sides.
    Getrs,
    Potrf,
    /// The scales of the reflections.
    Geqrf,
    /// The same.
    Orgqr,
    /// The values.
    Syevd {
        vectors: bool,
    },
    /// The values, U, V.
    Gesvdj {
        vectors: bool,
    },
    /// The values, the right vectors.
    Geev {
        vectors: bool,
    },
}

impl Lapack {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Getrf => "getrf",
            Self::Getrs => "getrs",
            Self::Potrf => "potrf",
            Self::Geqrf => "geqrf",
            Self::Orgqr => "orgqr",
            Self::Syevd { .. } => "syevd",
            Self::Gesvdj { .. } => "gesvdj",
            Self::Geev { .. } => "geev",
        }
    }
}

/// Its callout writes `arrays`, and then an `i32` for each matrix, which is not 0 if that failed.
#[derive(Debug)]
pub(super) struct LibraryCall {
    pub(super) library: &'static Cusolver,
    pub(super) routine: Lapack,
    /// Column-major with no gaps between columns, in temporaries. Every matrix has fewer than 2^31 elements.
    pub(super) arrays: Vec<Matrices>,
}

/// What a routine needs besides its arrays.
#[derive(Default)]
struct Workspace {
    address: u64,
    bytes: usize,
    /// In words, for their alignment.
    host: Vec<u128>,
}

/// The `cudaDataType`.
fn data_type(dtype: DType) -> c_int {
    match dtype {
        DType::F32 => 0,
        DType::F64 => 1,
        DType::ComplexF32 => 4,
        _ => 5,
    }
}

impl LibraryCall {
    /// The rows and columns of one of the arrays, or zeros.
    fn size(&self, array: usize) -> [c_int; 2] {
        self.arrays.get(array).map_or([0; 2], |array| [array.rows, array.columns].map(|length| length as c_int))
    }

    /// The bytes of workspace on the device and on the host.
    ///
    /// # Safety
    ///
    /// The addresses are those of one matrix of each array.
    unsafe fn workspace(&self, handle: &Handle, [a, second, third, fourth]: [u64; 4]) -> Result<[usize; 2]> {
        let (dtype, [m, n], raw) = (self.arrays[0].dtype, self.size(0), handle.raw);
        let (typed, mut length, [mut bytes, mut host_bytes]) = (self.library.typed(dtype), 0, [0; 2]);
        // SAFETY: the lengths are those of the arrays, and the other pointers are to live locals.
        #[rustfmt::skip]
        let status = unsafe {
            match self.routine {
                Lapack::Getrf => (typed.getrf_size)(raw, m, n, a, m, &mut length),
                Lapack::Getrs => 0,
                Lapack::Potrf => (typed.potrf_size)(raw, LOWER, n, a, m, &mut length),
                Lapack::Geqrf => (typed.geqrf_size)(raw, m, n, a, m, &mut length),
                Lapack::Orgqr => (typed.orgqr_size)(raw, m, n, self.size(1)[0], a, m, second, &mut length),
                Lapack::Syevd { vectors } => (typed.syevd_size)(raw, vectors.into(), LOWER, n, a, m, second, &mut length),
                Lapack::Gesvdj { vectors } => (typed.gesvdj_size)(
                    raw, vectors.into(), (self.size(2)[1] == n).into(), m, n, a, m, second, third, m, fourth, n,
                    &mut length, handle.jacobi,
                ),
                Lapack::Geev { vectors } => {
                    let (own, complex, n) = (data_type(dtype), data_type(self.arrays[1].dtype), n.into());
                    (self.library.general.as_ref().map_err(Error::clone)?.geev_size)(
                        raw, handle.options, 0, vectors.into(), n, own, a, n, complex, second, own, 0, n, own, third, n,
                        own, &mut bytes, &mut host_bytes,
                    )
                }
            }
        };
        check(self.routine.name(), status)?;
        // A length that has overflowed is negative.
        usize::try_from(length).map_or_else(
            |_| check(self.routine.name(), 9).map(|()| [0; 2]),
            |length| Ok([bytes + length * dtype.size(), host_bytes]),
        )
    }

    /// # Safety
    ///
    /// The addresses are those of one matrix of each array, and the workspace is as large as was asked for.
    unsafe fn run(&self, handle: &Handle, addresses: [u64; 4], info: u64, workspace: &mut Workspace) -> Result<Status> {
        let (dtype, [m, n], raw, [a, second, third, fourth]) =
            (self.arrays[0].dtype, self.size(0), handle.raw, addresses);
        let (typed, work) = (self.library.typed(dtype), workspace.address);
        let length = (workspace.bytes / dtype.size()) as c_int;
        // SAFETY: the lengths are those of the arrays, and the rest is the caller's.
        #[rustfmt::skip]
        let status = unsafe {
            match self.routine {
                Lapack::Getrf => (typed.getrf)(raw, m, n, a, m, work, second, info),
                Lapack::Getrs => (typed.getrs)(raw, UNTRANSPOSED, n, self.size(2)[1], a, m, second, third, n, info),
                Lapack::Potrf => (typed.potrf)(raw, LOWER, n, a, m, work, length, info),
                Lapack::Geqrf => (typed.geqrf)(raw, m, n, a, m, second, work, length, info),
                Lapack::Orgqr => (typed.orgqr)(raw, m, n, self.size(1)[0], a, m, second, work, length, info),
                Lapack::Syevd { vectors } => (typed.syevd)(raw, vectors.into(), LOWER, n, a, m, second, work, length, info),
                Lapack::Gesvdj { vectors } => (typed.gesvdj)(
                    raw, vectors.into(), (self.size(2)[1] == n).into(), m, n, a, m, second, third, m, fourth, n,
                    work, length, info, handle.jacobi,
                ),
                Lapack::Geev { vectors } => {
                    let (own, complex, n) = (data_type(dtype), data_type(self.arrays[1].dtype), n.into());
                    (self.library.general.as_ref().map_err(Error::clone)?.geev)(
                        raw, handle.options, 0, vectors.into(), n, own, a, n, complex, second, own, 0, n, own, third, n,
                        own, work, workspace.bytes, workspace.host.as_mut_ptr().cast(), size_of_val(&workspace.host[..]),
                        info,
                    )
                }
            }
        };
        Ok(status)
    }
}

impl Callee for LibraryCall {
    unsafe fn call(
        &self,
        context: &Context,
        _: &[Located<'_>],
        writes: &[Located<'_>],
        _: &[&ScalarValue],
    ) -> Result<()> {
        let (status, located) = writes.split_last().expect("the status comes last");
        let addresses = |matrix: usize| {
            let step = |k: usize| self.arrays[k].strides[0] as u64 * self.arrays[k].dtype.size() as u64;
            std::array::from_fn(|k| located.get(k).map_or(0, |array| array.address + matrix as u64 * step(k)))
        };
        // Only a handle can tell the size, so the workspace is no part of the plan.
        // SAFETY: the query touches no memory.
        let [bytes, host_bytes] =
            unsafe { self.library.with_handle(context, &[], |handle| self.workspace(handle, addresses(0))) }?;
        // With no workspace at all, `getrf` would not pivot.
        let room = Memory::allocate(context, bytes.max(1))?;
        let mut workspace = Workspace { address: room.address(), bytes, host: vec![0; host_bytes.div_ceil(16)] };
        let memory: Vec<&Memory> = writes.iter().map(|array| array.memory).chain([&room]).collect();
        // SAFETY: each call touches one matrix of each array, its status and the workspace, which are all temporaries.
        let outcome = unsafe {
            self.library.with_handle(context, &memory, |handle| {
                (0..self.arrays[0].count).try_for_each(|matrix| {
                    let info = status.address + (matrix * size_of::<i32>()) as u64;
                    check(self.routine.name(), self.run(handle, addresses(matrix), info, &mut workspace)?)
                })
            })
        };
        // A copy from the host's workspace may still be under way.
        if host_bytes > 0 { outcome.and(context.synchronize()) } else { outcome }
    }

    fn can_be_captured(&self) -> bool {
        !matches!(self.routine, Lapack::Syevd { .. } | Lapack::Gesvdj { .. } | Lapack::Geev { .. })
    }

    /// On all but one stream, the cuBLAS inside cuSOLVER allocates its own workspace.
    fn may_allocate(&self) -> bool {
        true
    }

    fn prepare(&self, context: &Context) -> Result<()> {
        // SAFETY: there is no work.
        unsafe { self.library.with_handle(context, &[], |_| Ok(())) }
    }
}
