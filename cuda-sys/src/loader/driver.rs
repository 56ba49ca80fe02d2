//! The search for the driver.

use super::Search;
use super::library::Library;
use super::places::Candidate;
use super::report::{Dotted, LoadError, Outcome, Report};
use crate::{Api, CUDA_ERROR_STUB_LIBRARY, CUDA_SUCCESS, CUresult};
use std::ffi::c_int;

const REMEDY: &str = "Install NVIDIA's driver (525 or newer), or set CUDA_DRIVER_LIBRARY to its path.";
const OLDEST_VERSION: u32 = 12_000;

pub(super) fn search(candidates: Vec<Candidate>) -> Search<Api> {
    let mut report = Report::new("CUDA driver", REMEDY);
    for candidate in candidates {
        let Some(library) = Library::open(&candidate, &mut report) else { continue };
        let file = library.file(c"cuDriverGetVersion");
        match examine(&library) {
            Ok(version) => {
                report.accept(file, Some(version));
                // SAFETY: the library is the driver, and stays loaded.
                return (Ok(unsafe { Api::from_resolver(move |name| library.address(name)) }), report);
            }
            Err(outcome) => {
                // Other CUDA libraries open the driver by name, and would be handed this one.
                // SAFETY: `examine` keeps no address.
                unsafe { library.unload() };
                report.note(file, outcome);
            }
        }
    }
    (Err(LoadError::new(report.clone())), report)
}

/// The library's version, asked for without `cuInit`: a process that has only loaded the driver can still fork.
fn examine(library: &Library) -> Result<u32, Outcome> {
    let address = library.address(c"cuDriverGetVersion");
    if address.is_null() {
        return Err(Outcome::Rejected("not a CUDA driver: it has no cuDriverGetVersion".into()));
    }
    let mut version: c_int = 0;
    // SAFETY: this is the signature of cuDriverGetVersion, and the pointer is to a live local.
    let status =
        unsafe { std::mem::transmute::<*const _, unsafe extern "C" fn(*mut c_int) -> CUresult>(address)(&mut version) };
    match (status, version.unsigned_abs()) {
        (CUDA_SUCCESS, version @ OLDEST_VERSION..) => Ok(version),
        (CUDA_SUCCESS, version) => Err(Outcome::Rejected(format!(
            "supports CUDA {}, and {} is needed",
            Dotted(version),
            Dotted(OLDEST_VERSION)
        ))),
        (CUDA_ERROR_STUB_LIBRARY, _) => Err(Outcome::Stub),
        _ => Err(Outcome::Rejected(format!(
            "cuDriverGetVersion returned {} ({})",
            status.name().unwrap_or("an error"),
            status.0
        ))),
    }
}
