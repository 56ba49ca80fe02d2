//! A problem as calls of cuBLAS.
//!
//! cuBLAS is column-major, so it sees each of our matrices transposed. It therefore computes `Cᵀ = Bᵀ Aᵀ`: our right
//! factor is its first.

use super::Matmul;
use super::cublas::{Cublas, Handles, RawHandle};
use super::problem::{BatchAxis, Matrix, Problem};
use crate::Result;
use crate::dispatch::{Callee, Callout, DeviceFacts, Located};
use crate::dtype::DType;
use crate::expr::{Recorder, Spaced};
use cuda_safe::{Context, raw};
use std::ffi::{c_int, c_void};
use std::sync::Arc;

const COMPUTE_32F: c_int = 68;
const COMPUTE_64F: c_int = 70;
const COMPUTE_32F_FAST_TF32: c_int = 77;
const DEFAULT_ALGORITHM: c_int = -1;

/// One call covers one batch axis. Past this many calls of less than [`SMALL_CALL`] multiplications, launching would
/// take longer than multiplying, and our kernel takes all the axes at once.
const MANY_CALLS: usize = 16;
const SMALL_CALL: usize = 1 << 24;

/// The `cudaDataType` of the elements, and the `cublasComputeType_t` of their full precision.
fn types(dtype: DType) -> Option<(c_int, c_int)> {
    Some(match dtype {
        DType::F32 => (0, COMPUTE_32F),
        DType::F64 => (1, COMPUTE_64F),
        DType::F16 => (2, COMPUTE_32F),
        DType::ComplexF32 => (4, COMPUTE_32F),
        DType::ComplexF64 => (5, COMPUTE_64F),
        DType::BF16 => (14, COMPUTE_32F),
        _ => return None,
    })
}

pub(super) fn takes_dtype(facts: DeviceFacts, dtype: DType) -> bool {
    types(dtype).is_some() && !(dtype == DType::BF16 && facts.generation.is_some_and(|generation| generation < 8))
}

/// Whether cuBLAS cannot read the operand as it lies, and could read a copy.
pub(super) fn needs_copy(operand: &Spaced) -> bool {
    let matrix = Matrix::of(operand);
    let fits = c_int::try_from(matrix.rows.max(matrix.columns)).is_ok();
    fits && (Factor::of(&matrix).is_none() || operand.strides.iter().any(|&stride| stride < 0))
}

/// How cuBLAS reads a matrix.
#[derive(Clone, Copy, Debug)]
struct Factor {
    /// Ours is column-major. As an integer, this is the `cublasOperation_t`.
    is_transposed: bool,
    /// The leading dimension.
    pitch: c_int,
}

impl Factor {
    fn of(&Matrix { rows, columns, row_stride, column_stride, .. }: &Matrix) -> Option<Self> {
        let in_lines = |is_transposed, (length, step): (usize, i64), (lines, pitch): (usize, i64)| {
            let pitch = c_int::try_from(if lines == 1 { length as i64 } else { pitch }).ok()?;
            ((step == 1 || length == 1) && i64::from(pitch) >= length as i64).then_some(Self { is_transposed, pitch })
        };
        let (along_row, along_column) = ((columns, column_stride), (rows, row_stride));
        in_lines(false, along_row, along_column).or_else(|| in_lines(true, along_column, along_row))
    }
}

#[derive(Debug)]
pub(super) struct Gemm {
    library: &'static Cublas,
    dtype: DType,
    data_type: c_int,
    compute_type: c_int,
    lengths: [c_int; 3],
    left: Factor,
    right: Factor,
    /// The axis that each call covers.
    batched: BatchAxis,
    /// The axes that take a call for each index.
    looped: Vec<BatchAxis>,
}

impl Gemm {
    /// `None` if cuBLAS cannot do it, or would be slow.
    pub(super) fn new(library: &'static Cublas, problem: &Problem, method: Matmul) -> Option<Self> {
        let (data_type, full) = types(problem.dtype)?;
        let is_tf32 = method == Matmul::Tf32 && problem.dtype.real() == DType::F32;
        let [m, n, k] = problem.lengths().map(|length| c_int::try_from(length).ok().filter(|&length| length > 0));
        let mut looped = problem.batch.clone();
        looped.sort_by_key(|axis| axis.extent);
        let batched = looped.pop().unwrap_or(BatchAxis::SINGLE);
        c_int::try_from(batched.extent).ok()?;
        let gemm = Self {
            library,
            dtype: problem.dtype,
            data_type,
            compute_type: if is_tf32 { COMPUTE_32F_FAST_TF32 } else { full },
            lengths: [m?, n?, k?],
            left: Factor::of(&problem.left)?,
            right: Factor::of(&problem.right)?,
            batched,
            looped,
        };
        (gemm.calls() <= MANY_CALLS || problem.work().saturating_mul(batched.extent) >= SMALL_CALL).then_some(gemm)
    }

