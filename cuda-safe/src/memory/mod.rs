//! Memory: the pools, untyped allocations, and the typed buffers over them.

mod allocation;
mod bands;
mod buffer;
mod host;
mod managed;
mod pinned;
mod pitched;
mod pool;
mod pressure;
mod slice;

pub use allocation::Memory;
pub(crate) use bands::check_mode;
pub use buffer::DeviceBuffer;
pub use host::{ReadGuard, WriteGuard};
pub use managed::{Advice, Location, ManagedBuffer};
pub use pinned::PinnedBuffer;
pub use pitched::{PitchedBuffer, Placement};
pub use pool::PoolStats;
pub(crate) use pool::{Block, Pool, Space};
pub use slice::{DeviceSlice, DeviceSliceMut};
pub(crate) use slice::{checked_range, same_length, stands_for_slice};
