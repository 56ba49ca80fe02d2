//! What the public API cannot reach on every device: the GPU's launch shapes, 64-bit walks, and the real NVRTC.

use super::program::OPTIONS;
use super::scan::scan_of;
use super::signature::Signature;
use super::source::{Definition, Monoid, Purpose};
use super::walk::{Variant, Walk};
use super::{ElementwiseKernel, ReductionKernel};
use crate::dispatch::DeviceFacts;
use crate::dtype::DType;
use crate::layout::{Layout, Order};
use crate::{Expr, GpuArray, Result};
use std::cell::Cell;

thread_local! {
    static AS_ON_A_GPU: Cell<bool> = const { Cell::new(false) };
}

pub(super) fn as_tested(facts: DeviceFacts) -> DeviceFacts {
    if AS_ON_A_GPU.get() {
        DeviceFacts {
            multiprocessors: 1,
            serial: false,
            generation: None,
            needs_cuda_12: false,
            has_conditional_nodes: false,
        }
    } else {
        facts
    }
}

#[test]
fn launch_shapes_of_a_gpu() -> Result<()> {
    AS_ON_A_GPU.set(true);
    // SAFETY: both touch element `i` alone.
    let (count_up, sum) = unsafe {
        (
            ElementwiseKernel::new("long long *x", "x[i] += i + 1")?,
            ReductionKernel::<i64>::new("const long long *x", "x[i]", "a + b", "0")?,
        )
    };
    for n in [0, 1, 33, 257, 2048, 4097, 8192, 20_001] {
        let mut x = GpuArray::<i64>::zeros([n])?;
        count_up.call(&mut x)?;
        assert!(x.to_vec()?.into_iter().eq(1..=n as i64));
        assert_eq!(sum.call(&x)?.item()?, (n * (n + 1) / 2) as i64);
    }
    Ok(())
}

#[test]
fn axes_are_reordered_only_where_the_code_cannot_tell() -> Result<()> {
    let ignores_order =
        |preamble, code| Signature::parse("", "const int *x, int *y", preamble, code).map(|s| s.ignores_order);
    assert!(ignores_order(
        "__device__ int f(int x, int i) { return x + i; }",
        "y[i] = f(1 & x[ i ], v.x && x[i]) /* i */"
    )?);
    for code in
        ["y[i] = i", "y[i] = x[0]", "y[i] = x[n - 1 - i]", "y[i] = *x", "y[i] = f(&(x[i]))", "int i = 0; y[i] = 1"]
    {
        assert!(!ignores_order("", code)?, "{code}");
    }
    assert!(ignores_order("#define SQUARE(x) ((x) * (x))", "y[i] = SQUARE(x[i])")?);
    assert!(!ignores_order("#define FIRST (x)[0]", "y[i] = FIRST")?);
    assert!(!ignores_order("#define HERE \\\n i", "y[i] = HERE")?);

    let columns = Layout::dense(&[3, 4], Order::ColumnMajor);
    let walk = |leader| Walk::new(&[3, 4], &[Some(&columns), None], leader).variant();
    assert_eq!(walk(Some(&columns)), Variant::dense(2));
    assert_eq!((walk(None).rank, &walk(None).strided[..]), (2, &[true, false][..]));
    Ok(())
}

#[test]
#[ignore = "needs NVRTC"]
fn compiles_with_nvrtc() -> Result<()> {
    let preamble = "#define THREADS 3\nstruct State { float p; char half; __device__ State(float p) : p(p) {} };";
    let parameters = "const gpuarray::f16 *h, const gpuarray::bf16 *g, gpuarray::complex<double> *z, raw const int *table, \
                      State state, uint8_t *x";
    let map = "h[i] * g[i] + abs(z[i] /= exp(2.0 * z[i])) + table[max(i - 1, 0) % table_size] + state.p + x[i]";
    let monoids = [
        ("a + b", "0", DType::F16),
        ("a * b", "1", DType::ComplexF64),
        ("a || b", "false", DType::Bool),
        ("State(max(a.p, b.p))", "State(-INFINITY)", DType::Opaque(8)),
    ];
    let strided = Variant { strided: [true, false, true, false, false, true][..].into(), rank: 3, wide: true };
    let compile = |purpose, variant: &Variant| {
        let definition = Definition::new("", preamble, parameters, map, purpose)?;
        cuda_safe::raw::compile_for("sm_90", &definition.source(variant, definition.tuning(false)), OPTIONS)
            .map(|_| definition)
    };
    compile(Purpose::Run, &strided)?;
    for (combine, neutral, dtype) in monoids {
        compile(Purpose::Reduce(Monoid::new(combine, neutral, dtype)), &Variant::dense(6))?;
        let definition = compile(Purpose::Store(Monoid::new(combine, neutral, dtype)), &Variant::dense(6))?;
        let values =
            crate::array::Strided::allocate("", &cuda_safe::Context::current()?, &[99, 99], Order::RowMajor, dtype)?;
        for axis in [0, 1] {
            let totals =
                scan_of(&definition, dtype).apply("", crate::expr::Term::Array(values.clone()), Some(axis), dtype);
            for source in Expr::<u8>::new(totals).explain()?.sources().take(1) {
                cuda_safe::raw::compile_for("sm_90", source, OPTIONS)?;
            }
        }
    }

    let mistake = Definition::new("", "", "float *y", "y[i] = 1;\ny[i] = missing", Purpose::Run)?;
    let source = mistake.source(&Variant::dense(1), mistake.tuning(false));
    let log = mistake.quoted_in(cuda_safe::raw::compile_for("sm_90", &source, OPTIONS).unwrap_err()).to_string();
    assert!(log.contains("operation(2): error") && log.matches("y[i] = missing").count() == 1, "{log}");
    Ok(())
}
