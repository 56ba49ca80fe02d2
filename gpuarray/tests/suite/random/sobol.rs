use gpuarray::{Result, Sobol};

/// The expected values are from `scipy.stats.qmc.Sobol(21201, scramble=False, bits=32)`, times 2^32.
#[test]
fn points_are_scipys() -> Result<()> {
    let mut sobol = Sobol::new(Sobol::MAX_DIMENSIONS)?;
    for (index, picked, sum) in [
        (1000, [943718400, 415236096, 2227175424, 3862953984, 801112064, 1589641216, 356515840], 45724788064256),
        (0xdead_beef, [428269453, 4225604155, 3127731745, 37618509, 3286206633, 171005337, 1817548937], 45834284617463),
    ] {
        sobol.skip(index - sobol.offset());
        let point: Vec<u64> =
            sobol.uniform::<f64>(2).to_vec()?[..21201].iter().map(|x| (x * 4294967296.0) as u64).collect();
        assert_eq!([0, 1, 2, 7, 99, 1110, 21200].map(|dimension| point[dimension]), picked);
        assert_eq!(point.iter().sum::<u64>(), sum);
    }
    Ok(())
}

#[test]
fn each_cell_gets_one_point_also_scrambled_and_far_along() -> Result<()> {
    let mut far = Sobol::new(5)?;
    far.skip(1 << 50);
    let mut seen = Vec::new();
    for mut sobol in [Sobol::new(5)?, Sobol::scrambled(5, 1)?, Sobol::scrambled(5, 2)?, far] {
        let points = sobol.uniform::<f32>(1024).to_vec()?;
        let fills = |cell: &dyn Fn(&[f32]) -> usize| {
            let mut cells: Vec<usize> = points.chunks(5).map(cell).collect();
            cells.sort_unstable();
            cells.into_iter().eq(0..1024)
        };
        assert!((0..5).all(|axis| fills(&|point| (point[axis] * 1024.0) as usize)));
        assert!(fills(&|point| (point[0] * 32.0) as usize * 32 + (point[1] * 32.0) as usize));
        assert!(!seen.contains(&points));
        seen.push(points);
    }
    Ok(())
}

#[test]
fn normal_points_are_finite_quantiles() -> Result<()> {
    let points = Sobol::new(2)?.normal::<f64>(4).to_vec()?;
    let quartile = 0.674489750196082;
    assert!(points[..2].iter().all(|x| (-8.3..-8.1).contains(x)), "{points:?}");
    assert!(points[2..].iter().zip([0.0, 0.0, 1.0, -1.0, -1.0, 1.0]).all(|(x, k)| (x - k * quartile).abs() < 1e-12));
    Ok(())
}

#[test]
fn bad_sizes_are_errors() -> Result<()> {
    for dimensions in [0, 21202] {
        assert!(Sobol::new(dimensions).unwrap_err().to_string().contains("between 1 and 21201"));
    }
    let mut sobol = Sobol::new(2)?;
    assert_eq!(sobol.uniform::<f32>(0).eval()?.shape(), [0, 2]);
    assert!(sobol.uniform::<f32>(usize::MAX).eval().unwrap_err().to_string().contains("overflows"));
    sobol.skip(u64::MAX);
    assert!(sobol.normal::<f32>(1).eval().unwrap_err().to_string().contains("pass the end"));
    Ok(())
}
