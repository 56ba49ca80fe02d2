//! The generated half of a stencil's sweep.
//!
//! | name | what it is |
//! | --- | --- |
//! | `Columns`, `prepare` | what depends only on a thread's columns |
//! | `Row`, `load_row`, `store_row` | a thread's part of one row of each swept array |
//! | `Lines` | the earlier rows that a step keeps |
//! | `advance` | gives one step its next row, and leaves in its place the row that comes out |

use super::Source;
use super::functions::Functions;
use super::parameters::Parameters;
use super::scope::from_stored;
use crate::dispatch::{Dispatch, Place, Pointer};
use crate::dtype::DType;
use crate::expr::{Bounds, Indexing, Tensor};
use crate::plan::stencil::{GridIndex, Rule, SWEEP_THREADS, Stencil, Sweep, Tap, Walk};
use foldhash::HashMap;
use std::fmt::Write;

/// The arrays of one pass, and the steps that it takes.
pub(crate) struct Pass<'p> {
    /// One for each input of the step's graph.
    pub(crate) places: &'p [Place],
    pub(crate) from: &'p [Tensor],
    /// Row-major.
    pub(crate) to: &'p [Tensor],
    /// Of the loop, and before the first pass.
    pub(crate) steps: usize,
    pub(crate) done: usize,
    /// It holds the number of the pass.
    pub(crate) slot: usize,
}

/// What a name stands for: a field, its offset in rows from the step's input, and one of the thread's columns.
type Key = (usize, i64, i64);

struct Writer<'w> {
    stencil: &'w Stencil,
    lanes: i64,
    places: &'w [Place],
    parameters: Parameters,
    functions: Functions,
    names: HashMap<Key, String>,
    /// The parameters that each field has, by what they are.
    numbers: HashMap<(usize, usize), String>,
    /// The members of `Columns`, and the statements of `prepare` and of `advance`.
    members: String,
    prepare: String,
    advance: String,
}

pub(crate) fn render(stencil: &Stencil, sweep: &Sweep, pass: &Pass<'_>) -> Dispatch {
    let (functions, names, numbers, members, prepare, advance) = Default::default();
    let (lanes, places, parameters) = (sweep.lanes as i64, pass.places, Parameters::new(false));
    let mut writer =
        Writer { stencil, lanes, places, parameters, functions, names, numbers, members, prepare, advance };
    let code = writer.rows(pass) + &writer.step();
    let Writer { mut parameters, functions, members, prepare, .. } = writer;

    let [height, width] = stencil.grid;
    let (strips, warps) = (sweep.strips(stencil.grid), sweep.warps(stencil.grid));
    for (name, value) in
        [("height", height), ("width", width), ("span", sweep.span), ("strips", strips), ("warps", warps)]
    {
        parameters.index(name, value as i64);
    }
    let mut arguments = parameters.arguments;
    arguments.number("i64 steps", pass.steps as i64);
    arguments.number("i64 done", pass.done as i64);
    arguments.scalar("pass", DType::I64, pass.slot);

    let constants = [
        ("THREADS", SWEEP_THREADS),
        ("BLOCKS", sweep.blocks),
        ("STEPS", sweep.steps),
        ("LANES", sweep.lanes),
        ("AHEAD", sweep.ahead),
        ("MARGIN", sweep.margin),
        ("OWNED", sweep.owned),
        ("ABOVE", stencil.margins[0]),
        ("LAG", stencil.lag as usize),
        ("KEEPS_ROWS", stencil.keeps_rows().into()),
    ];
    let constants = constants.map(|(name, value)| format!("{name} = {value}")).join(", ");
    let mut source = Source::new(stencil.fields.iter().map(|field| field.dtype));
    source.push(&format!("typedef i32 Index;\nconstexpr int {constants};\n"));
    let columns = format!(
        "struct Columns {{
    // The first, and how many the thread stores.
    Index x, stored;
    Index xs[LANES];
{members}}};

DEVICE void prepare(const Params& p, Columns& columns) {{
#pragma unroll
    for (int k = 0; k < LANES; k++) columns.xs[k] = sweep::wrapped(columns.x + k, p.width);
{prepare}}}
"
    );
    let parts = [&arguments.declaration(), functions.code(), &columns, &code, include_str!("device/sweep.cuh")];
    parts.into_iter().for_each(|part| source.push(part));
    Dispatch { entry: "sweep_strips", source: source.finish(), geometry: sweep.geometry(stencil.grid), arguments }
}

