//! Statements that compute values for one lane, `k`, of the element at `at`.

use super::body::{Body, Known};
use crate::dtype::DType;
use crate::expr::{Indexing, Operation, Reducer};
use crate::plan::{BUILT_IN_EXTENT, Id, Kind, Packing, Schedule, Skeleton, Var};

pub(super) struct Scope<'s, 'a> {
    pub(super) body: &'s mut Body<'a>,
    pub(super) known: Known,
    /// The levels of the loops that are open.
    levels: Vec<u8>,
    pub(super) indent: usize,
    variables: usize,
    /// Each statement has a loop over the lanes of its own, and each variable is an array.
    pub(super) by_operation: bool,
    pub(super) code: String,
}

/// Converts a value from its stored type to the type used in arithmetic.
pub(super) fn from_stored(stored: String, dtype: DType) -> String {
    if dtype == DType::Bool { format!("({stored} != 0)") } else { stored }
}

pub(super) fn axis_name(var: Var) -> Option<String> {
    Some(format!("at[{}]", var.axis))
}

impl<'s, 'a> Scope<'s, 'a> {
    pub(super) fn new(body: &'s mut Body<'a>, known: Known) -> Self {
        Self { body, known, levels: vec![0], indent: 2, variables: 0, by_operation: false, code: String::new() }
    }

    pub(super) fn line(&mut self, line: &str) {
        self.code.extend(std::iter::repeat_n("    ", self.indent).chain([line, "\n"]));
    }

    pub(super) fn variable(&mut self) -> String {
        self.variables += 1;
        format!("v{}", self.variables)
    }

    pub(super) fn bind(&mut self, type_name: &str, expression: &str) -> String {
        let name = self.variable();
        if self.by_operation {
            self.line(&format!("{type_name} {name}[V];"));
            self.assign(&format!("{name}[k]"), expression);
            return format!("{name}[k]");
        }
        self.line(&format!("const {type_name} {name} = {expression};"));
        name
    }

    pub(super) fn assign(&mut self, place: &str, expression: &str) {
        if self.by_operation {
            self.line("#pragma unroll");
            self.line(&format!("for (int k = 0; k < V; k++) {place} = {expression};"));
        } else {
            self.line(&format!("{place} = {expression};"));
        }
    }

    /// Makes what `statements` emits run for each of `V` lanes.
    pub(super) fn for_lanes(mut self, statements: impl FnOnce(&mut Self)) -> String {
        self.indent = 1;
        let Schedule { skeleton, loads, .. } = self.body.schedule;
        if matches!((skeleton, loads.lanes), (Skeleton::Map { by_operation: true }, _) | (Skeleton::Loop { .. }, 2..)) {
            self.by_operation = true;
            statements(&mut self);
        } else {
            self.line("#pragma unroll");
            self.line("for (int k = 0; k < V; k++) {");
            self.indent += 1;
            statements(&mut self);
            self.indent -= 1;
            self.line("}");
        }
        self.code
    }

    pub(super) fn var_names(&self) -> impl Fn(Var) -> Option<String> + use<> {
        let (lane, flat) = (self.body.kernel.lane_var(), self.body.schedule.loads.packing == Packing::Flat);
        move |var| match var.level {
            0 if flat => Some(format!("own[{}]", var.axis)),
            0 if var == lane => Some(format!("(at[{}] + k)", var.axis)),
            0 => axis_name(var),
            level => Some(format!("i{level}_{}", var.axis)),
        }
    }

    pub(super) fn values(&mut self, ids: &[Id]) -> String {
        ids.iter().map(|&id| self.value(id)).collect::<Vec<_>>().join(", ")
    }

    /// Emits what the value needs, and returns its C expression.
    pub(super) fn value(&mut self, id: Id) -> String {
        if let Some(known) = self.known.get(&id) {
            return known.clone();
        }
        let values = &self.body.kernel.values;
        let (value, names) = (&values[id], self.var_names());
        let dtype = value.dtype;
        let operand_dtypes: Vec<DType> = value.operands.iter().map(|&operand| values[operand].dtype).collect();
        let expression = match &value.kind {
            Kind::Zero => "{}".into(),
            Kind::Scalar(slot) => self.body.parameters.scalar(*slot, dtype),
            Kind::Position(at) => {
                let position = self.body.parameters.offset(at, 1, names);
                match at.offset {
                    0 => position,
                    start => format!("{} + ({position})", self.body.parameters.number("start", start)),
                }
            }
            Kind::Load(_) | Kind::Gather { .. } => from_stored(format!("*({})", self.address(id)), dtype),
            &Kind::Checked(extent) => {
                let name = self.checked_index(value.operands[0], extent, Indexing::Take);
                self.known.insert(id, name.clone());
                return name;
            }
            Kind::Cast => {
                format!("{}({})", self.body.functions.cast(operand_dtypes[0], dtype), self.values(&value.operands))
            }
            Kind::Address(access) => format!("u64({})", self.body.parameters.source(access, DType::U8)),
            Kind::Apply(Operation { rust: Some(function), .. }) => {
                let flag = if function.can_fail { self.body.parameters.flag() } else { "nullptr".into() };
                self.body.functions.include(function);
                format!("{}<{}>({flag}, {})", function.entry, dtype.name(), self.values(&value.operands))
            }
            Kind::Apply(operation) => {
                let function = self.body.functions.operation(operation, &operand_dtypes, dtype);
                format!("{function}({})", self.values(&value.operands))
            }
            Kind::Fold { reducer, vars } => self.fold(reducer, vars, &value.operands),
            Kind::Loop(recurrence) => {
                let name = self.recurrence(id, recurrence);
                self.known.insert(id, name.clone());
                return name;
            }
            &Kind::Final(number) => {
                let name = self.value(value.operands[0]);
                self.state(&name, number)
            }
            Kind::Stacked(_) => return self.value(value.operands[0]),
            Kind::Carried(..) => unreachable!("a state is known in its loop"),
            Kind::Total(_) | Kind::CrossedTotal(_) => unreachable!("totals are known in every scope"),
        };
        let name = self.bind(&dtype.name(), &expression);
        self.known.insert(id, name.clone());
        name
    }

