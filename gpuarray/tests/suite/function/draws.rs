//! Random draws inside a function advance at each call.

use super::Real;
use crate::refused;
use gpuarray::prelude::*;
use gpuarray::{Function, Generator, Result, Sobol, map};

#[test]
fn calls_and_plain_draws_take_turns_in_one_sequence() -> Result<()> {
    let mut random = Generator::new(3);
    let all = random.clone().uniform::<f32>([32]).to_vec()?;
    let draw = Function::new(|()| random.uniform::<f32>([8]))?;
    assert_eq!(random.offset(), 0);
    assert_eq!(draw.call(())?.to_vec()?, all[..8]);
    assert_eq!(draw.clone().call(())?.to_vec()?, all[8..16]);
    let mut fork = random.clone();
    assert_eq!(random.uniform::<f32>([4]).to_vec()?, all[16..20]);
    // A call starts at the next multiple of four.
    random.skip(1);
    draw.explain(())?;
    assert_eq!(draw.call(())?.to_vec()?, all[24..]);
    assert_eq!((random.offset(), fork.uniform::<f32>([8]).to_vec()?), (32, all[16..24].to_vec()));
    Ok(())
}

#[test]
fn each_distribution_draws_what_a_loop_would() -> Result<()> {
    fn draws(random: &mut Generator, sobol: &mut Sobol, x: Real) -> (Real, Expr<'static, i64>, Real) {
        let noise = random.uniform_like(&x) + random.normal_like(&x) + random.poisson_each(&x);
        (noise, random.integers([4], 0..1000) + random.permutation(4), sobol.uniform(3))
    }
    let (mut random, mut sobol) = (Generator::new(9), Sobol::new(2)?);
    let (mut looped, mut looped_sobol) = (random.clone(), sobol.clone());
    let function = Function::new(|x| draws(&mut random, &mut sobol, x))?;
    for len in [8, 16, 8] {
        let x = Real::from(GpuArray::full([len], 3.0)?);
        let (got, expected) = (function.call(&x)?, draws(&mut looped, &mut looped_sobol, x).eval()?);
        assert_eq!(got.0.to_vec()?, expected.0.to_vec()?);
        assert_eq!((got.1.to_vec()?, got.2.to_vec()?), (expected.1.to_vec()?, expected.2.to_vec()?));
    }
    assert_eq!((random, sobol.offset()), (looped, 9));
    Ok(())
}

#[test]
fn a_draw_has_one_value_in_a_call_and_one_from_before_the_trace_never_changes() -> Result<()> {
    let mut random = Generator::new(4);
    let before = random.uniform::<f32>([8]);
    let function = Function::new(|()| {
        let inside = random.uniform::<f32>([8]);
        (before.clone(), inside.clone(), inside)
    })?;
    let (first, second) = (function.call(())?, function.call(())?);
    assert_eq!((first.0.to_vec()?, second.0.to_vec()?), (before.to_vec()?, before.to_vec()?));
    assert_eq!(first.1.to_vec()?, first.2.to_vec()?);
    assert_ne!(first.1.to_vec()?, second.1.to_vec()?);
    Ok(())
}

#[test]
fn threads_never_get_the_same_draw() -> Result<()> {
    let mut random = Generator::new(5);
    let mut all = random.clone().uniform::<f32>([8 * 80]).to_vec()?;
    let draw = Function::new(|()| random.uniform::<f32>([8]))?;
    let twenty = || (0..20).flat_map(|_| draw.call(()).unwrap().to_vec().unwrap()).collect::<Vec<_>>();
    let mut drawn =
        std::thread::scope(|threads| [(); 4].map(|()| threads.spawn(twenty)).map(|one| one.join().unwrap())).concat();
    drawn.sort_by(f32::total_cmp);
    all.sort_by(f32::total_cmp);
    assert_eq!(drawn, all);
    Ok(())
}

#[test]
fn a_refused_call_draws_nothing_and_the_sequence_ends() -> Result<()> {
    let mut random = Generator::new(6);
    let noisy = Function::new(|x: Real| x + random.uniform::<f32>([8]))?;
    refused(noisy.call(&[0.0; 3]), &["[3]", "[8]"]);
    assert_eq!(random.offset(), 0);
    random.skip(u64::MAX - 7);
    refused(noisy.call(0.0), &["uniform", "pass the end"]);
    refused(Function::new(|()| random.poisson([3], -1.0)), &["poisson", "rate"]);
    Ok(())
}

#[test]
fn a_draw_inside_map_is_refused_and_one_beside_it_is_not() -> Result<()> {
    let (mut random, x) = (Generator::new(7), GpuArray::<f32>::zeros([8])?);
    let all = random.clone().uniform::<f32>([16]).to_vec()?;
    refused(map(&x, |x| x + random.normal::<f32>([])).eval(), &["normal", "map", "every element"]);
    refused(Function::new(|x: Real| map(x, |x| random.poisson_each(x))), &["poisson", "map"]);
    let noisy = Function::new(|x: Real| map((map(x, |x| x), random.uniform::<f32>([8])), |(x, noise)| x + noise))?;
    assert_eq!([noisy.call(&x)?.to_vec()?, noisy.call(&x)?.to_vec()?].concat(), all);
    Ok(())
}