impl Writer<'_> {
    fn rows(&mut self, pass: &Pass<'_>) -> String {
        let (stencil, mut members, mut loads, mut stores) = (self.stencil, String::new(), String::new(), String::new());
        for (n, array) in stencil.swept.iter().enumerate() {
            let name = stencil.fields[array.field].dtype.stored_name();
            let (pointer, grid_indices) = match &array.source {
                Some((input, Walk { start, grid_indices })) => {
                    let along =
                        |axis| *grid_indices.iter().find(|own| own.axis == axis).expect("a swept array follows both");
                    (Pointer { place: pass.places[*input], offset: *start }, [0, 1].map(along))
                }
                None => {
                    let Tensor { pointer, strides, .. } = &pass.from[n];
                    let stride = |axis: usize| (axis + strides.len()).checked_sub(2).map_or(0, |own| strides[own]);
                    (
                        *pointer,
                        [0, 1].map(|axis| GridIndex {
                            axis,
                            offset: 0,
                            extent: stencil.grid[axis],
                            stride: stride(axis),
                        }),
                    )
                }
            };
            // These are the members of a `sweep::Source`.
            let (arguments, [rows, columns]) = (&mut self.parameters.arguments, grid_indices);
            arguments.read(&format!("const {name}* from{n}"), Some(pointer));
            arguments.number(&format!("i64 row{n}"), rows.stride);
            arguments.number(&format!("i64 column{n}"), columns.stride);
            let corner = [("top", rows.offset), ("left", columns.offset)];
            for (name, value) in
                corner.into_iter().chain([("height", rows.extent as i64), ("width", columns.extent as i64)])
            {
                arguments.number(&format!("i32 {name}{n}"), value as i32);
            }
            let fields =
                ["from", "row", "column", "top", "left", "height", "width"].map(|field| format!("p.{field}{n}"));
            let source = format!("sweep::Source<{name}>{{{}}}", fields.join(", "));

            let _ = writeln!(members, "    Pack<{name}, LANES> x{n};");
            let _ = writeln!(self.members, "    bool is_packed{n};");
            let _ = writeln!(self.prepare, "    columns.is_packed{n} = {source}.is_packed<LANES>(columns.x, p.width);");
            let _ = writeln!(loads, "    row.x{n} = {source}.load<LANES>(y, columns.xs, columns.is_packed{n});");
            if let Some(to) = pass.to.get(n) {
                arguments.write(&format!("{name}* to{n}"), Some(to.pointer));
                let _ = writeln!(stores, "    sweep::store(p.to{n}, p.width, y, columns.x, columns.stored, row.x{n});");
            }
        }
        format!(
            "struct Row {{\n{members}}};\n\n\
             DEVICE void load_row(const Params& p, const Columns& columns, Index y, Row& row) {{\n{loads}}}\n\n\
             DEVICE void store_row(const Params& p, const Columns& columns, Index y, const Row& row) {{\n{stores}}}\n\n"
        )
    }

    fn step(&mut self) -> String {
        let (stencil, mut members, mut ending) = (self.stencil, String::new(), String::new());
        for (number, field) in stencil.flowing() {
            let (row, kept) = (-stencil.lags[number], stencil.kept[number]);
            for column in 0..self.lanes {
                let value = self.expression(number, row, column);
                let name = self.bind(number, &value);
                for age in (0..kept).rev() {
                    let younger =
                        age.checked_sub(1).map_or(name.clone(), |age| format!("lines.f{number}[{age}][{column}]"));
                    let _ = writeln!(ending, "    lines.f{number}[{age}][{column}] = {younger};");
                    self.names
                        .insert((number, row - 1 - age as i64, column), format!("lines.f{number}[{age}][{column}]"));
                }
                self.names.insert((number, row, column), name);
            }
            if kept > 0 {
                let _ = writeln!(members, "    {} f{number}[{kept}][LANES];", field.dtype.name());
            }
        }
        for (n, array) in stencil.swept.iter().enumerate() {
            for column in 0..self.lanes {
                let value = self.tap(array.next, -stencil.lag, column);
                let _ = writeln!(self.advance, "    row.x{n}.lane[{column}] = {value};");
            }
        }
        format!(
            "struct Lines {{\n{members}}};\n\n\
             DEVICE void advance(const Params& p, const Columns& columns, Index y, i64 step, Lines& lines, Row& row) {{\n\
             {}{ending}}}\n",
            self.advance
        )
    }

    /// Names a value of the field, in `Columns` if that can hold it.
    fn bind(&mut self, number: usize, value: &str) -> String {
        let (field, name) = (&self.stencil.fields[number], format!("v{}", self.names.len()));
        if let [false, _, false] = field.varies {
            let _ = writeln!(self.members, "    {} {name};", field.dtype.name());
            let _ = writeln!(self.prepare, "    columns.{name} = {value};");
            return format!("columns.{name}");
        }
        let _ = writeln!(self.advance, "    const {} {name} = {value};", field.dtype.name());
        name
    }

    fn tap(&mut self, Tap { field: number, by: [down, right] }: Tap, row: i64, column: i64) -> String {
        let field = &self.stencil.fields[number];
        let (row, column) = ((row + down) * i64::from(field.varies[0]), (column + right) * i64::from(field.varies[1]));
        if let Some(name) = self.names.get(&(number, row, column)) {
            return name.clone();
        }
        let value = match field.flows {
            true => {
                let own = &self.names[&(number, row, column.rem_euclid(self.lanes))];
                format!("sweep::from_lane({own}, {})", column.div_euclid(self.lanes))
            }
            false => self.expression(number, row, column),
        };
        let name = if let Rule::Scalar(_) = field.rule { value } else { self.bind(number, &value) };
        self.names.insert((number, row, column), name.clone());
        name
    }

    /// The kernel parameter for `key`, which is a field and the number of one of its parameters.
    fn number(&mut self, key: (usize, usize), value: i64, is_wide: bool) -> String {
        let name = format!("n{}", self.numbers.len());
        let declare = || {
            match is_wide {
                true => self.parameters.arguments.number(&format!("i64 {name}"), value),
                false => self.parameters.index(&name, value),
            }
            format!("p.{name}")
        };
        self.numbers.entry(key).or_insert_with(declare).clone()
    }

    fn position(&self, axis: usize, row: i64, column: i64) -> String {
        match axis {
            0 => format!("sweep::turned(y + {row}, p.height)"),
            _ if (0..self.lanes).contains(&column) => format!("columns.xs[{column}]"),
            _ => format!("sweep::wrapped(columns.x + {column}, p.width)"),
        }
    }

    /// The sum of the indices of a walk times their strides.
    fn offset(&mut self, number: usize, walk: &Walk, row: i64, column: i64) -> String {
        let mut sum = String::from("0");
        for (k, own) in walk.grid_indices.iter().enumerate() {
            let offset = self.number((number, 3 * k + 2), own.offset, false);
            let extent = self.number((number, 3 * k + 3), own.extent as i64, false);
            let (stride, at) =
                (self.number((number, 3 * k + 4), own.stride, true), self.position(own.axis, row, column));
            let _ = write!(sum, " + sweep::clamped({at} - {offset}, {extent}) * {stride}");
        }
        sum
    }

    fn expression(&mut self, number: usize, row: i64, column: i64) -> String {
        let (fields, field) = (&self.stencil.fields, &self.stencil.fields[number]);
        let operands: Vec<String> = field.operands.iter().map(|&tap| self.tap(tap, row, column)).collect();
        let dtypes: Vec<DType> = field.operands.iter().map(|tap| fields[tap.field].dtype).collect();
        let operands = operands.join(", ");
        match field.rule {
            Rule::Swept(n) => from_stored(format!("row.x{n}.lane[{column}]"), field.dtype),
            Rule::Load(input, ref walk, stride) => {
                let pointer = Pointer { place: self.places[input], offset: walk.start };
                let (first, mut offset) =
                    (self.parameters.pointer(pointer, field.dtype), self.offset(number, walk, row, column));
                if !operands.is_empty() {
                    let _ = write!(offset, " + {operands} * {}", self.number((number, 0), stride, true));
                }
                from_stored(format!("{first}[{offset}]"), field.dtype)
            }
            Rule::Position(ref walk) => {
                format!("{} + {}", self.number((number, 0), walk.start, true), self.offset(number, walk, row, column))
            }
            Rule::Scalar(slot) => self.parameters.scalar(slot, field.dtype),
            Rule::Step => "step".into(),
            Rule::Within(axis, ref range) => {
                let (start, len) = (
                    self.number((number, 0), range.start, false),
                    self.number((number, 1), range.end - range.start, false),
                );
                format!("u32({} - {start}) < u32({len})", self.position(axis, row, column))
            }
            Rule::Index(_, Bounds::Known) => operands,
            Rule::Index(extent, Bounds::Checked) => {
                let (flag, extent) = (self.parameters.flag(), self.number((number, 0), extent as i64, true));
                format!(
                    "larger(indices::resolve<true>({flag}, {}, {operands}, {extent}), i64(0))",
                    Indexing::Take as u32
                )
            }
            Rule::Apply(operation) => {
                format!("{}({operands})", self.functions.operation(operation, &dtypes, field.dtype))
            }
            Rule::Cast => format!("{}({operands})", self.functions.cast(dtypes[0], field.dtype)),
        }
    }
}
