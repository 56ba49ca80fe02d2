//! Random and quasi-random numbers, as expressions that fuse with whatever uses them.

mod counter;
mod sobol;

// In the order in which rustdoc shows their methods.
mod generator;
mod variates;
mod choice;

pub(crate) use counter::{Draw, draw_at_each_step, record_draws, refuse_draws};
pub use generator::Generator;
pub use sobol::Sobol;

use crate::dtype::DType;
use crate::expr::Term;

/// `bits` holds unsigned words: `u64` for a `dtype` of `f64`, else `u32`.
fn unit_interval(bits: Term, dtype: DType) -> Term {
    operations! {
        UNIT = "unit_interval", { UNSIGNED => "rng::unit(a)" }
        UNIT_F16 = "unit_interval", { UNSIGNED => "rng::truncated<11>(rng::unit(a))" }
        UNIT_BF16 = "unit_interval", { UNSIGNED => "rng::truncated<8>(rng::unit(a))" }
    }
    let operation = match dtype {
        DType::F16 => &UNIT_F16,
        DType::BF16 => &UNIT_BF16,
        _ => &UNIT,
    };
    Term::apply(operation, dtype, [bits])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Eval, Expr, Float, Result, bf16, f16};

    fn compile_draws<T: Float>() -> Result<()> {
        let (mut random, mut sobol) = (Generator::new(0), Sobol::new(3)?);
        let continuous = random.uniform::<T>([99])
            + random.normal::<T>([99])
            + random.log_normal::<T>([99], 0.0, 1.0)
            + random.uniform_range([99], T::ZERO..T::ONE)
            + random.exponential::<T>([99], 1.0)
            + random.gamma::<T>([99], 2.0, 1.0)
            + random.beta::<T>([99], 2.0, 1.0);
        let discrete = random.integers::<i64>([99], 0..9) + random.poisson([99], 3.0) + random.permutation(99);
        let discrete = discrete + random.binomial([99], 9, 0.5) + random.choice([99], &continuous);
        let quasi = sobol.uniform::<T>(33) + sobol.normal::<T>(33);
        let plan = (random.poisson_each(&continuous), discrete, Expr::flatten(&quasi)).explain()?;
        for source in plan.sources() {
            cuda_safe::raw::compile_for("sm_90", source, &["--std=c++17", "--fmad=false"])?;
        }
        Ok(())
    }

    #[test]
    #[ignore = "needs NVRTC"]
    fn compiles_with_nvrtc() -> Result<()> {
        compile_draws::<f16>()?;
        compile_draws::<bf16>()?;
        compile_draws::<f32>()?;
        compile_draws::<f64>()
    }
}
