//! Algorithms that work on each line of their one operand in a block's registers. They only compute: the planner
//! generates the loads and the stores, and fuses the work before and after into them.

use crate::dtype::DType;

/// Which places of a line a thread holds. It mirrors `Holding` in `team.cuh`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Holding {
    /// The line is `count` rows of `span` places, and threads take turns at its columns.
    pub(crate) span: usize,
    pub(crate) count: usize,
    /// Neighbouring elements at one place.
    pub(crate) run: usize,
    /// One more place follows, which the first thread holds.
    pub(crate) has_tail: bool,
}

/// The device code of such an algorithm.
#[derive(Debug)]
pub(crate) struct AlongLines {
    /// The result has the operand's shape but for this axis, which is longer than 1 in both.
    pub(crate) axis: usize,
    /// An axis whose lines work together, and so are neighbours in one block, and its length.
    pub(crate) bundle: Option<(usize, usize)>,
    /// The threads that share a line.
    pub(crate) team: usize,
    /// One algorithm can follow another in a kernel if it wants its operand as that one leaves its result.
    pub(crate) before: Holding,
    pub(crate) after: Holding,
    /// What threads hand to one another, and how many of those a line needs room for. At most [`HELD_BYTES`], and a
    /// quarter more for padding.
    pub(crate) exchanged: DType,
    pub(crate) room: usize,
    /// Code that may use `team.cuh`, and is included once.
    pub(crate) header: &'static str,
    /// Defines the struct `Step`, as `lines.cuh` describes it.
    pub(crate) definition: String,
}

/// What the lines of a block may take. A quarter of a multiprocessor's registers, and in two halves it passes through the
/// shared memory that every device has.
pub(crate) const HELD_BYTES: usize = 64 << 10;
