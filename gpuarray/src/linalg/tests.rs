//! What the emulator would not reach by itself: the calls of cuBLAS, against a mock of it, and a GPU's large tiles.

use super::cublas::{Cublas, FULL_PRECISION_MATH, RawHandle, Status};
use super::product::Product;
use super::{Matmul, built_in, problem::Problem};
use crate::dispatch::{Callout, DeviceFacts, Dispatch, Place};
use crate::dtype::DType::{self, *};
use crate::eval::tests::{GPU, plan_for};
use crate::expr::{Algorithm, Call, Epilogue, ExprOp, Recorder, Role, Tensor, Term};
use crate::layout::broadcast_shapes;
use crate::{Error, Expr, GpuArray, Result, s};
use cuda_safe::sys::{CUDA_SUCCESS, CUstream};
use cuda_safe::{Context, Device, Stream};
use std::cell::{Cell, RefCell};
use std::ffi::{c_char, c_int, c_void};

#[derive(Default)]
struct MockHandle {
    stream: Option<CUstream>,
    workspace: usize,
    /// The shapes whose kernels it has loaded.
    loaded: Vec<[c_int; 3]>,
    math: c_int,
}

thread_local! {
    /// How many more handles and products get memory.
    static MEMORY_LEFT: Cell<Option<u32>> = const { Cell::new(None) };
    /// Whether the pool's cache has all the memory.
    static IS_CROWDED: Cell<bool> = const { Cell::new(false) };
    static LIVE_HANDLES: Cell<i32> = const { Cell::new(0) };
    /// The stream, compute type and batch count of each product.
    static CALLS: RefCell<Vec<(CUstream, c_int, c_int)>> = const { RefCell::new(Vec::new()) };
}

const INVALID_VALUE: Status = 7;

const ALLOC_FAILED: Status = 3;

fn gets_memory() -> bool {
    let is_crowded = IS_CROWDED.get() && Context::current().unwrap().pool_stats().cached > 0;
    MEMORY_LEFT.replace(MEMORY_LEFT.get().map(|left| left.saturating_sub(1))) != Some(0) && !is_crowded
}

fn with_handle(handle: RawHandle, change: impl FnOnce(&mut MockHandle)) -> Status {
    // SAFETY: it came from `create`.
    change(unsafe { &mut *handle.cast() });
    0
}

unsafe extern "C" fn create(handle: *mut RawHandle) -> Status {
    if !gets_memory() {
        return ALLOC_FAILED;
    }
    LIVE_HANDLES.set(LIVE_HANDLES.get() + 1);
    // SAFETY: the caller passes a place for it.
    unsafe { *handle = Box::into_raw(Box::<MockHandle>::default()).cast() };
    0
}

unsafe extern "C" fn destroy(handle: RawHandle) -> Status {
    LIVE_HANDLES.set(LIVE_HANDLES.get() - 1);
    // SAFETY: it came from `create`.
    drop(unsafe { Box::from_raw(handle.cast::<MockHandle>()) });
    0
}

extern "C" fn property(_: c_int, _: *mut c_int) -> Status {
    INVALID_VALUE
}

extern "C" fn status_name(_: Status) -> *const c_char {
    c"CUBLAS_STATUS_INVALID_VALUE".as_ptr()
}

extern "C" fn set_math_mode(handle: RawHandle, mode: c_int) -> Status {
    with_handle(handle, |handle| handle.math = mode)
}

extern "C" fn set_stream(handle: RawHandle, stream: CUstream) -> Status {
    with_handle(handle, |handle| (handle.stream, handle.workspace) = (Some(stream), 0))
}

extern "C" fn set_workspace(handle: RawHandle, _: u64, bytes: usize) -> Status {
    with_handle(handle, |handle| handle.workspace = bytes)
}

