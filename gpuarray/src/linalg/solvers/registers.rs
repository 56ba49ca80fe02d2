//! Kernels that are compiled for one small size, and hold each matrix in registers.

use super::builder::Builder;
use super::job::Routine;
use super::matrices::Matrices;
use super::teams::Task;
use crate::dispatch::WARP;

/// Registers for a thread's part of a matrix. Lanes are added until it takes no more than the first, since loads hide
/// behind other warps; past the second, a kernel would spill.
const WORDS: [usize; 2] = [40, 132];
/// The same for the decompositions that have one thread for a matrix.
const WORKSPACE_WORDS: usize = 104;
/// A lane has one row at least.
const MAX_SIDE: usize = WARP;
/// Every step is unrolled. NVRTC takes 2 s for a solve of 32 rows, which comes to 1,152, and 7 to 17 s for an inverse.
const MAX_UNROLLED: usize = 1400;
/// Of a block's shared memory: up to the first it has more threads, and the second is the limit.
const SHARED_BYTES: [usize; 2] = [20 << 10, 48 << 10];
/// The emulator takes longer to compile a kernel for each size than to do fewer matrices with the general ones.
const SERIAL_BATCH: usize = 32;

/// As in `rows_elimination.cuh`.
#[derive(Clone, Copy)]
enum Elimination {
    Solve,
    Invert,
    Factor,
    Determinant,
    SolveUpper,
    SolveLower,
}

/// What a `Tile` takes for one matrix.
fn tile_bytes(matrices: Matrices, lanes: usize) -> usize {
    let pitch = matrices.columns | usize::from(lanes > 1);
    ((matrices.rows * pitch).div_ceil(lanes) | 1) * lanes * matrices.dtype.size()
}

/// The threads of a block, if its matrices of `bytes` each fit.
fn block_size(bytes: usize, lanes: usize) -> Option<usize> {
    let fits = |threads: usize, limit: usize| threads / lanes * bytes + 1024 <= limit;
    let roomy = [4 * WARP, 2 * WARP].into_iter().find(|&threads| fits(threads, SHARED_BYTES[0]));
    roomy.or(fits(WARP, SHARED_BYTES[1]).then_some(WARP))
}

impl Builder<'_> {
    /// Records the whole job, if it is small enough.
    pub(super) fn in_registers(
        &mut self,
        routine: Routine,
        a: Matrices,
        sides: Option<Matrices>,
        results: &[Matrices],
    ) -> bool {
        if a.rows.max(a.columns) > MAX_SIDE || (self.plan.facts().serial && a.count < SERIAL_BATCH) {
            return false;
        }
        let job = match routine {
            Routine::Solve => Some(Elimination::Solve),
            Routine::SolveTriangular(triangle) if triangle.is_lower() => Some(Elimination::SolveLower),
            Routine::SolveTriangular(_) => Some(Elimination::SolveUpper),
            Routine::Invert => Some(Elimination::Invert),
            Routine::Lu => Some(Elimination::Factor),
            Routine::Det | Routine::Slogdet => Some(Elimination::Determinant),
            Routine::Cholesky => None,
            Routine::Qr(_) | Routine::Eigh(_) | Routine::Svd(_) => {
                return self.by_threads(&Task::new(routine, a, results));
            }
            Routine::Eig(_) => return false,
        };
        let k = if routine == Routine::Invert { a.rows } else { sides.map_or(0, |sides| sides.columns) };
        if a.steps() * (a.columns + 4 * k) * (a.dtype.size() / a.dtype.real().size()) > MAX_UNROLLED {
            return false;
        }
        let words = |lanes: usize| a.rows.div_ceil(lanes) * (a.columns + k) * a.dtype.size() / 4;
        let most = a.rows.next_power_of_two();
        let lanes = (0..most.ilog2()).map(|bits| 1 << bits).find(|&lanes| words(lanes) <= WORDS[0]).unwrap_or(most);
        let bytes = [a].into_iter().chain(sides).map(|matrices| tile_bytes(matrices, lanes)).sum();
        let Some(threads) = block_size(bytes, lanes).filter(|_| words(lanes) <= WORDS[1]) else { return false };

        let second = |wanted: Routine| results.get(1).filter(|_| routine == wanted).map(|result| result.pointer);
        let mut arguments = self.arguments(true);
        arguments.read("const T* a", Some(a.pointer));
        arguments.read("const T* b", sides.map(|sides| sides.pointer));
        arguments.write("T* x", Some(results[0].pointer));
        arguments.write("i64* order", second(Routine::Lu));
        arguments.write("R* logarithms", second(Routine::Slogdet));
        arguments.number("i64 matrices", a.count as i64);
        let is_unit = matches!(routine, Routine::SolveTriangular(triangle) if triangle.is_unit());
        let mut constants = vec![("LANES", lanes), ("M", a.rows), ("N", a.columns)];
        constants.extend(job.iter().flat_map(|&job| [("K", k), ("JOB", job as usize), ("UNIT", is_unit.into())]));
        let (entry, own) = match job {
            Some(_) => ("small_elimination", include_str!("device/rows_elimination.cuh")),
            None => ("small_cholesky", include_str!("device/rows_cholesky.cuh")),
        };
        let code = [include_str!("device/tile.cuh"), include_str!("device/rows.cuh"), own];
        self.launch((entry, &code), a.dtype, &constants, [a.count.div_ceil(threads / lanes), threads], arguments);
        true
    }

    /// A team's kernel, with one thread for a team.
    fn by_threads(&mut self, task: &Task) -> bool {
        let (a, workspace) = (task.a, task.workspace(1));
        let bytes = task.results.iter().flat_map(|(.., result)| *result).chain([a]).map(|one| tile_bytes(one, 1)).max();
        let bytes = bytes.unwrap_or(0);
        let Some(threads) = block_size(bytes, 1).filter(|_| workspace * a.dtype.size() / 4 <= WORKSPACE_WORDS) else {
            return false;
        };
        let sizes = [("M", a.rows), ("N", a.columns), ("WIDTH", task.width), ("WORKSPACE", workspace)];
        let constants = [sizes, [("TEAM", 1), ("GROUP", 1), ("LANES", 1), ("TILE_BYTES", threads * bytes)]].concat();
        let storage = [include_str!("device/tile.cuh"), include_str!("device/team_in_registers.cuh")];
        let arguments = task.arguments(self.arguments(task.can_fail));
        self.launch_teams(task, "int", &storage, &constants, [a.count.div_ceil(threads), threads], arguments);
        true
    }
}
