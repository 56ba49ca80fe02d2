//! Finding a module's kernels and variables on the current device.

use crate::error::{Failure, Outcome, because};
use crate::runtime::Runtime;
use crate::*;
use cuda_safe::{Error, Kernel, SourceModule, runtime_support as support};
use rustc_hash::FxHashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// A variable or kernel, where C passes the thing itself. [`symbol!`](crate::symbol) makes one, and so does a
/// `&Kernel`. The default is C's null pointer.
#[derive(Clone, Copy, Debug, Default)]
pub struct cudaSymbol<'a> {
    // Options of thin references, so that all zeros is the default.
    module: Option<&'a SourceModule>,
    kernel: Option<&'a Kernel>,
    name: Name<'a>,
    offset: usize,
}

/// A `&str` for which all zeros is a value.
#[derive(Clone, Copy, Debug, Default)]
#[repr(u8)]
enum Name<'a> {
    #[default]
    None = 0,
    Some(&'a str),
}

/// What was looked up in one module: an entry for each context that used it.
#[derive(Default)]
struct Uses(Mutex<Vec<Use>>);

struct Use {
    context: cuda_safe::Context,
    generation: u64,
    /// `None` where the module itself serves.
    copy: Option<SourceModule>,
    kernels: FxHashMap<Box<str>, Kernel>,
    variables: FxHashMap<Box<str>, cuda_safe::Global<u8>>,
}

impl Drop for Use {
    fn drop(&mut self) {
        // `cuda-safe` knows nothing of our launches, and would unload their code under them.
        _ = self.context.synchronize();
    }
}

impl Uses {
    #[inline]
    fn lock(&self) -> MutexGuard<'_, Vec<Use>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<'a> cudaSymbol<'a> {
    /// The variable or kernel of this name, written as in C++. It is looked up when it is used.
    #[inline]
    pub fn new(module: &'a SourceModule, name: &'a str) -> Self {
        Self { module: Some(module), name: Name::Some(name), ..Self::default() }
    }

    /// The same variable, from this many bytes further on.
    #[must_use]
    pub fn offset(self, bytes: usize) -> Self {
        Self { offset: self.offset.saturating_add(bytes), ..self }
    }

    /// Looks in the current context's copy of the module, through the table of what was found there before.
    #[inline]
    fn find<T, R>(
        self,
        api: &Runtime,
        missing: cudaError_t,
        table: impl Fn(&mut Use) -> &mut FxHashMap<Box<str>, T>,
        look_up: impl FnOnce(&SourceModule, &str) -> cuda_safe::Result<T>,
        read: impl FnOnce(&T) -> R,
    ) -> Outcome<R> {
        let (Some(module), Name::Some(name)) = (self.module, self.name) else {
            return Err(because(missing, "the symbol names nothing of that kind"));
        };
        let uses = support::attachment::<Uses>(module).ok_or_else(|| because(missing, "the module is foreign"))?;
        let (mut uses, generation) = (uses.lock(), reset::generation(api.context));
        let known = uses.iter().position(|known| known.context.as_raw() == api.context);
        let index = match known {
            Some(index) if uses[index].generation == generation => index,
            _ => begin_use(&mut uses, known, api, module, generation)?,
        };
        let current = &mut uses[index];
        if let Some(found) = table(current).get(name) {
            return Ok(read(found));
        }
        let found = look_up(current.copy.as_ref().unwrap_or(module), name).map_err(|error| match error {
            Error::Argument { .. } => because(missing, error),
            other => Failure::from(other),
        })?;
        Ok(read(table(current).entry(name.into()).or_insert(found)))
    }

    #[inline]
    pub(crate) fn kernel(self, api: &Runtime) -> Outcome<Kernel> {
        if let Some(kernel) = self.kernel {
            return Ok(kernel.clone());
        }
        self.find(api, cudaErrorInvalidDeviceFunction, |known| &mut known.kernels, SourceModule::kernel, Kernel::clone)
    }

    /// The address and the size, from the offset on.
    pub(crate) fn variable(self, api: &Runtime) -> Outcome<(u64, usize)> {
        let place = |variable: &cuda_safe::Global<u8>| (variable.device_ptr().address(), variable.len());
        let (start, size) =
            self.find(api, cudaErrorInvalidSymbol, |known| &mut known.variables, support::variable, place)?;
        let cause = || format!("byte {} is outside a variable of {size} bytes", self.offset);
        let rest = size.checked_sub(self.offset).ok_or_else(|| because(cudaErrorInvalidValue, cause()))?;
        Ok((start + self.offset as u64, rest))
    }

    /// The address of `count` bytes that must lie within the variable.
    pub(crate) fn range(self, api: &Runtime, offset: usize, count: usize) -> Outcome<u64> {
        let (start, room) = self.offset(offset).variable(api)?;
        if count > room {
            return Err(because(cudaErrorInvalidValue, format!("{count} bytes do not fit in the variable's {room}")));
        }
        Ok(start)
    }
}

/// Starts an entry for the current context, in place of the one from before a reset. Returns its index.
#[cold]
fn begin_use(
    uses: &mut Vec<Use>,
    stale: Option<usize>,
    api: &Runtime,
    module: &SourceModule,
    generation: u64,
) -> Outcome<usize> {
    // SAFETY: every caller of the API promises that the current context outlives the modules that it uses there.
    let context = unsafe { api.safe_context() }?;
    let is_own = stale.is_none() && *module.context() == context;
    let copy = if is_own { None } else { Some(support::reload(module, &context)?) };
    stale.map(|index| uses.swap_remove(index));
    uses.push(Use { context, generation, copy, kernels: FxHashMap::default(), variables: FxHashMap::default() });
    Ok(uses.len() - 1)
}

impl<'a> From<&'a Kernel> for cudaSymbol<'a> {
    #[inline]
    fn from(kernel: &'a Kernel) -> Self {
        Self { kernel: Some(kernel), ..Self::default() }
    }
}
