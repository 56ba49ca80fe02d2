use super::{assert_one_pass, read};
use crate::{counting, refused};
use gpuarray::prelude::*;
use gpuarray::{Function, Matmul, Result, einsum, einsum_with};

/// Random subscripts, on operands whose axes lie in any order and direction, against the sum written out.
fn random_sums_match(seeds: std::ops::Range<u64>) -> Result<()> {
    for seed in seeds {
        let mut rng = fastrand::Rng::with_seed(seed);
        let extents: [usize; 5] =
            std::array::from_fn(|_| [1, 2, 3, 5, 6, 9, 9, usize::from(seed % 16 != 15)][rng.usize(..8)]);
        let inputs: Vec<Vec<usize>> =
            (0..rng.usize(1..5)).map(|_| (0..rng.usize(..5)).map(|_| rng.usize(..5)).collect()).collect();
        let mut output: Vec<usize> =
            (0..5).filter(|label| inputs.concat().contains(label) && rng.usize(..3) > 0).collect();
        rng.shuffle(&mut output);
        let spelled = |labels: &Vec<usize>| labels.iter().map(|&label| char::from(b"abcde"[label])).collect::<String>();
        let subscripts = format!("{}->{}", inputs.iter().map(spelled).collect::<Vec<_>>().join(","), spelled(&output));
        let shape = |labels: &[usize]| labels.iter().map(|&label| extents[label]).collect::<Vec<_>>();

        let (mut operands, mut values) = (Vec::new(), Vec::new());
        for labels in &inputs {
            let (is_transposed, mut stored) = (rng.bool(), shape(labels));
            stored.iter_mut().for_each(|extent| *extent += 1);
            let numbers: Vec<i32> = (0..stored.iter().product()).map(|_| rng.i32(-9..10)).collect();
            if is_transposed {
                stored.reverse();
            }
            let array = Expr::from(GpuArray::from_shape_slice(&stored, &numbers)?);
            let array = (0..labels.len() as isize).fold(array, |array, axis| array.slice_axis(axis, 1..));
            let array = if rng.bool() { array } else { Expr::from(array.eval()?) };
            let array = if rng.usize(..4) == 0 && !labels.is_empty() { array.flip(0) } else { array };
            let array = if is_transposed { array.t() } else { array };
            values.push(array.to_vec()?);
            operands.push(if rng.usize(..4) == 0 { array + 0 } else { array });
        }

        let mut expected = vec![0; shape(&output).iter().product()];
        let ranges: Vec<usize> =
            (0..5).map(|label| if inputs.concat().contains(&label) { extents[label] } else { 1 }).collect();
        for point in 0..ranges.iter().product() {
            let index = |label: usize| point / ranges[label + 1..].iter().product::<usize>() % ranges[label];
            let position = |labels: &[usize]| labels.iter().fold(0, |at, &label| at * extents[label] + index(label));
            expected[position(&output)] +=
                inputs.iter().zip(&values).map(|(labels, own)| own[position(labels)]).product::<i32>();
        }
        assert_eq!(
            read(einsum(&subscripts, operands))?,
            (shape(&output), expected),
            "seed {seed}: {subscripts} {extents:?}"
        );
    }
    Ok(())
}

#[test]
fn a_few_random_sums_match() -> Result<()> {
    random_sums_match(0..5)
}

#[test]
#[ignore = "compiles hundreds of kernels"]
fn many_random_sums_match() -> Result<()> {
    random_sums_match(5..80)
}

