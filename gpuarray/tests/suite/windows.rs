//! Windows and filters, against loops on the host.

use crate::{counting, refused};
use gpuarray::prelude::*;
use gpuarray::{Edge, Function, Interpolation, Overlap, Result, for_loop};

const EDGES: [Edge<i32>; 5] = [Edge::Constant(7), Edge::Nearest, Edge::Wrap, Edge::Reflect, Edge::Symmetric];

fn draw(shape: &[usize], seed: u64) -> Result<GpuArray<i32>> {
    let mut random = fastrand::Rng::with_seed(seed);
    GpuArray::from_shape_slice(
        shape,
        &(0..shape.iter().product()).map(|_: usize| random.i32(-99..99)).collect::<Vec<_>>(),
    )
}

/// Every index of `shape`, in row-major order.
fn indices(shape: &[usize]) -> Vec<Vec<i64>> {
    shape.iter().fold(vec![Vec::new()], |all, &n| {
        all.iter().flat_map(|index| (0..n as i64).map(move |i| [&index[..], &[i]].concat())).collect()
    })
}

fn inside(edge: Edge<i32>, at: i64, n: i64) -> Option<i64> {
    let folded = |period: i64, repeats: i64| at.rem_euclid(period).min(period - repeats - at.rem_euclid(period));
    match edge {
        Edge::Constant(_) => (0..n).contains(&at).then_some(at),
        Edge::Nearest => Some(at.clamp(0, n - 1)),
        Edge::Wrap => Some(at.rem_euclid(n)),
        Edge::Reflect => Some(folded((2 * n - 2).max(1), 0)),
        _ => Some(folded(2 * n, 1)),
    }
}

/// `fold` of the centred box of `sizes` around each element.
fn filtered(x: &GpuArray<i32>, sizes: &[usize], edge: Edge<i32>, fold: impl Fn(Vec<i32>) -> i32) -> Result<Vec<i32>> {
    let (host, shape) = (x.to_vec()?, x.shape());
    let sizes = [&vec![1; shape.len() - sizes.len()], sizes].concat();
    let taps = indices(&sizes);
    let element = |index: &[i64], tap: &[i64]| {
        let step = |at, k: usize| {
            Some(at * shape[k] as i64 + inside(edge, index[k] + tap[k] - sizes[k] as i64 / 2, shape[k] as i64)?)
        };
        (0..shape.len()).try_fold(0, step).map_or(7, |at| host[at as usize])
    };
    Ok(indices(shape).iter().map(|index| fold(taps.iter().map(|tap| element(index, tap)).collect())).collect())
}

#[test]
fn correlation_matches_a_loop_for_every_edge() -> Result<()> {
    // Lines, tiles, weights in several spans, windows longer than the array, channels last, volumes, and small arrays.
    let cases: [(&[usize], &[usize]); 10] = [
        (&[1100], &[5]),
        (&[3, 130], &[300]),
        (&[70, 67], &[3, 8]),
        (&[2, 20, 17], &[35, 2]),
        (&[9, 70], &[2, 34]),
        (&[12, 20, 3], &[3, 3, 1]),
        (&[40, 16], &[4, 1]),
        (&[5, 6, 17], &[3, 2, 3]),
        (&[2, 1, 200], &[3, 3]),
        (&[4, 5], &[3]),
    ];
    for (number, (shape, sizes)) in cases.into_iter().enumerate() {
        let (x, w) = (draw(shape, 1)?, draw(sizes, 2)?);
        let weights = w.to_vec()?;
        for edge in EDGES.into_iter().filter(|&edge| number < 9 || edge == Edge::Reflect) {
            let expected = filtered(&x, sizes, edge, |window| window.iter().zip(&weights).map(|(x, w)| x * w).sum())?;
            assert!(x.correlate(&w, edge).to_vec()? == expected, "{shape:?} with {sizes:?}, {edge:?}");
        }
    }
    Ok(())
}

