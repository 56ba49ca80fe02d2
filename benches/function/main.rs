//! A warm `Function` call beside building and evaluating the same expression.
//!
//! usage: function [--json FILE]
//!
//! Times are from the host's clock, idle device to idle device, so the small rows show the host's share and the large
//! ones the kernels'. The two take turns, and each figure is the median of its batches. Their results must be equal.

#[expect(dead_code, reason = "the two take turns, so `steady_us` does not fit")]
#[path = "../common/clock.rs"]
mod clock;
#[path = "../common/options.rs"]
mod options;

use cuda_safe::Context;
use gpuarray::prelude::*;
use gpuarray::{Function, Generator, Shared};
use options::Options;
use serde_json::{Map, Value, json};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;
type Real<'a> = Expr<'a, f32>;
type Work<'a> = &'a mut dyn FnMut() -> gpuarray::Result<GpuArray<f32>>;

const ROUNDS: usize = 15;
const BATCH_US: f64 = 3e3;

fn add<'a>(x: Real<'a>, y: Real<'a>) -> Real<'a> {
    x + y
}

fn ten_operations<'a>(x: Real<'a>, y: Real<'a>) -> Real<'a> {
    ((2.0 * &x + &y) * (&x - &y) / (x.square() + 1.0)).abs().sqrt() - 0.5
}

fn softmax<'a>(x: Real<'a>, y: Real<'a>) -> Real<'a> {
    let logits = x + y;
    let powers = (&logits - logits.max_axis(1).insert_axis(1)).exp();
    &powers / powers.sum_axis(1).insert_axis(1)
}

struct Table {
    context: Context,
    rows: Map<String, Value>,
}

impl Table {
    fn us(&self, work: Work<'_>, calls: u32) -> gpuarray::Result<f64> {
        clock::batch_us(&self.context, calls, || work().map(drop))
    }

    fn row(&mut self, name: String, eval: Work<'_>, call: Work<'_>) -> Result<()> {
        if !eval()?.equal(&call()?).all().item()? {
            return Err(format!("{name}: the results differ").into());
        }
        let calls = (BATCH_US / self.us(eval, 10)?).ceil() as u32;
        let (mut evals, mut called) = (Vec::new(), Vec::new());
        for _ in 0..ROUNDS {
            evals.push(self.us(eval, calls)?);
            called.push(self.us(call, calls)?);
        }
        let [eval, call] = [evals, called].map(|mut times| {
            times.sort_by(f64::total_cmp);
            times[ROUNDS / 2]
        });
        println!("{name:<24}{eval:>12.3}{call:>12.3}{:>13.2}", call / eval);
        self.rows.insert(name, json!({ "eval": { "us": eval }, "function": { "us": call } }));
        Ok(())
    }
}

fn main() -> Result<()> {
    let options = Options::parse(&[])?;
    let mut table = Table { context: Context::current()?, rows: Map::new() };
    let device = table.context.device().clone();
    println!("{device}\n{:<24}{:>12}{:>12}{:>13}", "row", "eval, us", "call, us", "call / eval");

    let mut random = Generator::new(1);
    for (size, shape) in [("small", [4, 256]), ("large", [if device.is_cpu() { 512 } else { 65536 }, 256])] {
        let (x, y) = (random.uniform::<f32>(shape).eval()?, random.uniform::<f32>(shape).eval()?);
        macro_rules! rows {
            ($($build:ident),*) => {$(
                let function = Function::new(|(x, y)| $build(x, y))?;
                let name = format!("{}_{size}", stringify!($build));
                table.row(name, &mut || $build(x.expr(), y.expr()).eval(), &mut || function.call((&x, &y)))?;
            )*};
        }
        rows!(add, ten_operations, softmax);

        let weights = Shared::new(y.copy()?);
        let mut plain = random.clone();
        let noisy = Function::new(|x: Real<'_>| &x * weights.expr() + random.uniform_like(&x))?;
        let mut eval = || (&x * &y + plain.uniform::<f32>(shape)).eval();
        table.row(format!("shared_draw_{size}"), &mut eval, &mut || noisy.call(&x))?;
    }
    Ok(options.save(&json!({ "device": device.name(), "workloads": table.rows }))?)
}
