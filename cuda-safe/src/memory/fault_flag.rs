//! The flag that says whether a kernel in Rust failed on the way to an allocation's contents. Reads check it, and
//! copies pass it on.

use super::Memory;
use crate::Result;

pub(crate) struct FaultFlag {
    /// All zeros while nothing has failed.
    pub(crate) memory: Memory,
    pub(crate) rules: &'static FaultRules,
}

/// What takes knowledge of a flag's contents, or a kernel. `rust::fault`, which makes the flags, has both.
pub(crate) struct FaultRules {
    /// Waits for a flag, and returns the error that it holds.
    pub(crate) check: fn(flag: &Memory) -> Result<()>,
    /// Passes a flag on to an allocation, whose own earlier fault stands unless it `forgets_own`.
    pub(crate) inherit: fn(allocation: &Memory, flag: &Memory, forgets_own: bool) -> Result<()>,
}

impl Memory {
    /// Waits for the flag, if there is one, and returns the error that it holds.
    #[inline]
    pub(crate) fn check_fault(&self) -> Result<()> {
        self.fault_flag().get().map_or(Ok(()), |flag| (flag.rules.check)(&flag.memory))
    }

    /// Notes that `bytes` bytes were overwritten, with a copy from `source` if that is given.
    #[inline]
    pub(crate) fn overwritten(&self, bytes: usize, source: Option<&Memory>) -> Result<()> {
        match (self.fault_flag().get(), source.and_then(|source| source.fault_flag().get())) {
            (_, Some(theirs)) => (theirs.rules.inherit)(self, &theirs.memory, bytes == self.bytes()),
            (Some(own), None) if bytes == self.bytes() => own.memory.span(0, own.memory.bytes())?.fill(&[0]),
            _ => Ok(()),
        }
    }
}
