//! Runs a plan of integers on the host, one element at a time. Nothing is compiled, so a test can try thousands.
//!
//! Each element is written before the next is read, so a kernel that overwrites what it still needs goes wrong.

mod loops;

use crate::dispatch::{Callout, DeviceFacts, Dispatch, Place, Summary};
use crate::dtype::DType;
use crate::expr::{Algorithm, Bindings, Call, Factor, Graph, Job, Recorder, Reducer, Tensor, flatten};
use crate::layout::count;
use crate::plan::{self, Access, Affine, Backend, Id, Kernel, Kind, Schedule, Var};
use crate::{Result, codegen};
use foldhash::HashMap;

pub(super) struct Interpreter {
    facts: DeviceFacts,
    /// The bytes of each place, `None` until they are written, and where in them it starts.
    memory: HashMap<Place, (Vec<Option<u8>>, i64)>,
    scalars: Vec<i64>,
    /// The memory of each input of the plan that is running, which may be a part of a loop.
    inputs: Vec<Place>,
}

/// The new arrays, and then the targets, in row-major order.
pub(super) fn interpret(jobs: &[Job<'_>], facts: DeviceFacts) -> Vec<Vec<i32>> {
    let (mut graph, mut bindings) = (Graph::default(), Bindings::default());
    flatten(jobs, &mut graph, &mut bindings).unwrap();
    let scalars = bindings.scalars.iter().map(|scalar| number(scalar.bytes(), scalar.dtype)).collect();
    let inputs = (0..bindings.inputs.len()).map(Place::Input).collect();
    let mut interpreter = Interpreter { facts, memory: HashMap::default(), scalars, inputs };
    for (input, (storage, start)) in bindings.inputs.iter().enumerate() {
        // SAFETY: any bits are bytes, and nothing writes these meanwhile.
        let bytes: Vec<u8> = unsafe { storage.memory.download(0, storage.memory.bytes()) }.unwrap();
        interpreter.memory.insert(Place::Input(input), (bytes.into_iter().map(Some).collect(), *start as i64));
    }
    let results = plan::plan(&graph, &mut interpreter).unwrap();
    let new = jobs.iter().filter(|job| job.1.is_none()).zip(results);
    let new = new.map(|(job, place)| Tensor::dense(place.into(), DType::I32, job.0.shape().unwrap()));
    let targets = jobs.iter().filter_map(|job| job.1).map(|target| {
        let input = bindings.inputs.iter().position(|input| std::ptr::eq(input.0, &*target.storage)).unwrap();
        let mut tensor = Tensor::dense(Place::Input(input).into(), DType::I32, &target.layout.shape);
        tensor.pointer.offset = target.byte_offset() as i64 - bindings.inputs[input].1 as i64;
        tensor.strides = target.layout.strides.iter().map(|&stride| stride as i64).collect();
        tensor
    });
    let values =
        |tensor: Tensor| indices(&tensor.shape).map(|index| interpreter.element(&tensor, &index) as i32).collect();
    new.chain(targets).map(values).collect()
}

fn number(bytes: &[u8], dtype: DType) -> i64 {
    wrapped(bytes.iter().rev().fold(0, |number, &byte| number << 8 | i64::from(byte)), dtype)
}

fn wrapped(value: i64, dtype: DType) -> i64 {
    let spare = 64 - 8 * dtype.size();
    value << spare >> spare
}

fn indices(shape: &[usize]) -> impl Iterator<Item = Vec<usize>> + use<> {
    let shape = shape.to_vec();
    (0..count(&shape))
        .map(move |flat| (0..shape.len()).map(|axis| flat / count(&shape[axis + 1..]) % shape[axis]).collect())
}

impl Interpreter {
    fn home(&self, place: Place) -> Place {
        if let Place::Input(input) = place { self.inputs[input] } else { place }
    }

    fn read(&self, place: Place, at: i64, dtype: DType) -> i64 {
        let (bytes, start) = &self.memory[&self.home(place)];
        let mut word = [0; 8];
        for (to, from) in word.iter_mut().zip(&bytes[(start + at) as usize..][..dtype.size()]) {
            *to = from.expect("nothing wrote this");
        }
        number(&word, dtype)
    }

    fn write(&mut self, place: Place, at: i64, dtype: DType, value: i64) {
        let (bytes, start) = self.memory.get_mut(&self.home(place)).unwrap();
        bytes[(*start + at) as usize..][..dtype.size()].copy_from_slice(&value.to_le_bytes().map(Some)[..dtype.size()]);
    }

    fn element(&self, tensor: &Tensor, index: &[usize]) -> i64 {
        self.read(tensor.pointer.place, offset(tensor, index), tensor.dtype)
    }
}

/// Broadcasting from the last axis.
fn offset(tensor: &Tensor, index: &[usize]) -> i64 {
    let elements: i64 =
        tensor.strides.iter().rev().zip(index.iter().rev()).map(|(stride, &at)| stride * at as i64).sum();
    tensor.pointer.offset + elements * tensor.dtype.size() as i64
}

/// One thread's view of a kernel.
struct Thread<'a> {
    interpreter: &'a mut Interpreter,
    kernel: &'a Kernel,
    /// Inner loops last.
    vars: Vec<(Var, i64)>,
    /// The variables of each loop, and the values that depend on those and on no inner ones.
    known: Vec<(Vec<Var>, HashMap<Id, i64>)>,
    /// Inner loops last.
    carried: Vec<(Var, usize, i64)>,
    /// The last states of each loop that has run. Its value is its number here.
    finals: Vec<Vec<i64>>,
    totals: &'a mut HashMap<Id, i64>,
}

