//! Decompositions of any size without cuSOLVER, with a block for each column or pair of columns.

use super::builder::{Builder, Part, Transfer};
use super::matrices::Matrices;
use super::teams::{HOUSEHOLDER, JACOBI, ONE_SIDED, SWEEPS, TEAM};
use crate::algorithms::MAILBOX;
use crate::dispatch::{Arguments, Pointer};
use crate::dtype::DType;

/// Columns of this many rows get the larger block.
const LONG: usize = 4096;
const THREADS: [usize; 2] = [128, 512];
/// The threads that a multiprocessor is given to rotate pairs.
const RESIDENT_THREADS: usize = 1024;
/// Up to this many elements the emulator runs a GPU's blocks, so that tests cover them.
const SERIAL_ELEMENTS: usize = 1 << 12;

impl Builder<'_> {
    fn column_threads(&self, a: Matrices) -> usize {
        if self.plan.facts().serial && a.count * a.area() > SERIAL_ELEMENTS {
            1
        } else {
            THREADS[usize::from(a.rows >= LONG)]
        }
    }

    /// Launches `blocks` blocks for each of the column-major matrices `a`.
    fn on_columns(
        &mut self,
        (entry, code): (&'static str, &[&str]),
        a: Matrices,
        blocks: usize,
        mut arguments: Arguments,
    ) {
        arguments.write_matrices("T", "a", Some(a));
        arguments.number("u32 matrices", a.count as u32);
        arguments.number("int m", a.rows as i32);
        arguments.number("int n", a.columns as i32);
        let threads = self.column_threads(a);
        let code = [&["typedef i64 Offset;\n", TEAM, MAILBOX, include_str!("device/columns.cuh")], code].concat();
        let constants = [("TEAM", threads), ("GROUP", threads), ("SWEEPS", SWEEPS)];
        self.launch((entry, &code), a.dtype, &constants, [a.count * blocks, threads], arguments);
    }

    fn counters<Word>(&mut self, count: usize) -> Pointer {
        self.plan.zeroed(count * size_of::<Word>()).into()
    }

    /// Leaves R and the reflections in `a`, and returns `width` columns of Q, if that is not 0.
    fn reflect(&mut self, a: Matrices, width: usize, follows_r: bool) -> Option<Matrices> {
        let (tau, mut arguments) = (self.row_major(a.dtype, [a.count, 1, a.steps()]).pointer, Arguments::default());
        arguments.write("T* tau", Some(tau));
        arguments.write("u32* progress", Some(self.counters::<u32>(a.count)));
        self.on_columns(
            ("reflect_columns", &[HOUSEHOLDER, include_str!("device/columns_qr.cuh")]),
            a,
            a.columns,
            arguments,
        );

        let q = (width > 0).then(|| self.column_major(a.dtype, [a.count, a.rows, width]))?;
        let mut arguments = Arguments::default();
        arguments.read("const T* tau", Some(tau));
        arguments.write_matrices("T", "q", Some(q));
        arguments.number("bool follows_r", follows_r);
        self.on_columns(("form_columns", &[HOUSEHOLDER, include_str!("device/columns_q.cuh")]), a, width, arguments);
        Some(q)
    }

    pub(super) fn qr_by_columns(&mut self, a: Matrices, results: &[Matrices]) {
        let factors = self.column_major(a.dtype, a.shape());
        self.copy(a, factors);
        if let Some(q) = self.reflect(factors, results.get(1).map_or(0, |q| q.columns), false) {
            self.copy(q, results[1]);
        }
        self.transfer(Some(factors), results[0], Transfer::of(Part::Upper));
    }

    /// Makes the columns of `a` orthogonal, and rotates the `v_rows` rows under them alike. Returns the status. A sweep
    /// after the last that was needed returns at once.
    fn rotate(&mut self, a: Matrices, v_rows: usize) -> Pointer {
        let facts = self.plan.facts();
        let resident = facts.multiprocessors * if facts.serial { 1 } else { RESIDENT_THREADS / self.column_threads(a) };
        let blocks = resident.div_ceil(a.count).min(a.columns.div_ceil(2));
        let progress = self.counters::<u32>(a.count * a.columns);
        let (tickets, rotated) = (self.counters::<u64>(SWEEPS * a.count), self.counters::<i32>(SWEEPS * a.count));
        let of =
            |words: Pointer, size: usize, sweep: usize| Pointer { offset: (sweep * a.count * size) as i64, ..words };
        for sweep in 0..SWEEPS {
            let mut arguments = Arguments::default();
            arguments.write("u32* progress", Some(progress));
            arguments.write("u64* tickets", Some(of(tickets, 8, sweep)));
            arguments.write("int* rotated", Some(of(rotated, 4, sweep)));
            arguments.read("const int* rotated_before", sweep.checked_sub(1).map(|before| of(rotated, 4, before)));
            arguments.number("u32 sweep", sweep as u32);
            arguments.number("int v_rows", v_rows as i32);
            let code = [JACOBI, ONE_SIDED, include_str!("device/columns_sweep.cuh")];
            self.on_columns(("rotate_columns", &code), a, blocks, arguments);
        }
        of(rotated, 4, SWEEPS - 1)
    }

    /// Stores the lengths of the columns in `result`: falling, or less the shift for `bounds` and rising. Returns how to
    /// put the rows of a transposed factor in that order.
    fn sorted_lengths(
        &mut self,
        a: Matrices,
        bounds: Option<Pointer>,
        checked: Transfer,
        result: Matrices,
    ) -> Transfer {
        let (values, order) =
            (self.row_major(result.dtype, result.shape()), self.row_major(DType::I64, result.shape()));
        let mut arguments = Arguments::default();
        arguments.write("R* values", Some(values.pointer));
        arguments.read("const R* bounds", bounds);
        let code = [JACOBI, ONE_SIDED, include_str!("device/columns_lengths.cuh")];
        self.on_columns(("measure_columns", &code), a, a.columns, arguments);

        // With zeros, no index is out of bounds whatever the values are.
        self.plan.clear(order.pointer.place);
        let mut arguments = Arguments::default();
        arguments.read("const R* values", Some(values.pointer));
        arguments.write("i64* order", Some(order.pointer));
        arguments.number("bool rising", bounds.is_some());
        self.on_columns(("order_columns", &[include_str!("device/columns_order.cuh")]), a, a.columns, arguments);

        let sorted = Transfer { order: Some(order), ..checked };
        self.transfer(Some(values.transposed()), result.transposed(), Transfer { power: 1, reports: true, ..sorted });
        sorted
    }

    pub(super) fn eigh_by_columns(&mut self, a: Matrices, results: &[Matrices]) {
        let (sizes, shifted) = (Some(self.measure(a, true)), self.column_major(a.dtype, a.shape()));
        let bounds = Some(self.plan.zeroed(a.count * a.dtype.real().size()).into());
        for from in [Some(a), None] {
            let mut arguments = Arguments::default();
            arguments.read_matrices("T", "from", from);
            arguments.read("const R* sizes", sizes);
            arguments.write("R* bounds", bounds);
            self.on_columns(
                ("shift_columns", &[include_str!("device/columns_shift.cuh")]),
                shifted,
                a.columns,
                arguments,
            );
        }
        let checked = Transfer { sizes, status: Some(self.rotate(shifted, 0)), ..Transfer::default() };
        let sorted = self.sorted_lengths(shifted, bounds, checked, results[0]);
        results[1..].iter().for_each(|vectors| self.transfer(Some(shifted.transposed()), vectors.transposed(), sorted));
    }

    pub(super) fn svd_by_columns(&mut self, a: Matrices, results: &[Matrices]) {
        let ([count, m, n], sizes) = (a.shape(), Some(self.measure(a, false)));
        let v_rows = if results.len() > 1 { n } else { 0 };
        let both = self.column_major(a.dtype, [count, m + v_rows, n]);
        let (scaled, v) = (both.rows_in(0..m), both.rows_in(m..m + v_rows));
        self.transfer(Some(a), scaled, Transfer { sizes, power: -1, ..Transfer::default() });
        if v_rows > 0 {
            self.transfer(None, v, Transfer::default());
        }
        let checked = Transfer { sizes, status: Some(self.rotate(scaled, v_rows)), ..Transfer::default() };
        let sorted = self.sorted_lengths(scaled, None, checked, results[0]);
        let &[_, u, vh] = results else { return };
        self.transfer(Some(v.transposed()), vh, Transfer { conjugates: true, ..sorted });
        // As in `team_svd.cuh`, U is the Q of the sorted columns.
        let columns = self.column_major(a.dtype, a.shape());
        self.transfer(Some(scaled.transposed()), columns.transposed(), sorted);
        let q = self.reflect(columns, u.columns, true);
        self.transfer(q, u, checked);
    }
}
