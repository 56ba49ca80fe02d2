//! cuBLASLt, which comes with cuBLAS: products that add a bias or another matrix, and rectify the sum.

use super::cublas::{Cublas, RawHandle, Status};
use crate::Result;
use cuda_safe::sys::{self, CUstream};
use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::sync::OnceLock;

type Raw = *mut c_void;

// The attributes of a product, of a matrix and of a preference, from `cublasLt.h`.
const TRANSPOSES: [c_int; 2] = [3, 4];
const EPILOGUE: c_int = 7;
const BIAS_POINTER: c_int = 8;
const BATCH_COUNT: c_int = 5;
const BATCH_STRIDE: c_int = 6;
const MAX_WORKSPACE: c_int = 1;
const REDUCTION_SCHEMES: c_int = 3;
const MIN_ALIGNMENTS: [c_int; 4] = [5, 6, 7, 8];
/// Of a split sum: partial sums of halves stay in `f32`.
const REDUCE_IN_COMPUTE_TYPE: u32 = 2;
const PLAIN: u32 = 1;
const RELU: u32 = 2;
const BIAS: u32 = 4;
const NOT_SUPPORTED: Status = 15;

/// `cublasLtMatmulHeuristicResult_t`, which starts with the algorithm.
type Heuristic = [u64; 12];

library_table! {
    Lt, "cuBLASLt" {
        new_product = c"cublasLtMatmulDescCreate": fn(product: *mut Raw, compute_type: c_int, scale_type: c_int) -> Status;
        set_product = c"cublasLtMatmulDescSetAttribute": fn(product: Raw, name: c_int, value: *const c_void, bytes: usize) -> Status;
        drop_product = c"cublasLtMatmulDescDestroy": fn(product: Raw) -> Status;
        new_layout = c"cublasLtMatrixLayoutCreate": fn(layout: *mut Raw, data_type: c_int, rows: u64, columns: u64, pitch: i64) -> Status;
        set_layout = c"cublasLtMatrixLayoutSetAttribute": fn(layout: Raw, name: c_int, value: *const c_void, bytes: usize) -> Status;
        drop_layout = c"cublasLtMatrixLayoutDestroy": fn(layout: Raw) -> Status;
        new_preference = c"cublasLtMatmulPreferenceCreate": fn(preference: *mut Raw) -> Status;
        set_preference = c"cublasLtMatmulPreferenceSetAttribute": fn(preference: Raw, name: c_int, value: *const c_void, bytes: usize) -> Status;
        drop_preference = c"cublasLtMatmulPreferenceDestroy": fn(preference: Raw) -> Status;
        choose = c"cublasLtMatmulAlgoGetHeuristic": fn(
            handle: RawHandle, product: Raw, a: Raw, b: Raw, c: Raw, d: Raw, preference: Raw,
            wanted: c_int, found: *mut Heuristic, count: *mut c_int,
        ) -> Status;
        multiply = c"cublasLtMatmul": fn(
            handle: RawHandle, product: Raw, alpha: *const c_void, a: u64, a_layout: Raw, b: u64, b_layout: Raw,
            beta: *const c_void, c: u64, c_layout: Raw, d: u64, d_layout: Raw,
            algorithm: *const Heuristic, workspace: u64, workspace_bytes: usize, stream: CUstream,
        ) -> Status;
    }
}

/// The one that goes with `cublas`. Without it, a kernel of ours does what follows a product.
pub(super) fn beside(cublas: &Cublas) -> Option<&'static Lt> {
    static LIBRARIES: [OnceLock<Option<Lt>>; 2] = [const { OnceLock::new() }; 2];
    let major = cublas.version_part(0).ok()?;
    let load = || {
        let name = if cfg!(windows) { format!("cublasLt64_{major}.dll") } else { format!("libcublasLt.so.{major}") };
        // SAFETY: cuBLAS has loaded it already, and these names have these signatures in versions 12 and 13.
        unsafe { Lt::resolve(&sys::load_library("cuBLASLt", "CUDA_CUBLASLT_LIBRARY", &[&name], "").ok()?).ok() }
    };
    LIBRARIES[usize::from(major < 13)].get_or_init(load).as_ref()
}

/// A batch of column-major matrices.
#[derive(Clone, Copy)]
pub(super) struct Matrices {
    pub(super) address: u64,
    /// Rows and columns, as they lie.
    pub(super) shape: [c_int; 2],
    pub(super) pitch: c_int,
    pub(super) stride: i64,
}

/// `d = alpha * a * b + beta * c + bias`, then rectified if `relu`.
pub(super) struct Multiplication {
    /// The types of the elements, of the sums and of `alpha` and `beta`.
    pub(super) types: [c_int; 3],
    pub(super) matrices: [Matrices; 4],
    pub(super) count: c_int,
    pub(super) transposes: [bool; 2],
    pub(super) factors: [*const c_void; 2],
    pub(super) bias: Option<u64>,
    pub(super) relu: bool,
}

