//! Times whole programs, in the sets `apps`, `pipelines`, `science` and `gradients`.
//!
//! Usage: `programs [--only science,adi,:loop] [--json FILE] [--inputs DIR] [--small] [--explain]`
//!
//! `--only` takes sets, rows and forms. `programs_peers.py` checks the results in FILE, and reads from DIR the inputs of
//! every set but `apps`. `--small` takes shapes that suit the emulator. `--explain` prints the plans of those sets and
//! runs nothing.

mod apps;
mod bench;
mod gradients;
#[path = "../common/options.rs"]
mod options;
mod pipelines;
mod rows;
mod science;
mod summary;

use gpuarray::cuda_safe::Context;
use options::Options;
use rows::Program;
use serde_json::json;
use std::collections::HashSet;
use std::path::PathBuf;

struct Settings {
    small: bool,
    explain: bool,
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let options = Options::parse(&["--only", "--inputs", "--small", "--explain"])?;
    let settings = Settings {
        small: options.get("--small")?.unwrap_or(false),
        explain: options.get("--explain")?.unwrap_or(false),
    };
    let mut rows = rows::chosen(options.get::<String>("--only")?.as_deref())?;
    if settings.explain {
        rows.retain(|row| matches!(row.program, Program::Pipeline(_)));
    }
    let inputs: Option<PathBuf> = options.get("--inputs")?;
    if let Some(folder) = &inputs {
        std::fs::create_dir_all(folder)?;
    }

    let context = Context::current()?;
    println!("{}\n{:26}{:>12}{:>16}", context.device().name(), "", "us", "first call, ms");
    let mut report = json!({
        "device": context.device().name(), "small": settings.small,
        "apps": {}, "pipelines": {}, "science": {}, "gradients": {}
    });
    let (mut failed, mut saved) = (Vec::new(), HashSet::new());
    for row in rows {
        let name = row.name;
        if settings.explain {
            println!("{name}");
        }
        let figures = match row.program {
            Program::App(app) => apps::measure(app, settings.small),
            Program::Pipeline(pipeline) => {
                let stem = inputs.as_ref().filter(|_| saved.insert(row.stem())).map(|folder| folder.join(row.stem()));
                bench::measure(pipeline, &settings, stem.as_deref())
            }
        };
        match figures {
            Ok(_) if settings.explain => {}
            Ok(figures) => {
                let [us, first_ms] = ["us", "first_ms"].map(|key| figures[key].as_f64().unwrap_or(f64::NAN));
                println!("{name:26}{us:12.1}{first_ms:16.1}");
                report[row.set][name] = figures;
                options.save(&report)?;
            }
            Err(error) => {
                println!("{name:26}{error}");
                failed.push(name);
            }
        }
        context.trim_pool()?;
    }
    if failed.is_empty() { Ok(()) } else { Err(format!("failed: {}", failed.join(", ")).into()) }
}