#[rustfmt::skip]
unsafe extern "C" fn gemm(
    handle: RawHandle, a_op: c_int, b_op: c_int, m: c_int, n: c_int, k: c_int, alpha: *const c_void,
    a: u64, a_type: c_int, lda: c_int, b: u64, b_type: c_int, ldb: c_int,
    beta: *const c_void, c: u64, c_type: c_int, ldc: c_int, compute: c_int, algorithm: c_int,
) -> Status {
    // SAFETY: the same arguments.
    unsafe {
        gemm_batched(
            handle, a_op, b_op, m, n, k, alpha, a, a_type, lda, 0, b, b_type, ldb, 0,
            beta, c, c_type, ldc, 0, 1, compute, algorithm,
        )
    }
}

/// BLAS's definition and its checks, for `f32` in the emulator's memory.
#[rustfmt::skip]
unsafe extern "C" fn gemm_batched(
    handle: RawHandle, a_op: c_int, b_op: c_int, m: c_int, n: c_int, k: c_int, alpha: *const c_void,
    a: u64, a_type: c_int, lda: c_int, a_stride: i64, b: u64, b_type: c_int, ldb: c_int, b_stride: i64,
    beta: *const c_void, c: u64, c_type: c_int, ldc: c_int, c_stride: i64, count: c_int, compute: c_int, _: c_int,
) -> Status {
    // SAFETY: the emulator's memory is the host's, and nothing else uses it once the stream is idle.
    unsafe {
        let &MockHandle { stream: Some(stream), workspace: 1.., math: FULL_PRECISION_MATH, ref loaded } = &*handle.cast() else {
            return INVALID_VALUE;
        };
        let pitches_fit = lda >= [m, k][a_op as usize] && ldb >= [k, n][b_op as usize] && ldc >= m;
        if !pitches_fit || [a_type, b_type, c_type] != [0; 3] || *beta.cast::<f32>() != 0.0 || a_stride.min(b_stride) < 0 {
            return INVALID_VALUE;
        }
        if !loaded.contains(&[m, n, k]) {
            if !gets_memory() {
                return ALLOC_FAILED;
            }
            with_handle(handle, |handle| handle.loaded.push([m, n, k]));
        }
        if Context::current().unwrap().is_capturing() {
            return 0;
        }
        assert_eq!(Device::cpu().unwrap().api().cuStreamSynchronize(stream), CUDA_SUCCESS);
        CALLS.with_borrow_mut(|calls| calls.push((stream, compute, count)));
        for (batch, i, j) in (0..count).flat_map(|batch| (0..m * n).map(move |at| (batch, at % m, at / m))) {
            let at = |start: u64, stride: i64, op: c_int, ld: c_int, row: c_int, column: c_int| {
                let within = if op == 0 { row + column * ld } else { column + row * ld };
                (start as *mut f32).offset((i64::from(batch) * stride + i64::from(within)) as isize)
            };
            let terms = (0..k).map(|l| *at(a, a_stride, a_op, lda, i, l) * *at(b, b_stride, b_op, ldb, l, j));
            *at(c, c_stride, 0, ldc, i, j) = *alpha.cast::<f32>() * terms.sum::<f32>();
        }
    }
    0
}

static MOCK: Cublas =
    Cublas { create, destroy, property, status_name, set_math_mode, set_stream, set_workspace, gemm, gemm_batched };

fn mock(_: DeviceFacts) -> Result<Option<&'static Cublas>> {
    Ok(Some(&MOCK))
}

fn multiplied<'a, T: crate::Scalar>(product: Product, left: &Expr<'a, T>, right: &Expr<'a, T>) -> Expr<'a, T> {
    let (a, b) = (left.shape().unwrap(), right.shape().unwrap());
    let batch = broadcast_shapes(&a[..a.len() - 2], &b[..b.len() - 2]).unwrap();
    let shape = [&batch[..], &[a[a.len() - 2], b[b.len() - 1]]].concat();
    Expr::new(Term::node(ExprOp::algorithm(product), DType::of::<T>(), &shape, [left.term(), right.term()]))
}

