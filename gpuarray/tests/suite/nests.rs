//! Tuples, arrays and `Vec`s, wherever several arrays go.

use crate::{counting, refused};
use gpuarray::prelude::*;
use gpuarray::{Error, Function, Result, Zip, map};

type Input = Expr<'static, i32>;

fn values(arrays: &[GpuArray<i32>]) -> Vec<Vec<i32>> {
    arrays.iter().map(|array| array.to_vec().unwrap()).collect()
}

#[test]
fn lists_evaluate_in_their_own_form() -> Result<()> {
    let x = counting([2]);
    let ragged: Vec<Vec<_>> = (0..3).map(|len| (0..len).map(|k| &x + (10 * len + k)).collect()).collect();
    let (ragged, [up, (down,)]) = (&ragged, [(&x + 1,), (&x - 1,)]).eval()?;
    assert_eq!(
        ragged.iter().map(|row| values(row)).collect::<Vec<_>>(),
        [vec![], vec![[10, 11]], vec![[20, 21], [21, 22]]]
    );
    assert_eq!((up.0.to_vec()?, down.to_vec()?), (vec![1, 2], vec![-1, 0]));

    let many: Vec<_> = (0..14).map(|k| x.at(s![1]) + k).collect();
    assert_eq!(many[12..].item()?, [13, 14]);
    assert_eq!(((&many).explain()?.kernels(), many.item()?), (1, (1..15).collect()));
    refused(vec![x.expr()].item(), &["item", "2 elements"]);
    Ok(())
}

#[test]
fn empty_lists_run_nothing() -> Result<()> {
    let none = Vec::<Expr<f32>>::new();
    assert_eq!(((&none).explain()?.kernels(), (&none).eval()?.len(), none.item()?.len()), (0, 0, 0));
    Vec::<GpuArray<f32>>::new().update(|none| none)
}

#[test]
fn every_new_value_of_a_nest_sees_the_old_ones() -> Result<()> {
    let mut layers = vec![(counting([2]), GpuArray::full([2], 5)?), (GpuArray::full([2], 7)?, GpuArray::full([2], 9)?)];
    let mut last = GpuArray::full([2], 3)?;
    (&mut layers, [&mut last]).update(|(layers, [last])| {
        let [(a, b), (c, d)] = layers.try_into().unwrap();
        (vec![(b, c), (d, last)], [a])
    })?;
    let flat: Vec<_> = layers.into_iter().flat_map(<[_; 2]>::from).chain([last]).collect();
    assert_eq!(values(&flat), [[5, 5], [7, 7], [9, 9], [3, 3], [0, 1]]);
    Ok(())
}

#[test]
fn an_update_that_fails_changes_nothing() -> Result<()> {
    let mut list = vec![counting([2]), counting([3])];
    let error = refused(list.update(|list| vec![&list[0] + 1]), &["update", "[2] entries", "have [1]"]);
    assert!(matches!(error, Error::Shape { .. }));
    refused(list.update(|list| vec![&list[0] + 1, &list[0] + 1]), &["update", "[2]", "[3]"]);

    type Failure = Box<dyn std::error::Error>;
    let add = |text: &str, x: Expr<'_, i32>| -> Result<i32, Failure> { Ok(text.parse::<i32>()? + x.ndim()? as i32) };
    let failure =
        list.try_update(|list| list.into_iter().map(|x| Ok::<_, Failure>(&x + add("x", x.clone())?)).collect());
    assert!(failure.unwrap_err().is::<std::num::ParseIntError>());
    assert!(list[0].try_update(|x| Ok::<_, Failure>(x.max_axis(4))).unwrap_err().is::<Error>());
    assert_eq!(values(&list), [&[0, 1][..], &[0, 1, 2]]);

    list[0].try_update(|x| Ok::<_, Failure>(&x + add("2", x.clone())?)).unwrap();
    assert_eq!(list[0].to_vec()?, [3, 4]);
    Ok(())
}

