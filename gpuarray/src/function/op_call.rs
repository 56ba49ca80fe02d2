//! What the rule of an [`Op`](super::Op) decides.

use crate::layout::Shape;
use cuda_safe::{ArgList, Args, Launch};
use std::fmt;

type Push = Box<dyn Fn(&mut ArgList<'_>) + Send + Sync>;

/// One launch of an [`Op`](super::Op)'s kernel: its grid, the shapes of its outputs and its remaining arguments.
#[must_use]
pub struct OpCall {
    pub(super) launch: Launch,
    pub(super) outputs: Vec<Output>,
    pub(super) strided: Vec<usize>,
    pub(super) values: Vec<Push>,
}

#[derive(Debug, Hash)]
pub(super) struct Output {
    pub(super) shape: Shape,
    pub(super) zeroed: bool,
}

impl OpCall {
    /// With no outputs yet.
    pub fn new(launch: Launch) -> Self {
        Self { launch, outputs: Vec::new(), strided: Vec::new(), values: Vec::new() }
    }

    /// Adds the next output, which is row-major. What the kernel leaves unwritten is unspecified.
    pub fn output(mut self, shape: impl AsRef<[usize]>) -> Self {
        self.outputs.push(Output { shape: shape.as_ref().into(), zeroed: false });
        self
    }

    /// [`output`](Self::output) that is filled with zeros first, for a kernel that adds to it.
    pub fn zeroed_output(mut self, shape: impl AsRef<[usize]>) -> Self {
        self.outputs.push(Output { shape: shape.as_ref().into(), zeroed: true });
        self
    }

    /// Passes input number `input`, counted from 0, in whatever layout it has, so that a view is not copied.
    ///
    /// The kernel gets the pointer to its element at index zero, then one `long long` for each axis: the stride in
    /// elements. That can be negative, and is 0 along an axis that is broadcast or has length 1.
    #[doc(alias = "with_strides")]
    pub fn strided(mut self, input: usize) -> Self {
        self.strided.push(input);
        self
    }

    /// Adds arguments that follow the outputs: a number, a struct in [`cuda_safe::Value`], or a tuple of them.
    pub fn args(mut self, values: impl Args + Copy + Send + Sync + 'static) -> Self {
        self.values.push(Box::new(move |list| list.push(values)));
        self
    }
}

impl fmt::Debug for OpCall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("OpCall");
        fields.field("launch", &self.launch).field("outputs", &self.outputs).field("strided", &self.strided);
        fields.finish_non_exhaustive()
    }
}
