//! What would panic on the host. The thread that meets it stops, and leaves a flag with all memory that its kernel may
//! write. Nothing waits for a flag: it travels with the values, and a read to the host returns its error.

use crate::memory::{FaultFlag, FaultRules, Memory};
use crate::module::Routine;
use crate::process::lock;
use crate::{Error, Launch, Result};
use std::collections::BTreeMap;
use std::sync::Mutex;

/// `Flag` in `device/fault.cuh`: a site's number or 0, and two values for its message.
pub(super) type Flag = [u64; 3];
const BYTES: usize = size_of::<Flag>();

/// A place in a program where a thread can stop.
#[derive(Clone, Debug)]
pub(super) struct Site {
    /// The kernel, the function, the file and the line.
    pub(super) place: String,
    pub(super) cause: Cause,
}

#[derive(Clone, Debug)]
pub(super) enum Cause {
    Index,
    /// Of a subslice, whose end is past the length or before the start.
    End,
    Order,
    Panic(String),
}

/// Every translated program's sites, under the number of its first.
static SITES: Mutex<BTreeMap<u64, Vec<Site>>> = Mutex::new(BTreeMap::new());

/// Gives the number of the first site. It depends on the sites alone, so that the C is the same in every run, and it is
/// above the codes that `gpuarray` keeps in its flags.
pub(super) fn register(sites: Vec<Site>) -> u64 {
    let first = (xxhash_rust::xxh3::xxh3_64(format!("{sites:?}").as_bytes()) >> 2 | 1 << 62) & !0xffff;
    lock(&SITES).entry(first).or_insert(sites);
    first
}

/// The error that a flag holds, if it was set by device code in Rust.
fn explain([site, a, b]: Flag) -> Option<Error> {
    let sites = lock(&SITES);
    let (first, sites) = sites.range(..=site).next_back()?;
    let Site { place, cause } = sites.get((site - first) as usize)?;
    Some(match cause {
        Cause::Index => Error::index(format!("{place}: index {a} is out of range for length {b}")),
        Cause::End => Error::index(format!("{place}: a range that ends at {a} is out of range for length {b}")),
        Cause::Order => Error::index(format!("{place}: a range starts at {a} but ends at {b}")),
        Cause::Panic(message) => Error::Panic { message: format!("{place}: {message}") },
    })
}

/// Returns the error that a flag holds.
pub fn verdict(flag: Flag) -> Result<()> {
    if flag[0] == 0 {
        return Ok(());
    }
    // An array of `gpuarray` can bring a flag of its own kinds.
    Err(explain(flag).unwrap_or_else(|| Error::index("an argument of a kernel is the result of work that failed")))
}

static RULES: FaultRules = FaultRules {
    check: |flag| {
        let mut words = Flag::default();
        flag.span(0, BYTES)?.download(&mut words)?;
        verdict(words)
    },
    inherit: Memory::inherit_fault,
};

/// The flags of buffers. An allocation gets one when a kernel in Rust may first write it, and keeps it for good, since
/// a graph may hold its address.
impl Memory {
    pub(super) fn fault_flag_or_new(&self) -> Result<&Memory> {
        if let Some(flag) = self.fault_flag().get() {
            return Ok(&flag.memory);
        }
        let new = || {
            let flag = Memory::allocate(self.context(), BYTES)?;
            flag.span(0, BYTES)?.fill(&[0]).map(|()| flag)
        };
        // It must be cleared now and not at each replay, and a capture records only its own thread.
        let memory = match self.context().is_capturing() {
            false => new(),
            true => std::thread::scope(|threads| {
                let thread = std::thread::Builder::new().spawn_scoped(threads, new);
                let thread = thread.map_err(|error| Error::io("cannot start a thread", error))?;
                thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            }),
        }?;
        Ok(&self.fault_flag().get_or_init(|| FaultFlag { memory, rules: &RULES }).memory)
    }

    #[cold]
    fn inherit_fault(&self, theirs: &Memory, forgets_own: bool) -> Result<()> {
        const MERGE: &str = r#"struct Flag { unsigned long long site, a, b; };
            struct Parameters { Flag* to; const Flag* from; };
            extern "C" __global__ void merge_faults(Parameters p) { if (!p.to->site) *p.to = *p.from; }"#;
        let (own, context) = (self.fault_flag_or_new()?, self.context());
        if forgets_own {
            return own.span(0, BYTES)?.copy_from(theirs.span(0, BYTES)?);
        }
        // The source may be in another context.
        let copy = Memory::allocate(context, BYTES)?;
        copy.span(0, BYTES)?.copy_from(theirs.span(0, BYTES)?)?;
        static ROUTINES: super::kernel::Routines = super::kernel::Routines::new();
        let routine = ROUTINES.get(context.device(), |device| Routine::compile(device, MERGE, "merge_faults", &[]))?;
        let parameters = [own.address(), copy.address()];
        // SAFETY: the kernel reads one flag at each address and writes the first. Flags are ours alone.
        unsafe { routine.launch(context, &Launch::new(1, 1), bytemuck::bytes_of(&parameters), &[&copy], &[own]) }
    }
}
