//! Compiling a file that has host code too.

use super::{Compiler, Image, Request};
use crate::{Error, Result};
use std::sync::Arc;

impl Compiler {
    /// Reduces `request` to its device code, and compiles that.
    pub(crate) fn compile_device_code(&self, request: &mut Request) -> Result<Arc<Image>> {
        let found = cuda_source::device_code(&request.source, &request.target(self));
        let found = found.map_err(|log| Error::Compile { log })?;
        (request.source, request.options) = (found.source, found.options);
        request.want(found.kernels);
        self.compile(request).map_err(|error| match error {
            Error::Compile { mut log } => {
                log += "\nnote: host functions and variables were left out, so device code cannot use them";
                if !found.missing.is_empty() {
                    let missing = found.missing.join(", ");
                    log += &format!("\nnote: these headers were not found, and may need an include_dir: {missing}");
                }
                Error::Compile { log }
            }
            error => error,
        })
    }
}
