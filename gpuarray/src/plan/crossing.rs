//! Reductions of the columns and of the rows of one matrix, in one pass over it.

use super::affine::{Affine, volume};
use super::kernel::{Kernel, Sharing};
use super::value::{Id, Kind};
use foldhash::HashMap;

/// A smaller matrix comes from the cache the second time.
const MIN_BYTES_PER_MULTIPROCESSOR: f64 = (256 << 10) as f64;
/// A warp takes 32 packs of a row, and a block 8 times as many.
const MIN_COLUMNS: usize = 1024;
const MIN_ROWS: usize = 256;
/// Of both kernels together, which keeps them within the weight of one.
const MAX_VALUES: usize = 32;

/// `columns` with the totals of `rows` as its [crossed](Kernel::crossed) ones, if the two read one large matrix and
/// neither touches what the other writes. The axes of both are arranged.
pub(super) fn crossed(columns: &Kernel, rows: &Kernel, multiprocessors: usize) -> Option<Kernel> {
    let (&[column], &[row], &[own_row], &[own_column]) =
        (&columns.kept[..], &columns.reduced[..], &rows.kept[..], &rows.reduced[..])
    else {
        return None;
    };
    let touches = |kernel: &Kernel, written: &Kernel| {
        let mut reads = kernel.values.all(kernel.roots()).into_iter().filter_map(|id| match &kernel.values[id].kind {
            Kind::Address(access) => Some(access.place),
            _ => kernel.values[id].access().map(|access| access.place),
        });
        reads.any(|place| written.outputs.iter().any(|output| output.to.place == place))
    };
    if (columns.sharing, rows.sharing) != (Sharing::Columns, Sharing::Rows)
        || (column.extent, row.extent) != (own_column.extent, own_row.extent)
        || column.extent < MIN_COLUMNS
        || row.extent < MIN_ROWS
        || touches(columns, rows)
        || touches(rows, columns)
    {
        return None;
    }

    let totals = |kernel: &Kernel| {
        Vec::from_iter(kernel.values.all(kernel.roots()).into_iter().filter(|&id| kernel.values[id].is_total()))
    };
    let (mut both, mut copies) = (columns.clone(), HashMap::<Id, Id>::default());
    let swap = [(own_row, Affine::var(row)), (own_column, Affine::var(column))];
    let mut needed = rows.values.all(totals(rows));
    needed.sort_unstable();
    for &id in &needed {
        let mut value = rows.values[id].clone();
        value.substitute(&swap);
        value.operands.iter_mut().for_each(|operand| *operand = copies[operand]);
        if let Kind::Total(reducer) = value.kind {
            value.kind = Kind::CrossedTotal(reducer);
        }
        copies.insert(id, both.values.intern(value));
    }
    both.crossed = totals(rows).iter().map(|total| copies[total]).collect();

    let (values, own) = (&both.values, both.values.all(totals(columns)));
    let is_matrix = |&id: &Id| {
        let bytes = volume(values.free(id)) * values[id].dtype.size() as f64;
        matches!(values[id].kind, Kind::Load(_)) && bytes >= MIN_BYTES_PER_MULTIPROCESSOR * multiprocessors as f64
    };
    let is_plain =
        |&id: &Id| values.free(id).iter().all(|var| var.level == 0) && !matches!(values[id].kind, Kind::Gather { .. });
    let all = values.all(both.roots());
    let is_light = all.len() <= MAX_VALUES && all.iter().all(is_plain);
    let is_shared = needed.iter().any(|id| own.contains(&copies[id]) && is_matrix(&copies[id]));
    (is_light && is_shared).then_some(both)
}
