//! Assembles a translation unit with only the headers that it needs, since every line costs compile time.

use crate::dtype::DType;
use std::fmt::Write;

/// Each header, after those that it uses, with the name by which code asks for it.
const HEADERS: &[(&str, &str)] = &[
    ("num::", include_str!("device/numeric.cuh")),
    ("half_math::", include_str!("device/half_math.cuh")),
    ("special::", include_str!("device/special.cuh")),
    ("polygamma::", include_str!("device/polygamma.cuh")),
    ("cx::", include_str!("device/complex_math.cuh")),
    ("rng::", include_str!("../random/random.cuh")),
    ("variate::", include_str!("../random/variates.cuh")),
    ("roots::", include_str!("../fft/roots.cuh")),
    ("reduce::", include_str!("device/reducers.cuh")),
    ("reduce::Deviations", include_str!("device/deviations.cuh")),
    ("ragged::", include_str!("device/ragged.cuh")),
    ("edge::", include_str!("device/edge.cuh")),
    ("indices::", include_str!("device/bad_index.cuh")),
    ("condition::", include_str!("device/condition.cuh")),
    ("sweep::", include_str!("device/sweep_parts.cuh")),
    ("tuple::", include_str!("device/tuple.cuh")),
    ("atomic::", include_str!("device/atomic.cuh")),
    ("atomic::Extreme", include_str!("device/extremes.cuh")),
];

pub(crate) struct Source {
    text: String,
    included: [bool; HEADERS.len()],
}

impl Source {
    /// The prelude, and the definitions of `dtypes`.
    pub(crate) fn new(dtypes: impl IntoIterator<Item = DType>) -> Self {
        let mut source = Self { text: include_str!("device/prelude.cuh").into(), included: Default::default() };
        let mut defined = Vec::new();
        for dtype in dtypes {
            let family = match dtype {
                DType::BF16 => DType::F16,
                DType::ComplexF64 => DType::ComplexF32,
                other => other,
            };
            if defined.contains(&family) {
                continue;
            }
            defined.push(family);
            match family {
                DType::F16 => source.push(include_str!("device/half.cuh")),
                DType::ComplexF32 => source.push(include_str!("device/complex.cuh")),
                DType::Opaque(size) => {
                    let (name, width) = (dtype.name(), dtype.alignment());
                    let _ = writeln!(source.text, "typedef Pack<Word<{width}>::Type, {}> {name};", size / width);
                }
                _ => {}
            }
        }
        source
    }

    /// Appends `code`, after any header that it names for the first time.
    pub(crate) fn push(&mut self, code: &str) {
        for (number, (namespace, header)) in HEADERS.iter().enumerate() {
            if code.contains(namespace) && !std::mem::replace(&mut self.included[number], true) {
                self.push(header);
            }
        }
        self.text.push('\n');
        self.text.push_str(code);
    }

    pub(crate) fn finish(self) -> String {
        self.text
    }
}
