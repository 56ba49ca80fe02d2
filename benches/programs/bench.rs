//! Makes a pipeline's inputs, and times it.

use crate::Settings;
use crate::summary::summaries;
use gpuarray::cuda_safe::Context;
use gpuarray::{Generator, Result, Scalar, f16, prelude::*};
use serde_json::{Value, json};
use std::path::Path;
use std::time::Instant;

/// How long a batch of calls should take.
const BATCH_US: f64 = 1e4;

pub(crate) type Pipeline = fn(&mut Bench) -> Result<()>;

pub(crate) struct Bench<'a> {
    pub(crate) settings: &'a Settings,
    pub(crate) random: Generator,
    /// What the names of the inputs' files start with, if they are saved.
    stem: Option<&'a Path>,
    inputs: usize,
    figures: Value,
}

/// Takes a call's results, and summarises them in the one call that is checked.
pub(crate) struct Results(Option<Vec<Value>>);

impl Results {
    pub(crate) fn add<T: Scalar>(&mut self, result: &GpuArray<T>) -> Result<()> {
        self.add_with(|| result.expr())
    }

    /// Adds a value that only the check needs, and so is not timed.
    pub(crate) fn add_with<'a, T: Scalar>(&mut self, value: impl FnOnce() -> Expr<'a, T>) -> Result<()> {
        if let Some(all) = &mut self.0 {
            all.extend(summaries(value())?);
        }
        Ok(())
    }
}

pub(crate) fn measure(pipeline: Pipeline, settings: &Settings, stem: Option<&Path>) -> Result<Value> {
    let mut bench = Bench { settings, random: Generator::new(1), stem, inputs: 0, figures: Value::Null };
    pipeline(&mut bench)?;
    Ok(bench.figures)
}

impl Bench<'_> {
    pub(crate) fn size<T>(&self, full: T, small: T) -> T {
        if self.settings.small { small } else { full }
    }

    pub(crate) fn input<T: Scalar>(&mut self, value: Expr<'_, T>) -> Result<GpuArray<T>> {
        if self.settings.explain {
            return GpuArray::empty(value.shape()?);
        }
        let array = value.eval()?;
        if let Some(stem) = self.stem {
            array.save_npy(stem.with_extension(format!("{}.npy", self.inputs)))?;
        }
        self.inputs += 1;
        Ok(array)
    }

    pub(crate) fn normal(&mut self, shape: &[usize]) -> Result<GpuArray<f32>> {
        let value = self.random.normal(shape);
        self.input(value)
    }

    pub(crate) fn uniform(&mut self, shape: &[usize]) -> Result<GpuArray<f32>> {
        let value = self.random.uniform(shape);
        self.input(value)
    }

    pub(crate) fn half(&mut self, shape: &[usize]) -> Result<GpuArray<f16>> {
        let value = self.random.normal::<f32>(shape).cast();
        self.input(value)
    }

    pub(crate) fn below(&mut self, shape: &[usize], n: usize) -> Result<GpuArray<i64>> {
        let value = self.random.integers(shape, 0..n as i64);
        self.input(value)
    }

    /// Zipf with exponent 1 on 0..n: floor(n^u) - 1.
    pub(crate) fn zipf(&mut self, len: usize, n: usize) -> Expr<'static, i64> {
        ((self.random.uniform::<f64>([len]) * (n as f64).ln()).exp().cast::<i64>() - 1).clamp(0, n as i64 - 1)
    }

    /// Under `--explain`, prints the plan of each value.
    pub(crate) fn explain<T: Scalar>(&self, values: &[Expr<'_, T>]) -> Result<()> {
        if self.settings.explain {
            for value in values {
                value.explain()?.to_string().lines().for_each(|line| println!("    {line}"));
            }
        }
        Ok(())
    }

    /// Times the first call, takes the results of the second, and then the median of five batches.
    pub(crate) fn time(&mut self, mut call: impl FnMut(&mut Results) -> Result<()>) -> Result<()> {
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
    pub(crate) fn run<'a, T: Scalar>(&mut self, build: impl Fn() -> Result<Expr<'a, T>>) -> Result<()> {
        self.explain(&[build()?])?;
        self.time(|results| results.add(&build()?.eval()?))
    }
}
