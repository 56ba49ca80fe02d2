//! Fused loads and stores, for algorithms that work [along lines](crate::expr::Algorithm::along_lines).
//!
//! | file | job |
//! | --- | --- |
//! | `fuse` | After `partition`: joins a call to the group that makes its operand, and to the one that uses its result |
//! | `result_access` | Whether a group reads each element of a result once, so that the thread which holds it can do the work |
//! | `lower` | The joined groups as sections of one kernel, over the same axes |
//! | `partial_totals` | Reductions in the last section, which leave partial results |

mod partial_totals;
mod fuse;
mod lower;
mod result_access;

pub(super) use fuse::{Chain, fuse};
pub(super) use lower::lower;

use super::affine::Vars;
use super::kernel::Kernel;
use super::value::Id;
use crate::expr::{AlongLines, Reducer};
use std::rc::Rc;

/// One kernel: a section, then a step and another section any number of times.
pub(crate) struct LineKernel {
    pub(crate) steps: Vec<Rc<AlongLines>>,
    pub(crate) sections: Vec<Section>,
    /// The axes that tell lines apart, of which there is at least one.
    pub(crate) batch: Vars,
    /// For the loads and for the stores, whether neighbouring lines lie closer than neighbouring elements of a line.
    pub(crate) across: [bool; 2],
    /// Where the last section's part of the line starts, unless it takes all.
    pub(crate) crop: Option<usize>,
    /// For each axis of the batch and for the line, the index that the last section has first, if it is rolled.
    pub(crate) rolls: Vec<Option<usize>>,
    pub(crate) partial_totals: Option<PartialTotals>,
}

/// Elementwise work over the batch and a line. Only the last section's outputs are stored; any other has one, which is the
/// operand of its step.
pub(crate) struct Section {
    pub(crate) kernel: Kernel,
    /// The load that stands for the result of the step before.
    pub(crate) held: Option<Id>,
}

/// How a thread reduces the outputs of the last section before it stores them.
pub(crate) struct PartialTotals {
    /// One for each output.
    pub(crate) reducers: Vec<&'static Reducer>,
    /// An axis of the batch, and the number of teams that share it.
    pub(crate) axis: Option<(usize, usize)>,
    /// Each thread has one partial result for all that it holds of a line.
    pub(crate) takes_line: bool,
}

impl LineKernel {
    pub(crate) fn last(&self) -> &Section {
        &self.sections[self.steps.len()]
    }

    /// How many teams there are along each axis of the batch.
    pub(crate) fn teams(&self) -> Vec<usize> {
        let mut extents: Vec<usize> = self.batch.iter().map(|var| var.extent).collect();
        if let Some((axis, parts)) = self.partial_totals.as_ref().and_then(|partial_totals| partial_totals.axis) {
            extents[axis] = parts;
        }
        extents
    }
}
