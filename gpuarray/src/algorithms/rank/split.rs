//! Stable partitions of rows about a pivot, as indices.

use super::select::Select;
use super::{TEAM, Teams};
use crate::Result;
use crate::algorithms::order::{Keys, launch_ordered};
use crate::dispatch::{Arguments, WARP};
use crate::dtype::DType;
use crate::expr::{Algorithm, Call, ExprOp, Recorder, Term};
use crate::layout::count;

/// Its operands are the rows, and a pivot for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in crate::algorithms) enum Split {
    /// The elements below the pivot, then those at it, then the others.
    Around,
    /// Those above the pivot, and the first of those at it that fill the result, in their order.
    Largest,
}

impl Split {
    /// About the element of `rank`, which each of `rows` has.
    pub(in crate::algorithms) fn at(self, rows: Term, rank: usize) -> Result<Term> {
        let pivots = Select { axes: 1, rank: Some(rank), with_next: false, nan_wins: false }.of(rows.clone(), None)?;
        let mut shape = rows.shape()?.to_vec();
        if let (Self::Largest, Some(length)) = (self, shape.last_mut()) {
            *length -= rank;
        }
        Ok(Term::node(ExprOp::algorithm(self), DType::I64, &shape, [rows, pivots]))
    }
}

impl Algorithm for Split {
    fn name(&self) -> &str {
        "partition"
    }

    fn record(&self, plan: &mut dyn Recorder, call: &Call) -> Result<()> {
        let (values, pivots, result) = (&call.operands[0], &call.operands[1], &call.results[0]);
        let rows = count(&pivots.shape);
        let length = count(&values.shape) / rows;
        let teams = Teams::new(plan.facts(), rows, length);
        let pieces = teams.parts * teams.team.div_ceil(WARP);
        let mut arguments = Arguments::default();
        arguments.read("const void* from", Some(values.pointer));
        arguments.read("const void* pivots", Some(pivots.pointer));
        arguments.write("uint2* counts", (teams.parts > 1).then(|| plan.allocate(rows * pieces * 8).into()));
        arguments.write("i64* to", Some(result.pointer));
        arguments.number("i64 rows", rows as i64);
        arguments.number("i64 length", length as i64);
        arguments.number("i64 kept", (count(&result.shape) / rows) as i64);
        arguments.number("i64 span", length.div_ceil(pieces).next_multiple_of(WARP) as i64);
        arguments.number("u32 parts", teams.parts as u32);
        let is_largest = *self == Self::Largest;
        let keys = Keys { dtype: values.dtype, is_descending: is_largest };
        let constants = [("THREADS", teams.threads()), ("TEAM", teams.team), ("KEEPS_ORDER", is_largest.into())];
        for only_counts in [true, false].into_iter().skip(usize::from(teams.parts == 1)) {
            let (mut arguments, code) = (arguments.clone(), [TEAM, include_str!("split.cuh")]);
            arguments.number("u32 only_counts", u32::from(only_counts));
            plan.dispatch(launch_ordered("split_at_pivot", keys, &constants, &code, teams.geometry(), arguments));
        }
        Ok(())
    }
}