impl Thread<'_> {
    fn affine(&self, affine: &Affine) -> i64 {
        let value = |var: Var| self.vars.iter().rfind(|(own, _)| *own == var).expect("the variable is bound").1;
        affine.terms().iter().fold(affine.offset, |sum, &(var, stride)| sum + value(var) * stride)
    }

    fn address(&self, access: &Access) -> i64 {
        let edge = |edge: &plan::Edge| {
            apply(edge.rule.operation().name, &[self.affine(&edge.index), edge.extent as i64]) * edge.stride
        };
        self.affine(&access.without_edges().at) + access.edges.iter().map(edge).sum::<i64>()
    }

    fn value(&mut self, id: Id) -> i64 {
        let free = self.kernel.values.free(id);
        let level = self.known.iter().rposition(|(vars, _)| vars.iter().any(|var| free.contains(var))).unwrap_or(0);
        if let Some(&known) = self.totals.get(&id).or(self.known[level].1.get(&id)) {
            return known;
        }
        let (kernel, value) = (self.kernel, &self.kernel.values[id]);
        let mut operands = || value.operands.iter().map(|&operand| self.value(operand)).collect::<Vec<_>>();
        let result = match &value.kind {
            Kind::Zero => 0,
            Kind::CrossedTotal(_) => unreachable!("the next kernel has it as a total"),
            Kind::Address(_) => unreachable!("the generated programs apply no function in Rust"),
            Kind::Stacked(_) => unreachable!("its loop stores it"),
            Kind::Loop(recurrence) => self.recur(id, recurrence),
            &Kind::Carried(step, number) => {
                self.carried.iter().rfind(|own| (own.0, own.1) == (step, number)).expect("a loop carries it").2
            }
            Kind::Final(number) => {
                let run = operands()[0] as usize;
                self.finals[run][*number]
            }
            Kind::Cast => operands()[0],
            Kind::Apply(operation) => apply(operation.name, &operands()),
            Kind::Checked(extent) => operands()[0].rem_euclid(*extent as i64),
            Kind::Scalar(slot) => self.interpreter.scalars[*slot],
            Kind::Position(affine) => self.affine(affine),
            Kind::Load(access) => self.interpreter.read(access.place, self.address(access), value.dtype),
            Kind::Gather { access, strides } => {
                let further: i64 = operands().iter().zip(strides).map(|(index, stride)| index * stride).sum();
                self.interpreter.read(access.place, self.address(access) + further, value.dtype)
            }
            Kind::Fold { reducer, vars } => self.fold(reducer, vars, &value.operands),
            Kind::Total(reducer) => self.fold(reducer, &kernel.reduced, &value.operands),
        };
        let known = if value.is_total() { &mut *self.totals } else { &mut self.known[level].1 };
        *known.entry(id).or_insert(if let Kind::Loop(_) = value.kind { result } else { wrapped(result, value.dtype) })
    }

    fn fold(&mut self, reducer: &Reducer, vars: &[Var], operands: &[Id]) -> i64 {
        let terms = indices(&vars.iter().map(|var| var.extent).collect::<Vec<_>>()).map(|index| {
            self.vars.extend(vars.iter().zip(index).map(|(&var, at)| (var, at as i64)));
            self.known.push((vars.to_vec(), HashMap::default()));
            let term = (self.value(operands[0]), operands.get(1).map(|&position| self.value(position)));
            self.known.pop();
            self.vars.truncate(self.vars.len() - vars.len());
            term
        });
        match reducer.name {
            "sum" => terms.fold(0, |sum, term| sum.wrapping_add(term.0)),
            "max" | "any" => terms.max().unwrap().0,
            "argmin" => terms.min().unwrap().1.unwrap(),
            other => panic!("no test uses {other}"),
        }
    }
}

fn apply(name: &str, operands: &[i64]) -> i64 {
    let mirrored = |at: i64, n: i64, repeats: i64| {
        let period = (2 * n - 2 + 2 * repeats).max(1);
        at.rem_euclid(period).min(period - repeats - at.rem_euclid(period))
    };
    match (name, operands) {
        ("add", &[a, b]) => a.wrapping_add(b),
        ("subtract", &[a, b]) => a.wrapping_sub(b),
        ("multiply", &[a, b]) => a.wrapping_mul(b),
        ("divide", &[a, b]) => a / b,
        ("remainder", &[a, b]) => a % b,
        ("floor_mod" | "edge_wrap", &[a, b]) => a.rem_euclid(b),
        ("xor", &[a, b]) => a ^ b,
        ("maximum", &[a, b]) => a.max(b),
        ("less", &[a, b]) => (a < b).into(),
        ("reinterpret", &[a]) => a,
        ("greater", &[a, b]) => (a > b).into(),
        ("equal", &[a, b]) => (a == b).into(),
        ("not_equal", &[a, b]) => (a != b).into(),
        ("and", &[a, b]) => a & b,
        ("or", &[a, b]) => a | b,
        ("within", &[a, b]) => (0..b).contains(&a).into(),
        ("select", &[a, b, c]) => [c, b][a as usize],
        ("edge_nearest", &[a, b]) => a.clamp(0, b - 1),
        ("edge_reflect", &[a, b]) => mirrored(a, b, 0),
        ("edge_symmetric", &[a, b]) => mirrored(a, b, 1),
        _ => panic!("no test uses {name}"),
    }
}

