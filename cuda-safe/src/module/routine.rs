//! Generated kernels that belong to no context.

use super::{SourceBuilder, image};
use crate::compile::Image;
use crate::context::WeakContext;
use crate::error::check_mode;
use crate::memory::Memory;
use crate::process::{self, lock};
use crate::state::{Access, Backing, Function, Parameters, Slots};
use crate::{Context, Device, Error, Launch, Result};
use std::ffi::CString;
use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

/// A compiled kernel that holds no context, so that a library's global cache can keep it.
///
/// Each context loads it at its first launch there, and unloads it once the routine is gone and its work is done.
/// Clones are cheap. Unlike a [`Kernel`](crate::Kernel), its arguments are not checked.
#[derive(Clone)]
pub struct Routine(Arc<Inner>);

struct Inner {
    id: u64,
    image: Arc<Image>,
    entry: String,
    device: Device,
    loaded_in: Mutex<Vec<WeakContext>>,
}

impl Routine {
    /// Compiles for `device`, through the caches. `entry` is an `extern "C"` kernel that takes one struct by value.
    pub fn compile(device: &Device, source: &str, entry: &str, options: &[&str]) -> Result<Self> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let image = SourceBuilder::with_options(source, options).run(device)?;
        crate::harvest::keep("any", entry, 0, options, source);
        let (id, entry, device) = (NEXT_ID.fetch_add(1, Relaxed), entry.into(), device.clone());
        Ok(Self(Arc::new(Inner { id, image, entry, device, loaded_in: Mutex::default() })))
    }

    /// Runs the kernel on the current stream of `context`, with `parameters` as its struct.
    ///
    /// A memory may be in both lists, or twice in one. After the first launch in a context, this allocates nothing.
    ///
    /// # Safety
    ///
    /// `parameters` has at least the struct's size. The kernel stays within the listed memory and writes only `writes`,
    /// and the caller may do so; see [`Memory`].
    pub unsafe fn launch(
        &self,
        context: &Context,
        launch: &Launch,
        parameters: &[u8],
        reads: &[&Memory],
        writes: &[&Memory],
    ) -> Result<()> {
        // SAFETY: the caller's promise. A launch that the driver refused has done nothing.
        context.retry_when_full(|| unsafe { self.launch_once(context, launch, parameters, reads, writes) })
    }

    #[inline]
    unsafe fn launch_once(
        &self,
        context: &Context,
        launch: &Launch,
        parameters: &[u8],
        reads: &[&Memory],
        writes: &[&Memory],
    ) -> Result<()> {
        let mut queue = context.launch_queue()?;
        let Some(&(module, _)) = queue.0.state.routines.get(&self.0.id) else {
            drop(queue);
            self.load_anew(context)?;
            // SAFETY: the caller's promise.
            return unsafe { self.launch(context, launch, parameters, reads, writes) };
        };
        queue.0.access_slot(module, Access::Read)?;
        reads.iter().try_for_each(|memory| queue.0.read(memory.resource()))?;
        writes.iter().try_for_each(|memory| queue.0.write(memory.resource()))?;
        let (_, function) = &queue.0.state.routines[&self.0.id];
        function.check(context.device(), launch)?;
        if let Some(start) = function.prepare(&queue.0, launch)? {
            let parameters = Parameters { bytes: parameters, pointers: &mut [parameters.as_ptr().cast_mut().cast()] };
            let is_private =
                |slots: &Slots| reads.iter().chain(writes).all(|memory| !slots[memory.resource().slot()].untracked);
            // SAFETY: the caller's promise, and everything was just stamped. The driver only reads the parameters.
            unsafe { queue.launch(&start, module, parameters, is_private) }?;
        }
        let inspect = check_mode() && !queue.0.is_capturing();
        drop(queue);
        if inspect {
            let named = |role, list: &[_]| (1..=list.len()).map(move |position| format!("{role} {position}"));
            let names = named("output", writes).chain(named("input", reads));
            context.inspect_launch(&self.0.entry, names.zip(writes.iter().chain(reads).copied()))?;
        }
        Ok(())
    }

    /// Loads it into `context` unless it is there, so that a later launch cannot fail at that.
    pub fn load(&self, context: &Context) -> Result<()> {
        process::usable()?;
        let is_loaded = context.state().routines.contains_key(&self.0.id);
        if is_loaded { Ok(()) } else { self.load_anew(context) }
    }

    #[cold]
    fn load_anew(&self, context: &Context) -> Result<()> {
        let Inner { id, entry, device, .. } = &*self.0;
        if !device.shares_driver_with(context.device()) {
            return Err(Error::argument(format!("`{entry}` was compiled for {device}, not for {}", context.device())));
        }
        let (bound, symbol) = (context.bind()?, CString::new(&**entry).unwrap_or_default());
        // SAFETY: the compiler made it, and the disk cache is checksummed.
        let raw = unsafe { image::load(&bound, &self.0.image.code) }.map_err(|e| image::name_versions(device, e))?;
        // SAFETY: the function is kept only together with the module's slot.
        let found = unsafe { Function::find(&bound, raw.get(), &symbol, entry) };
        let missing = || Error::argument(format!("the source has no `extern \"C\"` kernel `{entry}`"));
        let function = found.and_then(|function| function.ok_or_else(missing));

        let mut state = context.state();
        match function {
            Ok(function) if !state.routines.contains_key(id) => {
                let slot = state.slots.insert(Backing::Custom(Box::new(image::unload(raw))));
                state.routines.insert(*id, (slot, function));
                let mut loaded_in = lock(&self.0.loaded_in);
                loaded_in.retain(WeakContext::is_alive);
                loaded_in.push(context.downgrade());
                Ok(())
            }
            // A failure, or another thread came first.
            unused => {
                drop(state);
                image::unload(raw)(bound.api());
                unused.map(drop)
            }
        }
    }
}

impl Drop for Inner {
    fn drop(&mut self) {
        let (id, contexts) = (self.id, self.loaded_in.get_mut().map(std::mem::take).unwrap_or_default());
        let unload = move || {
            for context in contexts.iter().filter_map(WeakContext::upgrade) {
                let mut state = context.state();
                let retired = state.routines.remove(&id).is_some_and(|(slot, _)| state.let_go(slot));
                drop(state);
                if retired {
                    context.collect();
                }
            }
        };
        if process::may_call_driver() { unload() } else { process::clean_up_elsewhere(unload) }
    }
}

impl fmt::Debug for Routine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Routine({} for {})", self.0.entry, self.0.device)
    }
}
