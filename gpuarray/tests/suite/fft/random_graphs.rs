//! Random programs around transforms give the same bits fused as they do a step at a time.

use super::{C64, Host};
use fastrand::Rng;
use gpuarray::prelude::*;
use gpuarray::{Fft, Result, concatenate};

type Value = Expr<'static, C64>;

/// One operation on `x`, perhaps with an `earlier` value. The result has three axes.
fn step(random: &mut Rng, x: &Value, earlier: &Value) -> Result<Value> {
    let (shape, axis) = (x.shape()?.to_vec(), random.isize(0..3));
    let (len, options) = (shape[axis as usize], Fft::new().axes([axis]).built_in());
    Ok(match random.u8(..20) {
        0..=2 => x.fft_with(&options),
        3 | 4 => x.ifft_with(&options),
        5 => (x.fft_with(&options) * x).ifft_with(&options),
        6 => x.real().rfft_with(&options),
        7 => x.irfft_with(&options.lengths([random.usize(1..40)])).cast(),
        8 => x.fft_with(&options.lengths([random.usize(1..40)])),
        9 => x.swap_axes(axis, random.isize(0..3)),
        10 => x.roll_axis(axis, random.isize(-5..5)),
        11 if len > 2 => x.slice_axis(axis, random.isize(0..2)..len as isize - 1),
        12 => x.flip(axis),
        13 => x.reshape(*random.choice(&[[shape[0] * shape[1], 1, shape[2]], [shape[1], shape[2], shape[0]]]).unwrap()),
        14 => x.real().max_axis(axis).insert_axis(axis).cast(),
        15 if len < 20 => concatenate(axis, [x.conj(), x.clone()]),
        16 => x * x.slice_axis(axis, ..1),
        17 if len < 2 => {
            x.broadcast(shape.iter().map(|&extent| if extent == 1 { 3 } else { extent }).collect::<Vec<_>>())
        }
        _ if earlier.shape()? == shape => x - earlier * 0.75,
        _ => x * 0.25,
    })
}

/// `FFT_SEEDS=1000` tries more.
fn seeds(default: u64) -> u64 {
    std::env::var("FFT_SEEDS").map_or(default, |seeds| seeds.parse().expect("a number"))
}

#[test]
#[ignore = "compiles some hundreds of kernels"]
fn fusion_changes_no_bit() -> Result<()> {
    for seed in 0..seeds(25) {
        let mut random = Rng::with_seed(seed);
        let shape = [0; 3].map(|_| *random.choice(&[1, 2, 6, 8, 17, 20]).unwrap());
        let start = Value::from(Host::random(&shape).on_device::<C64>());
        let (mut fused, mut apart) = (vec![start.clone()], vec![start]);
        for last in 0..6 {
            let earlier = random.usize(..=last);
            fused.push(step(&mut random.clone(), &fused[last], &fused[earlier])?);
            apart.push(step(&mut random, &apart[last], &apart[earlier])?.eval()?.into());
        }
        let wanted = [6, random.usize(3..=6)];
        let roots = wanted.map(|number| fused[number].clone());
        for (result, number) in roots.clone().eval()?.iter().zip(wanted) {
            assert!(result.to_vec()? == apart[number].to_vec()?, "seed {seed}: {}", roots.explain()?);
        }
    }
    Ok(())
}

#[test]
fn longer_programs_have_plans() -> Result<()> {
    for seed in 0..seeds(30) {
        let mut random = Rng::with_seed(seed);
        let mut values = vec![Value::from(GpuArray::empty([0; 3].map(|_| *random.choice(&[1, 3, 16, 34]).unwrap()))?)];
        for last in 0..12 {
            let earlier = random.usize(..=last);
            values.push(step(&mut random, &values[last], &values[earlier])?);
        }
        let plan = (&values[12], values[random.usize(6..=12)].sum_axis(random.isize(0..3))).explain()?;
        assert!(plan.kernels() <= 5 * 12, "seed {seed}: {plan}");
    }
    Ok(())
}
