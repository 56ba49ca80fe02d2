//! Eliminations of any size without cuSOLVER. They halve a matrix until a team can take it, so nearly all their
//! arithmetic is in matrix products.

use super::builder::{Builder, Part, Transfer};
use super::job::Triangle;
use super::matrices::Matrices;
use super::teams::Task;
use crate::Result;
use crate::dispatch::Arguments;
use crate::dtype::DType;
use crate::expr::{Algorithm, Call, Epilogue, Factor};
use crate::linalg::cublas;
use crate::linalg::product::Product;

/// The widest panel, and the largest triangle of `substitute.cuh`.
const SIDE: usize = 32;
const THREADS: usize = 64;

/// Where to cut a length that is above [`SIDE`].
fn half(length: usize) -> usize {
    (length / 2).next_multiple_of(SIDE)
}

impl Builder<'_> {
    /// Stores `left` times `right` in `result`, or subtracts it from that.
    pub(super) fn multiply(
        &mut self,
        left: Matrices,
        right: Matrices,
        result: Matrices,
        subtracts: bool,
    ) -> Result<()> {
        let scale = Factor { scalar: None, is_negated: subtracts };
        let call = Call {
            operands: vec![left.tensor(), right.tensor()],
            results: vec![result.tensor()],
            epilogue: Epilogue { scale, addend: subtracts.then(Factor::default), relu: false },
            addend: subtracts.then(|| result.tensor()),
            ..Call::default()
        };
        Product { method: self.job.options.matmul(), library: cublas::for_device }.record(self.plan, &call)
    }

    /// With no `sides`, inverts.
    pub(super) fn solve(&mut self, a: Matrices, sides: Option<Matrices>, x: Matrices) -> Result<()> {
        let task = Task::solve(a, sides, x);
        if task.fits_on_chip() {
            self.by_teams(&task);
            return Ok(());
        }
        let (factors, order) = (self.row_major(a.dtype, a.shape()), self.row_major(DType::I64, [a.count, 1, a.rows]));
        let pivots = self.lu(a, factors)?;
        self.row_order(pivots, order);
        self.transfer(sides, x, Transfer { order: Some(order), ..Transfer::default() });
        self.substitute(factors, Triangle::UnitLower, x)?;
        self.solve_triangular(factors, Triangle::Upper, None, x)
    }

    /// With no `sides`, they are in `x`.
    pub(super) fn solve_triangular(
        &mut self,
        a: Matrices,
        triangle: Triangle,
        sides: Option<Matrices>,
        x: Matrices,
    ) -> Result<()> {
        sides.into_iter().for_each(|sides| self.copy(sides, x));
        self.substitute(a, triangle, x)?;
        if !triangle.is_unit() {
            let status = self.status(a);
            self.inspect(a, false, status);
            self.settle(x, status);
        }
        Ok(())
    }

    fn substitute(&mut self, a: Matrices, triangle: Triangle, x: Matrices) -> Result<()> {
        let n = a.rows;
        if n > SIDE {
            let [first, second] = if triangle.is_lower() { [0..half(n), half(n)..n] } else { [half(n)..n, 0..half(n)] };
            let (known, rest) = (x.rows_in(first.clone()), x.rows_in(second.clone()));
            self.substitute(a.block(first.clone(), first.clone()), triangle, known)?;
            self.multiply(a.block(second.clone(), first), known, rest, true)?;
            return self.substitute(a.block(second.clone(), second), triangle, rest);
        }
        let reversed = a.upside_down().transposed().upside_down().transposed();
        let (a, x) = if triangle.is_lower() { (a, x) } else { (reversed, x.upside_down()) };
        let (mut arguments, blocks) = (Arguments::default(), x.columns.div_ceil(THREADS));
        arguments.read_matrices("T", "a", Some(a));
        arguments.write_matrices("T", "b", Some(x));
        arguments.number("int n", n as i32);
        arguments.number("int columns", x.columns as i32);
        arguments.number("u32 blocks", blocks as u32);
        arguments.number("bool is_unit", triangle.is_unit());
        let code = [include_str!("device/substitute.cuh")];
        self.launch(("substitute", &code), a.dtype, &[("SIDE", SIDE)], [a.count * blocks, THREADS], arguments);
        Ok(())
    }

    /// Returns the pivots.
    pub(super) fn lu(&mut self, a: Matrices, factors: Matrices) -> Result<Matrices> {
        let pivots = self.pivots(a);
        self.factor(a, factors, pivots, 0).map(|()| pivots)
    }

    /// `from` starts at row `first` of the whole matrix, and below the top it is `a`.
    fn factor(&mut self, from: Matrices, a: Matrices, pivots: Matrices, first: usize) -> Result<()> {
        let (m, n, task) = (a.rows, a.columns, Task::lu(from, a, pivots, first));
        if n <= SIDE || task.fits_on_chip() {
            self.by_teams(&task);
            return Ok(());
        }
        if from.pointer != a.pointer {
            self.copy(from, a);
        }
        let cut = if n > m { m } else { half(n) };
        let (left, right, upper) = (a.columns_in(0..cut), a.columns_in(cut..n), a.block(0..cut, cut..n));
        self.factor(left, left, pivots.rows_in(0..cut), first)?;
        self.exchange_rows(right, pivots.rows_in(0..cut), first);
        self.substitute(left.rows_in(0..cut), Triangle::UnitLower, upper)?;
        if cut < m {
            let (lower, rest, later) = (left.rows_in(cut..m), right.rows_in(cut..m), pivots.rows_in(cut..n));
            self.multiply(lower, upper, rest, true)?;
            self.factor(rest, rest, later, first + cut)?;
            self.exchange_rows(lower, later, first + cut);
        }
        Ok(())
    }

    fn exchange_rows(&mut self, a: Matrices, pivots: Matrices, first: usize) {
        let mut arguments = Arguments::default();
        arguments.write_matrices("T", "a", Some(a));
        arguments.read_matrices("int", "pivots", Some(pivots));
        arguments.number("i64 matrices", a.count as i64);
        for (name, length) in [("n", a.columns), ("steps", pivots.rows), ("first", first)] {
            arguments.number(&format!("int {name}"), length as i32);
        }
        let (code, blocks) = ([include_str!("device/exchange_rows.cuh")], (a.count * a.columns).div_ceil(THREADS));
        self.launch(("exchange_rows", &code), a.dtype, &[], [blocks, THREADS], arguments);
    }

    pub(super) fn cholesky(&mut self, a: Matrices, factor: Matrices) -> Result<()> {
        let (status, task) = (self.status(a), Task::cholesky(a, factor));
        let is_whole = task.fits_on_chip();
        if is_whole {
            self.by_teams(&task);
        } else {
            self.transfer(Some(a), factor, Transfer::of(Part::Lower));
            self.cholesky_in_place(factor)?;
        }
        self.inspect(factor, true, status);
        let finish = Transfer { part: Part::Lower, only_failures: is_whole, ..Transfer::reporting(status) };
        self.transfer(Some(factor), factor, finish);
        Ok(())
    }

    /// What lies above the diagonal serves as a workspace.
    fn cholesky_in_place(&mut self, a: Matrices) -> Result<()> {
        let (n, task) = (a.rows, Task::cholesky(a, a));
        if task.fits_on_chip() {
            self.by_teams(&task);
            return Ok(());
        }
        let cut = half(n);
        let (corner, rest) = (a.block(0..cut, 0..cut), a.block(cut..n, cut..n));
        let (lower, upper) = (a.block(cut..n, 0..cut), a.block(0..cut, cut..n));
        self.cholesky_in_place(corner)?;
        self.transfer(Some(lower.transposed()), upper, Transfer::conjugating());
        self.substitute(corner, Triangle::Lower, upper)?;
        self.transfer(Some(upper.transposed()), lower, Transfer::conjugating());
        self.multiply(lower, upper, rest, true)?;
        self.cholesky_in_place(rest)
    }
}