#[test]
fn correlation_takes_views_and_writes_to_them() -> Result<()> {
    let (x, w) = (draw(&[40, 66], 3)?, draw(&[3, 4], 4)?);
    let expected = x.slice(s![..;-1, ..;2])?.copy()?.correlate(w.t().copy()?, Edge::Wrap).to_vec()?;
    let strided = x.slice(s![..;-1, ..;2])?.correlate(w.t(), Edge::Wrap);
    assert_eq!((strided.explain()?.kernels(), strided.to_vec()?), (1, expected.clone()));
    let mut y = GpuArray::<i32>::zeros([41, 33])?;
    y.slice_mut(s![1.., ..])?.assign(strided)?;
    assert_eq!(y.at(s![1.., ..]).to_vec()?, expected);

    let (mut z, before) = (x.copy()?, x.correlate(&w, Edge::Nearest).to_vec()?);
    z.update(|z| z.correlate(&w, Edge::Nearest))?;
    assert_eq!(z.to_vec()?, before);
    Ok(())
}

#[test]
fn an_infinity_reaches_only_the_windows_that_hold_it() -> Result<()> {
    let x = Expr::full([30, 30], 1.0f32).with_slice(s![10, 10], f32::INFINITY);
    for (sizes, reached) in [([3, 3], 9), ([1, 5], 5)] {
        let sums = x.convolve(Expr::full(sizes, 1.0f32), Edge::Nearest);
        assert_eq!((!sums.is_finite()).sum().item()?, reached);
    }
    Ok(())
}

#[test]
fn many_taps_with_few_results_are_a_reduction() -> Result<()> {
    let (x, w) = (draw(&[3200], 5)?, draw(&[3000], 6)?);
    let (host, weights) = (x.to_vec()?, w.to_vec()?);
    let expected: Vec<i32> = host.windows(3000).map(|x| x.iter().zip(&weights).map(|(x, w)| x * w).sum()).collect();
    assert_eq!(x.correlate(&w, Overlap::Valid).to_vec()?, expected);
    assert_eq!(w.correlate(&x, Overlap::Valid).flip(0).to_vec()?, expected);
    Ok(())
}

#[test]
fn transforms_give_what_sums_do() -> Result<()> {
    let (x, w) = (draw(&[2, 13, 11], 8)?.cast::<f64>().eval()?, draw(&[4, 6], 9)?.cast::<f64>().eval()?);
    let agree = |a: Expr<'_, f64>, b: Expr<'_, f64>| -> Result<bool> {
        Ok(a.shape()? == b.shape()? && a.to_vec()?.iter().zip(b.to_vec()?).all(|(a, b)| (a - b).abs() < 1e-9))
    };
    assert!(agree(x.fft_correlate(&w, Edge::Reflect), x.correlate(&w, Edge::Reflect))?);
    Ok(())
}

#[test]
#[ignore = "compiles many kernels"]
fn transforms_give_what_sums_do_for_every_boundary() -> Result<()> {
    macro_rules! check {
        ($x:expr, $w:expr, $tolerance:expr; $($boundary:expr),*) => {$(
            let pairs = [
                ($x.fft_convolve($w, $boundary), $x.convolve($w, $boundary)),
                ($x.fft_correlate($w, $boundary), $x.correlate($w, $boundary)),
            ];
            for (a, b) in pairs {
                assert_eq!(a.shape()?, b.shape()?);
                assert!((a - &b).abs().max().cast::<f64>().item()? <= $tolerance, "{:?} {}", b.shape(), stringify!($boundary));
            }
        )*};
    }
    for [n, k] in [[14, 3], [16, 6], [3, 14], [1, 2]] {
        let [x, w] = [[2, 2, n], [2, 1, k]].map(|shape| Expr::from(draw(&shape, 1).unwrap()).cast::<f32>() / 99.0);
        let real = x.at(s![0, .., ..]);
        check!(real, w.at(s![0, 0, ..]), 1e-5; Overlap::Full, Overlap::Same, Overlap::Valid, Edge::Constant(0.0), Edge::Constant(2.0));
        let [x, w] = [x, w].map(|both| both.at(s![0, .., ..]).complex(both.at(s![1, .., ..])));
        check!(x, &w, 1e-5; Overlap::Same, Edge::Wrap);
        let halves = real.cast::<gpuarray::f16>();
        check!(halves, halves.at(s![.., ..1]), 4e-3; Edge::Nearest);
    }
    Ok(())
}

