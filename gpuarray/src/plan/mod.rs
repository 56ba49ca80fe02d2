//! The planner: a pure function from an expression's structure and a device's facts to a list of kernels.
//!
//! | stage | file |
//! | --- | --- |
//! | Nodes become values, views vanish into addresses, and what is too big for a kernel is cut | `lower` |
//! | Values with one shape are grouped into kernels, with care for outputs that are also read | `outputs` |
//! | Each reduction runs in one thread, across threads, or in a kernel of its own | `folds` |
//! | Axes are sorted by stride and merged | `axes` |
//! | The skeleton, vector width and launch shape are chosen | `schedule` |

mod affine;
mod axes;
mod folds;
mod kernel;
mod lower;
mod outputs;
mod schedule;
mod temporaries;
mod value;

pub(crate) use affine::{Access, Affine, Var, count};
pub(crate) use folds::BUILT_IN_EXTENT;
pub(crate) use kernel::{Kernel, Packing, Schedule, Skeleton};
pub(crate) use schedule::INDEX_ROOM;
pub(crate) use value::{Id, Kind, Values};

use crate::dispatch::{Callout, DeviceFacts, Dispatch, PACK_BYTES, Place};
use crate::expr::{Graph, Recorder};
use foldhash::HashMap;

pub(crate) enum Step {
    Generated(Box<Kernel>, Schedule),
    Written(Dispatch),
    Callout(Callout),
    /// Fills a fresh place with zeros.
    Clear(usize),
}

pub(crate) struct Plan {
    pub(crate) values: Values,
    pub(crate) steps: Vec<Step>,
    /// The size in bytes of each [`Place::Fresh`].
    pub(crate) fresh: Vec<usize>,
    /// For each root that has no target, the fresh place that holds it in row-major order.
    pub(crate) results: Vec<usize>,
    pub(crate) facts: DeviceFacts,
    misalignments: Vec<u8>,
    /// Values, in terms of their own axes, that an earlier kernel has stored.
    stored: HashMap<Id, Place>,
}

pub(crate) fn plan(graph: &Graph<'_>, facts: DeviceFacts) -> Plan {
    let mut plan = Plan {
        values: Values::default(),
        steps: Vec::new(),
        fresh: Vec::new(),
        results: Vec::new(),
        facts,
        misalignments: graph.misalignments.clone(),
        stored: HashMap::default(),
    };
    lower::lower(graph, &mut plan);
    plan
}

impl Plan {
    /// The largest power of two, up to 16, that divides the address whenever `along` is 0.
    pub(crate) fn alignment(&self, access: &Access, along: Option<Var>) -> usize {
        let start = if let Place::Input(input) = access.place { self.misalignments[input].into() } else { 0 };
        let strides = access.at.terms().iter().filter(|term| Some(term.0) != along).map(|term| term.1);
        1 << strides.fold(16 | (start + access.at.offset), |bits, stride| bits | stride).trailing_zeros()
    }

    /// Whether each pack of `bytes` along `along` starts at a multiple of its size, or of the widest access.
    pub(crate) fn is_aligned(&self, access: &Access, along: Var, bytes: usize) -> bool {
        self.alignment(access, Some(along)) >= bytes.min(PACK_BYTES)
    }

    /// Whether elements of `size` bytes lie in row-major order of `vars`, from a multiple of `alignment` bytes.
    fn is_dense(&self, access: &Access, vars: &[Var], size: usize, alignment: usize) -> bool {
        let start = Access { place: access.place, at: Affine::new(access.at.offset, []) };
        access.at.terms() == Affine::row_major(vars, size).terms() && self.alignment(&start, None) >= alignment
    }

    fn allocate_fresh(&mut self, bytes: usize) -> usize {
        self.fresh.push(bytes);
        self.fresh.len() - 1
    }
}

impl Recorder for Plan {
    fn facts(&self) -> DeviceFacts {
        self.facts
    }

    fn allocate(&mut self, bytes: usize) -> Place {
        Place::Fresh(self.allocate_fresh(bytes))
    }

    fn zeroed(&mut self, bytes: usize) -> Place {
        let fresh = self.allocate_fresh(bytes);
        self.steps.push(Step::Clear(fresh));
        Place::Fresh(fresh)
    }

    fn dispatch(&mut self, dispatch: Dispatch) {
        self.steps.push(Step::Written(dispatch));
    }

    fn call_out(&mut self, callout: Callout) {
        self.steps.push(Step::Callout(callout));
    }
}