fn on_mock<'a, T: crate::Scalar>(left: &Expr<'a, T>, right: &Expr<'a, T>) -> Expr<'a, T> {
    multiplied(Product { method: Matmul::Full, library: mock }, left, right)
}

/// Small whole numbers, whose sums are exact in any order.
fn numbers(shape: &[usize]) -> Expr<'static, f32> {
    let mut rng = fastrand::Rng::with_seed(shape.iter().sum::<usize>() as u64);
    let values: Vec<f32> = (0..shape.iter().product()).map(|_| rng.i8(-9..9).into()).collect();
    GpuArray::from_shape_slice(shape, &values).unwrap().into()
}

fn on_emulator(work: impl FnOnce() -> Result<()>) -> Result<()> {
    Device::cpu()?.create_context()?.with(work)
}

#[test]
fn cublas_gets_each_layout_in_place_or_as_one_copy() -> Result<()> {
    on_emulator(|| {
        let (a, b, wide) = (numbers(&[5, 6]), numbers(&[6, 7]), numbers(&[12, 14]));
        let heads = numbers(&[2, 5, 3, 6]).permute([0, 2, 1, 3]);
        // The factors, the copies, and the batch count of each call.
        let cases: [(_, _, usize, &[c_int]); 14] = [
            (a.clone(), b.clone(), 0, &[1]),
            (b.t(), a.t(), 0, &[1]),
            (a.t(), a.clone(), 0, &[1]),
            (wide.slice(s![1..6, 3..9]), wide.slice(s![..;2, 1..8]), 0, &[1]),
            (wide.t().slice(s![1..8, ..;2]), wide.slice(s![..6, 2..3]), 0, &[1]),
            (wide.slice(s![..1, ..12;2]), b.clone(), 0, &[1]),
            (wide.slice(s![..;2, ..12;2]), b.flip(0), 2, &[1]),
            (numbers(&[3, 4, 5, 6]), b.clone(), 0, &[1]),
            (numbers(&[4, 1, 6]), b.clone(), 0, &[1]),
            (a.clone(), numbers(&[3, 4, 6, 7]), 0, &[12]),
            (numbers(&[2, 1, 5, 6]), numbers(&[3, 6, 7]), 0, &[3, 3]),
            (heads.clone(), heads.permute([0, 1, 3, 2]), 0, &[3, 3]),
            (numbers(&[3, 5, 6]).flip(0), numbers(&[3, 6, 7]), 1, &[3]),
            (numbers(&[6]).broadcast([5, 6]), b.clone(), 1, &[1]),
        ];
        for (number, (left, right, copies, counts)) in cases.into_iter().enumerate() {
            let expected = multiplied(Product { method: Matmul::BuiltIn, library: mock }, &left, &right).to_vec()?;
            assert_eq!(CALLS.take(), []);
            assert_eq!(on_mock(&left, &right).to_vec()?, expected, "case {number}");
            assert_eq!(on_mock(&left, &right).explain()?.kernels(), 1 + copies, "case {number}");
            assert_eq!(CALLS.take().iter().map(|call| call.2).collect::<Vec<_>>(), counts, "case {number}");
        }
        let many_calls = on_mock(&numbers(&[20, 1, 5, 6]), &numbers(&[20, 6, 7])).explain()?;
        assert!(many_calls.to_string().contains("matmul_tiles"), "{many_calls}");
        Ok(())
    })
}

#[test]
fn cublas_works_on_the_current_stream_and_its_handle_ends_with_the_context() -> Result<()> {
    on_emulator(|| {
        let (a, side, default) = (numbers(&[5, 5]), Stream::new()?, Context::current()?.default_stream()?);
        side.with(|| on_mock(&a, &a).eval())?;
        multiplied(Product { method: Matmul::Tf32, library: mock }, &a, &a).eval()?;
        assert_eq!(CALLS.take(), [(side.as_raw(), 68, 1), (default.as_raw(), 77, 1)]);
        assert_eq!(LIVE_HANDLES.get(), 1);
        Ok(())
    })?;
    assert_eq!(LIVE_HANDLES.get(), 0);
    Ok(())
}