    /// Emits the indices of a load or a gather, and returns the address of its element.
    pub(super) fn address(&mut self, id: Id) -> String {
        let (value, names) = (&self.body.kernel.values[id], self.var_names());
        let access = value.access().expect("it reads memory");
        let mut address = self.body.parameters.address(access, value.dtype, names, None, 0);
        if let Kind::Gather { strides, .. } = &value.kind {
            for (&index, stride) in value.operands.iter().zip(strides) {
                let (index, stride) = (self.value(index), stride / value.dtype.size() as i64);
                address += &format!(" + {index} * {}", self.body.parameters.number("stride", stride));
            }
        }
        address
    }

    /// Records that the code is now inside a loop over `var`, and returns the name of its counter.
    pub(super) fn open(&mut self, var: Var) -> String {
        self.levels.push(var.level);
        self.var_names()(var).unwrap_or_default()
    }

    /// The index counted from the front, or -1 if it is bad.
    pub(super) fn checked_index(&mut self, index: Id, extent: usize, operation: Indexing) -> String {
        let index = self.value(index);
        let (flag, extent) = (self.body.parameters.flag(), self.body.parameters.number("extent", extent as i64));
        let from_end = operation.counts_from_end();
        self.bind("i64", &format!("indices::resolve<{from_end}>({flag}, {}, {index}, {extent})", operation as u32))
    }

    /// Ends what [`open`](Self::open) began. `known` is what was known before.
    pub(super) fn close(&mut self, known: Known) {
        self.levels.pop();
        self.known = known;
    }

    pub(super) fn enter(&mut self, header: &str) {
        self.line(&format!("{header} {{"));
        self.indent += 1;
    }

    pub(super) fn leave(&mut self) {
        self.indent -= 1;
        self.line("}");
    }

    /// Emits the loop-invariant values that `operands` need, and returns the rest of what they need.
    pub(super) fn hoist(&mut self, operands: &[Id]) -> Vec<Id> {
        let values = &self.body.kernel.values;
        let (mut pending, mut inside): (Vec<Id>, _) = (operands.iter().rev().copied().collect(), Vec::new());
        while let Some(id) = pending.pop() {
            if values[id].is_total() || values.free(id).iter().all(|var| self.levels.contains(&var.level)) {
                self.value(id);
            } else if !inside.contains(&id) {
                inside.push(id);
                pending.extend(values[id].operands.iter().rev());
            }
        }
        inside
    }

    fn fold(&mut self, reducer: &Reducer, vars: &[Var], operands: &[Id]) -> String {
        let (values, inside) = (&self.body.kernel.values, self.hoist(operands));
        let outer = self.known.clone();
        let is_innermost = inside.iter().all(|&id| values[id].bound().is_empty());
        let unrolled = is_innermost && vars.iter().map(|var| var.extent).product::<usize>() <= BUILT_IN_EXTENT;
        if let (true, &[var]) = (unrolled, vars) {
            inside.iter().for_each(|&id| self.preload_run(id, var));
        }

        let merge = if reducer.finds_position { "append" } else { "merge" };
        let (reducer, state) = (self.body.reducer_type(reducer, operands[0]), self.variable());
        self.line(&format!("auto {state} = {reducer}::identity();"));
        for &var in vars {
            let end = match var.extent {
                ..=BUILT_IN_EXTENT => var.extent.to_string(),
                extent => format!("Index({})", self.body.parameters.number("extent", extent as i64)),
            };
            let i = self.var_names()(var).unwrap_or_default();
            if unrolled {
                self.line("#pragma unroll");
            }
            self.enter(&format!("for (Index {i} = 0; {i} < {end}; {i}++)"));
        }
        self.levels.push(vars[0].level);
        let element = self.values(operands);
        self.line(&format!("{state} = {reducer}::{merge}({state}, {reducer}::lift({element}));"));
        vars.iter().for_each(|_| self.leave());
        self.close(outer);
        format!("{reducer}::result({state})")
    }

    /// If `id` loads a contiguous run along the unrolled `var`, reads all of it now, in words as wide as it allows.
    fn preload_run(&mut self, id: Id, var: Var) {
        let value = &self.body.kernel.values[id];
        let (Kind::Load(access), size) = (&value.kind, value.dtype.size()) else { return };
        let width = self.body.kernel.alignment(access, Some(var)).min(1 << (var.extent * size).trailing_zeros());
        if access.at.stride(var) != size as i64 || width <= size || !access.edges.is_empty() {
            return;
        }
        let names = self.var_names();
        let source = self.body.parameters.source(access, value.dtype);
        let offset = self.body.parameters.offset(&access.at, size, |other| names(other).filter(|_| other != var));
        let run = self.bind("auto", &format!("load_words<{}, {width}>({source} + ({offset}))", var.extent));
        self.known.insert(id, from_stored(format!("{run}.lane[{}]", names(var).unwrap_or_default()), value.dtype));
    }
}
