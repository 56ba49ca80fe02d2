//! The plan of one job as it is recorded, and the passes that go around a factorisation.

use super::job::Job;
use super::matrices::Matrices;
use crate::algorithms::KernelTemplate;
use crate::codegen::Source;
use crate::dispatch::{Arguments, Geometry, Place, Pointer, WARP, matrix_operation};
use crate::dtype::DType;
use crate::expr::Recorder;

const THREADS: usize = 256;
/// Of a tile in `transfer.cuh`.
const SIDE: usize = 32;
/// Elements for a thread of `measure.cuh`.
const EACH: usize = 16;

pub(super) struct Builder<'p> {
    pub(super) plan: &'p mut dyn Recorder,
    pub(super) job: &'p Job,
}

/// The elements of a matrix that are read. The others count as zeros.
#[derive(Clone, Copy, Default)]
pub(super) enum Part {
    #[default]
    Whole,
    Lower,
    Upper,
}

/// What a copy does on the way.
#[derive(Clone, Copy, Default)]
pub(super) struct Transfer {
    pub(super) part: Part,
    pub(super) conjugates: bool,
    /// Drops the imaginary parts on the diagonal.
    pub(super) is_hermitian: bool,
    /// For each row, the one to read.
    pub(super) order: Option<Matrices>,
    /// From [`Builder::measure`]. A matrix that is not finite has failed.
    pub(super) sizes: Option<Pointer>,
    /// -1 scales by a power of 2 to a size near 1, and puts the identity for a matrix that has failed. 1 scales back.
    pub(super) power: i32,
    /// With `power`: scales further and adds noise, which keeps cuSOLVER's `syevd` clear of underflow.
    pub(super) is_guarded: bool,
    /// An `i32` for each matrix. Where it is not 0, the matrix has failed, and becomes NaN.
    pub(super) status: Option<Pointer>,
    /// Reports the failures.
    pub(super) reports: bool,
    /// Leaves the other matrices as they are.
    pub(super) only_failures: bool,
}

impl Transfer {
    pub(super) fn of(part: Part) -> Self {
        Self { part, ..Self::default() }
    }

    pub(super) fn conjugating() -> Self {
        Self { conjugates: true, ..Self::default() }
    }

    pub(super) fn reporting(status: Pointer) -> Self {
        Self { status: Some(status), reports: true, ..Self::default() }
    }
}

