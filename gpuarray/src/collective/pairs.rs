//! Sending and receiving between two ranks.

use super::Communicator;
use super::agreement::{Intent, Offer};
use super::all_ranks::copy_alone;
use super::communicator::address;
use super::nccl::{BYTES, IN_PROGRESS, Nccl, RawComm, SUCCESS, Status};
use crate::array::Strided;
use crate::dtype::DType;
use crate::{Element, Error, Expr, GpuArray, Result};
use cuda_safe::sys::CUstream;
use std::ffi::c_int;
use std::sync::Arc;

/// Bytes on their way to a rank, or from one.
pub(super) struct Message {
    pub(super) peer: usize,
    pub(super) address: u64,
    pub(super) bytes: usize,
}

/// Submits all the messages as one group, so that none waits for another.
///
/// # Safety
///
/// The communicator and the memory are live, and each peer's message has the same size.
pub(super) unsafe fn submit_messages(
    nccl: &Nccl,
    comm: RawComm,
    stream: CUstream,
    sent: &[Message],
    received: &[Message],
) -> Status {
    let calls = sent.iter().map(|message| (nccl.send, message)).chain(received.iter().map(|to| (nccl.receive, to)));
    // SAFETY: the caller's promise. The group is ended whatever fails in it.
    unsafe {
        let mut statuses = vec![(nccl.group_start)()];
        statuses.extend(calls.map(|(call, to)| call(to.address, to.bytes, BYTES, to.peer as c_int, comm, stream)));
        statuses.push((nccl.group_end)());
        statuses.into_iter().find(|status| ![SUCCESS, IN_PROGRESS].contains(status)).unwrap_or(IN_PROGRESS)
    }
}

/// One direction of an exchange: the other rank, and a row-major array or why there is none.
type Leg = (usize, Result<Arc<Strided>>);

/// # Between two ranks
impl Communicator {
    /// Sends `values` to rank `to`, and waits until that has called [`receive`](Self::receive).
    ///
    /// # Errors
    ///
    /// [`Error::Argument`] if the other rank is this one or does not exist, or if the two disagree on the type or the
    /// shape.
    #[doc(alias = "ncclSend")]
    pub fn send<'a, T: Element>(&mut self, values: impl Into<Expr<'a, T>>, to: usize) -> Result<()> {
        self.usable("send")?;
        self.exchange("send", Some((to, self.outgoing("send", values.into().term))), None)
    }

    /// The array of this shape that rank `from` [sends](Self::send).
    ///
    /// # Errors
    ///
    /// [`Error::Argument`] if the other rank is this one or does not exist, or if the two disagree on the type or the
    /// shape.
    #[doc(alias = "ncclRecv", alias = "recv")]
    pub fn receive<T: Element>(&mut self, shape: impl AsRef<[usize]>, from: usize) -> Result<GpuArray<T>> {
        self.usable("receive")?;
        let incoming = self.allocate("receive", shape.as_ref(), DType::of::<T>());
        self.exchange("receive", None, Some((from, incoming.clone())))?;
        incoming.map(GpuArray::new)
    }

    /// Sends `values` to rank `to` while it receives an array of the same shape from rank `from`, so that all the
    /// ranks of a ring can call it at once. If `to` and `from` are one rank, that must call this too.
    ///
    /// # Errors
    ///
    /// Those of [`send`](Self::send) and [`receive`](Self::receive).
    #[doc(alias = "sendrecv", alias = "ppermute")]
    pub fn send_receive<'a, T: Element>(
        &mut self,
        values: impl Into<Expr<'a, T>>,
        to: usize,
        from: usize,
    ) -> Result<GpuArray<T>> {
        let operation = "send_receive";
        self.usable(operation)?;
        let outgoing = self.outgoing(operation, values.into().term);
        let incoming = outgoing.clone().and_then(|array| self.allocate(operation, &array.layout.shape, array.dtype));
        if [to, from] == [self.rank; 2] {
            copy_alone(&outgoing?, &incoming.clone()?)?;
        } else {
            self.exchange(operation, Some((to, outgoing)), Some((from, incoming.clone())))?;
        }
        incoming.map(GpuArray::new)
    }

    fn exchange(&mut self, operation: &str, outgoing: Option<Leg>, incoming: Option<Leg>) -> Result<()> {
        let legs = [outgoing, incoming];
        let check = |peer: usize| match peer == self.rank {
            true => Err(Error::argument(format!("{operation}: rank {peer} would wait for itself"))),
            false => self.check_peer(operation, peer),
        };
        let mut peers: Vec<usize> =
            legs.iter().flatten().map(|leg| leg.0).filter(|&peer| check(peer).is_ok()).collect();
        peers.dedup();

        // A rank with an error of its own still tells its peers, so that they do not wait for it.
        let failure = legs.iter().flatten().find_map(|(peer, array)| check(*peer).and(array.clone()).err());
        if peers.is_empty() {
            return failure.map_or(Ok(()), Err);
        }
        let with = |peer: usize, leg: &Option<Leg>| leg.clone().filter(|leg| leg.0 == peer).and_then(|leg| leg.1.ok());
        let intent = |peer, leg| match (&failure, with(peer, leg)) {
            (Some(error), _) => Intent::failed(error),
            (None, Some(array)) => Intent::of_array("", array.dtype, &array.layout.shape),
            (None, None) => Intent::new("nothing"),
        };
        let offer = |&peer| Offer { peer, sends: intent(peer, &legs[0]), receives: intent(peer, &legs[1]) };
        let verdicts = self.agree_with_peers(operation, &peers.iter().map(offer).collect::<Vec<_>>());
        failure.map_or(Ok(()), Err)?;
        let verdicts = verdicts?;

        // A peer that agrees goes on, whatever the other one said, so this rank must too.
        let agreed = || peers.iter().zip(&verdicts).filter(|(_, verdict)| verdict.is_ok());
        let [sent, received] = legs.each_ref().map(|leg| {
            agreed().find_map(|(&peer, _)| Some((peer, with(peer, leg)?))).filter(|(_, array)| array.bytes() > 0)
        });
        if let Some(link) = self.link.as_mut().filter(|_| sent.is_some() || received.is_some()) {
            let [reads, writes] = [&sent, &received].map(|leg| leg.as_ref().map(|(_, array)| array.memory()));
            let [sent, received] = [&sent, &received].map(|leg| {
                leg.as_ref().map(|(peer, array)| Message { peer: *peer, address: address(array), bytes: array.bytes() })
            });
            // SAFETY: these peers have arrays of the same sizes, and the one that is written is new.
            unsafe {
                link.run(operation, self.timeout, reads.as_slice(), writes.as_slice(), |nccl, comm, stream| {
                    submit_messages(nccl, comm, stream, sent.as_slice(), received.as_slice())
                })?;
            }
        }
        verdicts.into_iter().collect()
    }
}
