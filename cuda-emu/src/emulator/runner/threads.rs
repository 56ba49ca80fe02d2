//! Who waits for whom among the threads of one block, and what each gets when its wait ends.

use super::MAX_THREADS;
use super::abi::Wait;

const CAPACITY: usize = MAX_THREADS as usize;
/// What a shuffle reads from a lane that takes no part.
const UNDEFINED: u64 = u64::from_ne_bytes([super::GARBAGE; 8]);

#[derive(Clone, Copy, Default)]
pub(super) struct Request {
    pub(super) wait: Wait,
    pub(super) mask: u32,
    pub(super) value: u64,
    pub(super) source: u32,
}

/// Sets of lanes.
#[derive(Clone, Copy, Default)]
struct Warp {
    live: u32,
    waiting: u32,
    converging: u32,
}

pub(super) struct Threads {
    requests: [Request; CAPACITY],
    results: [u64; CAPACITY],
    warps: [Warp; CAPACITY / 32],
    count: usize,
    pub(super) live: usize,
    at_barrier: usize,
    barrier_votes: u64,
    /// How many threads wait in each tile, by its place in a binary tree over the block.
    in_tile: [u16; CAPACITY / 32],
    /// A ring of the threads that can go on. Taking them in order keeps a warp in lockstep.
    ready: [usize; CAPACITY],
    taken: usize,
    given: usize,
}

impl Threads {
    pub(super) fn new() -> Self {
        Self {
            requests: [Request::default(); CAPACITY],
            results: [0; CAPACITY],
            warps: Default::default(),
            count: 0,
            live: 0,
            at_barrier: 0,
            barrier_votes: 0,
            in_tile: Default::default(),
            ready: [0; CAPACITY],
            taken: 0,
            given: 0,
        }
    }

    pub(super) fn begin_block(&mut self, count: usize) {
        for index in 0..count.div_ceil(32) {
            self.warps[index] = Warp { live: u32::MAX >> (32 * (index + 1)).saturating_sub(count), ..Warp::default() };
        }
        (self.count, self.live, self.at_barrier, self.barrier_votes) = (count, count, 0, 0);
        (self.taken, self.given, self.in_tile) = Default::default();
    }

    pub(super) fn arrive(&mut self, thread: usize, request: Request) {
        let (warp, lane) = (thread / 32, 1 << (thread % 32));
        self.requests[thread] = request;
        match request.wait {
            Wait::Yield => self.resume(thread, 0),
            Wait::Converge => {
                self.warps[warp].converging |= lane;
                self.resume(thread, 0);
            }
            Wait::Barrier => {
                self.at_barrier += 1;
                self.barrier_votes += request.value;
                self.try_barrier();
            }
            Wait::Tile => self.arrive_in_tile(thread, request.mask as usize),
            Wait::Shuffle | Wait::Ballot | Wait::Match => {
                self.warps[warp].waiting |= lane;
                self.try_warp_operation(thread);
            }
        }
    }

    /// A thread that has ended counts as arrived, wherever others wait.
    pub(super) fn exit(&mut self, thread: usize) {
        let warp = thread / 32;
        self.warps[warp].live &= !(1 << (thread % 32));
        self.live -= 1;
        self.try_barrier();
        if self.warps[warp].waiting != 0 {
            for lane in 0..32 {
                if self.warps[warp].waiting >> lane & 1 == 1 {
                    self.try_warp_operation(32 * warp + lane);
                }
            }
        }
    }

    pub(super) fn next_ready(&mut self) -> Option<usize> {
        if self.taken == self.given {
            return None;
        }
        self.taken += 1;
        Some(self.ready[(self.taken - 1) % CAPACITY])
    }

    /// What the wait of a thread that now runs again returns.
    pub(super) fn result(&mut self, thread: usize) -> u64 {
        let (warp, first) = (thread / 32, thread & !31);
        if self.warps[warp].converging >> (thread % 32) & 1 == 1 {
            // Every other thread has had its turn, so all that come to this line together are here.
            let together = self.lanes_with(first, self.warps[warp].converging, self.requests[thread].value);
            self.warps[warp].converging &= !together;
            lanes(together).for_each(|lane| self.results[first + lane] = together.into());
        }
        self.results[thread]
    }

    fn resume(&mut self, thread: usize, result: u64) {
        self.results[thread] = result;
        self.ready[self.given % CAPACITY] = thread;
        self.given += 1;
    }

    fn try_barrier(&mut self) {
        if self.at_barrier != self.live || self.live == 0 {
            return;
        }
        for thread in 0..self.count {
            if self.warps[thread / 32].live >> (thread % 32) & 1 == 1 {
                self.resume(thread, self.barrier_votes);
            }
        }
        (self.at_barrier, self.barrier_votes) = (0, 0);
    }

    /// Each thread gets its source's value, or with no such thread the sum of all. `size` is a power of two from 64.
    fn arrive_in_tile(&mut self, thread: usize, size: usize) {
        let first = thread / size * size;
        let (members, waiting) = (first..self.count.min(first + size), &mut self.in_tile[(CAPACITY + thread) / size]);
        *waiting += 1;
        if usize::from(*waiting) == members.len() {
            *waiting = 0;
            let sum = self.requests[members.clone()].iter().fold(0u64, |sum, other| sum.wrapping_add(other.value));
            for member in members.clone() {
                let source = self.requests[members.clone()].get(self.requests[member].source as usize);
                self.resume(member, source.map_or(sum, |source| source.value));
            }
        }
    }

    /// Ends the operation that `thread` waits in, if all its lanes have come.
    fn try_warp_operation(&mut self, thread: usize) {
        let (warp, first) = (thread / 32, thread & !31);
        let Request { wait, mask, .. } = self.requests[thread];
        let members = mask & self.warps[warp].live;
        if members & !self.warps[warp].waiting != 0 {
            return;
        }
        let mut votes = 0;
        for lane in lanes(members) {
            let other = &self.requests[first + lane];
            if other.mask != mask || other.wait as u32 != wait as u32 {
                return;
            }
            votes |= (other.value & 1) << lane;
        }
        self.warps[warp].waiting &= !members;
        let everyone = u64::from(members) << 32;
        for lane in lanes(members) {
            let Request { value, source, .. } = self.requests[first + lane];
            let result = match wait {
                Wait::Shuffle if members >> (source % 32) & 1 == 0 => UNDEFINED,
                Wait::Shuffle => self.requests[first + source as usize % 32].value,
                Wait::Match => everyone | u64::from(self.lanes_with(first, members, value)),
                _ => everyone | votes,
            };
            self.resume(first + lane, result);
        }
    }

    fn lanes_with(&self, first: usize, among: u32, value: u64) -> u32 {
        let mut found = 0;
        for lane in lanes(among) {
            found |= ((self.requests[first + lane].value == value) as u32) << lane;
        }
        found
    }
}

fn lanes(mut set: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        if set == 0 {
            return None;
        }
        let lane = set.trailing_zeros() as usize;
        set &= set - 1;
        Some(lane)
    })
}
