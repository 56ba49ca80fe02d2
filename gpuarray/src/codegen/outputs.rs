//! The generated code that computes a thread's outputs and stores them.

use super::body::{Body, Known};
use super::scope::{Scope, axis_name};
use crate::dispatch::PACK_BYTES;
use crate::plan::{Kernel, Kind, Output, Packing, Skeleton};
use std::fmt::Write;

/// Whether the output is stored by its loop, at each step.
fn is_stacked(kernel: &Kernel, output: &Output) -> bool {
    matches!(kernel.values[output.value].kind, Kind::Stacked(_))
}

impl Body<'_> {
    pub(super) fn outputs(&mut self, known: Known) -> String {
        let (values, outputs, mut members) = (&self.kernel.values, &self.kernel.outputs, String::new());
        let is_flat = self.schedule.loads.packing == Packing::Flat;
        let statements = Scope::new(self, known).for_lanes(|scope| {
            if is_flat {
                scope.line("Index own[RANK];");
                scope.line("locate<RANK>(p.axes, at[RANK - 1] + k, own);");
            }
            for (n, output) in outputs.iter().enumerate() {
                let value = scope.value(output.value);
                if is_stacked(scope.body.kernel, output) {
                    continue;
                }
                scope.assign(&format!("out.y{n}.lane[k]"), &value);
                let _ = writeln!(members, "    Pack<{}, V> y{n};", values[output.value].dtype.stored_name());
                if let Some(indexed) = output.indexed {
                    let index = scope.checked_index(indexed.index, indexed.extent, indexed.mode.blame);
                    scope.assign(&format!("out.index{n}"), &index);
                    let _ = writeln!(members, "    i64 index{n};");
                }
            }
        });
        let stores = match self.schedule.skeleton {
            Skeleton::Scatter { .. } | Skeleton::ScatterStrips { .. } => self.scatter_target(),
            _ => self.stores(),
        };
        format!(
            "template <int V>
struct Outputs {{
{members}}};

template <int V, class In>
DEVICE Outputs<V> compute(const Params& p, const Index* at, const In& in, const Given& given) {{
    Outputs<V> out;
{statements}    return out;
}}

{stores}"
        )
    }

    /// How far an output's element lies from its first, if its index is `index`.
    fn offset(&mut self, output: &Output, index: &str) -> String {
        let size = self.kernel.values[output.value].dtype.size();
        let offset = format!("({})", self.parameters.offset(&output.to.at, size, axis_name));
        match output.indexed {
            Some(indexed) => {
                format!("{offset} + {index} * {}", self.parameters.number("stride", indexed.stride / size as i64))
            }
            None => offset,
        }
    }

    fn scatter_target(&mut self) -> String {
        let output = &self.kernel.outputs[0];
        let dtype = self.kernel.values[output.value].dtype;
        let (destination, offset) = (self.parameters.destination(&output.to, dtype), self.offset(output, "index"));
        let combine = output.indexed.and_then(|by| by.mode.combine.device()).expect("these skeletons combine");
        format!(
            "typedef {} Bin;\ntypedef {combine} Combine;\nDEVICE Bin* output(const Params& p) {{ return {destination}; }}\n\
             DEVICE Bin* target(const Params& p, const Index* at, i64 index, Bin* first) {{ return first + {offset}; }}\n",
            dtype.stored_name()
        )
    }

    fn stores(&mut self) -> String {
        let (outputs, mut stores, mut n) = (&self.kernel.outputs, String::new(), 0);
        let stores_ragged = self.schedule.loads.packing == Packing::Ragged && self.kernel.writes_elements();
        while let Some(output) = outputs.get(n) {
            if is_stacked(self.kernel, output) {
                n += 1;
                continue;
            }
            let (dtype, together) = (self.kernel.values[output.value].dtype, self.interleaved(&outputs[n..]));
            let destination = self.parameters.destination(&output.to, dtype);
            let address = format!("{destination} + {}", self.offset(output, &format!("out.index{n}")));
            let _ = match output.indexed.map(|indexed| indexed.mode.combine.device()) {
                Some(Some(combine)) => {
                    writeln!(stores, "    if (out.index{n} >= 0) {combine}::into({address}, out.y{n}.lane[0]);")
                }
                Some(None) => writeln!(stores, "    if (out.index{n} >= 0) store_pack({address}, out.y{n});"),
                None if stores_ragged => writeln!(stores, "    ragged::store({address}, out.y{n}, shift);"),
                None if together == 1 => writeln!(stores, "    store_pack({address}, out.y{n});"),
                None => {
                    let lanes: Vec<String> = (n..n + together).map(|n| format!("out.y{n}.lane[0]")).collect();
                    let pack = format!("Pack<{}, {together}>{{{{{}}}}}", dtype.stored_name(), lanes.join(", "));
                    writeln!(stores, "    store_pack({address}, {pack});")
                }
            };
            n += together;
        }
        format!(
            "template <int V>\n\
             DEVICE void store(const Params& p, const Index* at, const Outputs<V>& out, int shift = 0) {{\n{stores}}}\n"
        )
    }

    /// How many of the first outputs lie side by side and go out in one instruction, as in a stack along the last axis.
    fn interleaved(&self, outputs: &[Output]) -> usize {
        let (first, dtype) = (&outputs[0].to, self.kernel.values[outputs[0].value].dtype);
        if self.schedule.loads.lanes > 1 || !dtype.size().is_power_of_two() {
            return 1;
        }
        let follows = |&(number, output): &(usize, &Output)| {
            let is_next = output.to.at.offset == first.at.offset + (number * dtype.size()) as i64;
            let is_alike = output.to.place == first.place && output.to.at.terms() == first.at.terms();
            is_next && is_alike && output.indexed.is_none() && self.kernel.values[output.value].dtype == dtype
        };
        let most = self.kernel.alignment(first, None).min(PACK_BYTES) / dtype.size();
        1 << outputs.iter().enumerate().take_while(follows).count().min(most).max(1).ilog2()
    }

    /// Ragged packs are laid so that those of the first output are aligned.
    pub(super) fn settle(&mut self) -> String {
        if self.schedule.loads.packing != Packing::Ragged || !self.kernel.writes_elements() {
            return "\nDEVICE int settle(const Params& p, Index* at) { return 0; }\n".into();
        }
        let (output, along) = (&self.kernel.outputs[0], self.kernel.lane_var());
        let dtype = self.kernel.values[output.value].dtype;
        let destination = self.parameters.destination(&output.to, dtype);
        let row = self.parameters.offset(&output.to.at, dtype.size(), |var| axis_name(var).filter(|_| var != along));
        format!(
            "\nDEVICE int settle(const Params& p, Index* at) {{\n    \
             return ragged::settle<LANES>({destination} + ({row}), p.width, at[RANK - 1]);\n}}\n"
        )
    }
}
