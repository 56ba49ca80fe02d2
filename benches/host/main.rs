//! The host side of cuda-safe, in one run beside plain driver calls and, with the `cudarc` feature, cudarc.
//!
//! usage: host [--json FILE] [--only PART_OF_A_ROW_NAME,...]
//!
//! Times are from the host's clock, idle device to idle device. The contestants of a row take turns, and each figure is
//! the median of its batches. Every contestant's results are checked.

#[path = "../common/options.rs"]
mod options;
mod ours;
#[cfg(feature = "cudarc")]
mod peer;
mod plain;

use cuda_safe::{Device, SourceModule};
use options::Options;
use serde_json::{Map, Value, json};
use std::process::Command;
use std::time::{Instant, SystemTime};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Does the row's work this many times, waits for the device, and checks the outcome.
type Batch<'a> = Box<dyn FnMut(usize) -> Result<()> + 'a>;

const SOURCE: &str = r#"
extern "C" __global__ void product(float *out, const float *left, const float *right, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = left[i] * right[i];
}"#;
const LEN: usize = 400;
const GRAPH_KERNELS: usize = 100;

#[derive(Clone, Copy, PartialEq)]
enum Row {
    Launch,
    AllocateLaunchFree,
    GraphKernel,
    InOut,
    FourStreams,
    /// Of this many bytes, into a buffer that exists.
    FromSlice(usize),
    ToVec(usize),
}

impl Row {
    fn name(self) -> String {
        let size =
            |bytes: usize| if bytes < 1 << 20 { format!("{}kib", bytes >> 10) } else { format!("{}mib", bytes >> 20) };
        match self {
            Self::Launch => "launch".into(),
            Self::AllocateLaunchFree => "allocate_launch_free".into(),
            Self::GraphKernel => "graph_kernel".into(),
            Self::InOut => "in_out_400".into(),
            Self::FourStreams => "four_streams".into(),
            Self::FromSlice(bytes) => format!("from_slice_{}", size(bytes)),
            Self::ToVec(bytes) => format!("to_vec_{}", size(bytes)),
        }
    }

    /// Calls in a batch, and what one call's time is divided by.
    fn batch(self) -> (usize, usize) {
        match self {
            Self::Launch | Self::AllocateLaunchFree => (5000, 1),
            Self::GraphKernel => (100, GRAPH_KERNELS),
            Self::InOut => (100, 1),
            Self::FourStreams => (10, 1),
            Self::FromSlice(bytes) | Self::ToVec(bytes) => (((32 << 20) / bytes).clamp(1, 200), 1),
        }
    }
}

/// The same random inputs for everyone.
struct Data {
    left: Vec<f32>,
    right: Vec<f32>,
    bulk: Vec<u32>,
}

impl Data {
    fn check_product(&self, out: &[f32]) -> Result<()> {
        let expected = self.left.iter().zip(&self.right).map(|(left, right)| left * right);
        if expected.eq(out.iter().copied()) { Ok(()) } else { Err("a product is wrong".into()) }
    }

    /// Looks at every element in the warm-up, which is the batch of no calls, and at the ends while timed.
    fn check_bulk(&self, values: &[u32], calls: usize) -> Result<()> {
        let expected = &self.bulk[..values.len()];
        let right = values.first() == expected.first() && values.last() == expected.last();
        if right && (calls > 0 || values == expected) { Ok(()) } else { Err("a copy is wrong".into()) }
    }
}

