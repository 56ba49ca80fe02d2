//! The communicator, and the ways to join one.

use super::link::Link;
use super::nccl::{ID_BYTES, Nccl, SUCCESS, UniqueId};
use super::rendezvous;
use super::world::{World, check_rank};
use crate::array::Strided;
use crate::eval::bad_index;
use crate::expr::Term;
use crate::layout::Order;
use crate::{Error, Result};
use cuda_safe::{Context, Device};
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

/// What the ranks of a new [`Communicator`] find each other by. One of them makes it, and it serves once.
#[derive(Clone, Copy, PartialEq, Eq)]
#[doc(alias = "ncclUniqueId")]
pub struct CommunicatorId([u8; ID_BYTES]);

impl CommunicatorId {
    /// A new id. NCCL listens for the ranks in this process, which must live until they have joined.
    ///
    /// # Errors
    ///
    /// [`Error::Library`] if NCCL is missing or fails.
    #[doc(alias = "ncclGetUniqueId")]
    pub fn new() -> Result<Self> {
        let (nccl, mut id) = (Nccl::get()?, UniqueId([0; ID_BYTES]));
        // SAFETY: the pointer is to a live local.
        match unsafe { (nccl.new_id)(&mut id) } {
            SUCCESS => Ok(Self(id.0)),
            status => Err(Error::library(format!("making a communicator's id: {}", nccl.explain(status)))),
        }
    }

    /// For sending to another process.
    pub fn to_bytes(self) -> [u8; 128] {
        self.0
    }

    /// The inverse of [`to_bytes`](Self::to_bytes).
    pub fn from_bytes(bytes: [u8; 128]) -> Self {
        Self(bytes)
    }
}

impl fmt::Debug for CommunicatorId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CommunicatorId").finish_non_exhaustive()
    }
}

/// One rank's end of a group of GPUs, in threads, processes or machines, that exchange arrays through NCCL.
///
/// ```
/// use gpuarray::{Communicator, Reduce, World, prelude::*};
/// use std::time::Duration;
///
/// let world = World::from_env()?; // one rank, unless a launcher started several
/// let _context = world.device()?.primary_context()?.push()?;
/// let mut ranks = Communicator::connect(&world, Duration::from_secs(60))?;
/// let count = ranks.all_reduce(GpuArray::from_slice(&[1u64])?, Reduce::Sum)?;
/// assert_eq!(count.to_vec()?, [world.size() as u64]);
/// # Ok::<(), gpuarray::Error>(())
/// ```
///
/// - **A call runs on the current stream, and returns when it is complete.** So an array that it returns is right. A
///   [`Graph`](cuda_safe::Graph) cannot record it.
/// - **Ranks compare their calls before data moves.** If the operation, type or shape differs, or a rank's own
///   argument is bad, each gets an error, most often an [`Error::Argument`], and the communicator goes on working.
/// - **No wait outlasts the [timeout](Self::timeout).** When one would, or NCCL fails, the call returns an
///   [`Error::Library`] within 5 more seconds, and so does every later call. Streams and other arrays stay usable.
#[doc(alias = "ncclComm_t", alias = "NcclCommunicator", alias = "ProcessGroup")]
pub struct Communicator {
    pub(super) context: Context,
    pub(super) rank: usize,
    pub(super) size: usize,
    pub(super) timeout: Duration,
    /// A rank that is alone needs no library.
    pub(super) link: Option<Link>,
}

/// # Constructors and settings
impl Communicator {
    /// Joins the other processes of `world`, in the current context, which must be a primary one.
    ///
    /// Rank 0 listens at the world's [address](World::address) until all have come, and hands them a [`CommunicatorId`].
    /// It listens on all interfaces only if a launcher reports several machines, and the host's name resolves to
    /// nothing but loopback there. A world of one rank needs neither NCCL nor a GPU.
    ///
    /// # Errors
    ///
    /// For more than one rank: [`Error::Unsupported`] on the emulator or outside a primary context, and
    /// [`Error::Library`] if NCCL is missing or the ranks do not all meet within `timeout`.
    #[doc(alias = "init_process_group")]
    pub fn connect(world: &World, timeout: Duration) -> Result<Self> {
        Self::open(world.rank(), world.size(), timeout, || rendezvous::meet(world, timeout, CommunicatorId::new))
    }

