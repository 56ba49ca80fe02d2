//! Collectives across GPUs and machines.
//!
//! | file | job |
//! | --- | --- |
//! | `world`, `rendezvous` | Which rank this process is, and how it gets the communicator's id |
//! | `nccl`, `link` | The library; one of its communicators, with a limit on every wait |
//! | `communicator` | The public type, and joining |
//! | `agreement` | The check that all ranks mean the same, which comes before any data moves |
//! | `all_ranks`, `pairs` | Collectives; send and receive |

mod agreement;
mod link;
mod acceptor;
mod nccl;
mod rendezvous;
mod world;

// In the order in which rustdoc shows their methods.
mod communicator;
mod all_ranks;
mod pairs;

pub use all_ranks::Reduce;
pub use communicator::{Communicator, CommunicatorId};
pub use nccl::nccl_version;
pub use world::World;
