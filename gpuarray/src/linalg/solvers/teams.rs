//! Kernels in which a team of threads has one matrix, whose size is not built in.

use super::builder::Builder;
use super::job::Routine;
use super::matrices::Matrices;
use crate::dispatch::{Arguments, WARP};

/// How many threads share a matrix, and where they keep it.
#[derive(Clone, Copy)]
struct Team {
    threads: usize,
    /// The threads that share a column.
    group: usize,
    /// Of its workspace in shared memory. With none, that is in global memory.
    bytes: usize,
}

const ON_CHIP: [Team; 3] = [
    Team { threads: 8, group: 2, bytes: 2560 },
    Team { threads: 32, group: 4, bytes: 10 << 10 },
    Team { threads: 256, group: 8, bytes: 47 << 10 },
];
/// For a tall panel of LU.
const OFF_CHIP: Team = Team { threads: 512, group: WARP, bytes: 0 };
const ALONE: Team = Team { threads: 1, group: 1, bytes: 0 };
/// Up to this many elements the emulator runs a GPU's teams, so that tests cover them.
const SERIAL_ELEMENTS: usize = 1 << 13;

/// One launch of a team's kernel.
pub(super) struct Task {
    entry: &'static str,
    code: &'static [&'static str],
    pub(super) a: Matrices,
    sides: Option<Matrices>,
    /// The columns of the orthogonal factor or of the solutions, or the steps of an elimination.
    pub(super) width: usize,
    /// The shapes of the matrices in its workspace, and the number of vectors, which are as long as a row.
    matrices: Vec<[usize; 2]>,
    vectors: usize,
    /// With the type and the name that each has in the kernel.
    pub(super) results: Vec<(&'static str, &'static str, Option<Matrices>)>,
    /// The row of the whole matrix at which `a` starts.
    first: usize,
    pub(super) can_fail: bool,
}

/// Jacobi's rotations converge quadratically, in some 5 to 25 sweeps.
pub(super) const SWEEPS: usize = 60;

pub(super) const TEAM: &str = include_str!("device/team.cuh");
pub(super) const ONE_SIDED: &str = include_str!("device/one_sided.cuh");
pub(super) const HOUSEHOLDER: &str = include_str!("device/householder.cuh");
const PIVOTING: &str = include_str!("device/pivoting.cuh");
pub(super) const JACOBI: &str = include_str!("device/jacobi.cuh");

