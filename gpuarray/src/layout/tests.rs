//! Layouts against a list of the offsets that they name.

use super::*;
use fastrand::Rng;

/// The offset of every element, in row-major order.
fn offsets(layout: &Layout) -> Vec<isize> {
    layout.shape.iter().zip(&layout.strides).fold(vec![layout.offset], |outer, (&extent, &stride)| {
        outer.iter().flat_map(|start| (0..extent as isize).map(move |i| start + i * stride)).collect()
    })
}

/// A view that could be written, of a dense array, and that array's length.
fn random_view(rng: &mut Rng) -> (Layout, usize) {
    let shape: Vec<usize> = (0..rng.usize(1..5)).map(|_| [0, 1, 2, 3, 4, 4, 6, 6][rng.usize(..8)]).collect();
    let mut layout = Layout::dense(&shape, if rng.bool() { Order::RowMajor } else { Order::ColumnMajor });
    for _ in 0..rng.usize(..4) {
        let (shape, axis) = (&layout.shape, rng.isize(-4..4));
        let range = Index::from(rng.isize(-3..3)..rng.isize(-3..7)).step([1, 2, -1, isize::MIN][rng.usize(..4)]);
        let map = match rng.u8(..6) {
            0 => Reindex::slice(shape, &[Index::from(..), range]),
            1 => Reindex::slice(shape, &[Index::from(axis), NewAxis.into()]),
            2 => Reindex::flip(shape, axis),
            3 => Reindex::diagonal(shape, axis),
            4 => Reindex::insert_axis("insert_axis", shape, axis),
            _ => Ok(Reindex::transpose(shape)),
        };
        layout = map.map_or(layout.clone(), |map| layout.reindexed(&map));
    }
    (layout, count(&shape))
}

#[test]
fn views_stay_inside_their_array_and_never_overlap() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..5000 {
        let (layout, len) = random_view(&mut rng);
        let mut named = offsets(&layout);
        assert!((0..=len as isize).contains(&layout.offset), "{layout:?}");
        assert!(named.iter().all(|offset| (0..len as isize).contains(offset)), "{layout:?}");
        assert_eq!(layout.is_dense(Order::RowMajor), named.windows(2).all(|pair| pair[1] == pair[0] + 1), "{layout:?}");
        named.sort_unstable();
        named.dedup();
        assert_eq!(named.len(), layout.len(), "{layout:?}");
    }
}

#[test]
fn reshape_succeeds_exactly_when_strides_exist() {
    let mut rng = Rng::with_seed(2);
    for _ in 0..5000 {
        let (layout, _) = random_view(&mut rng);
        let (mut shape, mut left) = (Shape::new(), layout.len());
        for divisor in (0..3).map(|_| rng.usize(1..7)) {
            if left % divisor == 0 {
                shape.push(divisor);
                left /= divisor;
            }
        }
        shape.insert(rng.usize(..=shape.len()), left);

        // The only strides that could work are the distances to each axis's second element.
        let named = offsets(&layout);
        let steps = Layout::dense(&shape, Order::RowMajor).strides;
        let strides =
            steps.iter().map(|&step| named.get(step as usize).map_or(0, |next| next - layout.offset)).collect();
        let exists = offsets(&Layout { shape: shape.clone(), strides, offset: layout.offset }) == named;
        assert_eq!(
            layout.reshaped(&shape).map(|new| offsets(&new)),
            exists.then_some(named),
            "{layout:?} as {shape:?}"
        );
    }
}

#[test]
fn resized_elements_cover_the_same_bytes() {
    let bytes = |layout: &Layout, size: isize| -> Vec<isize> {
        offsets(layout).into_iter().flat_map(|offset| offset * size..(offset + 1) * size).collect()
    };
    let (mut rng, mut resized) = (Rng::with_seed(3), 0);
    for _ in 0..5000 {
        let ((layout, _), from, to) = (random_view(&mut rng), rng.usize(1..5), rng.usize(0..9));
        if let Some(new) = layout.resized(from, to) {
            assert_eq!(bytes(&new, to as isize), bytes(&layout, from as isize), "{layout:?} from {from} to {to}");
            resized += 1;
        }
    }
    assert!(resized > 1000);
}

#[test]
fn shapes_broadcast_as_in_numpy() {
    let both = |a: &[usize], b: &[usize]| broadcast_shapes(a, b).map(|shape| shape.to_vec());
    assert_eq!(both(&[8, 1, 6, 1], &[7, 1, 5]), Some(vec![8, 7, 6, 5]));
    assert_eq!(both(&[1], &[0]), Some(vec![0]));
    assert_eq!(both(&[], &[2]), Some(vec![2]));
    assert_eq!(both(&[2], &[0]), None);
    assert_eq!(both(&[2, 3], &[2]), None);
}