#[test]
fn cublas_gets_the_pools_cache() -> Result<()> {
    on_emulator(|| {
        IS_CROWDED.set(true);
        // The first makes a handle, and the second only loads a kernel.
        for side in [5, 6] {
            drop(GpuArray::<u8>::zeros([1 << 16])?);
            let ones = GpuArray::<f32>::ones([side, side])?;
            assert_eq!(on_mock(&ones.expr(), &ones.expr()).to_vec()?, vec![side as f32; side * side]);
        }
        Ok(())
    })
}

#[test]
fn no_target_changes_if_cublas_has_no_memory_at_any_call() -> Result<()> {
    // A handle, and a kernel for each product.
    for allowed in 0..=3 {
        on_emulator(|| {
            let (mut a, mut b) = (GpuArray::<f32>::zeros([5, 5])?, GpuArray::<f32>::zeros([6, 6])?);
            let [x, y] = [5, 6].map(|side| Expr::from(GpuArray::<f32>::ones([side, side]).unwrap()));
            MEMORY_LEFT.set(Some(allowed));
            let outcome = crate::Update::update((&mut a, &mut b), |_| (on_mock(&x, &x), on_mock(&y, &y)));
            let expected = if allowed < 3 { [0.0, 0.0] } else { [5.0, 6.0] };
            assert_eq!((outcome.is_ok(), [a.max().item()?, b.max().item()?]), (allowed == 3, expected));
            Ok(())
        })?;
    }
    Ok(())
}

#[test]
fn a_failing_or_broken_cublas_is_an_error() -> Result<()> {
    on_emulator(|| {
        let doubles = Expr::from(GpuArray::<f64>::zeros([5, 5])?);
        let error = on_mock(&doubles, &doubles).eval().unwrap_err().to_string();
        assert!(error.contains("cublasGemmEx failed with CUBLAS_STATUS_INVALID_VALUE"), "{error}");
        let broken = Product { method: Matmul::Full, library: |_| Err(Error::library("it is damaged")) };
        let error = multiplied(broken, &doubles, &doubles).eval().unwrap_err().to_string();
        assert!(error.contains("it is damaged") && error.contains("Matmul::BuiltIn"), "{error}");
        Ok(())
    })
}

/// Checks the product in `f32` and `f64`, whose plans must hold the two `marks`.
fn agrees_with_the_host([m, n, k]: [usize; 3], marks: [&str; 2]) -> Result<()> {
    plan_for(GPU);
    let (left, right) = (numbers(&[m, k]), numbers(&[k, n]));
    let (a, b) = (left.to_vec()?, right.to_vec()?);
    let expected: Vec<f32> = (0..m * n).map(|at| (0..k).map(|l| a[at / n * k + l] * b[l * n + at % n]).sum()).collect();
    let product = left.matmul_with(&right, Matmul::BuiltIn);
    assert!(format!("{:#}", product.explain()?).contains(marks[0]));
    assert_eq!(product.to_vec()?, expected);
    let doubles = left.cast::<f64>().matmul_with(right.cast::<f64>(), Matmul::BuiltIn);
    assert!(format!("{:#}", doubles.explain()?).contains(marks[1]));
    assert_eq!(doubles.cast::<f32>().to_vec()?, expected);
    Ok(())
}

#[test]
fn large_tiles_agree_with_the_host() -> Result<()> {
    agrees_with_the_host([131, 70, 19], ["TILE = 128", "TILE = 64"])
}

#[test]
fn split_sums_agree_with_the_host() -> Result<()> {
    agrees_with_the_host([5, 7, 1601], ["matmul_merge"; 2])
}

/// Zeros, with only the lines that `repair` finds computed.
#[derive(Debug, Hash)]
struct Repaired;

