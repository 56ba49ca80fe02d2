use super::read;
use crate::{counting, refused};
use gpuarray::prelude::*;
use gpuarray::{Function, Result};

#[test]
fn covariances_of_vectors_and_batches() -> Result<()> {
    assert_eq!(read(counting([3]).cov())?, (vec![], vec![1.0]));
    assert_eq!(read(counting([2, 1, 3]).square().cov_ddof(2).round())?, (vec![2, 1, 1], vec![9.0, 129.0]));
    assert!(counting([1]).cov().item()?.is_nan());
    refused(counting([]).corrcoef().eval(), &["corrcoef", "no axes", "statistics.rs"]);
    Ok(())
}

#[test]
fn weights_and_tolerances_are_checked() -> Result<()> {
    let m = counting([2, 2]);
    assert_eq!((m.average(&m), m.average_axis(0, m.at(s![0])).sum()).item()?, (14.0 / 6.0, 5.0));
    assert_eq!(
        (m.allclose(&m), m.allclose_with(1, 1.0, 0.5), m.allclose_with(1, 1.0, 1.0)).item()?,
        (true, false, true)
    );
    refused(m.average(counting([2])).eval(), &["average", "[2]", "[2, 2]"]);
    refused(m.average_axis(0, counting([3])).eval(), &["average_axis", "[3]"]);
    refused(m.isclose(&counting([3])).eval(), &["isclose", "[3]", "statistics.rs"]);
    refused(m.allclose_with(&m, f64::NAN, 0.0).eval(), &["allclose_with", "NaN"]);
    Ok(())
}

#[test]
fn a_histogram_stores_no_bin_numbers() -> Result<()> {
    let x = counting([100, 100]).cast::<f32>().eval()?;
    let counts = x.histogram(4, 0.0..=8000.0);
    assert!(counts.explain()?.temporary_bytes() <= 1024);
    assert_eq!(counts.to_vec()?, [2000, 2000, 2000, 2001]);
    assert_eq!((&x * 3e34).histogram(2, -3e38..=3e38).to_vec()?, [0, 10_000]);

    let automatic = Function::new(|x: Expr<'static, f32>| x.histogram_auto(2))?;
    for (values, counts, edges) in [([3.0, 3.0], [0, 2], [2.5, 3.0, 3.5]), ([f32::NAN; 2], [0, 0], [0.0, 0.5, 1.0])] {
        let got = automatic.call(&values)?;
        assert_eq!((got.0.to_vec()?, got.1.to_vec()?), (counts.to_vec(), edges.to_vec()));
    }
    assert_eq!(x.at(s![..0]).histogram_auto(2).0.to_vec()?, [0, 0]);

    refused(x.histogram(0, 0.0..=1.0).eval(), &["histogram", "a bin or more", "statistics.rs"]);
    refused(x.histogram(2, 1.0..=1.0).eval(), &["histogram", "1.0..=1.0"]);
    refused(x.histogram(2, 0.0..=f64::INFINITY).eval(), &["histogram", "finite"]);
    refused(x.histogram(100, 1e6..=1e6 + 1.0).eval(), &["histogram", "f32 cannot tell 100 bins"]);
    refused(x.histogram_auto(usize::MAX).eval(), &["histogram_auto", "overflows"]);
    refused(x.histogram_between(&x).eval(), &["histogram_between", "[100, 100]"]);
    refused(x.histogram_weighted(2, 0.0..=1.0, counting([3])).eval(), &["histogram_weighted", "[3]"]);
    Ok(())
}
