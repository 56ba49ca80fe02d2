//! Groups outputs into kernels, so that overwriting an input acts as if every value had been computed first.

use super::affine::{Access, Var, Vars};
use super::kernel::{Kernel, Output, Sharing};
use super::value::{Kind, access_weight};
use super::{Plan, Step};
use crate::dispatch::Place;
use crate::expr::Bounds;
use crate::layout::{Shape, count};

/// The most that one kernel holds. It keeps the parameters under the 4,096 bytes that every driver takes, and a
/// compilation near a second at worst.
pub(super) const MAX_WEIGHT: usize = 256;

type Shaped = (Shape, Output);

impl Plan {
    pub(super) fn write_all(&mut self, outputs: Vec<Shaped>) {
        let mut groups = self.grouped(outputs);
        let mut copies = Vec::new();
        for group in 0..groups.len() {
            let (shape, mut outputs) = std::mem::take(&mut groups[group]);
            for output in outputs.iter_mut().filter(|output| matches!(output.to.place, Place::Input(_))) {
                let mut later = groups[group + 1..].iter().flat_map(|(_, outputs)| outputs).flat_map(Output::roots);
                if later.any(|id| self.reads(id, output.to.place)) {
                    copies.push(self.divert(&shape, output));
                }
            }
            copies.extend(self.write(&shape, outputs));
        }
        if !copies.is_empty() {
            self.write_all(copies);
        }
    }

    fn grouped(&self, outputs: Vec<Shaped>) -> Vec<(Shape, Vec<Output>)> {
        let mut groups: Vec<(Shape, Vec<Output>)> = Vec::new();
        let mut latest = foldhash::HashMap::<Shape, usize>::default();
        for (shape, output) in outputs {
            if count(&shape) == 0 {
                continue;
            }
            let fits = |&group: &usize| {
                let joined = || groups[group].1.iter().chain([&output]);
                let stores: usize = joined().map(|output| access_weight(&output.to.at)).sum();
                stores + self.values.weight(joined().flat_map(Output::roots)) <= MAX_WEIGHT
            };
            match latest.get(&shape).copied().filter(fits) {
                Some(group) => groups[group].1.push(output),
                None => {
                    latest.insert(shape.clone(), groups.len());
                    groups.push((shape, vec![output]));
                }
            }
        }
        groups
    }

    /// One kernel, after those that it needs. Returns the copies that must follow it.
    fn write(&mut self, shape: &[usize], outputs: Vec<Output>) -> Vec<Shaped> {
        let mut kernel = Kernel { kept: Var::all(shape), reduced: Vars::new(), outputs, sharing: Sharing::None };
        self.place_folds(&mut kernel);
        let clobbering: Vec<bool> = kernel.outputs.iter().map(|output| self.clobbers(&kernel, output)).collect();
        let diverted = kernel.outputs.iter_mut().zip(clobbering).filter(|(_, clobbers)| *clobbers);
        let copies = diverted.map(|(output, _)| self.divert(shape, output)).collect();
        self.arrange_axes(&mut kernel);
        let schedule = self.schedule(&kernel);
        self.steps.push(Step::Generated(Box::new(kernel), schedule));
        copies
    }

    /// Sends an output to a temporary, and returns the copy from there to where it was going.
    fn divert(&mut self, shape: &[usize], output: &mut Output) -> Shaped {
        let dtype = self.values[output.value].dtype;
        let temporary = self.allocate_dense(shape, dtype);
        let load = self.values.add(Kind::Load(temporary.clone()), dtype, &[]);
        (Shape::from_slice(shape), Output::new(load, std::mem::replace(&mut output.to, temporary)))
    }

    /// Whether one thread could write an element that another has yet to read.
    fn clobbers(&self, kernel: &Kernel, output: &Output) -> bool {
        let all = self.values.all(kernel.roots());
        // Spare threads of a resident kernel read along with others, and must not meet a new value as an index.
        let spare_readers = matches!(kernel.sharing, Sharing::Resident { .. })
            && all.iter().any(|&id| matches!(self.values[id].kind, Kind::Gather { bounds: Bounds::Checked, .. }));
        let size = self.values[output.value].dtype.size();
        let bytes = |access: &Access, size: usize| {
            let (low, high) = access.at.range();
            low..high + size as i64
        };
        all.iter().map(|&id| &self.values[id]).any(|value| match &value.kind {
            Kind::Gather { access, .. } => access.place == output.to.place,
            Kind::Load(access) if access.place == output.to.place => {
                let (read, written) = (bytes(access, value.dtype.size()), bytes(&output.to, size));
                let same_index = *access == output.to && value.dtype.size() == size && !spare_readers;
                !same_index && read.start < written.end && written.start < read.end
            }
            _ => false,
        })
    }
}