#[test]
fn writes_are_explained_and_not_run() -> Result<()> {
    let (mut x, mut y) = (counting([8]), counting([8]));
    let cost = |plan: gpuarray::Plan| (plan.kernels(), plan.temporary_bytes());
    assert_eq!(cost(x.explain_update(|x| x + 1)?), (1, 0));
    assert_eq!(cost(x.explain_update(|x| x.flip(0))?), (2, 32));
    assert_eq!(cost(x.slice_mut(s![..4])?.explain_assign(y.at(s![4..]) * 2)?), (1, 0));
    assert_eq!(cost([&mut x, &mut y].explain_update(|[x, y]| [&x + &y, x - y])?), (1, 0));
    refused(x.explain_assign(counting([3])), &["assign", "[3]", "[8]"]);
    assert_eq!(values(&[x, y]), [[0, 1, 2, 3, 4, 5, 6, 7]; 2]);
    Ok(())
}

#[test]
fn functions_take_and_return_lists() -> Result<()> {
    let closure =
        |(parts, [by]): (Vec<Input>, [Input; 1]), _: &mut _| parts.iter().map(|x| x + &by).collect::<Vec<_>>();
    let shifted = Function::with_lengths([2], closure)?;
    let parts = vec![counting([2]), counting([2])];
    assert_eq!(values(&shifted.call((&parts, [10]))?), [[10, 11]; 2]);
    assert_eq!(values(&shifted.call((vec![&parts[0], &parts[1]], &[20]))?), [[20, 21]; 2]);
    refused(shifted.call((&parts[..1], [10])), &["Function::call", "[2] entries", "have [1]"]);
    refused(shifted.explain((vec![1, 2, 3], [10])), &["Function::call", "have [3]"]);
    refused(Function::with_updates(closure), &["with_lengths"]);
    refused(Function::with_lengths([1, 1], closure), &["[1, 1]", "one for each"]);
    refused(Function::with_lengths([usize::MAX], closure), &["limit"]);
    Ok(())
}

#[test]
fn map_takes_and_returns_lists() -> Result<()> {
    let columns = vec![counting([2]), GpuArray::full([2], 10)?];
    let swapped = map(&columns, |row| vec![&row[1] + &row[0], &row[0] + 1]);
    assert_eq!(values(&swapped.eval()?), [[10, 11], [1, 2]]);

    // A list of expressions need not outlive what is made of it.
    fn total<'a, Z: Zip<'a, Exprs = Vec<Expr<'a, i32>>>>(parts: Z) -> Expr<'a, i32> {
        map(parts, |parts: Z::Exprs| parts.into_iter().sum())
    }
    let sum = {
        let local = vec![columns[0].expr(), columns[1].expr()];
        total(&local)
    };
    assert_eq!(sum.to_vec()?, [10, 11]);

    // A nest of generic nests has their `Exprs`.
    fn second<'a, A: Zip<'a>, B: Zip<'a>>(first: A, second: B) -> B::Exprs {
        map((first, second), |(_, second): (A::Exprs, B::Exprs)| second)
    }
    assert_eq!(second(&columns[0], 10).to_vec()?, [10, 10]);
    Ok(())
}

#[test]
fn iterators_and_assigning_operators_build_expressions() -> Result<()> {
    let arrays = [counting([3]), GpuArray::full([2, 1], 10)?];
    let mut total: Expr<i32> = arrays.iter().sum();
    total *= &arrays[0];
    total -= 1;
    let product: Expr<i32> = arrays.iter().map(|array| array + 1).product();
    assert_eq!((total.ndim()?, product.ndim()?), (2, 2));
    assert_eq!(values(&[total, product].eval()?), [[-1, 10, 23, -1, 10, 23], [11, 22, 33, 11, 22, 33]]);
    assert_eq!(arrays[0].to_vec()?, [0, 1, 2]);
    let none = || arrays[..0].iter();
    assert_eq!([none().sum::<Expr<i32>>(), none().product()].item()?, [0, 1]);
    Ok(())
}
