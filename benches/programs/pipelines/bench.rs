//! Makes a pipeline's inputs, and times it.

use super::Pipeline;
use crate::Settings;
use crate::summary::summary;
use gpuarray::cuda_safe::Context;
use gpuarray::{Generator, Result, Scalar, f16, prelude::*};
use serde_json::{Value, json};
use std::time::Instant;

/// How long a batch of calls should take.
const BATCH_US: f64 = 1e4;

pub(crate) struct Bench<'a> {
    pub(super) settings: &'a Settings,
    pub(super) random: Generator,
    name: &'a str,
    inputs: usize,
    figures: Value,
}

/// Takes a call's results, and summarises them in the one call that is checked.
pub(super) struct Results(Option<Vec<Value>>);

impl Results {
    pub(super) fn add<T: Scalar>(&mut self, result: &GpuArray<T>) -> Result<()> {
        if let Some(summaries) = &mut self.0 {
            summaries.push(summary(result)?);
        }
        Ok(())
    }
}

pub(crate) fn measure(name: &str, pipeline: Pipeline, settings: &Settings) -> Result<Value> {
    let mut bench = Bench { settings, random: Generator::new(1), name, inputs: 0, figures: Value::Null };
    pipeline(&mut bench)?;
    Ok(bench.figures)
}

impl Bench<'_> {
    pub(super) fn size<T>(&self, full: T, small: T) -> T {
        if self.settings.small { small } else { full }
    }

    pub(super) fn input<T: Scalar>(&mut self, value: Expr<'_, T>) -> Result<GpuArray<T>> {
        if self.settings.explain {
            return GpuArray::empty(value.shape()?);
        }
        let array = value.eval()?;
        if let Some(folder) = &self.settings.inputs {
            array.save_npy(folder.join(format!("{}.{}.npy", self.name, self.inputs)))?;
        }
        self.inputs += 1;
        Ok(array)
    }

    pub(super) fn normal(&mut self, shape: &[usize]) -> Result<GpuArray<f32>> {
        let value = self.random.normal(shape);
        self.input(value)
    }

    pub(super) fn uniform(&mut self, shape: &[usize]) -> Result<GpuArray<f32>> {
        let value = self.random.uniform(shape);
        self.input(value)
    }

    pub(super) fn half(&mut self, shape: &[usize]) -> Result<GpuArray<f16>> {
        let value = self.random.normal::<f32>(shape).cast();
        self.input(value)
    }

    pub(super) fn below(&mut self, shape: &[usize], n: usize) -> Result<GpuArray<i64>> {
        let value = self.random.integers(shape, 0..n as i64);
        self.input(value)
    }

    /// Zipf with exponent 1 on 0..n: floor(n^u) - 1.
    pub(super) fn zipf(&mut self, len: usize, n: usize) -> Expr<'static, i64> {
        ((self.random.uniform::<f64>([len]) * (n as f64).ln()).exp().cast::<i64>() - 1).clamp(0, n as i64 - 1)
    }

    /// Under `--explain`, prints the plan of each value.
    pub(super) fn explain<T: Scalar>(&self, values: &[Expr<'_, T>]) -> Result<()> {
        if self.settings.explain {
            for value in values {
                value.explain()?.to_string().lines().for_each(|line| println!("    {line}"));
            }
        }
        Ok(())
    }

    /// Times the first call, takes the results of the second, and then the median of five batches.
    pub(super) fn time(&mut self, mut call: impl FnMut(&mut Results) -> Result<()>) -> Result<()> {
        if self.settings.explain {
            return Ok(());
        }
        let context = Context::current()?;
        let mut batch_us = |calls: u32, results: &mut Results| -> Result<f64> {
            context.synchronize()?;
            let start = Instant::now();
            (0..calls).try_for_each(|_| call(results))?;
            context.synchronize()?;
            Ok(start.elapsed().as_secs_f64() * 1e6 / f64::from(calls))
        };
        let (unchecked, mut checked) = (&mut Results(None), Results(Some(Vec::new())));
        let held = context.pool_stats().in_use;
        context.reset_pool_peak();
        let first_ms = batch_us(1, unchecked)? / 1e3;
        let peak_bytes = context.pool_stats().peak_in_use - held;
        batch_us(1, &mut checked)?;
        let calls = self.size(((BATCH_US / batch_us(1, unchecked)?) as u32).clamp(1, 50), 1);
        let mut times = (0..5).map(|_| batch_us(calls, unchecked)).collect::<Result<Vec<_>>>()?;
        times.sort_by(f64::total_cmp);
        self.figures = json!({
            "us": times[2], "first_ms": first_ms, "peak_bytes": peak_bytes, "inputs": self.inputs, "results": checked.0
        });
        Ok(())
    }

    /// Builds and evaluates one expression at each call.
    pub(super) fn run<'a, T: Scalar>(&mut self, build: impl Fn() -> Result<Expr<'a, T>>) -> Result<()> {
        self.explain(&[build()?])?;
        self.time(|results| results.add(&build()?.eval()?))
    }
}
