//! Jobs on cuSOLVER. It is column-major and overwrites its matrices, so each is copied in and out.

use super::builder::{Builder, Part, Transfer};
use super::calls::{Lapack, LibraryCall};
use super::cusolver::{CUSOLVER, Cusolver};
use super::job::{Routine, Vectors};
use super::matrices::Matrices;
use crate::dispatch::{Callout, DeviceFacts, Pointer};
use crate::{Error, Result};
use std::sync::Arc;

/// Whether a call for each matrix is quicker than our kernels, which do a whole batch side by side.
fn is_quicker(routine: Routine, a: Matrices, facts: DeviceFacts) -> bool {
    let side_by_side = a.count.min(facts.multiprocessors);
    match routine {
        Routine::SolveTriangular(_) => false,
        Routine::Qr(_) => a.area() >= side_by_side << 14,
        Routine::Eigh(_) | Routine::Svd(_) => a.area() >= side_by_side * 48 * 48,
        _ => a.steps() >= 96 * a.count,
    }
}

impl Builder<'_> {
    /// cuSOLVER, if it is installed and should do this.
    pub(super) fn library(&self, routine: Routine, a: Matrices) -> Result<Option<&'static Cusolver>> {
        let (facts, options) = (self.plan.facts(), self.job.options);
        let name = options.name;
        // Its lengths and offsets have 32 bits.
        let largest = self.job.results.iter().map(|(_, shape)| crate::layout::count(shape) / a.count).max();
        let can_run = facts.generation.is_some() && !options.is_built_in && largest.max(Some(a.area())) < Some(1 << 31);
        if let Routine::Eig(_) = routine {
            if !can_run {
                return Err(Error::unsupported(format!(
                    "{name}: only cuSOLVER does this, on a GPU and for under 2^31 elements a matrix; \
                     `eigh` needs no library for a symmetric or Hermitian one"
                )));
            }
            let library = CUSOLVER.require(facts.needs_cuda_12);
            let library =
                library.and_then(|library| library.general.as_ref().map(|_| Some(library)).map_err(Error::clone));
            return library.map_err(|error| Error::library(format!("{name}: only cuSOLVER does this. {error}")));
        }
        if !(can_run && is_quicker(routine, a, facts)) {
            return Ok(None);
        }
        let found = CUSOLVER.find(facts.needs_cuda_12);
        found.map_err(|error| Error::library(format!("{name}: `solver().built_in()` works without cuSOLVER. {error}")))
    }

    pub(super) fn on_library(
        &mut self,
        library: &'static Cusolver,
        routine: Routine,
        a: Matrices,
        sides: Option<Matrices>,
        results: &[Matrices],
    ) {
        let status = self.status(a);
        let mut on = OnLibrary { builder: self, library, status };
        match routine {
            Routine::Solve | Routine::Invert => on.solve(a, sides, results[0]),
            Routine::Det | Routine::Slogdet => {
                let [factors, pivots] = on.lu(a);
                self.determinants(factors, pivots, results);
            }
            Routine::Lu => {
                let [factors, pivots] = on.lu(a);
                self.copy(factors, results[0]);
                self.row_order(pivots, results[1]);
            }
            Routine::Cholesky => on.cholesky(a, results[0]),
            Routine::Qr(_) => on.qr(a, results[0], results.get(1).copied()),
            Routine::Eigh(vectors) | Routine::Svd(vectors) | Routine::Eig(vectors) => {
                on.spectrum(routine, vectors != Vectors::None, a, results);
            }
            Routine::SolveTriangular(_) => unreachable!("our kernels do it"),
        }
    }
}

struct OnLibrary<'b, 'p> {
    builder: &'b mut Builder<'p>,
    library: &'static Cusolver,
    /// What the last call said of each matrix.
    status: Pointer,
}

impl OnLibrary<'_, '_> {
    fn call(&mut self, routine: Lapack, arrays: &[Matrices]) {
        let [count, m, n] = arrays[0].shape();
        self.builder.plan.call_out(Callout {
            name: format!("cuSOLVER {}, {count} of [{m}, {n}]", routine.name()),
            reads: Vec::new(),
            writes: arrays.iter().map(|array| array.pointer).chain([self.status]).collect(),
            callee: Arc::new(LibraryCall { library: self.library, routine, arrays: arrays.to_vec() }),
        });
    }