impl Backend for Interpreter {
    fn generate_lines(&mut self, _: &crate::plan::LineKernel, _: &crate::plan::LineSchedule, _: Summary) {
        unreachable!("the interpreted graphs have no algorithms")
    }

    fn generate(&mut self, kernel: &Kernel, schedule: &Schedule, _: Summary, _: bool) {
        let launches = codegen::render(kernel, schedule, Some(Place::Fresh(0)));
        assert!(launches.iter().all(|launch| launch.arguments.bytes().len() <= 4096));
        let extents = |vars: &[Var]| vars.iter().map(|var| var.extent).collect::<Vec<_>>();
        let along = if kernel.writes_elements() { &kernel.reduced[..] } else { &[] };
        for row in indices(&extents(&kernel.kept)) {
            let mut totals = HashMap::default();
            for index in indices(&extents(along)) {
                let vars =
                    kernel.kept.iter().chain(along).zip(row.iter().chain(&index)).map(|(&var, &at)| (var, at as i64));
                let (vars, known) = (vars.collect(), vec![Default::default()]);
                let (carried, finals) = Default::default();
                let mut thread =
                    Thread { interpreter: self, kernel, vars, known, carried, finals, totals: &mut totals };
                let store = |output: &plan::Output| {
                    let value = &kernel.values[output.value];
                    if let Kind::Stacked(_) = value.kind {
                        thread.value(value.operands[0]);
                        return None;
                    }
                    let moved =
                        output.indexed.map_or(0, |by| thread.value(by.index).rem_euclid(by.extent as i64) * by.stride);
                    Some((thread.address(&output.to) + moved, thread.value(output.value)))
                };
                let stores: Vec<_> = kernel.outputs.iter().map(store).collect();
                for (output, store) in kernel.outputs.iter().zip(stores) {
                    let Some((at, value)) = store else { continue };
                    let (place, dtype) = (output.to.place, kernel.values[output.value].dtype);
                    let old = if output.indexed.is_some_and(|by| by.mode.combine == crate::expr::Combine::Add) {
                        self.read(place, at, dtype)
                    } else {
                        0
                    };
                    self.write(place, at, dtype, old.wrapping_add(value));
                }
            }
        }
    }

    fn call(&mut self, algorithm: &dyn Algorithm, call: &Call, _: Summary) -> Result<()> {
        if let Some(looped) = algorithm.as_loop() {
            self.run_loop(looped, call);
            return Ok(());
        }
        let (result, operands, last) = (&call.results[0], &call.operands, call.results[0].shape.len() - 1);
        for index in indices(&result.shape) {
            let line = |operand: &Tensor, axis: usize| -> Vec<i64> {
                let at = |at: usize| self.element(operand, &[&index[..axis], &[at], &index[axis + 1..]].concat());
                (0..operand.shape[axis + operand.shape.len() - 1 - last]).map(at).collect()
            };
            let mut row = line(&operands[0], last);
            let own = if algorithm.name() == "sort" {
                row.sort_unstable();
                row[index[last]]
            } else {
                row.iter().zip(line(&operands[1], last - 1)).fold(0i64, |sum, (a, b)| sum.wrapping_add(a * b))
            };
            let scaled = |value: i64, by: Factor| {
                value.wrapping_mul(by.scalar.map_or(1, |slot| self.scalars[slot]) * if by.is_negated { -1 } else { 1 })
            };
            let addend = call
                .addend
                .as_ref()
                .zip(call.epilogue.addend)
                .map_or(0, |(from, by)| scaled(self.element(from, &index), by));
            let value = scaled(own, call.epilogue.scale).wrapping_add(addend);
            self.write(result.pointer.place, offset(result, &index), result.dtype, value);
        }
        Ok(())
    }
}

impl Recorder for Interpreter {
    fn facts(&self) -> DeviceFacts {
        self.facts
    }

    fn allocate(&mut self, bytes: usize) -> Place {
        let place = Place::Fresh(self.memory.len());
        self.memory.insert(place, (vec![None; bytes], 0));
        place
    }

    fn clear(&mut self, _: Place) {
        unreachable!("no algorithm records here")
    }

    fn dispatch(&mut self, _: Dispatch) {
        unreachable!("no algorithm records here")
    }

    fn call_out(&mut self, _: Callout) {
        unreachable!("no algorithm records here")
    }
}
