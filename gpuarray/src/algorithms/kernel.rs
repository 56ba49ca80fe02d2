//! Puts a hand-written kernel together with its types, constants and parameters.

use crate::codegen::Source;
use crate::dispatch::{Arguments, Dispatch, Geometry};

/// Threads that run in step.
pub(super) const WARP: usize = 32;

/// Talk between the blocks of one launch.
pub(super) const MAILBOX: &str = include_str!("mailbox.cuh");

/// What differs between launches of one piece of device code.
pub(super) struct Kernel<'a> {
    pub(super) entry: &'static str,
    /// Definitions that the code builds on.
    pub(super) source: Source,
    /// Built in, so each set of values is compiled anew. No length belongs here.
    pub(super) constants: &'a [(&'a str, usize)],
    pub(super) code: &'a [&'a str],
}

impl Kernel<'_> {
    pub(super) fn launch(self, geometry: Geometry, arguments: Arguments) -> Dispatch {
        let Self { entry, mut source, constants, code } = self;
        // A namespace keeps our names apart from those in a user's preamble.
        source.push("namespace algorithm {\n");
        let constants = constants.iter().map(|(name, value)| format!("constexpr int {name} = {value};\n"));
        source.push(&constants.collect::<String>());
        source.push(&arguments.declaration());
        code.iter().for_each(|part| source.push(part));
        source.push("}  // namespace algorithm\n");
        Dispatch { entry, source: source.finish(), geometry, arguments }
    }
}