    /// A column-major copy, in the shape of `model`. `None` is the identity.
    fn copied(&mut self, from: Option<Matrices>, model: Matrices, how: Transfer) -> Matrices {
        let copy = self.builder.column_major(model.dtype, model.shape());
        self.builder.transfer(from, copy, how);
        copy
    }

    /// The factors and the pivots.
    fn lu(&mut self, a: Matrices) -> [Matrices; 2] {
        let measured = Transfer { sizes: Some(self.builder.measure(a, false)), ..Transfer::default() };
        let arrays = [self.copied(Some(a), a, Transfer::default()), self.builder.pivots(a)];
        self.call(Lapack::Getrf, &arrays);
        // It prefers a zero to a NaN as a pivot, and the matrix would pass for singular.
        self.builder.transfer(None, arrays[0], Transfer { only_failures: true, ..measured });
        arrays
    }

    fn solve(&mut self, a: Matrices, sides: Option<Matrices>, x: Matrices) {
        let [factors, pivots] = self.lu(a);
        let solutions = self.copied(sides, x, Transfer::default());
        self.call(Lapack::Getrs, &[factors, pivots, solutions]);
        self.builder.inspect(factors, false, self.status);
        self.builder.transfer(Some(solutions), x, Transfer::reporting(self.status));
    }

    fn cholesky(&mut self, a: Matrices, result: Matrices) {
        let factor = self.copied(Some(a), a, Transfer { is_hermitian: true, ..Transfer::of(Part::Lower) });
        self.call(Lapack::Potrf, &[factor]);
        // It lets NaN pass.
        self.builder.inspect(factor, true, self.status);
        self.builder.transfer(Some(factor), result, Transfer { part: Part::Lower, ..Transfer::reporting(self.status) });
    }

    fn qr(&mut self, a: Matrices, r: Matrices, q: Option<Matrices>) {
        let measured = Transfer { sizes: Some(self.builder.measure(a, false)), ..Transfer::default() };
        let width = q.map_or(0, |q| q.columns);
        let room = self.builder.column_major(a.dtype, [a.count, a.rows, a.columns.max(width)]);
        let (factors, scales) =
            (room.columns_in(0..a.columns), self.builder.row_major(a.dtype, [a.count, a.steps(), 1]));
        self.builder.transfer(Some(a), factors, Transfer { power: -1, ..measured });
        self.call(Lapack::Geqrf, &[factors, scales]);
        self.builder.transfer(Some(factors), r, Transfer { power: 1, part: Part::Upper, ..measured });
        if let Some(q) = q {
            self.call(Lapack::Orgqr, &[room.columns_in(0..width), scales]);
            self.builder.transfer(Some(room), q, measured);
        }
    }

    /// The iterations get finite matrices whose squares are in range.
    fn spectrum(&mut self, routine: Routine, vectors: bool, a: Matrices, results: &[Matrices]) {
        let is_hermitian = matches!(routine, Routine::Eigh(_));
        let (sizes, part) =
            (Some(self.builder.measure(a, is_hermitian)), if is_hermitian { Part::Lower } else { Part::Whole });
        let is_guarded = is_hermitian;
        let scaled =
            self.copied(Some(a), a, Transfer { sizes, power: -1, is_hermitian, is_guarded, ..Transfer::of(part) });
        let values = self.builder.row_major(results[0].dtype, results[0].shape());
        let mut room = |rows: usize, columns: usize| self.builder.column_major(a.dtype, [a.count, rows, columns]);
        let factors = match routine {
            Routine::Eigh(_) => {
                self.call(Lapack::Syevd { vectors }, &[scaled, values]);
                vec![(scaled, false)]
            }
            Routine::Svd(_) => {
                let u = room(a.rows, results.get(1).map_or(a.columns, |u| u.columns));
                let v = room(a.columns, a.columns);
                self.call(Lapack::Gesvdj { vectors }, &[scaled, values, u, v]);
                vec![(u, false), (v.transposed(), true)]
            }
            _ => {
                let v = room(a.rows, a.columns);
                self.call(Lapack::Geev { vectors }, &[scaled, values, v]);
                vec![(v, false)]
            }
        };
        let checked = Transfer { sizes, status: Some(self.status), ..Transfer::default() };
        self.builder.transfer(Some(values), results[0], Transfer { power: 1, reports: true, is_guarded, ..checked });
        for ((factor, conjugates), &result) in factors.into_iter().zip(&results[1..]) {
            self.builder.transfer(Some(factor), result, Transfer { conjugates, ..checked });
        }
    }
}
