//! cuFFT, loaded on first use, and its plans.

use super::transform::Transform;
use crate::array::{Storage, Strided};
use crate::dispatch::{Callee, Callout, DeviceFacts, Located};
use crate::dtype::{DType, ScalarValue};
use crate::expr::{Call, Recorder, Term};
use crate::layout::{Layout, Order, count};
use crate::library_table::OptionalLibrary;
use crate::{Error, Result, eval};
use cuda_safe::Context;
use cuda_safe::raw::{self, Memory};
use cuda_safe::sys::{self, CUstream, Library, LoadError};
use std::ffi::c_int;
use std::ptr::null_mut;
use std::sync::{Arc, Mutex, PoisonError};

type Handle = c_int;
type Status = c_int;

/// The plans that a context keeps. Each holds its twiddles on the device; work areas come from the pool at each call.
const MAX_PLANS: usize = 16;

const REMEDY: &str = "Install the CUDA toolkit, or run `pip install nvidia-cufft` (CUDA 13 drivers) or \
    `pip install nvidia-cufft-cu12` (CUDA 12 drivers, and GPUs before Turing), or set CUDA_CUFFT_LIBRARY to its path.";

library_table! {
    /// Device addresses are passed as integers.
    Cufft, "cuFFT" {
        create = c"cufftCreate": fn(plan: *mut Handle) -> Status;
        destroy = c"cufftDestroy": fn(plan: Handle) -> Status;
        property = c"cufftGetProperty": fn(which: c_int, value: *mut c_int) -> Status;
        set_auto_allocation = c"cufftSetAutoAllocation": fn(plan: Handle, allocates: c_int) -> Status;
        make_plan = c"cufftMakePlanMany64": fn(
            plan: Handle, rank: c_int, lengths: *mut i64, in_shape: *mut i64, in_stride: i64, in_distance: i64,
            out_shape: *mut i64, out_stride: i64, out_distance: i64, kind: c_int, batch: i64, work_bytes: *mut usize,
        ) -> Status;
        set_stream = c"cufftSetStream": fn(plan: Handle, stream: CUstream) -> Status;
        set_work_area = c"cufftSetWorkArea": fn(plan: Handle, area: u64) -> Status;
        c2c = c"cufftExecC2C": fn(plan: Handle, from: u64, to: u64, sign: c_int) -> Status;
        z2z = c"cufftExecZ2Z": fn(plan: Handle, from: u64, to: u64, sign: c_int) -> Status;
        r2c = c"cufftExecR2C": fn(plan: Handle, from: u64, to: u64) -> Status;
        d2z = c"cufftExecD2Z": fn(plan: Handle, from: u64, to: u64) -> Status;
    }
}

// SAFETY: these names have these signatures in cuFFT 11 and 12.
static CUFFT: OptionalLibrary<Cufft> = OptionalLibrary::new(open, |library| unsafe { Cufft::resolve(library) });

fn open(needs_cuda_12: bool) -> Result<Library, LoadError> {
    // Its major version is one less than CUDA's.
    let names = if cfg!(windows) { ["cufft64_12.dll", "cufft64_11.dll"] } else { ["libcufft.so.12", "libcufft.so.11"] };
    // SAFETY: NVIDIA's initialisers need nothing of their caller.
    unsafe { sys::load_library("cuFFT", "CUDA_CUFFT_LIBRARY", &names[needs_cuda_12.into()..], REMEDY) }
}

/// `None` on the emulator, and where cuFFT is not installed.
pub(super) fn for_device(facts: DeviceFacts) -> Result<Option<&'static Cufft>> {
    let found = facts.generation.map_or(Ok(None), |_| CUFFT.find(facts.needs_cuda_12));
    found.map_err(|error| Error::library(format!("fft: `Fft::built_in` works without cuFFT. {error}")))
}

/// The major, minor and patch version of the cuFFT that [`fft`](crate::Expr::fft) and its kin use on the default GPU.
///
/// # Errors
///
/// [`Error::Library`] if cuFFT cannot be loaded. It lists the places tried, and says what to install.
pub fn cufft_version() -> Result<(u32, u32, u32)> {
    let library = CUFFT.for_default_gpu()?;
    let part = |which: c_int| {
        let mut value = 0;
        // SAFETY: the pointer is to a live local.
        check("cufftGetProperty", unsafe { (library.property)(which, &mut value) }).map(|()| value as u32)
    };
    Ok((part(0)?, part(1)?, part(2)?))
}

fn check(call: &str, status: Status) -> Result<()> {
    let cause = match status {
        0 => return Ok(()),
        2 => ", for lack of memory",
        0x11..=0x13 => ", in NVRTC or nvJitLink, which it loads itself",
        _ => "",
    };
    Err(Error::library(format!("fft: {call} failed with status {status}{cause}; `Fft::built_in` avoids cuFFT")))
}

/// What a plan is for: rows that lie one after the other.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Problem {
    len: usize,
    rows: usize,
    is_real: bool,
    complex: DType,
}

/// `transform` is of rows, and is no real inverse.
pub(super) fn record(library: &'static Cufft, transform: &Transform, plan: &mut dyn Recorder, call: &Call) {
    let (kind, len) = (transform.kind, transform.shape[transform.last_axis()]);
    let problem =
        Problem { len, rows: count(&transform.shape) / len, is_real: kind.is_real(), complex: transform.complex };
    plan.call_out(Callout {
        name: format!("cuFFT {}, {} of {len}", kind.name(), problem.rows),
        reads: vec![call.operands[0].pointer],
        writes: vec![call.results[0].pointer],
        callee: Arc::new(Execution { library, problem, transform: transform.clone() }),
    });
}

struct CufftPlan {
    library: &'static Cufft,
    /// Locked from when it is given a stream and a work area until it has launched.
    handle: Mutex<Handle>,
    work_bytes: usize,
}

