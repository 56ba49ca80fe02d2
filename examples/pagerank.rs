//! Ranks the pages of a random web by power iteration. A few pages get most links, so the rows are far from even.

use gpuarray::prelude::*;
use gpuarray::{Csr, Generator, Result, while_loop};

const PAGES: usize = 5000;
const LINKS: usize = 30_000;
const DAMPING: f64 = 0.85;

fn main() -> Result<()> {
    let mut random = Generator::new(1);
    let from = random.integers::<i64>([LINKS], 0..PAGES as i64).eval()?;
    // Page k gets about 1 / (k + 1) as many links as page 0.
    let to = ((random.uniform::<f64>([LINKS]) * (PAGES as f64).ln()).exp().cast::<i64>() - 1).eval()?;

    // A page shares its rank among its links, or among all pages if it has none.
    let outgoing = from.bincount(PAGES).eval()?;
    let links = Csr::from_triplets([PAGES, PAGES], &to, &from, 1.0 / outgoing.take(&from).cast::<f64>())?;
    let (rank, _, steps) = while_loop(
        (Expr::full([PAGES], 1.0 / PAGES as f64), Expr::from(1.0), Expr::from(0)),
        |(_, change, _)| change.greater(1e-12),
        |(rank, _, steps)| {
            let stranded = outgoing.equal(0).select(&rank, 0.0).sum();
            let next = DAMPING * links.matmul(&rank) + (DAMPING * stranded + (1.0 - DAMPING)) / PAGES as f64;
            (next.clone(), (next - rank).abs().sum(), steps + 1)
        },
    );
    let (rank, steps) = (rank, steps).eval()?;

    let (best, pages) = rank.top_k(5).eval()?;
    println!("{} links settle in {steps} steps; the median rank is {:.2e}", links.nnz(), rank.median().eval()?);
    println!("the best pages are {pages}, with {best:.4}");

    // One more step, on the host, changes nothing.
    let (rank, outgoing) = (rank.to_vec()?, outgoing.to_vec()?);
    let stranded: f64 = rank.iter().zip(&outgoing).filter(|(_, links)| **links == 0).map(|(rank, _)| rank).sum();
    let mut next = vec![(DAMPING * stranded + 1.0 - DAMPING) / PAGES as f64; PAGES];
    for (from, to) in from.to_vec()?.into_iter().zip(to.to_vec()?) {
        next[to as usize] += DAMPING * rank[from as usize] / outgoing[from as usize] as f64;
    }
    assert!(next.iter().zip(&rank).all(|(next, rank)| (next - rank).abs() < 1e-11));
    assert!((rank.iter().sum::<f64>() - 1.0).abs() < 1e-9 && pages.to_vec()?.contains(&0));
    Ok(())
}
