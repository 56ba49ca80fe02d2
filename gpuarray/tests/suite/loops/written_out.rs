//! Random steps on floats, with draws: as a loop, wherever one can stand, and one at a time. All give the same bits.

use super::runs_as;
use fastrand::Rng;
use gpuarray::cuda_safe::{Context, Graph, Stream, batch};
use gpuarray::prelude::*;
use gpuarray::{Edge, Function, Generator, Result, for_loop, while_loop};

type Field = Expr<'static, f32>;

#[derive(Clone, Copy, PartialEq)]
enum Reach {
    Own,
    Near,
    Far,
}

#[derive(Clone, Copy)]
struct Case {
    seed: u64,
    reach: Reach,
    has_condition: bool,
    /// A draw of a multiple of four values takes the same counters in a loop as outside it.
    shape: [usize; 2],
    steps: usize,
}

/// One for each operation. Draws that shared one would take its counters in turn, where in a loop each takes a block.
fn generators() -> [Generator; 6] {
    [3, 4, 5, 6, 7, 8].map(Generator::new)
}

impl Case {
    fn step(self, t: Expr<'static, i64>, [u, v]: [Field; 2], generators: &mut [Generator]) -> [Field; 2] {
        let (mut rng, mut pool) = (Rng::with_seed(self.seed), vec![v.clone(), u.clone()]);
        for (number, random) in generators.iter_mut().enumerate() {
            let (a, b, axis) = (&pool[pool.len() - 1], &pool[rng.usize(..pool.len())], rng.isize(0..2));
            let edge = [Edge::Wrap, Edge::Nearest, Edge::Reflect, Edge::Symmetric, Edge::Constant(0.1)][rng.usize(..5)];
            let next = match (if number == 1 { 0 } else { rng.u8(..8) }, self.reach) {
                (0, Reach::Far) => a.flip(axis) * 0.9 + b * 0.1,
                (0 | 1, Reach::Near) => 0.3 * a.shift(axis, 1, edge) + 0.7 * a.shift(1 - axis, -1, edge),
                (2, Reach::Near | Reach::Far) => a.with_slice(s![.., 0], 0.9 * b.at(s![.., 1])),
                (3, _) => a / (1.0 + b * b),
                (4, _) => a.less(b).select(a.sin(), b - 0.3),
                (5, _) if self.reach != Reach::Near => a + random.normal::<f32>(self.shape),
                (6, _) => a + 0.01 * t.cast::<f32>(),
                _ => 0.6 * a - 0.37 * b,
            };
            pool.push(next);
        }
        [0.5 * (&pool[7] + v), u]
    }

    fn looped(self, first: [Field; 2]) -> [Field; 2] {
        let random = &mut generators();
        if !self.has_condition {
            return for_loop(0..self.steps, first, |t, state| self.step(t, state, random));
        }
        let steps = self.steps as i64;
        while_loop(
            (first, Expr::from(0i64)),
            |(_, t)| t.less(steps),
            |(state, t)| (self.step(t.clone(), state, random), t + 1),
        )
        .0
    }

    fn check(self) -> Result<()> {
        let device = Context::current()?.device().clone();
        let has_nodes = device.driver_version() >= (12, 4);
        let first = || [1, 2].map(|seed| Generator::new(seed).normal::<f32>(self.shape).eval().unwrap());
        let bits = |arrays: &[GpuArray<f32>; 2]| -> Result<Vec<u32>> {
            Ok([arrays[0].to_vec()?, arrays[1].to_vec()?].concat().into_iter().map(f32::to_bits).collect())
        };
        let (mut written, random) = (first(), &mut generators());
        for t in 0..self.steps as i64 {
            written = self.step(t.into(), written.map(Expr::from), random).eval()?;
        }
        let same = |arrays: &[GpuArray<f32>; 2], place: &str| {
            assert!(bits(arrays)? == bits(&written)?, "seed {} in {place}", self.seed);
            Ok(())
        };

        let looped = self.looped(first().map(Expr::from));
        let is_costly = looped[0].explain()?.to_string().contains("bound by its arithmetic");
        let means = match (self.reach, self.has_condition) {
            (Reach::Own, _) => "in registers",
            (_, true) => ["tested on the host", "conditional graph node"][usize::from(has_nodes)],
            // The cost model may prefer single steps for a costly one.
            (Reach::Near, _) if !device.is_cpu() && !is_costly => "to each pass",
            _ => "replayed",
        };
        runs_as(&looped[0], means)?;
        same(&looped.clone().eval()?, "eval")?;
        same(&batch(|| looped.clone().eval())?, "a batch")?;
        if means != "tested on the host" {
            let graph = Graph::capture(|| looped.clone().eval())?;
            same(graph.launch().and_then(|_| graph.launch())?, "a graph")?;
        }
        same(&Function::new(|state: [Field; 2]| self.looped(state))?.call(first().each_ref())?, "a function")?;

        let (state, _pushed) = (first().map(gpuarray::Shared::new), Stream::new()?.push()?);
        let advance = Function::with_updates(|(), next| {
            let last = self.looped(state.each_ref().map(gpuarray::Shared::expr));
            state.iter().zip(last).for_each(|(variable, value)| next.set(variable, value));
        })?;
        advance.call(())?;
        same(&[state[0].get()?, state[1].get()?], "an update")
    }
}

const KINDS: [(Reach, bool); 6] = [
    (Reach::Own, false),
    (Reach::Far, false),
    (Reach::Far, true),
    (Reach::Near, false),
    (Reach::Own, true),
    (Reach::Near, true),
];

#[test]
fn a_loop_has_the_bits_of_its_steps() -> Result<()> {
    let case = |(seed, &(reach, has_condition))| Case { seed, reach, has_condition, shape: [36, 44], steps: 5 };
    (0..).zip(&KINDS[..3]).map(case).try_for_each(Case::check)
}

#[test]
#[ignore = "compiles a few hundred kernels, for arrays of a million elements"]
fn many_more_and_larger() -> Result<()> {
    let run = |(number, (reach, has_condition)): (u64, _)| {
        let case = |(seed, (shape, steps))| Case { seed, reach, has_condition, shape, steps };
        let sizes = [([1024, 1024], 37), ([516, 1001], 1), ([1001, 516], 300)];
        (10 * number..).zip(sizes).map(case).try_for_each(Case::check)
    };
    std::thread::scope(|scope| {
        let threads: Vec<_> = (1..).zip(KINDS).map(|kind| scope.spawn(move || run(kind))).collect();
        threads.into_iter().try_for_each(|thread| thread.join().unwrap())
    })
}
