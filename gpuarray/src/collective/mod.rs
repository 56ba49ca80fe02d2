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
mod all_ranks;
mod communicator;
mod link;
mod lobby;
mod nccl;
mod pairs;
mod rendezvous;
mod world;

pub use all_ranks::Reduce;
pub use communicator::{Communicator, CommunicatorId};
pub use nccl::nccl_version;
pub use world::World;