    /// Joins the ranks that were given `id` by some other means, in the current context, which must be a primary one.
    ///
    /// # Errors
    ///
    /// [`Error::Argument`] unless `rank` is below `size`, and those of [`connect`](Self::connect).
    #[doc(alias = "ncclCommInitRank")]
    pub fn join(id: CommunicatorId, rank: usize, size: usize, timeout: Duration) -> Result<Self> {
        Self::open(rank, size, timeout, || Ok(id))
    }

    /// A rank for each of `devices`, in its primary context. Calls wait for each other, so each rank needs a thread.
    ///
    /// # Errors
    ///
    /// [`Error::Argument`] if there are no devices, and those of [`connect`](Self::connect).
    #[doc(alias = "ncclCommInitAll")]
    pub fn for_devices(devices: &[Device], timeout: Duration) -> Result<Vec<Self>> {
        check_rank(0, devices.len())?;
        let contexts = devices.iter().map(Device::primary_context).collect::<Result<Vec<_>>>()?;
        let id = std::sync::LazyLock::new(CommunicatorId::new);
        std::thread::scope(|threads| {
            let start = |(rank, context): (usize, Context)| {
                let id = &id;
                let join = move || context.with(|| Self::open(rank, devices.len(), timeout, || Result::clone(id)));
                let thread = std::thread::Builder::new().spawn_scoped(threads, join);
                thread.map_err(|error| Error::io("cannot start a thread", error))
            };
            let joining = contexts.into_iter().enumerate().map(start).collect::<Result<Vec<_>>>()?;
            let joined = joining.into_iter().map(|thread| thread.join());
            joined.map(|outcome| outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect()
        })
    }

    fn open(rank: usize, size: usize, timeout: Duration, id: impl FnOnce() -> Result<CommunicatorId>) -> Result<Self> {
        check_rank(rank, size)?;
        let mut communicator = Self { context: Context::current()?, rank, size, timeout, link: None };
        communicator.usable("joining a communicator")?;
        let context = &communicator.context;
        if size > 1 {
            // Before the wait for the others, so that what is wrong here is reported at once.
            Nccl::for_device(context.device())?;
            if *context != context.device().primary_context()? {
                return Err(Error::unsupported("NCCL works only in a device's primary context; push that one"));
            }
            communicator.link = Some(Link::open(context, id()?.0, rank, size, timeout)?);
        }
        Ok(communicator)
    }

    /// This rank's number, from 0.
    pub fn rank(&self) -> usize {
        self.rank
    }

    /// The number of ranks.
    #[doc(alias = "world_size")]
    pub fn size(&self) -> usize {
        self.size
    }

    /// The context of the arrays that it takes and returns.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// The limit on each of a call's two waits: for this stream and the other ranks to reach it, and for the data.
    pub fn timeout(&self) -> Duration {
        self.timeout
    }

    /// Changes the [`timeout`](Self::timeout), which starts as the one for joining.
    pub fn set_timeout(&mut self, timeout: Duration) {
        self.timeout = timeout;
    }

    pub(super) fn usable(&self, operation: &str) -> Result<()> {
        if self.context.is_capturing() {
            return Err(Error::capture(format!("{operation} waits for other ranks, so a graph cannot record it")));
        }
        self.link.as_ref().map_or(Ok(()), |link| link.usable(operation))
    }

    pub(super) fn check_peer(&self, operation: &str, peer: usize) -> Result<()> {
        match peer < self.size {
            true => Ok(()),
            false => Err(Error::argument(format!("{operation}: there is no rank {peer} among {}", self.size))),
        }
    }

    pub(super) fn check_context(&self, operation: &str, array: &Strided) -> Result<()> {
        match array.memory().context() {
            context if *context == self.context => Ok(()),
            other => Err(Error::argument(format!(
                "{operation}: the array lives in {other:?} and the communicator in {:?}; `to_context` copies it",
                self.context
            ))),
        }
    }

    /// `values` in row-major order, ready to leave. The mark of a bad index would not travel with them.
    pub(super) fn outgoing(&self, operation: &str, values: Term) -> Result<Arc<Strided>> {
        let array = match values {
            // A shared variable is copied, since another thread may update it meanwhile.
            Term::Array(array) if array.layout.is_dense(Order::RowMajor) && array.storage.variable.get().is_none() => {
                array
            }
            _ => self.context.with(|| values.eval())?,
        };
        self.check_context(operation, &array)?;
        bad_index::check(&array)?;
        Ok(array)
    }
}

impl fmt::Debug for Communicator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Communicator(rank {} of {} in {:?})", self.rank, self.size, self.context)
    }
}

/// The device address of a dense array.
pub(super) fn address(array: &Strided) -> u64 {
    array.memory().address() + array.byte_offset() as u64
}