#[test]
fn median_filters_match_a_sort_of_each_window() -> Result<()> {
    let x = draw(&[2, 13, 11], 7)?;
    for (sizes, edge) in [(&[5, 5][..], Edge::Symmetric), (&[2, 3], Edge::Constant(7)), (&[9, 12], Edge::Wrap)] {
        let middle = |mut window: Vec<i32>| {
            window.sort_unstable();
            window[window.len() / 2]
        };
        assert_eq!(x.median_filter(sizes, edge).to_vec()?, filtered(&x, sizes, edge, middle)?, "{sizes:?}");
    }
    Ok(())
}

#[test]
fn windows_are_views_of_arrays_and_of_expressions() -> Result<()> {
    let x = counting([2, 6, 7]);
    let expected: Vec<i32> =
        indices(&[2, 4, 6, 3, 2]).iter().map(|i| (i[0] * 42 + (i[1] + i[3]) * 7 + i[2] + i[4]) as i32).collect();
    let stored = GpuArray::from_shape_slice([2, 4, 6, 3, 2], &expected)?;
    for source in [x.expr(), (&x * 2) / 2, x.sort()] {
        let all = source.windows([3, 2]);
        assert_eq!(all.to_vec()?, expected);
        assert_eq!(all.slice(s![1, 1..3, ..;-2, 1.., 1]).to_vec()?, stored.at(s![1, 1..3, ..;-2, 1.., 1]).to_vec()?);
        assert_eq!(all.max_axes([-2, -1]).to_vec()?, stored.max_axes([-2, -1]).to_vec()?);
        assert_eq!(all.median_axes([-2, -1]).to_vec()?, stored.median_axes([-2, -1]).to_vec()?);
    }
    assert_eq!((&x + 0).windows([7]).windows([1]).flatten().to_vec()?, x.to_vec()?);

    let mut y = counting([5]);
    y.update(|y| y.pad([(1, 1)], Edge::Wrap).windows([3]).min_axis(1))?;
    assert_eq!(y.to_vec()?, [0, 0, 1, 2, 0]);
    Ok(())
}

#[test]
fn all_of_it_replays_in_a_loop() -> Result<()> {
    let (x, w) = (draw(&[40_000], 1)?, draw(&[5], 2)?);
    fn step<'a>(x: Expr<'a, i32>, w: &'a GpuArray<i32>) -> Expr<'a, i32> {
        let spread = x.pad([(1, 1)], Edge::Wrap).windows([3]).max_axis(1) - x.median().cast::<i32>();
        spread.correlate(w, Edge::Wrap) % 1000
    }
    let written = (0..5).try_fold(x.copy()?, |x, _| step(x.into(), &w).eval())?;
    assert!(for_loop(0..5, x.expr(), |_, x| step(x, &w)).to_vec()? == written.to_vec()?);

    // Short rows, which a loop would otherwise keep in one thread.
    let rows = counting([300, 4]);
    let rotated =
        for_loop(0..9, rows.expr(), |_, x| x.pad([(0, 0), (0, 1)], Edge::Wrap).windows([2]).slice(s![.., .., 1]));
    assert_eq!(rotated.to_vec()?, rows.roll_axis(1, -9).to_vec()?);
    Ok(())
}