    fn calls(&self) -> usize {
        self.looped.iter().map(|axis| axis.extent).product()
    }

    pub(super) fn record(self, plan: &mut dyn Recorder, problem: &Problem) {
        // The sizes that NVIDIA recommends. As a temporary of the plan, it is ordered on any stream, and a graph owns it.
        let workspace = plan.allocate(if plan.facts().generation >= Some(9) { 32 << 20 } else { 4 << 20 });
        let ([m, n, k], matrices) = (self.lengths, problem.matrices());
        let precision = if self.compute_type == COMPUTE_32F_FAST_TF32 { " in TF32" } else { "" };
        plan.call_out(Callout {
            name: format!("cuBLAS gemm{precision}, {matrices} of [{m}, {k}] by [{k}, {n}]"),
            reads: vec![problem.left.pointer, problem.right.pointer],
            writes: vec![problem.result, workspace.into()],
            callee: Arc::new(self),
        });
    }

    /// # Safety
    ///
    /// The addresses are those of the left factor, the right one and the result, at one index of the looped axes.
    unsafe fn multiply(&self, handle: RawHandle, [left, right, result]: [u64; 3]) -> Result<()> {
        /// Read as a real or a complex number, it has the same value.
        #[repr(C, align(16))]
        struct Constant<T>([T; 2]);
        static ONE_F32: Constant<f32> = Constant([1.0, 0.0]);
        static ONE_F64: Constant<f64> = Constant([1.0, 0.0]);
        static ZERO: Constant<f64> = Constant([0.0; 2]);
        let one: *const c_void = match self.compute_type {
            COMPUTE_64F => ONE_F64.0.as_ptr().cast(),
            _ => ONE_F32.0.as_ptr().cast(),
        };
        let zero: *const c_void = ZERO.0.as_ptr().cast();
        let (Self { library, data_type: data, compute_type, lengths: [m, n, k], .. }, a, b) =
            (self, self.right, self.left);
        let (a_operation, b_operation) = (a.is_transposed.into(), b.is_transposed.into());
        let BatchAxis { extent, strides: [left_stride, right_stride, result_stride] } = self.batched;
        // SAFETY: lengths, pitches and strides are those of the layouts at these addresses, and the constants are static.
        #[rustfmt::skip]
        let status = unsafe {
            match extent {
                1 => (library.gemm)(
                    handle, a_operation, b_operation, *n, *m, *k,
                    one, right, *data, a.pitch, left, *data, b.pitch,
                    zero, result, *data, *n, *compute_type, DEFAULT_ALGORITHM,
                ),
                _ => (library.gemm_batched)(
                    handle, a_operation, b_operation, *n, *m, *k,
                    one, right, *data, a.pitch, right_stride, left, *data, b.pitch, left_stride,
                    zero, result, *data, *n, result_stride, extent as c_int, *compute_type, DEFAULT_ALGORITHM,
                ),
            }
        };
        library.check(if extent == 1 { "cublasGemmEx" } else { "cublasGemmStridedBatchedEx" }, status)
    }
}

impl Callee for Gemm {
    unsafe fn call(&self, context: &Context, reads: &[Located<'_>], writes: &[Located<'_>]) -> Result<()> {
        let (&[left, right], &[result, workspace]) = (reads, writes) else {
            unreachable!("`record` lists two of each")
        };
        let (library, handles) = (self.library, raw::context_local::<Handles>(context)?);
        let addresses = |mut call: usize| {
            let mut addresses = [left.address, right.address, result.address];
            for BatchAxis { extent, strides } in &self.looped {
                let bytes = (call % extent * self.dtype.size()) as i64;
                addresses = std::array::from_fn(|k| addresses[k].wrapping_add_signed(bytes * strides[k]));
                call /= extent;
            }
            addresses
        };
        // SAFETY: the work goes to the given stream, with the context current, and writes only the result and the
        // workspace, which are fresh memory. Setting the stream forgets the workspace, so it comes first.
        unsafe {
            raw::submit(context, &[left.memory, right.memory], &[result.memory, workspace.memory], |stream| {
                handles.with(library, |handle| {
                    library.check("cublasSetStream", (library.set_stream)(handle, stream))?;
                    let status = (library.set_workspace)(handle, workspace.address, workspace.memory.bytes());
                    library.check("cublasSetWorkspace", status)?;
                    (0..self.calls()).try_for_each(|call| self.multiply(handle, addresses(call)))
                })
            })
        }
    }
}