impl CufftPlan {
    /// # Safety
    ///
    /// The context is current in the driver, now and when the plan is dropped.
    unsafe fn new(library: &'static Cufft, problem: &Problem) -> Result<Self> {
        let mut handle = 0;
        // SAFETY: the pointer is to a live local.
        check("cufftCreate", unsafe { (library.create)(&mut handle) })?;
        let mut plan = Self { library, handle: Mutex::new(handle), work_bytes: 0 };
        // CUFFT_C2C or CUFFT_R2C, or their kin in double precision.
        let kind = 0x29 + c_int::from(problem.is_real) + if problem.complex == DType::ComplexF64 { 0x40 } else { 0 };
        let (mut len, rows, dense) = (problem.len as i64, problem.rows as i64, null_mut());
        // SAFETY: the handle is live and not yet planned, and the pointers are to one length and to a live field. With no
        // shapes of storage it ignores the strides.
        unsafe {
            check("cufftSetAutoAllocation", (library.set_auto_allocation)(handle, 0))?;
            let (distance, bytes) = (len, &raw mut plan.work_bytes);
            let status =
                (library.make_plan)(handle, 1, &mut len, dense, 1, distance, dense, 1, distance, kind, rows, bytes);
            check("cufftMakePlanMany64", status)?;
        }
        Ok(plan)
    }
}

impl Drop for CufftPlan {
    fn drop(&mut self) {
        let handle = *self.handle.get_mut().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: the handle is ours, its work is done and its context is current. The stream that it had last may be gone.
        unsafe {
            (self.library.set_stream)(handle, null_mut());
            (self.library.destroy)(handle);
        }
    }
}

/// A context's plans, the latest used last.
#[derive(Default)]
struct PlanCache(Mutex<Vec<(Problem, Arc<CufftPlan>)>>);

#[derive(Debug)]
struct Execution {
    library: &'static Cufft,
    problem: Problem,
    transform: Transform,
}

impl Execution {
    /// The same work with our own kernels.
    fn built_in(&self, from: Located<'_>, to: Located<'_>) -> Result<()> {
        let array = |Located { memory, address }: Located<'_>, shape: &[usize], dtype: DType| {
            let offset = ((address - memory.address()) / dtype.size() as u64) as isize;
            let layout = Layout { offset, ..Layout::dense(shape, Order::RowMajor) };
            Arc::new(Strided { storage: Storage::new(memory.clone(), None), layout, dtype })
        };
        let Problem { is_real, complex, .. } = self.problem;
        let operand = array(from, &self.transform.shape, if is_real { complex.real() } else { complex });
        let result = self.transform.composed(Term::Array(operand))?;
        eval::overwrite(&[(&result, Some(&array(to, result.shape()?, complex)))])
    }

    fn plan(&self, context: &Context) -> Result<Arc<CufftPlan>> {
        let store = raw::context_local::<PlanCache>(context)?;
        let plans = || store.0.lock().unwrap_or_else(PoisonError::into_inner);
        {
            let mut plans = plans();
            if let Some(place) = plans.iter().position(|(problem, _)| *problem == self.problem) {
                plans[place..].rotate_left(1);
                return Ok(plans[plans.len() - 1].1.clone());
            }
        }
        // SAFETY: no work is submitted. The context is current here, when it drops its store, and when it ends a lease.
        unsafe {
            raw::submit(context, &[], &[], |_| {
                let make = || CufftPlan::new(self.library, &self.problem);
                // It reports a lack of memory under several codes.
                let plan = Arc::new(make().or_else(|_| raw::make_room(context, usize::MAX).and_then(|()| make()))?);
                let mut plans = plans();
                plans.push((self.problem, plan.clone()));
                let oldest = (plans.len() > MAX_PLANS).then(|| plans.remove(0));
                drop((plans, oldest));
                Ok(plan)
            })
        }
    }
}

impl Callee for Execution {
    unsafe fn call(
        &self,
        context: &Context,
        reads: &[Located<'_>],
        writes: &[Located<'_>],
        _: &[&ScalarValue],
    ) -> Result<()> {
        // Making a plan can wait for the device, which would spoil a capture.
        if context.is_capturing() {
            return self.built_in(reads[0], writes[0]);
        }
        let sign = if self.transform.kind.is_inverse() { 1 } else { -1 };
        let (library, plan, from, to) = (self.library, self.plan(context)?, reads[0].address, writes[0].address);
        // Work in flight keeps the plan's twiddles as it keeps any memory, though the cache has let go.
        // SAFETY: it has no bytes.
        let lease = unsafe { Memory::from_raw(context, 0, 0, plan.clone()) }?;
        let area = Memory::allocate(context, plan.work_bytes.max(1))?;
        let address = area.address();
        // SAFETY: the work goes to the given stream, with the context current. The arrays are row-major and aligned, with
        // the shapes of the plan. These kinds of transform leave their operand as it is.
        unsafe {
            raw::submit(context, &[reads[0].memory, &lease], &[writes[0].memory, &area], move |stream| {
                let handle = plan.handle.lock().unwrap_or_else(PoisonError::into_inner);
                check("cufftSetStream", (library.set_stream)(*handle, stream))?;
                check("cufftSetWorkArea", (library.set_work_area)(*handle, address))?;
                let status = match (self.problem.is_real, self.problem.complex) {
                    (false, DType::ComplexF32) => (library.c2c)(*handle, from, to, sign),
                    (false, _) => (library.z2z)(*handle, from, to, sign),
                    (true, DType::ComplexF32) => (library.r2c)(*handle, from, to),
                    (true, _) => (library.d2z)(*handle, from, to),
                };
                check("cufftExec", status)
            })
        }
    }
}