impl Algorithm for Repaired {
    fn name(&self) -> &str {
        "repair"
    }

    fn record(&self, plan: &mut dyn Recorder, call: &Call) -> Result<()> {
        plan.clear(call.results[0].pointer.place);
        built_in::repair(plan, &Problem::new(call));
        Ok(())
    }

    fn accepts(&self, _: DeviceFacts, role: Role<'_>, _: &Tensor) -> bool {
        matches!(role, Role::Operand(..))
    }
}

#[test]
fn lines_with_a_nan_are_repaired_in_the_sanitizer_tour() -> Result<()> {
    // Lengths that allow packs and that do not, with each factor laid out both ways.
    for ([m, n, k], is_transposed) in [[40, 70, 37], [44, 72, 264]].into_iter().flat_map(|l| [(l, false), (l, true)]) {
        let laid = |x: Expr<'_, f32>| if is_transposed { x.swap_axes(-1, -2).eval() } else { x.eval() };
        let left = laid(numbers(&[2, m, k]).with_slice(s![1, 35, -1], f32::NAN))?;
        let right = laid(numbers(&[k, n]).with_slice(s![20, 33], f32::INFINITY))?;
        let [left, right] = [&left, &right].map(|x| if is_transposed { x.expr().swap_axes(-1, -2) } else { x.expr() });
        let repaired =
            Expr::<f32>::new(Term::node(ExprOp::algorithm(Repaired), F32, &[2, m, n], [left.term(), right.term()]));
        let [matrix, row, column] = [0, 1, 2].map(|axis| Expr::indices([2, m, n], axis));
        let is_suspect = matrix.equal(1) & row.equal(35) | column.equal(33);
        let expected = is_suspect.select(left.matmul(&right), 0.0).to_vec()?;
        assert!(repaired.to_vec()?.iter().zip(&expected).all(|(a, b)| a == b || a.is_nan() && b.is_nan()));
        assert!(expected.iter().filter(|value| value.is_nan()).count() >= n);
    }
    Ok(())
}

/// The launches that an H100 would get.
#[derive(Default)]
struct Launches(Vec<Dispatch>);

impl Recorder for Launches {
    fn facts(&self) -> DeviceFacts {
        DeviceFacts {
            multiprocessors: 132,
            serial: false,
            generation: Some(9),
            needs_cuda_12: false,
            has_conditional_nodes: false,
        }
    }

    fn allocate(&mut self, _: usize) -> Place {
        Place::Fresh(0)
    }

    fn clear(&mut self, _: Place) {}

    fn call_out(&mut self, callout: Callout) {
        unreachable!("{} is not ours", callout.name);
    }

    fn dispatch(&mut self, dispatch: Dispatch) {
        self.0.push(dispatch);
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn compiles_with_nvrtc() {
    let mut launches = Launches::default();
    for dtype in [Bool, I8, U32, I64, F16, BF16, F32, F64, ComplexF32, ComplexF64] {
        for [side, depth] in [[4096, 64], [9, 9000]] {
            let dense = |shape: [usize; 2]| Tensor::dense(Place::Fresh(0).into(), dtype, &shape);
            let (operands, results) = (vec![dense([side, depth]), dense([depth, side])], vec![dense([side, side])]);
            let epilogue = Epilogue { relu: side == 9, ..Epilogue::default() };
            built_in::record(
                &mut launches,
                &Problem::new(&Call { operands, results, epilogue, addend: None, ..Call::default() }),
            );
        }
    }
    assert_eq!(launches.0.len(), 30);
    for (Dispatch { entry, source, .. }, architecture) in launches.0.iter().zip(["sm_90", "sm_75"].iter().cycle()) {
        let cubin = cuda_safe::raw::compile_for(architecture, source, &["--std=c++17", "--fmad=false"])
            .unwrap_or_else(|error| panic!("{entry} for {architecture}: {error}"));
        assert!(cubin.windows(entry.len()).any(|name| name == entry.as_bytes()));
    }
}
