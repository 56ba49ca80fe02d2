//! Everything that the driver knows, behind one lock. Work runs with the lock released.

use super::Result;
use super::array::{Array, Mipmap};
use super::capture::Capture;
use super::context::{Context, Primary};
use super::event::Event;
use super::graph::{Executable, Graph, GraphMemory};
use super::module::{Function, Module};
use super::pool::Pools;
use super::queue::Stream;
use super::region::{Kind, Region};
use super::texture::Texture;
use crate::emulator::lock;
use crate::testing::Resources;
use cuda_sys::CUDA_ERROR_INVALID_HANDLE;
use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};

/// Stands for an object in the C API. No value is used twice, so a dead handle is always noticed.
pub(super) type Handle = usize;
pub(super) type Locked = MutexGuard<'static, State>;

pub(super) struct State {
    pub(super) primary: Primary,
    pub(super) contexts: BTreeMap<Handle, Context>,
    pub(super) arrays: Table<Array>,
    pub(super) mipmaps: Table<Mipmap>,
    /// Surfaces too.
    pub(super) textures: Table<Texture>,
    pub(super) streams: Table<Stream>,
    pub(super) events: Table<Event>,
    pub(super) modules: Table<Module>,
    pub(super) functions: Table<Function>,
    pub(super) captures: Table<Capture>,
    pub(super) graphs: Table<Graph>,
    pub(super) executables: Table<Executable>,
    pub(super) graph_memory: GraphMemory,
    pub(super) pools: Pools,
    /// By first address.
    pub(super) regions: BTreeMap<usize, Arc<Region>>,
    pub(super) device_bytes_used: usize,
    /// Threads that wait for a stream to advance.
    pub(super) sleepers: usize,
}

static STATE: Mutex<State> = Mutex::new(State {
    primary: Primary { retained: 0, flags: 0 },
    contexts: BTreeMap::new(),
    arrays: Table(BTreeMap::new()),
    mipmaps: Table(BTreeMap::new()),
    textures: Table(BTreeMap::new()),
    streams: Table(BTreeMap::new()),
    events: Table(BTreeMap::new()),
    modules: Table(BTreeMap::new()),
    functions: Table(BTreeMap::new()),
    captures: Table(BTreeMap::new()),
    graphs: Table(BTreeMap::new()),
    executables: Table(BTreeMap::new()),
    graph_memory: GraphMemory::NONE,
    pools: Pools::NEW,
    regions: BTreeMap::new(),
    device_bytes_used: 0,
    sleepers: 0,
});

pub(super) fn state() -> Locked {
    lock(&STATE)
}

pub(super) fn new_handle() -> Handle {
    static NEXT: AtomicUsize = AtomicUsize::new(0x1000);
    NEXT.fetch_add(16, Relaxed)
}

/// Names the calling thread, also while it exits.
pub(super) fn this_thread() -> Handle {
    thread_local! {
        static THREAD: Cell<Handle> = const { Cell::new(0) };
    }
    if THREAD.get() == 0 {
        THREAD.set(new_handle());
    }
    THREAD.get()
}

pub(super) struct Table<T>(pub(super) BTreeMap<Handle, T>);

impl<T> Table<T> {
    pub(super) fn add(&mut self, object: T) -> Handle {
        let handle = new_handle();
        self.0.insert(handle, object);
        handle
    }

    pub(super) fn get(&mut self, handle: Handle) -> Result<&mut T> {
        self.0.get_mut(&handle).ok_or(CUDA_ERROR_INVALID_HANDLE)
    }

    pub(super) fn remove(&mut self, handle: Handle) -> Result<T> {
        self.0.remove(&handle).ok_or(CUDA_ERROR_INVALID_HANDLE)
    }

    fn count(&self, counts: impl Fn(&T) -> bool) -> usize {
        self.0.values().filter(|object| counts(object)).count()
    }
}

pub(crate) fn live_resources() -> Resources {
    let (state, thread) = (state(), this_thread());
    let regions =
        |kinds: [Kind; 2]| state.regions.values().filter(move |r| r.maker == thread && kinds.contains(&r.kind));
    Resources {
        contexts: state.contexts.values().filter(|context| context.maker == Some(thread)).count(),
        allocations: regions([Kind::Device, Kind::Managed]).count(),
        bytes: regions([Kind::Device, Kind::Managed]).map(|region| region.bytes).sum(),
        host_allocations: regions([Kind::Pinned, Kind::Registered]).count(),
        streams: state.streams.count(|stream| stream.maker == Some(thread) && !stream.is_destroyed),
        textures: state.textures.count(|texture| texture.maker == thread),
        events: state.events.count(|event| event.maker == thread),
        modules: state.modules.count(|module| module.maker == thread),
        graphs: state.graphs.count(|graph| graph.maker == thread)
            + state.executables.count(|graph| graph.maker == thread)
            + state.captures.count(|c| c.thread == thread),
    }
}
