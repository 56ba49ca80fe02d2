//! Expression nodes that launch a user's kernel, which may have several results.

use super::algorithm::DynHash;
use super::{Op, Recorder, Spaced, Term};
use crate::dispatch::Place;
use crate::dtype::DType;
use std::fmt::Debug;
use std::hash::{Hash, Hasher};

pub(crate) trait Custom: DynHash + Debug + Send + Sync {
    /// Whether it reads this operand in any layout. If not, the operand is row-major, at a multiple of 16 bytes.
    fn is_strided(&self, operand: usize) -> bool;

    fn shape(&self, output: usize) -> &[usize];

    /// As [`Algorithm::record`](super::Algorithm::record). Returns the place that it allocates for each output.
    fn record(&self, plan: &mut dyn Recorder, operands: &[Spaced]) -> Vec<Place>;
}

impl Hash for dyn Custom {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.dyn_hash(state);
    }
}

impl Term {
    /// Output `number` of this [`Op::Custom`], or the error that stands in its place.
    pub(crate) fn output(&self, number: usize, dtype: DType) -> Self {
        match self {
            Self::Node(node) => {
                let Op::Custom(custom) = &node.op else { unreachable!("only a custom operation has outputs") };
                Self::node(Op::Output(number), dtype, custom.shape(number), [self.clone()])
            }
            failed => failed.clone(),
        }
    }
}