impl Task {
    fn on(a: Matrices, entry: &'static str, code: &'static [&'static str]) -> Self {
        let (matrices, results) = (vec![[a.rows, a.columns]], Vec::new());
        Self { entry, code, a, sides: None, width: a.steps(), matrices, vectors: 0, results, first: 0, can_fail: false }
    }

    /// `factors` may be `a`.
    pub(super) fn lu(a: Matrices, factors: Matrices, pivots: Matrices, first: usize) -> Self {
        let results = vec![("T", "x", Some(factors)), ("int", "pivots", Some(pivots))];
        Self { results, first, ..Self::on(a, "team_lu", &[PIVOTING, include_str!("device/team_lu.cuh")]) }
    }

    /// With no `sides`, it inverts.
    pub(super) fn solve(a: Matrices, sides: Option<Matrices>, x: Matrices) -> Self {
        let (matrices, results) = (vec![[a.rows, a.columns + x.columns]], vec![("T", "x", Some(x))]);
        let task = Self::on(a, "team_solve", &[PIVOTING, include_str!("device/team_solve.cuh")]);
        Self { sides, width: x.columns, matrices, results, can_fail: true, ..task }
    }

    /// `factor` may be `a`.
    pub(super) fn cholesky(a: Matrices, factor: Matrices) -> Self {
        let results = vec![("T", "x", Some(factor))];
        Self { results, ..Self::on(a, "team_cholesky", &[include_str!("device/team_cholesky.cuh")]) }
    }

    /// A QR, Hermitian or singular value decomposition.
    pub(super) fn new(routine: Routine, a: Matrices, results: &[Matrices]) -> Self {
        let [first, second, third] = [0, 1, 2].map(|number| results.get(number).copied());
        let width = second.map_or(0, |vectors| vectors.columns);
        let mut task = match routine {
            Routine::Qr(_) => Self {
                vectors: 1,
                results: vec![("T", "r", first), ("T", "q", second)],
                ..Self::on(a, "team_qr", &[HOUSEHOLDER, include_str!("device/team_qr.cuh")])
            },
            Routine::Eigh(_) => Self {
                vectors: 3,
                results: vec![("R", "values", first), ("T", "v", second)],
                can_fail: true,
                ..Self::on(a, "team_eigh", &[JACOBI, include_str!("device/team_eigh.cuh")])
            },
            _ => Self {
                vectors: 2,
                results: vec![("R", "values", first), ("T", "u", second), ("T", "vh", third)],
                can_fail: true,
                ..Self::on(a, "team_svd", &[HOUSEHOLDER, JACOBI, ONE_SIDED, include_str!("device/team_svd.cuh")])
            },
        };
        task.matrices.extend([second, third].into_iter().flatten().map(|factor| [factor.rows, factor.columns]));
        Self { width, ..task }
    }

    /// In elements, for a team of this many threads.
    pub(super) fn workspace(&self, threads: usize) -> usize {
        let areas = self.matrices.iter().map(|[rows, columns]| (rows | usize::from(threads > 1)) * columns);
        areas.sum::<usize>() + self.vectors * self.a.columns
    }

    fn fits(&self, team: &Team) -> bool {
        self.workspace(team.threads) <= team.bytes / self.a.dtype.size()
    }

    pub(super) fn fits_on_chip(&self) -> bool {
        ON_CHIP.iter().any(|team| self.fits(team))
    }

    pub(super) fn arguments(&self, mut arguments: Arguments) -> Arguments {
        arguments.read_matrices("T", "a", Some(self.a));
        arguments.read_matrices("T", "b", self.sides);
        self.results.iter().for_each(|&(element, name, result)| arguments.write_matrices(element, name, result));
        arguments.number("i64 matrices", self.a.count as i64);
        arguments
    }
}

impl Builder<'_> {
    pub(super) fn by_teams(&mut self, task: &Task) {
        let (facts, a) = (self.plan.facts(), task.a);
        let team = match ON_CHIP.iter().position(|team| task.fits(team)) {
            _ if facts.serial && a.count * a.area() > SERIAL_ELEMENTS => ALONE,
            // With multiprocessors to spare, a larger team is done sooner.
            Some(size) if a.count <= 2 * facts.multiprocessors && !facts.serial => ON_CHIP[(size + 1).min(2)],
            Some(size) => ON_CHIP[size],
            None => OFF_CHIP,
        };
        let threads = if team.threads == 1 { 1 } else { team.threads.max(2 * WARP) };
        let length = task.workspace(team.threads);
        let workspace = (team.bytes == 0).then(|| self.row_major(a.dtype, [a.count, 1, length]).pointer);
        let mut arguments = task.arguments(self.arguments(task.can_fail));
        arguments.write("T* workspace", workspace);
        arguments.number("i64 workspace_length", length as i64);
        for (name, length) in [("m", a.rows), ("n", a.columns), ("width", task.width), ("first", task.first)] {
            arguments.number(&format!("int {name}"), length as i32);
        }
        let constants = [("TEAM", team.threads), ("GROUP", team.group), ("SHARED", team.bytes / a.dtype.size())];
        let (offset, storage) =
            (if team.bytes == 0 { "i64" } else { "int" }, include_str!("device/team_in_memory.cuh"));
        let blocks = a.count.div_ceil(threads / team.threads);
        self.launch_teams(task, offset, &[storage], &constants, [blocks, threads], arguments);
    }

    /// `offset` is the type of a place in the workspace, and `storage` says where that lies.
    pub(super) fn launch_teams(
        &mut self,
        task: &Task,
        offset: &str,
        storage: &[&str],
        constants: &[(&str, usize)],
        geometry: [usize; 2],
        arguments: Arguments,
    ) {
        let offset = format!("typedef {offset} Offset;\n");
        let code = [&[&offset, TEAM], storage, task.code].concat();
        self.launch(
            (task.entry, &code),
            task.a.dtype,
            &[constants, &[("SWEEPS", SWEEPS)]].concat(),
            geometry,
            arguments,
        );
    }
}
