//! A benchmark's command line.

use std::collections::HashMap;
use std::fmt::Display;
use std::str::FromStr;

/// The options that take no value, and read as `true`.
const SWITCHES: [&str; 2] = ["--small", "--explain"];

pub(crate) struct Options(HashMap<String, String>);

impl Options {
    /// Accepts `--json` and `others`.
    pub(crate) fn parse(others: &[&str]) -> Result<Self, String> {
        let known = [&["--json"], others].concat();
        // `cargo bench` adds `--bench`.
        let mut arguments = std::env::args().skip(1).filter(|argument| argument != "--bench");
        let mut values = HashMap::new();
        while let Some(flag) = arguments.next() {
            if !known.contains(&flag.as_str()) {
                return Err(format!("unknown option {flag}; the options are {}", known.join(", ")));
            }
            let value = if SWITCHES.contains(&flag.as_str()) { Some("true".into()) } else { arguments.next() };
            let value = value.ok_or_else(|| format!("{flag} needs a value"))?;
            values.insert(flag, value);
        }
        Ok(Self(values))
    }

    pub(crate) fn get<T: FromStr<Err: Display>>(&self, flag: &str) -> Result<Option<T>, String> {
        self.0.get(flag).map(|text| text.parse().map_err(|error| format!("{flag} {text}: {error}"))).transpose()
    }

    /// Writes `results` to the file that `--json` names, if any.
    pub(crate) fn save(&self, results: &serde_json::Value) -> Result<(), String> {
        let Some(path) = self.get::<String>("--json")? else { return Ok(()) };
        std::fs::write(&path, format!("{results:#}")).map_err(|error| format!("{path}: {error}"))
    }
}
