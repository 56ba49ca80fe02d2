use super::{axpy, dot, elementwise, ramp, running_sum};
use gpuarray::cuda_safe::{Context, Graph, Value};
use gpuarray::prelude::*;
use gpuarray::{Complex, Error, Result, bf16, f16};

#[test]
fn strided_broadcast_and_unevaluated_arguments() -> Result<()> {
    let (axpy, x) = (axpy()?, ramp(&[2, 3])?);
    let mut y = GpuArray::<i32>::zeros([3, 2])?;
    axpy.call((1, x.t(), &mut y))?;
    assert_eq!(y.to_vec()?, [0, 3, 1, 4, 2, 5]);
    axpy.call((10, x.slice(s![..;-1, 2])?, &mut y))?;
    assert_eq!(y.to_vec()?, [50, 23, 51, 24, 52, 25]);
    axpy.call((100, x.sum().cast::<i32>(), y.slice_mut(s![..;-2, 1])?))?;
    assert_eq!(y.to_vec()?, [50, 1523, 51, 24, 52, 1525]);
    let (top, bottom) = y.split_at_mut(0, 2)?;
    axpy.call((-1, &bottom, top))?;
    assert_eq!(y.to_vec()?, [-2, -2, -1, -1501, 52, 1525]);
    Ok(())
}

#[test]
fn random_views_agree_with_their_copies() -> Result<()> {
    let kernel = elementwise("", "const int *x, int *y", "y[i] = x[i] + 1000 * x[n - 1 - i] + 1000000 * i")?;
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..40 {
        let (a, b, c) = (random.usize(3..9), random.usize(3..9), random.usize(3..9));
        let [first, last] = [(); 2].map(|()| [-3, -2, 2, 3][random.usize(..4)]);
        let source = ramp(&[a, b, c])?;
        let x = source.slice(s![..;first, 1.., ..;last])?.permute([2, 0, 1])?;
        let mut y = GpuArray::<i32>::empty(x.shape())?;
        kernel.call((&x, &mut y))?;
        let x = x.to_vec()?;
        let expected = (0..x.len()).map(|i| x[i] + 1000 * x[x.len() - 1 - i] + 1_000_000 * i as i32);
        assert!(y.to_vec()?.into_iter().eq(expected));
    }
    Ok(())
}

#[test]
fn empty_and_single_elements() -> Result<()> {
    let axpy = axpy()?;
    axpy.call((1, &ramp(&[3])?, &mut ramp(&[0, 3])?))?;
    let mut y = GpuArray::from_shape_slice([], &[4])?;
    axpy.call((2, Expr::from(3), &mut y))?;
    assert_eq!(y.item()?, 10);
    Ok(())
}

#[test]
fn raw_arrays_and_real_pointers() -> Result<()> {
    let kernel = elementwise(
        "__device__ int next(const int *x, long long i, long long n) { return x[(i + 1) % n]; }",
        "const int * __restrict__ x, raw int const *weights, raw int bins[], size_t skip",
        "if (i == skip) continue; // nothing to add
         atomicAdd(bins + next(x, i, n) % bins_size, weights[min(i, weights_size - 1)]);",
    )?;
    let (x, weights, mut bins) = (ramp(&[5])?, GpuArray::from_slice(&[100, 10, 1])?, GpuArray::<i32>::zeros([2])?);
    kernel.call((x.flip(0)?, weights.flip(0)?, &mut bins, 2usize))?;
    assert_eq!(bins.to_vec()?, [210, 1]);

    kernel.call((&x, &weights, bins.slice_mut(s![..;-1])?, 0usize))?;
    assert_eq!(bins.to_vec()?, [211, 13]);
    Ok(())
}

#[test]
fn an_elements_address_leads_to_its_neighbours() -> Result<()> {
    let difference = elementwise("", "const int *x, int *y", "const int *p = &x[i]; y[i] = i ? *p - p[-1] : 0")?;
    let (x, mut y) = (ramp(&[7])?, ramp(&[3])?);
    difference.call((x.slice(s![..;-3])?, &mut y))?;
    assert_eq!(y.to_vec()?, [0, -3, -3]);
    Ok(())
}

#[test]
fn a_bool_of_any_bits_reads_as_0_or_1() -> Result<()> {
    let kernel = elementwise("", "const bool *mask, int *y", "y[i] = mask[i] ? 1 : 0")?;
    let mut y = ramp(&[99])?;
    kernel.call((&GpuArray::<bool>::empty([99])?, &mut y))?;
    assert!(y.to_vec()?.iter().all(|y| (0..2).contains(y)));
    Ok(())
}