#[test]
fn products_read_their_factors_where_they_lie() -> Result<()> {
    let cases: [(&str, &[&[usize]], usize); 8] = [
        ("ij,kj->ki", &[&[40, 30], &[50, 30]], 0),
        ("bsd,dhk->bshk", &[&[4, 20, 30], &[30, 5, 8]], 0),
        ("bchw,oc->bohw", &[&[3, 20, 10, 10], &[30, 20]], 0),
        ("bqhd,bkhd->bhqk", &[&[2, 1024, 16, 64], &[2, 1024, 16, 64]], 0),
        // Small matrices are copied, to be one batch.
        ("bqhd,bkhd->bhqk", &[&[2, 20, 4, 16], &[2, 30, 4, 16]], 2 * 50 * 4 * 16),
        ("abc,bcd->ad", &[&[20, 5, 6], &[5, 6, 30]], 0),
        // Only the first product is stored.
        ("bij,jk,bik->bi", &[&[4, 50, 32], &[32, 32], &[4, 50, 32]], 4 * 50 * 32),
        ("ij,jk,kl->il", &[&[64, 64], &[64, 64], &[64, 2]], 64 * 2),
    ];
    for (subscripts, shapes, stored) in cases {
        let operands = shapes.iter().map(GpuArray::<f32>::empty).collect::<Result<Vec<_>>>()?;
        // cuBLAS would add its workspace.
        let plan = einsum_with(subscripts, &operands, Matmul::BuiltIn).explain()?;
        assert_eq!(plan.temporary_bytes(), 4 * stored, "{subscripts}: {plan}");
        assert!(plan.to_string().contains("matmul"), "{subscripts}: {plan}");
    }
    let (a, x) = (counting([30, 30]), counting([30]));
    assert_one_pass(&einsum("ij,ji,j->i", [a.expr(), &a + 1, x.expr()]))
}

#[test]
fn batches_in_two_runs_match() -> Result<()> {
    let (images, mixing) = (counting([2, 3, 8, 8]), counting([2, 3]));
    let written_out = (images.expr().insert_axis(1) * mixing.expr().reshape([2, 3, 1, 1])).sum_axis(2).cast::<i32>();
    assert_eq!(read(einsum("bchw,oc->bohw", [&images, &mixing]))?, read(written_out)?);
    let heads = counting([2, 5, 3, 4]);
    let apart = heads.swap_axes(1, 2)?;
    assert_eq!(read(einsum("bqhd,bkhd->bhqk", [&heads, &heads]))?, read(apart.matmul(apart.swap_axes(2, 3)?))?);
    Ok(())
}

#[test]
fn axes_broadcast_and_inputs_may_be_symbolic() -> Result<()> {
    let f = Function::new(|(a, b): (Expr<'static, i32>, Expr<'static, i32>)| einsum("...i,...i->...", [a, b]))?;
    assert_eq!(f.call((&counting([2, 1, 2]), &counting([3, 1])))?.to_vec()?, [0, 1, 2, 0, 5, 10]);
    refused(
        f.call((&counting([2, 2]), &counting([3, 2]))),
        &["einsum", "axis -1 of `...`", "[2, 2]", "[3, 2]", "einsum.rs"],
    );
    assert_eq!(read(counting([2, 0]).tensordot(counting([0, 1]), 1))?, (vec![2, 1], vec![0, 0]));
    Ok(())
}

#[test]
fn mistakes_are_named() {
    let m = counting([2, 3]);
    for (subscripts, cause) in [
        ("ij", "subscripts for 1 operands, but 2"),
        ("ij,j1", "'1' is out of place"),
        ("ij,jé", "'é' is out of place"),
        ("ij,ij->i->j", "'-' is out of place"),
        ("ij,ij->i,j", "',' is out of place"),
        ("i..,ij", "not part of a `...`"),
        ("...i...,ij", "more than one `...`"),
        ("ij,ij->k", "`k`, which no operand has"),
        ("ij,ij->ii", "`i` twice"),
        ("i,ij", "`i` does not fit operand 0, of shape [2, 3]"),
        ("ij,...ijk", "`...ijk` does not fit operand 1"),
        ("ij,jk", "`j` has length 3 in operand 0, of shape [2, 3], but 2 in operand 1"),
        ("II,jk", "`I` has length 2 in operand 0"),
        ("...i,ji->j", "the result needs a `...`"),
    ] {
        refused(einsum(subscripts, [&m, &m]).eval(), &["einsum", cause, "einsum.rs"]);
    }
    refused(einsum("ii", [counting([1, 3])]).eval(), &["`i` has length 1"]);
    refused(einsum("", Vec::<Expr<i32>>::new()).eval(), &["0 were given"]);
    refused(einsum("ij", std::iter::repeat(&m)).eval(), &["limit of 64"]);
    refused(m.tensordot(&m, 1).eval(), &["tensordot", "[-1] of shape [2, 3]", "[0] of shape [2, 3]"]);
    refused(m.tensordot(&m, usize::MAX).eval(), &["tensordot", "do not both have"]);
    refused(m.tensordot_axes([0, 0], &m, [0, 0]).eval(), &["tensordot_axes", "twice"]);
}
