//! Mixed work from several threads, in rounds, with a sample of this process's memory after each. It fails unless the
//! samples are flat. `--seconds N` sets the time of all rounds together.

mod measure;
mod programs;
mod work;

use cuda_safe::{Device, Result};
use measure::{DeviceMeter, Sample};
use std::process::ExitCode;
use std::time::{Duration, Instant};
use work::Work;

const DEFAULT_SECONDS: f64 = 3.0;
const ROUNDS: usize = 12;
const MIB: usize = 1 << 20;

/// One column of the table, and how far it may rise.
struct Series {
    name: &'static str,
    read: fn(&Sample) -> Option<usize>,
    allowance: usize,
}

/// The heap and the pools are counted exactly. The others move in the steps of the driver and the allocator.
const SERIES: [Series; 4] = [
    Series { name: "Rust heap", read: |sample| Some(sample.heap), allowance: MIB / 4 },
    Series { name: "resident host memory", read: |sample| sample.resident, allowance: 16 * MIB },
    Series { name: "pool memory in use", read: |sample| Some(sample.pools), allowance: 0 },
    Series { name: "device memory of this process", read: |sample| sample.device, allowance: 16 * MIB },
];

/// The time asked for, or `None` if the test harness's arguments leave this test out.
fn parse(mut arguments: impl Iterator<Item = String>) -> Option<Duration> {
    let (mut seconds, mut filters) = (DEFAULT_SECONDS, Vec::new());
    while let Some(argument) = arguments.next() {
        match argument.as_str() {
            "--seconds" => {
                seconds = arguments.next().and_then(|text| text.parse().ok()).expect("--seconds needs a number")
            }
            "--list" | "--ignored" => return None,
            "--skip" => _ = arguments.next().filter(|skipped| !"soak".contains(skipped))?,
            "--test-threads" | "--color" | "--format" | "--logfile" | "-Z" => _ = arguments.next(),
            _ if argument.starts_with('-') => {}
            _ => filters.push(argument),
        }
    }
    (filters.is_empty() || filters.iter().any(|filter| "soak".contains(filter)))
        .then(|| Duration::from_secs_f64(seconds))
}

/// A leak raises the floor and noise does not, so this compares the least of the last third with that of the one before.
/// The first third is left for the caches to fill.
fn rise(samples: &[Sample], series: &Series) -> Option<usize> {
    let floor = |third: usize| samples.chunks(ROUNDS / 3).nth(third)?.iter().filter_map(series.read).min();
    Some(floor(2)?.saturating_sub(floor(1)?))
}

fn main() -> Result<ExitCode> {
    let Some(time) = parse(std::env::args().skip(1)) else { return Ok(ExitCode::SUCCESS) };
    let (start, work) = (Instant::now(), Work::new()?);
    work.warm_up()?;
    let meter = DeviceMeter::find(work.context())?;
    println!("soak on {} for {time:?}, after {:.1?} of warming up; {meter}", Device::auto()?, start.elapsed());
    println!("round   seconds      jobs  {}", Sample::HEADING);

    let (start, mut samples, mut jobs) = (Instant::now(), Vec::with_capacity(ROUNDS), 0);
    for round in 0..ROUNDS {
        jobs += work.round(round, time / ROUNDS as u32)?;
        samples.push(Sample::take(work.context(), &meter)?);
        println!("{round:5} {:9.1} {jobs:9}  {}", start.elapsed().as_secs_f64(), samples[round]);
    }

    let mut flat = true;
    for series in &SERIES {
        let Some(rise) = rise(&samples, series) else {
            println!("{}: NOT MEASURED here", series.name);
            flat &= !cfg!(target_os = "linux");
            continue;
        };
        let verdict = if rise <= series.allowance { "flat" } else { "GROWING" };
        println!("{}: {verdict} (rose {} KiB, {} allowed)", series.name, rise >> 10, series.allowance >> 10);
        flat &= rise <= series.allowance;
    }
    Ok(if flat { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