#[test]
fn structs_and_names_that_the_library_also_uses() -> Result<()> {
    #[derive(Clone, Copy, Debug, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
    #[repr(C)]
    struct State([f32; 3]);

    let kernel = elementwise(
        "#include <cuda_fp16.h>
         #define T float
         #define RANK 2
         #define DEVICE __device__
         typedef float f32;
         template <class A, int N> struct Pack { A lane[N]; };
         struct Params { f32 p[3]; };
         DEVICE T begin(T x) { return abs(x); }",
        "char Index, Pack<T, 3> space, const __half *h, Params *p, float *Axis",
        "T half = __half2float(h[i]) / RANK; p[i].p[max(i - 1, 0)] = begin(half) + space.lane[2]; Axis[i] = Index * M_PI",
    )?;
    let h = GpuArray::from_slice(&[2.0, -4.0, 6.0].map(f16::from_f32))?;
    let (mut p, mut y) = (GpuArray::<State>::zeros([3])?, GpuArray::<f32>::zeros([3])?);
    kernel.call((2i8, Value(State([0.0, 0.0, 10.0])), &h, &mut p, &mut y))?;
    assert_eq!(p.to_vec()?, [[11.0, 0.0, 0.0], [12.0, 0.0, 0.0], [0.0, 13.0, 0.0]].map(State));
    assert_eq!(y.to_vec()?, [std::f32::consts::TAU; 3]);

    let error = kernel.call((2i8, Value([0f32; 2]), &h, &mut p, &mut y)).unwrap_err().to_string();
    assert!(error.contains("takes a struct of 12 bytes, but got `[f32; 2]` of 8 bytes"), "{error}");
    Ok(())
}

#[test]
fn halves_and_complex_numbers_need_no_header() -> Result<()> {
    let kernel = elementwise(
        "using namespace gpuarray;",
        "bool flag, complex<double> scale, const f16 *h, bf16 *g, complex<double> *z",
        "g[i] += h[i] * h[i] + flag; z[i] = conj(z[i]) / scale + 2.0 * abs(z[i]) + exp(z[i] - z[i])",
    )?;
    let (h, mut g) = (GpuArray::from_slice(&[f16::from_f32(3.0)])?, GpuArray::from_slice(&[bf16::ONE])?);
    let mut z = GpuArray::from_slice(&[Complex::new(3.0, 4.0)])?;
    kernel.call((true, Complex::new(0.0, 2.0), &h, &mut g, &mut z))?;
    assert_eq!((g.item()?.to_f32(), z.item()?), (11.0, Complex::new(9.0, -1.5)));
    Ok(())
}

#[test]
fn calls_replay_in_a_graph() -> Result<()> {
    let (axpy, dot, running_sum) = (axpy()?, dot()?, running_sum()?);
    let (ones, mut y) = (GpuArray::from_slice(&[1; 5000])?, GpuArray::<i32>::zeros([5000])?);
    let graph = Graph::capture(|| {
        axpy.call((2, &ones, &mut y))?;
        Ok((dot.call((&ones, &y))?, running_sum.call(&y)?))
    })?;
    for expected in [10_000, 20_000] {
        let (total, totals) = graph.launch()?;
        assert_eq!((total.item()?, totals.slice(s![-1])?.item()?), (expected, expected));
    }
    assert!(matches!(Graph::capture(super::axpy), Err(Error::Capture { .. })));
    Ok(())
}

#[test]
fn a_kernel_runs_in_the_context_of_its_arrays() -> Result<()> {
    let (axpy, other) = (axpy()?, Context::current()?.device().create_context()?);
    let mut there = other.with(|| ramp(&[3]))?;
    axpy.call((2, Expr::from(3), &mut there))?;
    assert_eq!(there.to_vec()?, [6, 7, 8]);
    let error = axpy.call((2, &ramp(&[3])?, &mut there)).unwrap_err().to_string();
    assert!(error.contains("argument 3") && error.contains("to_context"), "{error}");
    Ok(())
}

#[test]
fn a_bad_index_travels_with_the_results() -> Result<()> {
    let (x, mut y) = (ramp(&[3])?, ramp(&[3])?);
    let tainted = x.take(&GpuArray::from_slice(&[0, 7, 1])?).eval()?;
    axpy()?.call((1, &tainted, &mut y))?;
    assert!(matches!(y.to_vec(), Err(Error::Index { .. })));
    assert!(matches!(dot()?.call((&x, &y))?.item(), Err(Error::Index { .. })));
    assert!(matches!(running_sum()?.call(&y)?.to_vec(), Err(Error::Index { .. })));
    assert_eq!(x.to_vec()?, [0, 1, 2]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn past_four_billion_elements() -> Result<()> {
    let (rows, columns) = (65_537, 65_539);
    let mut y = GpuArray::<u8>::empty([rows, columns])?;
    elementwise("", "unsigned char *y", "y[i] = i % 251")?.call(&mut y)?;
    assert_eq!(y.slice(s![-1, -1])?.item()?, ((rows * columns - 1) % 251) as u8);
    let map = "y[i] == (i % 65537 * 65539 + i / 65537) % 251";
    let matches = super::reduction::<i64>("", ["const unsigned char *y", map, "a + b", "0"])?;
    assert_eq!(matches.call(y.t())?.item()?, (rows * columns) as i64);
    Ok(())
}
