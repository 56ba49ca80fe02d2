//! Puts a hand-written kernel together with its types, constants and parameters.

use crate::codegen::Source;
use crate::dispatch::{Arguments, DeviceFacts, Dispatch, Geometry};
use crate::dtype::{DType, class};

/// Talk between the blocks of one launch.
pub(crate) const MAILBOX: &str = include_str!("mailbox.cuh");

/// Whether threads should work alone on an array of `count` elements, and not as warps.
///
/// On the emulator each warp operation costs a switch between coroutines, which makes a GPU's scans and sorts some
/// fifty times slower than plain loops. Small arrays take them all the same, so that tests run what a GPU would.
pub(super) fn threads_work_alone(facts: DeviceFacts, count: usize) -> bool {
    facts.serial && count > 1 << 16
}

/// What differs between launches of one piece of device code.
pub(crate) struct KernelTemplate<'a> {
    pub(crate) entry: &'static str,
    /// Definitions that the code builds on.
    pub(crate) source: Source,
    /// Built in, so each set of values is compiled anew. No length belongs here.
    pub(crate) constants: &'a [(&'a str, usize)],
    pub(crate) code: &'a [&'a str],
}

impl KernelTemplate<'_> {
    pub(crate) fn launch(self, geometry: Geometry, arguments: Arguments) -> Dispatch {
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

/// Defines `Value` as `dtype`, `Sum` as the type in which its products add up, and `products.cuh` for those.
pub(crate) fn products(dtype: DType) -> Source {
    let mut source = Source::new([dtype]);
    let (value, sum) = (dtype.name(), sum_of_products(dtype).name());
    source.push(&format!("typedef {value} Value;\ntypedef {sum} Sum;\n"));
    source.push(include_str!("products.cuh"));
    source
}

/// `f32` for halves. Integers add up unsigned, where overflow wraps.
pub(crate) fn sum_of_products(dtype: DType) -> DType {
    match dtype.size() {
        _ if dtype.is(class::INEXACT) => dtype.widened(),
        8 => DType::U64,
        _ => DType::U32,
    }
}
