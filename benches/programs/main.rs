//! Times whole programs: small scientific apps, and short pipelines.
//!
//! Usage: `programs [--only adi,topk_1d] [--json FILE] [--inputs DIR] [--small] [--explain]`
//!
//! `programs_peers.py` checks the results in FILE, and reads the pipelines' inputs from DIR. `--small` takes shapes
//! that suit the emulator. `--explain` prints the pipelines' plans and runs nothing.

mod apps;
#[path = "../common/options.rs"]
mod options;
mod pipelines;
mod summary;

use gpuarray::cuda_safe::Context;
use options::Options;
use serde_json::{Value, json};
use std::path::PathBuf;

struct Settings {
    small: bool,
    explain: bool,
    /// Where the pipelines save their inputs.
    inputs: Option<PathBuf>,
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let options = Options::parse(&["--only", "--inputs", "--small", "--explain"])?;
    let settings = Settings {
        small: options.get("--small")?.unwrap_or(false),
        explain: options.get("--explain")?.unwrap_or(false),
        inputs: options.get("--inputs")?,
    };
    let only: Option<String> = options.get("--only")?;
    let mut names: Vec<&str> = pipelines::ALL.iter().map(|row| row.0).collect();
    if !settings.explain {
        names.splice(..0, apps::ALL.iter().map(|row| row.0));
    }
    if let Some(only) = &only {
        if let Some(name) = only.split(',').find(|name| !names.contains(name)) {
            return Err(format!("there is no {name} among {}", names.join(", ")).into());
        }
        names = only.split(',').collect();
    }
    if let Some(folder) = &settings.inputs {
        std::fs::create_dir_all(folder)?;
    }

    let context = Context::current()?;
    println!("{}\n{:22}{:>12}{:>16}", context.device().name(), "", "us", "first call, ms");
    let mut report = json!({"device": context.device().name(), "small": settings.small, "apps": {}, "pipelines": {}});
    let mut failed = Vec::new();
    for name in names {
        if settings.explain {
            println!("{name}");
        }
        match measure(name, &settings) {
            Ok(_) if settings.explain => {}
            Ok((group, figures)) => {
                let [us, first_ms] = ["us", "first_ms"].map(|key| figures[key].as_f64().unwrap_or(f64::NAN));
                println!("{name:22}{us:12.1}{first_ms:16.1}");
                report[group][name] = figures;
                options.save(&report)?;
            }
            Err(error) => {
                println!("{name:22}{error}");
                failed.push(name);
            }
        }
        context.trim_pool()?;
    }
    if failed.is_empty() { Ok(()) } else { Err(format!("failed: {}", failed.join(", ")).into()) }
}

/// The group that `name` is in, and its figures.
fn measure(name: &str, settings: &Settings) -> gpuarray::Result<(&'static str, Value)> {
    if let Some(&(_, app)) = apps::ALL.iter().find(|row| row.0 == name) {
        return Ok(("apps", apps::measure(app, settings.small)?));
    }
    let &(_, pipeline) = pipelines::ALL.iter().find(|row| row.0 == name).expect("the names were checked");
    Ok(("pipelines", pipelines::measure(name, pipeline, settings)?))
}
