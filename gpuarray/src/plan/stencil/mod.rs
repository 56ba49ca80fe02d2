//! Several steps of a stencil in one pass over memory.
//!
//! A warp walks down a strip of the grid, and each row that it loads goes through all the steps. A step keeps the few
//! earlier rows that it needs in registers, and takes neighbouring columns from other lanes. So its rows come out some
//! rows late, and are wrong near the strip's edges, where strips overlap. The grid is a torus: what lies past its ends
//! is loaded from the other end, and edges of any other kind select by position.

mod fields;
mod shape;

pub(crate) use shape::{SWEEP_THREADS, Sweep};

use super::simplify::import;
use crate::dispatch::DeviceFacts;
use crate::dtype::DType;
use crate::expr::{self, Bounds, Operation};
use smallvec::SmallVec;

/// Why a loop's steps take a pass each.
type Refusal = &'static str;

/// A field, read `by` rows down and columns to the right.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Tap {
    pub(crate) field: usize,
    pub(crate) by: [i64; 2],
}

/// An index that follows one axis of the grid: the position there, less `offset`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct GridIndex {
    pub(crate) axis: usize,
    pub(crate) offset: i64,
    /// It is brought into `0..extent` before it reaches memory.
    pub(crate) extent: usize,
    pub(crate) stride: i64,
}

/// An address in elements, or a position.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Walk {
    pub(crate) start: i64,
    pub(crate) grid_indices: SmallVec<[GridIndex; 2]>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Rule {
    /// The current row of the swept array of this number.
    Swept(usize),
    /// A load from this input; the walk's `start` is in bytes. With an operand, the last field is that index's stride
    /// in elements.
    Load(usize, Walk, i64),
    Position(Walk),
    Scalar(usize),
    Step,
    /// Whether the position along this axis is in this range.
    Within(usize, std::ops::Range<i64>),
    /// Its operand as an index along an axis of this length.
    Index(usize, Bounds),
    Apply(&'static Operation),
    Cast,
}

/// A value at each position of the grid.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Field {
    pub(crate) rule: Rule,
    pub(crate) dtype: DType,
    pub(crate) operands: SmallVec<[Tap; 4]>,
    /// It depends on a swept array. Any other field can be computed at whichever position it is wanted.
    pub(crate) flows: bool,
    /// Whether it depends on the row, on the column, and on the step.
    pub(crate) varies: [bool; 3],
}

/// An array whose rows go through the steps: a state, or one that no step changes.
#[derive(Clone, Debug)]
pub(crate) struct SweptArray {
    pub(crate) field: usize,
    /// Its value after a step.
    pub(crate) next: Tap,
    /// For one that is not a state, its input and how that is indexed.
    pub(crate) source: Option<(usize, Walk)>,
}

/// One step.
#[derive(Debug)]
pub(crate) struct Stencil {
    /// Rows and columns.
    pub(crate) grid: [usize; 2],
    /// Operands come before their users.
    pub(crate) fields: Vec<Field>,
    /// The states first.
    pub(crate) swept: Vec<SweptArray>,
    /// For each field that flows: how many rows behind the step's input it is computed, and how many rows of it are kept.
    pub(crate) lags: Vec<i64>,
    pub(crate) kept: Vec<usize>,
    /// The lag of the step's results.
    pub(crate) lag: i64,
    /// The halo that a step invalidates: rows at the top, and columns at the left and at the right.
    pub(crate) margins: [usize; 3],
}

/// `step` has a root for each state, which is the input of that number, dense and of `shape`. `slot` holds the step.
pub(crate) fn stencil(
    step: &expr::Graph<'_>,
    shape: &[usize],
    slot: usize,
    facts: DeviceFacts,
) -> Result<(Stencil, Sweep), Refusal> {
    let grid = match *shape {
        _ if facts.serial => return Err("threads that share values are slow on this device"),
        [width] => [1, width],
        [height, width] => [height, width],
        _ => return Err("the state is no grid of one or two axes"),
    };
    let (fields, swept) = fields::of(&import(step, None), grid, slot)?;
    let stencil = Stencil::timed(grid, fields, swept);
    let sweep = shape::choose(&stencil, facts)?;
    Ok((stencil, sweep))
}

impl Stencil {
    fn timed(grid: [usize; 2], fields: Vec<Field>, swept: Vec<SweptArray>) -> Self {
        let flowing = |taps: &[Tap]| taps.iter().copied().filter(|tap| fields[tap.field].flows).collect::<Vec<_>>();
        // The rows by which a field must lag, and then its margins.
        let mut least: Vec<[i64; 4]> = Vec::new();
        let needed = |least: &[[i64; 4]], taps: &[Tap]| {
            flowing(taps).into_iter().fold([0; 4], |all, Tap { field, by: [down, right] }| {
                std::array::from_fn(|k| all[k].max(least[field][k] + [down, -down, -right, right][k]))
            })
        };
        for field in &fields {
            least.push(needed(&least, &field.operands));
        }
        let results: Vec<Tap> = swept.iter().map(|array| array.next).collect();
        let [lag, margins @ ..] = needed(&least, &results);

        // Each field comes as late as it can, so that one with a single user is never kept.
        let (mut lags, mut latest) = (vec![i64::MAX; fields.len()], vec![i64::MIN; fields.len()]);
        let mut want = |lags: &mut [i64], taps: &[Tap], lag: i64| {
            for Tap { field, by: [down, _] } in flowing(taps) {
                (lags[field], latest[field]) = (lags[field].min(lag - down), latest[field].max(lag - down));
            }
        };
        want(&mut lags, &results, lag);
        for (number, field) in fields.iter().enumerate().rev() {
            match (&field.rule, lags[number]) {
                (Rule::Swept(_), _) => lags[number] = 0,
                (_, i64::MAX) => {}
                (_, own) => want(&mut lags, &field.operands, own),
            }
        }
        let kept = lags.iter().zip(latest).map(|(&lag, latest)| latest.saturating_sub(lag).max(0) as usize).collect();
        Self { grid, fields, swept, lags, kept, lag, margins: margins.map(|margin| margin as usize) }
    }

    /// The fields that flow and that a result needs.
    pub(crate) fn flowing(&self) -> impl Iterator<Item = (usize, &Field)> {
        self.fields.iter().enumerate().filter(|&(number, _)| self.lags[number] != i64::MAX)
    }

    pub(crate) fn states(&self) -> usize {
        self.swept.iter().filter(|array| array.source.is_none()).count()
    }
}
