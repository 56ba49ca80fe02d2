//! Ranks tell each other what they are about to do, in messages of one fixed size.
//!
//! NCCL trusts its callers: with counts or types that differ it corrupts data or hangs. Each side of an exchange reaches
//! the same verdict here, so either both go on to move data, or neither does.

use super::Communicator;
use super::nccl::BYTES;
use super::pairs::{Message, submit_messages};
use crate::dtype::DType;
use crate::layout::count;
use crate::{Error, Result};
use cuda_safe::Context;
use cuda_safe::raw::Memory;
use std::fmt;

const LENGTH: usize = 128;
/// What one side tells at most two peers: to each, what it sends and what it expects.
const OFFERS: usize = 2 * 2 * LENGTH;

/// Where intents are exchanged. It is made once, since a rank that has run out of memory must still be able to say so:
/// if it skipped a call, its next one would meet that call of the others.
pub(super) fn new_mailbox(context: &Context, size: usize) -> Result<Memory> {
    Memory::allocate(context, size.saturating_mul(LENGTH).max(2 * OFFERS))
}

/// A call in words. What decides the size of a transfer comes first, so that is never cut off.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Intent([u8; LENGTH]);

impl Intent {
    pub(super) fn new(text: &str) -> Self {
        Self(std::array::from_fn(|at| text.as_bytes().get(at).copied().unwrap_or(0)))
    }

    pub(super) fn of_array(action: &str, dtype: DType, shape: &[usize]) -> Self {
        Self::new(&format!("{action}{} {dtype} in shape {shape:?}", count(shape)))
    }

    /// Equal to no intent of a rank that can go on.
    pub(super) fn failed(error: &Error) -> Self {
        Self::new(&format!("an error ({error})"))
    }

    fn all_in(bytes: &[u8]) -> Vec<Self> {
        bytes.as_chunks().0.iter().copied().map(Self).collect()
    }
}

impl fmt::Display for Intent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(String::from_utf8_lossy(&self.0).trim_end_matches('\0'))
    }
}

/// What this rank means to exchange with one other.
pub(super) struct Offer {
    pub(super) peer: usize,
    pub(super) sends: Intent,
    pub(super) receives: Intent,
}

impl Communicator {
    /// Fails on every rank unless all have the same intent.
    pub(super) fn agree_with_all(&mut self, operation: &str, intent: Intent) -> Result<()> {
        let Some(link) = &mut self.link else { return Ok(()) };
        let (all, own) = (link.mailbox.clone(), self.rank * LENGTH);
        // SAFETY: the memory is this link's and holds an intent for each rank. Every collective starts with this same call.
        let intents = unsafe {
            all.upload(own, &intent.0).map_err(|cause| link.abandon(operation, &cause))?;
            link.run(operation, self.timeout, &[], &[&all], |nccl, comm, stream| {
                (nccl.all_gather)(all.address() + own as u64, all.address(), LENGTH, BYTES, comm, stream)
            })?;
            Intent::all_in(&all.download(0, self.size * LENGTH).map_err(|cause| link.abandon(operation, &cause))?)
        };
        match intents.iter().position(|&other| other != intent) {
            None => Ok(()),
            Some(other) => Err(Error::argument(format!(
                "{operation}: the ranks disagree: rank {} has {intent}, and rank {other} has {}",
                self.rank, intents[other]
            ))),
        }
    }

    /// For each offer, whether the peer's is its mirror image. The peers are one or two others.
    pub(super) fn agree_with_peers(&mut self, operation: &str, offers: &[Offer]) -> Result<Vec<Result<()>>> {
        let Some(link) = &mut self.link else { return Ok(Vec::new()) };
        let bytes: Vec<u8> = offers.iter().flat_map(|offer| [offer.sends.0, offer.receives.0]).flatten().collect();
        let mailbox = link.mailbox.clone();
        let messages = |offset: usize| -> Vec<Message> {
            let starts = (mailbox.address() + offset as u64..).step_by(2 * LENGTH);
            starts
                .zip(offers)
                .map(|(address, offer)| Message { peer: offer.peer, address, bytes: 2 * LENGTH })
                .collect()
        };
        // SAFETY: the memory is this link's and holds our offers, then theirs. Every exchange between two ranks starts
        // with one such message each way.
        let answers = unsafe {
            mailbox.upload(0, &bytes).map_err(|cause| link.abandon(operation, &cause))?;
            link.run(operation, self.timeout, &[], &[&mailbox], |nccl, comm, stream| {
                submit_messages(nccl, comm, stream, &messages(0), &messages(OFFERS))
            })?;
            Intent::all_in(&mailbox.download(OFFERS, bytes.len()).map_err(|cause| link.abandon(operation, &cause))?)
        };
        let verdict = |(Offer { peer, sends, receives }, [its_sends, its_receives]): (&Offer, &[Intent; 2])| {
            (sends == its_receives && receives == its_sends).then_some(()).ok_or_else(|| {
                Error::argument(format!(
                    "{operation}: the ranks disagree: rank {} sends {sends} and expects {receives}, and rank {peer} \
                     sends {its_sends} and expects {its_receives}",
                    self.rank
                ))
            })
        };
        Ok(offers.iter().zip(answers.as_chunks().0).map(verdict).collect())
    }
}
