//! A problem as calls of cuBLAS.
//!
//! cuBLAS is column-major, so it sees each of our matrices transposed. It therefore computes `Cᵀ = Bᵀ Aᵀ`: our right
//! factor is its first.

use super::Matmul;
use super::cublas::{Cublas, Handles, RawHandle, with_room};
use super::lt::{self, Lt, Matrices, Multiplication};
use super::problem::{BatchAxis, Matrix, Problem};
use crate::dispatch::{Callee, Callout, DeviceFacts, Located};
use crate::dtype::{DType, ScalarValue};
use crate::expr::{self, Epilogue, Recorder, Tensor};
use crate::layout::count;
use crate::{Result, bf16, f16};
use cuda_safe::sys::CUstream;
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
/// Copying this many bytes takes as long as making a call.
pub(super) const BYTES_PER_CALL: usize = 8 << 20;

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
pub(super) fn needs_copy(operand: &Tensor) -> bool {
    let matrix = Matrix::of(operand);
    let fits = c_int::try_from(matrix.rows.max(matrix.columns)).is_ok();
    fits && (Factor::of(&matrix).is_none() || operand.strides.iter().any(|&stride| stride < 0))
}

/// Whether a left factor takes a call for each of many small parts, where a copy of it would be one tall matrix.
pub(super) fn takes_many_calls(left: &Tensor, right: &[usize]) -> bool {
    let mut axes: Vec<(usize, i64)> = left.shape.iter().copied().zip(left.strides.iter().copied()).collect();
    axes.pop();
    axes.retain(|&(extent, _)| extent > 1);
    let runs = axes.chunk_by(|outer, inner| outer.1 == inner.1.saturating_mul(inner.0 as i64));
    let mut runs: Vec<usize> = runs.map(|run| run.iter().map(|axis| axis.0).product()).collect();
    // One call covers the rows and the longest batch axis.
    runs.pop();
    runs.sort_unstable();
    runs.pop();
    let calls = count(&runs);
    count(&right[..right.len() - 2]) == 1
        && calls > 1
        && count(&left.shape) * left.dtype.size() < calls * BYTES_PER_CALL
}

pub(super) fn is_row_major(array: &Tensor) -> bool {
    Factor::of(&Matrix::of(array)).is_some_and(|factor| !factor.is_transposed)
        && array.strides.iter().all(|&stride| stride >= 0)
}

/// Whether it is one contiguous row, repeated.
pub(super) fn is_bias(array: &Tensor) -> bool {
    matches!(array.strides[..], [ref others @ .., 1] if others.iter().all(|&stride| stride == 0))
}

/// `alpha` or `beta`, in the type of the sums.
#[derive(Default)]
#[repr(C, align(16))]
struct Number([u8; 16]);

impl Number {
    fn of(factor: expr::Factor, dtype: DType, scalars: &[&ScalarValue]) -> Self {
        let bytes = factor.scalar.map(|slot| scalars[slot].bytes());
        let part = |part: usize| match (bytes, dtype.real()) {
            (None, _) => f64::from(part == 0),
            (Some(bytes), real) => match bytes.chunks(real.size()).nth(part) {
                None => 0.0,
                Some(bytes) if real == DType::F16 => bytemuck::pod_read_unaligned::<f16>(bytes).into(),
                Some(bytes) if real == DType::BF16 => bytemuck::pod_read_unaligned::<bf16>(bytes).into(),
                Some(bytes) if real == DType::F32 => bytemuck::pod_read_unaligned::<f32>(bytes).into(),
                Some(bytes) => bytemuck::pod_read_unaligned(bytes),
            },
        };
        let parts = [0, 1].map(|number| if factor.is_negated { -part(number) } else { part(number) });
        Self(match dtype.real() {
            DType::F64 => bytemuck::cast(parts),
            _ => bytemuck::cast([parts[0] as f32, parts[1] as f32, 0.0, 0.0]),
        })
    }
}

