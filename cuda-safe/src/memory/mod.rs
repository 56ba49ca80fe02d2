//! Memory: untyped allocations, and the typed buffers over them.

mod allocation;
mod bands;
mod buffer;
mod download;
mod fault_flag;
mod host;
mod managed;
mod pinned;
mod pitched;
mod slice;

pub use allocation::Memory;
pub use buffer::DeviceBuffer;
pub use download::Download;
pub(crate) use fault_flag::{FaultFlag, FaultRules};
pub use host::{ReadGuard, WriteGuard};
pub use managed::{Advice, Location, ManagedBuffer};
pub use pinned::PinnedBuffer;
pub use pitched::{PitchedBuffer, Placement};
pub use slice::{DeviceSlice, DeviceSliceMut};
pub(crate) use slice::{checked_range, same_length, stands_for_slice};