#[test]
fn windows_are_never_stored() -> Result<()> {
    let image = GpuArray::<f32>::empty([512, 512])?;
    let pooled = image.windows([2, 2]).slice(s![..;2, ..;2, .., ..]).max_axes([-2, -1]).explain()?;
    assert_eq!((pooled.kernels(), pooled.temporary_bytes()), (1, 0), "{pooled}");
    let costly = image.lgamma().windows([7, 7]);
    for result in [costly.sum_axes([-2, -1]), costly.median_axes([-2, -1]), image.median_filter([9, 9], Edge::Nearest)]
    {
        let plan = result.explain()?;
        assert!(plan.temporary_bytes() <= 2 * 512 * 512 * 4, "{plan}");
    }
    Ok(())
}

#[test]
fn empty_shapes_symbolic_inputs_and_mistakes() -> Result<()> {
    let (none, w) = (GpuArray::<f32>::zeros([0, 5])?, GpuArray::from_slice(&[1.0f32, 2.0])?);
    assert_eq!(none.windows([2]).eval()?.shape(), [0, 4, 2]);
    assert_eq!(none.convolve(&w, Overlap::Full).eval()?.shape(), [0, 6]);
    assert_eq!(none.fft_convolve(&w, Overlap::Full).eval()?.shape(), [0, 6]);
    assert_eq!(none.gaussian_filter([1.0, 1.0], Edge::Wrap).eval()?.shape(), [0, 5]);
    assert_eq!(none.median_filter([3, 3], Edge::Reflect).eval()?.shape(), [0, 5]);
    assert_eq!(
        none.map_coordinates(Expr::full([2, 1], 0.5), Interpolation::Linear, Edge::Constant(3.0)).to_vec()?,
        [3.0]
    );

    let smooth = Function::new(|(x, w): (Expr<'static, i32>, Expr<'static, i32>)| {
        x.median_filter([3], Edge::Nearest).correlate(w, Overlap::Valid).windows([2]).sum_axis(1)
    })?;
    assert_eq!(smooth.call((&[1, 90, 3, 4, 0], &[1, 10]))?.to_vec()?, [74, 77, 37]);

    let x = GpuArray::<f32>::ones([4, 4])?;
    refused(x.windows([5]).eval(), &["windows", "[5]", "[4, 4]"]);
    refused(x.windows([0]).eval(), &["windows", "[0]"]);
    refused(x.windows([1, 1, 1]).eval(), &["windows", "3 axes"]);
    refused(w.correlate(&x, Edge::Wrap).eval(), &["correlate", "2 axes"]);
    refused(x.convolve(&none, Edge::Wrap).eval(), &["convolve", "no elements"]);
    refused(x.convolve(Expr::full([2, 5], 1.0), Overlap::Valid).eval(), &["convolve", "fit"]);
    refused(x.gaussian_filter([-1.0], Edge::Wrap).eval(), &["gaussian_filter", "-1"]);
    refused(x.median_filter([usize::MAX, 9], Edge::Wrap).eval(), &["median_filter"]);
    refused(x.map_coordinates(Expr::full([3, 1], 0.0), Interpolation::Nearest, Edge::Wrap).eval(), &["3 axes"]);
    refused(x.interp(&w, &x).eval(), &["interp", "[2]", "[4, 4]"]);
    Ok(())
}

#[test]
fn huge_windows_are_planned_or_refused() -> Result<()> {
    let (row, column) = (Expr::full([1 << 40], 1f32), Expr::full([1 << 40, 1], 1f32));
    row.correlate(&row, Edge::Wrap).explain()?;
    refused(column.convolve(&row, Overlap::Full).explain(), &["convolve", "overflows"]);
    refused(column.fft_convolve(&row, Overlap::Full).explain(), &["fft_convolve", "overflows"]);
    Ok(())
}

/// Each kernel on a few blocks, which is quick enough for compute-sanitizer.
#[test]
fn sanitizer_tour() -> Result<()> {
    let ones = GpuArray::<i32>::ones([70, 500])?;
    for sizes in [[1, 70], [3, 8], [35, 2]] {
        let sums = ones.correlate(GpuArray::<i32>::ones(sizes)?, Edge::Reflect);
        assert_eq!(sums.to_vec()?, vec![(sizes[0] * sizes[1]) as i32; ones.len()]);
    }
    Ok(())
}
