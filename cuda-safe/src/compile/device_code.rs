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
        (request.is_device_code, request.needs_device_runtime) = (true, found.needs_device_runtime);
        request.want(found.kernels);
        self.compile_instances(request).map_err(|error| match error {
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

    /// One kernel that cannot be named makes a compilation shed all that are wanted. A plain kernel is in the image
    /// even so, but an instance is not, so those are tried again without it.
    fn compile_instances(&self, request: &mut Request) -> Result<Arc<Image>> {
        let image = self.compile(request)?;
        if request.is_served_by(&image) {
            return Ok(image);
        }
        request.wanted.retain(|name| name.contains('<'));
        request.wanted = self.viable(request, &request.wanted)?;
        if request.wanted.is_empty() { Ok(image) } else { self.compile(request) }
    }

    /// Those of `instances` that compile, found by bisection.
    fn viable(&self, request: &Request, instances: &[String]) -> Result<Vec<String>> {
        let trial = Request { wanted: instances.into(), ..request.clone() };
        if instances.is_empty() || trial.is_served_by(&*self.compile(&trial)?) {
            return Ok(trial.wanted);
        }
        let (first, second) = instances.split_at(instances.len() / 2);
        Ok(if first.is_empty() {
            Vec::new()
        } else {
            [self.viable(request, first)?, self.viable(request, second)?].concat()
        })
    }
}

impl Request {
    fn is_served_by(&self, image: &Image) -> bool {
        image.symbols.len() == self.required.len() + self.wanted.len()
    }
}
