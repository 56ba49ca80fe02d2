//! Expression nodes that bring their own kernels: scans, sorts, matrix products, and a user's operations.

use super::{AlongLines, Backward, ExprOp, Loop, Term, derivative};
use crate::Result;
use crate::dispatch::{Callout, DeviceFacts, Dispatch, Place, Pointer};
use crate::dtype::DType;
use crate::layout::{Shape, count};
use smallvec::SmallVec;
use std::fmt::Debug;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

/// An array in the memory of a plan.
#[derive(Clone, Debug)]
pub(crate) struct Tensor {
    /// The element whose indices are all 0.
    pub(crate) pointer: Pointer,
    pub(crate) dtype: DType,
    pub(crate) shape: Shape,
    /// In elements. They may be negative, and are 0 along an axis that is broadcast or has length 1.
    pub(crate) strides: SmallVec<[i64; 4]>,
}

impl Tensor {
    pub(crate) fn dense(pointer: Pointer, dtype: DType, shape: &[usize]) -> Self {
        let stride = |axis: usize| if shape[axis] > 1 { count(&shape[axis + 1..]) as i64 } else { 0 };
        Self { pointer, dtype, shape: Shape::from_slice(shape), strides: (0..shape.len()).map(stride).collect() }
    }
}

/// The plan under construction, as an [`Algorithm`] sees it.
pub(crate) trait Recorder {
    fn facts(&self) -> DeviceFacts;
    /// Memory with unspecified contents, which lives from its first use to its last.
    fn allocate(&mut self, bytes: usize) -> Place;
    /// Fills what [`allocate`](Self::allocate) gave with zeros.
    fn clear(&mut self, place: Place);
    fn dispatch(&mut self, dispatch: Dispatch);
    fn call_out(&mut self, callout: Callout);

    /// Only a whole plan can hold a loop.
    fn add_loop(&mut self, looped: &Loop, _: &Call) -> Result<()> {
        Err(crate::Error::unsupported(format!("{}: a loop cannot be recorded here", looped.name)))
    }

    fn zeroed(&mut self, bytes: usize) -> Place {
        let place = self.allocate(bytes);
        self.clear(place);
        place
    }
}

/// 1 or a scalar of the expression, which is not zero, or the negative of either.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Factor {
    pub(crate) scalar: Option<usize>,
    pub(crate) is_negated: bool,
}

/// What an algorithm does to its result before it stores it: `scale * result + factor * addend`, then the maximum of
/// that and zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Epilogue {
    pub(crate) scale: Factor,
    pub(crate) addend: Option<Factor>,
    pub(crate) relu: bool,
}

/// The arrays of one call. Each is row-major at a multiple of 16 bytes, or in a layout that the algorithm accepts.
#[derive(Debug, Default)]
pub(crate) struct Call {
    pub(crate) operands: Vec<Tensor>,
    /// Not all are empty. None shares memory with an operand, but the one result may be the addend itself.
    pub(crate) results: Vec<Tensor>,
    pub(crate) epilogue: Epilogue,
    /// In the shape of the result.
    pub(crate) addend: Option<Tensor>,
    /// A loop's scalars are not among its operands. Each has its position there, its slot, and whether it is zero, if known.
    pub(crate) scalars: Vec<(usize, usize, Option<bool>)>,
    /// Why a loop does not run in one kernel.
    pub(crate) refusal: &'static str,
}

/// The part that an array has in a call.
#[derive(Clone, Copy)]
pub(crate) enum Role<'s> {
    /// Its number, and the shapes of all operands.
    Operand(usize, &'s [Shape]),
    Addend,
    /// An array of the user's, in place of new memory.
    Result,
}

pub(crate) trait Algorithm: DynHash + Debug + Send + Sync {
    /// For `explain` and for errors.
    fn name(&self) -> &str;

    /// Records kernels that fill the results and leave the operands as they are. What it records may depend only on its
    /// arguments and on what `self` hashes, because plans are cached under those.
    fn record(&self, plan: &mut dyn Recorder, call: &Call) -> Result<()>;