/// A descriptor, with the functions that change and destroy it.
struct Owned {
    raw: Raw,
    set: unsafe extern "C" fn(Raw, c_int, *const c_void, usize) -> Status,
    destroy: unsafe extern "C" fn(Raw) -> Status,
}

impl Owned {
    fn set<T: Copy>(&self, cublas: &Cublas, name: c_int, value: T) -> Result<()> {
        // SAFETY: the descriptor is live, and the library checks the size of the value.
        cublas.check("a cuBLASLt attribute", unsafe {
            (self.set)(self.raw, name, (&raw const value).cast(), size_of::<T>())
        })
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        if !self.raw.is_null() {
            // SAFETY: the descriptor is ours, and work that was submitted with it no longer needs it.
            unsafe { (self.destroy)(self.raw) };
        }
    }
}

impl Lt {
    /// # Safety
    ///
    /// `handle` is one of `cublas`, which serves here too, and its context is current. The addresses have the layouts
    /// given, `factors` point to numbers of the third type, and `d` and the workspace may be written on `stream`.
    pub(super) unsafe fn submit(
        &self,
        cublas: &Cublas,
        handle: RawHandle,
        work: &Multiplication,
        (workspace, workspace_bytes): (u64, usize),
        stream: CUstream,
    ) -> Result<()> {
        let ([data_type, compute_type, scale_type], [alpha, beta]) = (work.types, work.factors);
        let mut product = Owned { raw: null_mut(), set: self.set_product, destroy: self.drop_product };
        let mut preference = Owned { raw: null_mut(), set: self.set_preference, destroy: self.drop_preference };
        let mut layouts = [(); 4].map(|()| Owned { raw: null_mut(), set: self.set_layout, destroy: self.drop_layout });
        // SAFETY: the pointers are to live locals.
        unsafe {
            cublas.check("cublasLtMatmulDescCreate", (self.new_product)(&mut product.raw, compute_type, scale_type))?;
            cublas.check("cublasLtMatmulPreferenceCreate", (self.new_preference)(&mut preference.raw))?;
            for (layout, &Matrices { shape: [rows, columns], pitch, .. }) in layouts.iter_mut().zip(&work.matrices) {
                let status = (self.new_layout)(&mut layout.raw, data_type, rows as u64, columns as u64, pitch.into());
                cublas.check("cublasLtMatrixLayoutCreate", status)?;
            }
        }
        for (name, is_transposed) in TRANSPOSES.into_iter().zip(work.transposes) {
            product.set(cublas, name, c_int::from(is_transposed))?;
        }
        product.set(cublas, EPILOGUE, (work.bias.map_or(0, |_| BIAS) | if work.relu { RELU } else { 0 }).max(PLAIN))?;
        work.bias.map_or(Ok(()), |bias| product.set(cublas, BIAS_POINTER, bias))?;
        preference.set(cublas, MAX_WORKSPACE, workspace_bytes as u64)?;
        preference.set(cublas, REDUCTION_SCHEMES, REDUCE_IN_COMPUTE_TYPE)?;
        for (number, (layout, matrices)) in layouts.iter().zip(&work.matrices).enumerate() {
            layout.set(cublas, BATCH_COUNT, work.count)?;
            layout.set(cublas, BATCH_STRIDE, matrices.stride)?;
            // It assumes 256 bytes unless it is told, and reads the bias as it writes the result.
            let address = matrices.address | work.bias.filter(|_| number >= 2).unwrap_or(0);
            preference.set(cublas, MIN_ALIGNMENTS[number], 1u32 << (address | 256).trailing_zeros())?;
        }
        let ([a, b, c, d], [a_at, b_at, c_at, d_at]) =
            (layouts.each_ref().map(|l| l.raw), work.matrices.map(|m| m.address));
        let (mut algorithm, mut found) = (Heuristic::default(), 0);
        // SAFETY: the descriptors are live, and the rest is the caller's promise.
        unsafe {
            let status = (self.choose)(handle, product.raw, a, b, c, d, preference.raw, 1, &mut algorithm, &mut found);
            cublas.check(
                "cublasLtMatmulAlgoGetHeuristic",
                if status == 0 && found == 0 { NOT_SUPPORTED } else { status },
            )?;
            let status = (self.multiply)(
                handle,
                product.raw,
                alpha,
                a_at,
                a,
                b_at,
                b,
                beta,
                c_at,
                c,
                d_at,
                d,
                &algorithm,
                workspace,
                workspace_bytes,
                stream,
            );
            cublas.check("cublasLtMatmul", status)
        }
    }
}
