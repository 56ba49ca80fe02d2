//! Solves many tridiagonal systems at once by Thomas's algorithm: one scan eliminates, and one substitutes backwards.

use gpuarray::prelude::*;
use gpuarray::{Edge, Generator, Result, scan};

const UNKNOWNS: usize = 100;
const SYSTEMS: usize = 2000;

type Rows<'a> = Expr<'a, f64>;

/// Column `j` of the result solves `lower[i] x[i - 1] + middle[i] x[i] + upper[i] x[i + 1] = right[i]` in column `j`.
/// There is no pivoting, so the diagonal should dominate.
fn solve<'a>([lower, middle, upper]: [Rows<'a>; 3], right: Rows<'a>) -> Rows<'a> {
    let zeros = || Expr::full([SYSTEMS], 0.0);
    let (_, (ratios, offsets)) =
        scan(0, (lower, middle, upper, right), (zeros(), zeros()), |(ratio, offset), (lower, middle, upper, right)| {
            let pivot = middle - &lower * ratio;
            let next = (upper / &pivot, (right - lower * offset) / pivot);
            (next.clone(), next)
        });
    let (_, x) = scan(0, (ratios.flip(0), offsets.flip(0)), zeros(), |after, (ratio, offset)| {
        let x = offset - ratio * after;
        (x.clone(), x)
    });
    x.flip(0)
}

fn main() -> Result<()> {
    let mut random = Generator::new(1);
    let mut draw = |range| random.uniform_range::<f64>([UNKNOWNS, SYSTEMS], range);
    let (lower, middle, upper, truth) = (draw(-1.0..1.0), draw(2.5..4.0), draw(-1.0..1.0), draw(-1.0..1.0)).eval()?;
    let neighbour = |by| truth.shift(0, by, Edge::Constant(0.0));
    let right = (&lower * neighbour(1) + &middle * &truth + &upper * neighbour(-1)).eval()?;

    // A thread solves each system. Neighbouring threads read neighbouring columns.
    let x = solve([lower.expr(), middle.expr(), upper.expr()], right.expr());
    println!("{}", x.explain()?);
    let error = (x - &truth).abs().max().item()?;
    println!("{SYSTEMS} systems of {UNKNOWNS} unknowns, largest error {error:.1e}");
    assert!(error < 1e-14);
    Ok(())
}