    /// The results, if its node is not the one result. The node then has no value, and [`Term::output`] gives each.
    fn outputs(&self) -> Vec<(DType, Shape)> {
        Vec::new()
    }

    /// Whether it can work on an array as it lies. If not, it gets a row-major copy.
    fn accepts(&self, _: DeviceFacts, _: Role<'_>, _: &Tensor) -> bool {
        false
    }

    /// Whether applying the epilogue itself, with operands of these shapes, costs less than a separate pass. `is_bias`
    /// says that the addend is one row.
    fn fuses(&self, _: DeviceFacts, _operands: &[Shape], _: DType, _: &Epilogue, _is_bias: bool) -> bool {
        false
    }

    /// If each index along this axis of its result is computed apart from the others, the operands that have the axis too,
    /// counted from their last. A slice of the result then takes only that slice of them.
    fn independent_axis(&self, _axis: usize, _rank: usize) -> Option<&'static [usize]> {
        None
    }

    fn as_loop(&self) -> Option<&Loop> {
        None
    }

    /// Its device code, if it works on each line of its one operand in registers. The planner then generates the kernel, with
    /// the work before and after fused into its loads and stores, and never calls [`record`](Self::record).
    fn along_lines(&self, _: DeviceFacts) -> Option<AlongLines> {
        None
    }

    /// For an algorithm whose last operand is the same result composed of other nodes: whether to use that instead of
    /// the call. If not, the call does not get that operand.
    fn prefers_composed(&self, _: DeviceFacts) -> Option<bool> {
        None
    }

    /// Whether equal operands always give equal results, so that one call can stand for two.
    fn is_pure(&self) -> bool {
        true
    }

    /// The cotangent of each operand, in its shape and dtype. `None`, or no entry, is zero. See [`derivative`].
    fn gradient(&self, _: &Backward<'_>) -> Result<Vec<Option<Term>>> {
        Err(derivative::no_rule(self.name()))
    }

    /// Whether it is a product of matrices of these shapes that is quicker as a fused reduction.
    fn is_small_product(&self, _: DeviceFacts, _left: &[usize], _right: &[usize], _result: &[usize], _: DType) -> bool {
        false
    }

    /// Whether its last two operands are calls on the same operands, of which the second has the outputs of the first and
    /// then more. A plan then makes only the second.
    fn supersedes(&self) -> bool {
        false
    }

    /// Whether its outputs are just its first operands, so that no plan calls it.
    fn is_transparent(&self) -> bool {
        false
    }
}

impl ExprOp {
    pub(crate) fn algorithm(algorithm: impl Algorithm + 'static) -> Self {
        Self::Algorithm(Arc::new(algorithm))
    }
}

impl Term {
    /// One of the [`outputs`](Algorithm::outputs) of this node, or the error that stands in its place.
    pub(crate) fn output(&self, number: usize) -> Self {
        let Self::Node(node) = self else { return self.clone() };
        let ExprOp::Algorithm(algorithm) = &node.op else { unreachable!("only an algorithm has outputs") };
        let (dtype, shape) = &algorithm.outputs()[number];
        Self::node(ExprOp::Output(number), *dtype, shape, [self.clone()])
    }

    /// Each of the outputs of this node, which is an algorithm.
    pub(crate) fn all_outputs(&self) -> Vec<Self> {
        let Self::Node(node) = self else { return Vec::new() };
        let ExprOp::Algorithm(algorithm) = &node.op else { unreachable!("only an algorithm has outputs") };
        let output = |(number, (dtype, shape)): (usize, (DType, Shape))| {
            Self::node(ExprOp::Output(number), dtype, &shape, [self.clone()])
        };
        algorithm.outputs().into_iter().enumerate().map(output).collect()
    }
}

/// [`Hash`] for trait objects.
pub(crate) trait DynHash {
    fn dyn_hash(&self, state: &mut dyn Hasher);
}

impl<T: Hash + 'static> DynHash for T {
    fn dyn_hash(&self, mut state: &mut dyn Hasher) {
        std::any::type_name::<T>().hash(&mut state);
        self.hash(&mut state);
    }
}

impl Hash for dyn Algorithm {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.dyn_hash(state);
    }
}
