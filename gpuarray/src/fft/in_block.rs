//! The transform of lines that fit a block, as device code that the planner fuses with its neighbours.

use super::{Kind, lengths};
use crate::Result;
use crate::dispatch::DeviceFacts;
use crate::dtype::DType;
use crate::expr::{Algorithm, AlongLines, Call, Holding, Recorder, Role, Tensor};
use num_complex::Complex64;
use std::f64::consts::FRAC_PI_2;
use std::fmt::Write;

/// With no scaling.
#[derive(Debug, Hash)]
pub(super) struct InBlock {
    pub(super) kind: Kind,
    pub(super) axis: usize,
    /// The complex numbers that are transformed: half as many as a real line has.
    pub(super) len: usize,
    pub(super) complex: DType,
    /// A short axis that is transformed too, in the same direction, and its length.
    pub(super) bundle: Option<(usize, usize)>,
}

/// `exp(-2 pi i k / order)`, exact at the quarter turns.
fn root(k: usize, order: usize) -> Complex64 {
    let quarter = (8 * k + order) / (2 * order);
    let near = Complex64::cis(-FRAC_PI_2 * ((4 * k) as f64 - (quarter * order) as f64) / order as f64);
    (0..quarter).fold(near, |z, _| Complex64::new(z.im, -z.re))
}

impl InBlock {
    /// A struct whose `get()` gives the values.
    fn table(&self, name: &str, values: impl Iterator<Item = Complex64>) -> String {
        let (real, mut text) = (self.complex.real().name(), String::new());
        for z in values {
            let _ = match self.complex {
                DType::ComplexF32 => writeln!(text, "{:?}f,{:?}f,", z.re as f32, z.im as f32),
                _ => writeln!(text, "{:?},{:?},", z.re, z.im),
            };
        }
        format!(
            "__device__ __align__(16) const {real} {name}_parts[] = {{\n{text}0}};\n\
             struct {name} {{\n    static DEVICE const Complex<{real}>* get() {{ \
             return reinterpret_cast<const Complex<{real}>*>({name}_parts); }}\n}};\n"
        )
    }
}

impl Algorithm for InBlock {
    fn name(&self) -> &str {
        self.kind.name()
    }

    fn record(&self, _: &mut dyn Recorder, _: &Call) -> Result<()> {
        unreachable!("the planner generates its kernel")
    }

    fn along_lines(&self, _: DeviceFacts) -> Option<AlongLines> {
        let (len, (mut radices, team)) = (self.len, lengths::radices(self.len, self.complex));
        // So the inverse starts from the line as the forward transform leaves it.
        if self.kind.is_inverse() {
            radices.reverse();
        }
        let (first, last) = (radices[0], radices[radices.len() - 1]);
        let (mut twiddles, mut done, mut room) = (Vec::new(), 1, len + 1);
        // As `passes` in `fft.cuh` reads the twiddles and pads the exchanges.
        for &radix in &radices {
            for power in [1, 2, 3, 4, 8, 12].into_iter().filter(|&power| done > 1 && power < radix) {
                twiddles.extend((0..done).map(|k| root(k * power, done * radix)));
            }
            if radix % 2 == 0 && radix > 2 && done < 32 && done * radix < len {
                room = room.max(len + len / radix);
            }
            done *= radix;
        }

        let (real, list) =
            (self.complex.real().name(), radices.iter().map(usize::to_string).collect::<Vec<_>>().join(", "));
        let plain = format!("fft::Plain<{real}, Twiddles, {}, {len}, {last}, {list}>", self.kind.is_inverse());
        let holding = |count: usize| Holding { span: len / count, count, run: 1, has_tail: false };
        let (mut before, mut after) = (holding(first), holding(last));
        let (untangling, step) = match self.kind {
            Kind::Forward | Kind::Inverse => (String::new(), plain),
            Kind::FromReal => {
                (before.run, after.has_tail) = (2, true);
                let roots = (0..after.span).map(|k| root(k, 2 * len) * Complex64::new(0.0, -0.5));
                (self.table("Halves", roots), format!("fft::FromReal<{real}, Halves, {plain}>"))
            }
            Kind::ToReal => {
                (before.has_tail, after.run) = (true, 2);
                let roots = (0..before.span).map(|k| root(k, 2 * len).conj() * Complex64::I);
                (self.table("Halves", roots), format!("fft::ToReal<{real}, Halves, {plain}>"))
            }
        };
        let (bundle, is_inverse) = (self.bundle, self.kind.is_inverse());
        let step = bundle.map_or(step.clone(), |(_, count)| format!("fft::Bundled<{step}, {count}, {is_inverse}>"));
        let definition = format!("{}{untangling}typedef {step} Step;\n", self.table("Twiddles", twiddles.into_iter()));
        let header = include_str!("fft.cuh");
        Some(AlongLines {
            axis: self.axis,
            bundle,
            team,
            before,
            after,
            exchanged: self.complex,
            room,
            header,
            definition,
        })
    }

    fn accepts(&self, _: DeviceFacts, _: Role<'_>, _: &Tensor) -> bool {
        true
    }

    fn independent_axis(&self, axis: usize, _: usize) -> Option<&'static [usize]> {
        (axis != self.axis && self.bundle.is_none_or(|(bundled, _)| axis != bundled)).then_some(&[0])
    }
}