impl Builder<'_> {
    /// Launches `code` for elements of `dtype`. Its blocks have `THREADS` threads.
    pub(super) fn launch(
        &mut self,
        (entry, code): (&'static str, &[&str]),
        dtype: DType,
        constants: &[(&str, usize)],
        [blocks, threads]: [usize; 2],
        arguments: Arguments,
    ) {
        let mut source = Source::new([DType::ComplexF32]);
        let (element, real, common) = (dtype.name(), dtype.real().name(), include_str!("device/common.cuh"));
        source.push(&format!("namespace algorithm {{\ntypedef {element} T;\ntypedef {real} R;\n{common}}}\n"));
        let constants = &[constants, &[("THREADS", threads)]].concat();
        let kernel = KernelTemplate { entry, source, constants, code };
        self.plan.dispatch(kernel.launch(Geometry::linear(blocks, threads), arguments));
    }

    /// Parameters with the fields for `report`, which does nothing unless `reports` and the job does.
    pub(super) fn arguments(&self, reports: bool) -> Arguments {
        let (mut arguments, failure) = (Arguments::default(), self.job.failure().filter(|_| reports));
        arguments.write("indices::Flag* flag", failure.map(|_| Place::IndexFlag.into()));
        arguments.number("u32 failure", failure.map_or(0, |failure| failure as u32));
        arguments.number("u32 operation", failure.map_or(0, |_| matrix_operation(self.job.options.name)));
        arguments
    }

    pub(super) fn row_major(&mut self, dtype: DType, shape: [usize; 3]) -> Matrices {
        let bytes = shape.into_iter().fold(dtype.size(), usize::saturating_mul);
        Matrices::row_major(self.plan.allocate(bytes).into(), dtype, shape)
    }

    pub(super) fn column_major(&mut self, dtype: DType, [count, rows, columns]: [usize; 3]) -> Matrices {
        self.row_major(dtype, [count, columns, rows]).transposed()
    }

    /// Room for LAPACK's pivots, as a column for each matrix.
    pub(super) fn pivots(&mut self, a: Matrices) -> Matrices {
        self.row_major(DType::I32, [a.count, a.steps(), 1])
    }

    /// For each matrix, that it has not failed.
    pub(super) fn status(&mut self, a: Matrices) -> Pointer {
        self.plan.zeroed(a.count * size_of::<i32>()).into()
    }

    pub(super) fn copy(&mut self, from: Matrices, to: Matrices) {
        self.transfer(Some(from), to, Transfer::default());
    }

    /// `None` is the identity. `from` may be `to`, unless rows are reordered.
    pub(super) fn transfer(&mut self, from: Option<Matrices>, to: Matrices, how: Transfer) {
        let mut arguments = self.arguments(how.reports);
        arguments.read_matrices("T", "from", from);
        arguments.write_matrices("T", "to", Some(to));
        arguments.read("const i64* order", how.order.map(|order| order.pointer));
        arguments.read("const R* sizes", how.sizes);
        arguments.read("const int* status", how.status);
        arguments.number("int m", to.rows as i32);
        arguments.number("int n", to.columns as i32);
        arguments.number("u32 part", how.part as u32);
        arguments.number("int power", how.power);
        arguments.number("bool conjugates", how.conjugates);
        arguments.number("bool is_hermitian", how.is_hermitian);
        arguments.number("bool is_guarded", how.is_guarded);
        arguments.number("bool only_failures", how.only_failures);
        let blocks = to.count * to.rows.div_ceil(SIDE) * to.columns.div_ceil(SIDE);
        let code = [include_str!("device/transfer.cuh")];
        self.launch(("transfer_matrices", &code), to.dtype, &[("SIDE", SIDE)], [blocks, THREADS], arguments);
    }

    /// Reports the matrices that have failed, and fills their results with NaN.
    pub(super) fn settle(&mut self, results: Matrices, status: Pointer) {
        self.transfer(None, results, Transfer { only_failures: true, ..Transfer::reporting(status) });
    }

    /// The largest part of an element of each row-major matrix, or of its lower triangle.
    pub(super) fn measure(&mut self, a: Matrices, is_hermitian: bool) -> Pointer {
        let sizes = self.plan.zeroed(a.count * a.dtype.real().size()).into();
        let (mut arguments, blocks) = (Arguments::default(), a.area().div_ceil(THREADS * EACH));
        arguments.read("const T* a", Some(a.pointer));
        arguments.write("R* sizes", Some(sizes));
        arguments.number("i64 area", a.area() as i64);
        arguments.number("u32 n", a.columns as u32);
        arguments.number("u32 blocks", blocks as u32);
        arguments.number("bool is_hermitian", is_hermitian);
        let code = [include_str!("device/measure.cuh")];
        self.launch(("measure_matrices", &code), a.dtype, &[("EACH", EACH)], [a.count * blocks, THREADS], arguments);
        sizes
    }

    /// Sets the status of the factors that have a zero on the diagonal, or anything but positive numbers.
    pub(super) fn inspect(&mut self, factors: Matrices, must_be_positive: bool, status: Pointer) {
        self.scan_diagonal(factors, must_be_positive, [Some(status), None, None, None]);
    }

    /// From LU factors: the determinants, or their signs and logarithms.
    pub(super) fn determinants(&mut self, factors: Matrices, pivots: Matrices, results: &[Matrices]) {
        let [values, logarithms] = [0, 1].map(|number| results.get(number).map(|result| result.pointer));
        self.scan_diagonal(factors, false, [None, Some(pivots.pointer), values, logarithms]);
    }

    fn scan_diagonal(&mut self, a: Matrices, must_be_positive: bool, pointers: [Option<Pointer>; 4]) {
        let (mut arguments, [status, pivots, values, logarithms]) = (Arguments::default(), pointers);
        arguments.read_matrices("T", "a", Some(a));
        arguments.write("int* status", status);
        arguments.read("const int* pivots", pivots);
        arguments.write("T* values", values);
        arguments.write("R* logarithms", logarithms);
        arguments.number("i64 matrices", a.count as i64);
        arguments.number("int n", a.rows as i32);
        arguments.number("bool must_be_positive", must_be_positive);
        let code = [include_str!("device/diagonal.cuh")];
        self.launch(("scan_diagonal", &code), a.dtype, &[], [a.count.div_ceil(THREADS / WARP), THREADS], arguments);
    }

    /// Fills `order`, which has a row for each matrix, with the rows that the pivots bring to each place.
    pub(super) fn row_order(&mut self, pivots: Matrices, order: Matrices) {
        let mut arguments = Arguments::default();
        arguments.read("const int* pivots", Some(pivots.pointer));
        arguments.write("i64* order", Some(order.pointer));
        arguments.number("i64 matrices", order.count as i64);
        arguments.number("int m", order.columns as i32);
        arguments.number("int steps", pivots.rows as i32);
        let (code, blocks) = ([include_str!("device/row_order.cuh")], (order.count * order.columns).div_ceil(THREADS));
        self.launch(("row_order", &code), DType::F32, &[], [blocks, THREADS], arguments);
    }
}