/// Where the addend is.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Addend {
    None,
    InPlace,
    Bias,
    /// With this leading dimension.
    Apart(c_int),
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
    result_pitch: c_int,
    addend: Addend,
    epilogue: Epilogue,
    /// If plain cuBLAS cannot apply the epilogue.
    lt: Option<&'static Lt>,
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
        let is_result = |addend: &Matrix| {
            let strides = |matrix: &Matrix| (matrix.pointer, matrix.row_stride, matrix.column_stride);
            strides(addend) == strides(&problem.result)
                && problem.batch.iter().all(|axis| axis.strides[2] == axis.strides[3])
        };
        let addend = match &problem.addend {
            None => Addend::None,
            Some(addend) if is_result(addend) => Addend::InPlace,
            Some(addend) if addend.row_stride == 0 => Addend::Bias,
            Some(addend) => Addend::Apart(Factor::of(addend)?.pitch),
        };
        let needs_lt = problem.epilogue.relu || !matches!(addend, Addend::None | Addend::InPlace);
        let gemm = Self {
            library,
            dtype: problem.dtype,
            data_type,
            compute_type: if is_tf32 { COMPUTE_32F_FAST_TF32 } else { full },
            lengths: [m?, n?, k?],
            left: Factor::of(&problem.left)?,
            right: Factor::of(&problem.right)?,
            result_pitch: Factor::of(&problem.result)?.pitch,
            addend,
            epilogue: problem.epilogue,
            lt: if needs_lt { Some(lt::beside(library)?) } else { None },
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
            reads: [problem.left, problem.right].iter().chain(&problem.addend).map(|matrix| matrix.pointer).collect(),
            writes: vec![problem.result.pointer, workspace.into()],
            callee: Arc::new(self),
        });
    }

    /// # Safety
    ///
    /// As for [`multiply`](Self::multiply), and the workspace may be written on `stream`.
    unsafe fn multiply_with_epilogue(
        &self,
        (lt, handle): (&Lt, RawHandle),
        addresses: [u64; 4],
        factors: [*const c_void; 2],
        workspace: (u64, usize),
        stream: CUstream,
    ) -> Result<()> {
        let [m, n, k] = self.lengths;
        let matrices = |number: usize, [rows, columns]: [c_int; 2], Factor { is_transposed, pitch }| Matrices {
            address: addresses[number],
            shape: if is_transposed { [columns, rows] } else { [rows, columns] },
            pitch,
            stride: self.batched.strides[number],
        };
        let result = matrices(2, [n, m], Factor { is_transposed: false, pitch: self.result_pitch });
        let addend = match self.addend {
            Addend::Apart(pitch) => matrices(3, [n, m], Factor { is_transposed: false, pitch }),
            _ => result,
        };
        let scale_type = types(self.dtype.widened()).expect("cuBLAS takes the type").0;
        let work = Multiplication {
            types: [self.data_type, self.compute_type, scale_type],
            matrices: [matrices(1, [n, k], self.right), matrices(0, [k, m], self.left), addend, result],
            count: self.batched.extent as c_int,
            transposes: [self.right.is_transposed, self.left.is_transposed],
            factors,
            bias: (self.addend == Addend::Bias).then_some(addresses[3]),
            relu: self.epilogue.relu,
        };
        // SAFETY: lengths, pitches and strides are those of the layouts at these addresses, and the rest is the caller's.
        unsafe { lt.submit(self.library, handle, &work, workspace, stream) }
    }

    /// # Safety
    ///
    /// The addresses are those of the left factor, the right one, the result and the addend, at one index of the looped
    /// axes. `alpha` and `beta` point to a [`Number`] each.
    unsafe fn multiply(
        &self,
        handle: RawHandle,
        [left, right, result, _]: [u64; 4],
        [alpha, beta]: [*const c_void; 2],
    ) -> Result<()> {
        let (Self { library, data_type: data, compute_type, lengths: [m, n, k], .. }, a, b) =
            (self, self.right, self.left);
        let (a_operation, b_operation) = (a.is_transposed.into(), b.is_transposed.into());
        let BatchAxis { extent, strides: [left_stride, right_stride, result_stride, _] } = self.batched;
        // SAFETY: lengths, pitches and strides are those of the layouts at these addresses.
        #[rustfmt::skip]
        let status = unsafe {
            match extent {
                1 => (library.gemm)(
                    handle, a_operation, b_operation, *n, *m, *k,
                    alpha, right, *data, a.pitch, left, *data, b.pitch,
                    beta, result, *data, self.result_pitch, *compute_type, DEFAULT_ALGORITHM,
                ),
                _ => (library.gemm_batched)(
                    handle, a_operation, b_operation, *n, *m, *k,
                    alpha, right, *data, a.pitch, right_stride, left, *data, b.pitch, left_stride,
                    beta, result, *data, self.result_pitch, result_stride, extent as c_int, *compute_type, DEFAULT_ALGORITHM,
                ),
            }
        };
        library.check(if extent == 1 { "cublasGemmEx" } else { "cublasGemmStridedBatchedEx" }, status)
    }
}

impl Callee for Gemm {
    unsafe fn call(
        &self,
        context: &Context,
        reads: &[Located<'_>],
        writes: &[Located<'_>],
        scalars: &[&ScalarValue],
    ) -> Result<()> {
        let (&[left, right, ..], &[result, workspace]) = (reads, writes) else {
            unreachable!("`record` lists the factors, any addend, the result and the workspace")
        };
        let addend = reads.get(2).unwrap_or(&left);
        let beta = self.epilogue.addend.filter(|_| self.addend != Addend::Bias);
        let factors = [Some(self.epilogue.scale), beta]
            .map(|factor| factor.map_or_else(Number::default, |factor| Number::of(factor, self.dtype, scalars)));
        let factors = factors.each_ref().map(|number| number.0.as_ptr().cast());
        let (library, handles) = (self.library, raw::context_local::<Handles>(context)?);
        let addresses = |mut call: usize| {
            let mut addresses = [left.address, right.address, result.address, addend.address];
            for BatchAxis { extent, strides } in &self.looped {
                let bytes = (call % extent * self.dtype.size()) as i64;
                addresses = std::array::from_fn(|k| addresses[k].wrapping_add_signed(bytes * strides[k]));
                call /= extent;
            }
            addresses
        };
        // SAFETY: the work goes to the given stream, with the context current, and writes only the workspace and
        // the result, which is fresh or uniquely borrowed. Setting the stream forgets the workspace, so it comes first.
        unsafe {
            raw::submit(
                context,
                &[left.memory, right.memory, addend.memory],
                &[result.memory, workspace.memory],
                |stream| {
                    handles.with(context, library, |handle| {
                        library.check("cublasSetStream", (library.set_stream)(handle, stream))?;
                        let status = (library.set_workspace)(handle, workspace.address, workspace.memory.bytes());
                        library.check("cublasSetWorkspace", status)?;
                        (0..self.calls()).try_for_each(|call| {
                            with_room(context, || match self.lt {
                                None => self.multiply(handle, addresses(call), factors),
                                Some(lt) => {
                                    let workspace = (workspace.address, workspace.memory.bytes());
                                    self.multiply_with_epilogue(
                                        (lt, handle),
                                        addresses(call),
                                        factors,
                                        workspace,
                                        stream,
                                    )
                                }
                            })
                        })
                    })
                },
            )
        }
    }
}
