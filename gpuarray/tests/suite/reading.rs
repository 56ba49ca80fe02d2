use crate::{alone, counting, refused};
use gpuarray::cuda_safe::{Device, PinnedBuffer};
use gpuarray::prelude::*;
use gpuarray::{Complex, Result};

#[test]
fn every_way_to_the_host_is_row_major() -> Result<()> {
    let (m, expected) = (counting([2, 3]), [0, 3, 1, 4, 2, 5]);
    let (mut slice, mut pinned) = ([0; 6], PinnedBuffer::zeros(6)?);
    m.t().copy_to_slice(&mut slice)?;
    m.t().copy_to_pinned(&mut pinned)?;
    assert_eq!([slice.to_vec(), pinned.to_vec()?, m.t().to_vec_async()?.wait()?], [expected; 3]);
    assert_eq!(GpuArray::from_pinned([3, 2], &pinned)?.slice(s![1])?.to_vec()?, [1, 4]);
    refused(m.copy_to_slice(&mut [0; 5]), &["copy_to_slice", "6 elements, not 5"]);
    Ok(())
}

#[test]
fn a_download_has_the_values_from_when_it_began() -> Result<()> {
    let mut x = counting([3]);
    let download = x.to_vec_async()?;
    x.fill(0)?;
    assert_eq!(download.wait()?, [0, 1, 2]);
    Ok(())
}

#[test]
fn items_of_mixed_types_come_together() -> Result<()> {
    let x = counting([4]);
    let items = (x.any(), x.cast::<Complex<f64>>().sum(), x.max().cast::<i16>(), x.mean()).item()?;
    assert_eq!(items, (true, Complex::new(6.0, 0.0), 3, 1.5));
    refused((x.sum(), &x + 1).item(), &["item", "[4]"]);
    Ok(())
}

#[test]
fn arrays_move_between_contexts_and_devices_only_on_request() -> Result<()> {
    let outside = counting([2, 2]);
    alone(|context| {
        let inside = outside.t().to_context(context)?;
        refused((&inside + &outside).eval(), &["two contexts", "to_context"]);
        assert_eq!((&outside + 1).eval()?.context(), outside.context());
        assert_eq!((inside.zeros_like()?.context(), inside.to_vec()?), (context, vec![0, 2, 1, 3]));
        assert_eq!(inside.to_device(&Device::cpu()?)?.sum().item()?, 6);
        Ok(())
    })
}

#[test]
fn display_aligns_and_elides_as_numpy_does() -> Result<()> {
    assert_eq!(counting([2, 2, 3]).to_string(), "[[[ 0  1  2]\n  [ 3  4  5]]\n\n [[ 6  7  8]\n  [ 9 10 11]]]");
    assert_eq!(counting([2000]).to_string(), "[   0    1    2 ... 1997 1998 1999]");
    assert_eq!(counting([600, 2]).to_string().lines().nth(3), Some(" ..."));
    assert_eq!(counting([40]).to_string().lines().count(), 2);
    assert_eq!(format!("{:.2}", GpuArray::from_slice(&[0.5f32, -10.0])?), "[  0.50 -10.00]");
    assert_eq!((counting([]).to_string(), counting([3, 0]).to_string()), ("0".into(), "[]".into()));
    // Four terabytes, if all were fetched.
    assert_eq!(counting([1]).broadcast([1 << 40])?.to_string(), "[0 0 0 ... 0 0 0]");
    assert_eq!(format!("{:?}", counting([2, 3]).t()), "View<i32> of shape [3, 2], strides [1, 3]");
    Ok(())
}

#[test]
fn prints_in_scientific_notation() -> Result<()> {
    let x = GpuArray::from_slice(&[1e-30f32, 1.25e30])?;
    assert_eq!(format!("{x:e} {:.3e}", x.flip(0)?), "[  1e-30 1.25e30] [ 1.250e30 1.000e-30]");
    Ok(())
}