/// Microseconds a call, for each contestant.
fn measure(row: Row, batches: &mut [(&str, Batch<'_>)], device: &Device) -> Result<Vec<f64>> {
    let (calls, parts) = row.batch();
    let calls = if device.is_cpu() { calls.div_ceil(20) } else { calls };
    let rounds = if matches!(row, Row::FromSlice(_) | Row::ToVec(_)) { 7 } else { 15 };
    let mut times = vec![Vec::new(); batches.len()];
    for round in 0..=rounds {
        for ((_, batch), times) in batches.iter_mut().zip(&mut times) {
            // Each starts as in a program of its own, with no context left current by another.
            // SAFETY: nothing is pushed at this point.
            unsafe { device.api().cuCtxSetCurrent(std::ptr::null_mut()) };
            if round == 0 {
                batch(0)?;
                continue;
            }
            let start = Instant::now();
            batch(calls)?;
            times.push(start.elapsed().as_secs_f64() * 1e6 / (calls * parts) as f64);
        }
    }
    Ok(times.into_iter().map(median).collect())
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// Milliseconds to a usable kernel in a new process: with an empty disk cache, then with a full one.
fn first_call() -> Result<[f64; 2]> {
    let (cache, salt) = (tempfile::tempdir()?, format!("{:?}", SystemTime::now()));
    let run = || -> Result<f64> {
        let mut child = Command::new(std::env::current_exe()?);
        let output = child.args(["--first-call", &salt]).env("CUDA_SAFE_CACHE_DIR", cache.path()).output()?;
        Ok(String::from_utf8(output.stdout)?.trim().parse()?)
    };
    Ok([run()?, run()?])
}

fn main() -> Result<()> {
    let options = Options::parse(&["--only", "--first-call"])?;
    let only: String = options.get("--only")?.unwrap_or_default();
    let context = cuda_safe::Context::current()?;
    let device = context.device();
    if let Some(salt) = options.get::<String>("--first-call")? {
        let start = Instant::now();
        SourceModule::new(&format!("{SOURCE} // {salt}"))?.kernel("product")?;
        println!("{}", start.elapsed().as_secs_f64() * 1e3);
        return Ok(());
    }

    let sizes = [64 << 10, 1 << 20, 16 << 20, 512 << 20];
    let sizes = &sizes[..if device.is_cpu() { 3 } else { 4 }];
    let mut random = fastrand::Rng::with_seed(1);
    let mut floats = || (0..LEN).map(|_| random.f32()).collect();
    let (left, right) = (floats(), floats());
    let data = Data { left, right, bulk: (0..sizes[sizes.len() - 1] / 4).map(|_| random.u32(..)).collect() };
    let mut rows = vec![Row::Launch, Row::AllocateLaunchFree, Row::GraphKernel, Row::InOut, Row::FourStreams];
    rows.extend(sizes.iter().map(|&bytes| Row::FromSlice(bytes)).chain(sizes.iter().map(|&bytes| Row::ToVec(bytes))));

    let image = SourceModule::builder(SOURCE).to_image(device)?;
    let (plain, mut results) = (plain::Plain::new(&context, &image, &data)?.with_arrays()?, Map::new());
    let empty_context = device.create_context()?;
    let empty = plain::Plain::new(&empty_context, &image, &data)?;
    println!("{device}\n{:<22}{:<20}{:>12}{:>9}{:>10}", "row", "who", "us a call", "GB/s", "/ plain");
    let wanted = |name: &str| only.trim_end_matches(',').split(',').any(|part| name.contains(part));
    for row in rows.into_iter().filter(|row| wanted(&row.name())) {
        let mut batches: Vec<(&str, Batch<'_>)> = Vec::new();
        if row == Row::InOut {
            // The driver serves small allocations much faster while another keeps their page mapped. A script that
            // passes only host arrays has no such other one, so both cases are timed.
            batches.extend(empty.batch(row)?.map(|batch| ("plain", batch)));
            batches.extend(plain.batch(row)?.map(|batch| ("plain_page_kept", batch)));
        } else {
            batches.extend(plain.batch(row)?.map(|batch| ("plain", batch)));
        }
        #[cfg(feature = "cudarc")]
        if !device.is_cpu() {
            batches.extend(peer::batch(row, device.ordinal(), &image, &data)?.map(|batch| ("cudarc", batch)));
        }
        batches.extend(ours::batches(row, &data)?);
        let times = measure(row, &mut batches, device)?;
        let mut cells = Map::new();
        for (&(who, _), &us) in batches.iter().zip(&times) {
            let rate =
                if let Row::FromSlice(bytes) | Row::ToVec(bytes) = row { Some(bytes as f64 / us / 1e3) } else { None };
            let ratio = (batches[0].0 == "plain").then(|| us / times[0]);
            let [rate_text, ratio] =
                [rate, ratio].map(|value| value.map_or(String::new(), |value| format!("{value:.2}")));
            println!("{:<22}{who:<20}{us:>12.3}{rate_text:>9}{ratio:>10}", row.name());
            cells.insert(who.into(), rate.map_or(json!({ "us": us }), |rate| json!({ "us": us, "gb_per_s": rate })));
        }
        results.insert(row.name(), Value::Object(cells));
    }
    if wanted("first_kernel") {
        for (name, ms) in ["first_kernel_cold", "first_kernel_cached"].into_iter().zip(first_call()?) {
            println!("{name:<22}{:<20}{:>12.3}", "ours", ms * 1e3);
            results.insert(name.into(), json!({ "ours": { "us": ms * 1e3 } }));
        }
    }
    if results.is_empty() {
        return Err(format!("no row's name contains {only}").into());
    }
    Ok(options.save(&json!({ "device": device.name(), "workloads": results }))?)
}
