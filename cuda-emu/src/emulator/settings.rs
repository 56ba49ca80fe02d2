//! The environment variables.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

/// A whole number from the environment.
pub(super) struct Setting {
    variable: &'static str,
    range: RangeInclusive<usize>,
}

pub(super) const WORKERS: Setting = Setting { variable: "CUDA_EMU_WORKERS", range: 1..=super::runner::MAX_WORKERS };
pub(super) const MEMORY_MIB: Setting = Setting { variable: "CUDA_EMU_MEMORY_MIB", range: 1..=1 << 30 };
pub(super) const DRIVER_VERSION: Setting = Setting { variable: "CUDA_EMU_DRIVER_VERSION", range: 12000..=99990 };

impl Setting {
    /// `None` if it is unset, or so bad that [`check`] fails.
    pub(super) fn get(&self) -> Option<usize> {
        self.read().ok().flatten()
    }

    fn read(&self) -> Result<Option<usize>, String> {
        let Self { variable, range } = self;
        let Some(text) = std::env::var_os(variable).filter(|text| !text.is_empty()) else { return Ok(None) };
        let text = text.to_string_lossy();
        text.trim().parse().ok().filter(|value| range.contains(value)).map(Some).ok_or_else(|| {
            format!("{variable} is `{text}`, but must be a whole number from {} to {}", range.start(), range.end())
        })
    }
}

/// Describes the first bad value.
pub(crate) fn check() -> Result<(), &'static str> {
    static FAULT: LazyLock<Option<String>> =
        LazyLock::new(|| [WORKERS, MEMORY_MIB, DRIVER_VERSION].iter().find_map(|setting| setting.read().err()));
    FAULT.as_deref().map_or(Ok(()), Err)
}
