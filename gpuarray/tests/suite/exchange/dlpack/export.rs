//! Our arrays, as a consumer sees them.

use super::{ABIS, consume};
use crate::exchange::{bytes_in_use, foreign_write, stall};
use crate::{alone, counting, refused};
use gpuarray::cuda_safe::sys::CU_STREAM_LEGACY;
use gpuarray::cuda_safe::{Context, Graph, Stream};
use gpuarray::dlpack::{self, Abi, Consumer};
use gpuarray::prelude::*;
use gpuarray::{Complex, Copying, DynArray, Result, Scalar, bf16, f16};
use std::sync::mpsc::channel;
use std::time::Duration;

fn consumer(context: &Context, stream: Option<i64>) -> Result<Consumer> {
    // SAFETY: the tests name only live streams.
    unsafe { Consumer::from_stream_argument(context, stream) }
}

#[test]
fn reversed_columns_have_the_strides_5_and_minus_1() -> Result<()> {
    let mut matrix = counting([2, 5]);
    let (start, context) = (matrix.hand_to(&Stream::current()?)?.address(), matrix.context().clone());
    let device = if context.device().is_cpu() { [1, 0] } else { [2, context.device().ordinal() as i32] };
    assert_eq!(dlpack::device(&context), device.into());
    for abi in ABIS {
        let seen = consume(matrix.slice_mut(s![.., ..;-1])?.to_dlpack_mut(abi, &Consumer::Host)?);
        assert_eq!((seen.shape, seen.strides, seen.flags), (vec![2, 5], vec![5, -1], 0));
        assert_eq!((seen.tensor.data, seen.tensor.byte_offset, seen.tensor.device), (start + 16, 0, device));
    }
    Ok(())
}

#[test]
fn odd_shapes_are_described_as_consumers_expect() -> Result<()> {
    let matrix = counting([2, 5]);
    let seen = |view: View<i32>| view.to_dlpack(Abi::Versioned, &Consumer::Unordered).map(consume);
    assert_eq!(seen(matrix.slice(s![1, 2])?)?.tensor.ndim, 0);
    assert_eq!(seen(matrix.slice(s![..1;-1])?)?.strides, [5, 1]);
    assert_eq!(seen(matrix.broadcast([3, 2, 5])?)?.strides, [0, 5, 1]);
    let empty = seen(matrix.slice(s![..0, ..;-1])?)?;
    assert_eq!((empty.tensor.data, empty.shape), (0, vec![0, 5]));
    Ok(())
}

#[test]
fn every_dtype_has_its_code() -> Result<()> {
    fn code<T: Scalar>() -> [u8; 2] {
        let seen = consume(GpuArray::<T>::empty([1]).unwrap().to_dlpack(Abi::Versioned, &Consumer::Unordered).unwrap());
        assert_eq!(seen.tensor.lanes, 1);
        seen.tensor.code_and_bits
    }
    assert_eq!([code::<i8>(), code::<i16>(), code::<i32>(), code::<i64>()], [[0, 8], [0, 16], [0, 32], [0, 64]]);
    assert_eq!([code::<u8>(), code::<u16>(), code::<u32>(), code::<u64>()], [[1, 8], [1, 16], [1, 32], [1, 64]]);
    assert_eq!([code::<f16>(), code::<f32>(), code::<f64>(), code::<bf16>()], [[2, 16], [2, 32], [2, 64], [4, 16]]);
    assert_eq!([code::<Complex<f32>>(), code::<Complex<f64>>(), code::<bool>()], [[5, 64], [5, 128], [6, 8]]);
    Ok(())
}

#[test]
fn flags_say_read_only_and_copied() -> Result<()> {
    let matrix = counting([2, 3]);
    assert_eq!(consume(matrix.to_dlpack(Abi::Versioned, &Consumer::Host)?).flags, 1);
    refused(matrix.to_dlpack(Abi::Legacy, &Consumer::Host), &["read-only", "to_dlpack_mut"]);
    let copy = consume(matrix.t().copy_to_dlpack(Abi::Versioned, &Consumer::Host)?);
    assert_eq!((copy.flags, copy.shape, copy.strides), (2, vec![3, 2], vec![2, 1]));
    Ok(())
}

#[test]
fn streams_0_and_1_are_the_legacy_one_which_waits_for_our_work() -> Result<()> {
    alone(|context| {
        let side = Stream::new()?;
        let side_number = side.as_raw().expose_provenance() as i64;
        for number in [0, 1, 2, side_number] {
            let named = consumer(context, Some(number))?;
            let Consumer::Stream(theirs) = &named else { panic!("stream {number} is {named:?}") };
            assert_eq!(theirs.as_raw(), if number > 2 { side.as_raw() } else { CU_STREAM_LEGACY });
            let mut array = counting([4]);
            stall(&Stream::current()?)?;
            array.fill(-1)?;
            let seen = consume(array.to_dlpack_mut(Abi::Versioned, &named)?);
            foreign_write(theirs, seen.tensor.data, 2, 9)?;
            theirs.synchronize()?;
            assert_eq!(array.to_vec()?, [9, 9, -1, -1], "stream {number}");
        }
        match consumer(context, None)? {
            Consumer::Stream(stream) => assert!(stream.as_raw() == CU_STREAM_LEGACY && !context.device().is_cpu()),
            other => assert!(matches!(other, Consumer::Host) && context.device().is_cpu()),
        }
        refused(consumer(context, Some(-2)), &["-2"]);
        Ok(())
    })
}

#[test]
fn stream_minus_1_orders_nothing() -> Result<()> {
    alone(|context| {
        let (mut array, (open, gate), (report, verdict)) = (counting([4]), channel(), channel());
        let Consumer::Stream(legacy) = consumer(context, Some(1))? else { panic!("1 is a stream") };
        array.fill(0)?;
        Stream::current()?.add_callback(move || _ = report.send(gate.recv_timeout(Duration::from_secs(20))))?;
        array.fill(-1)?;
        let _tensor = array.to_dlpack(Abi::Versioned, &consumer(context, Some(-1))?)?;
        legacy.synchronize()?;
        _ = open.send(());
        context.synchronize()?;
        assert_eq!(verdict.recv(), Ok(Ok(())), "something waited for our stream");
        Ok(())
    })
}

#[test]
fn memory_is_freed_when_the_last_side_lets_go() -> Result<()> {
    alone(|context| {
        for (abi, we_are_last) in ABIS.into_iter().flat_map(|abi| [(abi, true), (abi, false)]) {
            let mut array = counting([100]);
            let tensor = array.to_dlpack_mut(abi, &Consumer::Host)?;
            let held = bytes_in_use(context)?;
            let (first, last): (Box<dyn Send>, Box<dyn Send>) = match we_are_last {
                true => (Box::new(tensor), Box::new(array)),
                false => (Box::new(array), Box::new(tensor)),
            };
            drop(first);
            assert_eq!((bytes_in_use(context)?, held >= 400), (held, true));
            std::thread::spawn(move || drop(last)).join().unwrap();
            assert_eq!(bytes_in_use(context)?, 0);
        }
        Ok(())
    })
}

#[test]
fn our_own_tensor_comes_back_as_the_same_memory() -> Result<()> {
    for abi in ABIS {
        let mut array = counting([3]);
        let tensor = array.to_dlpack_mut(abi, &Consumer::Unordered)?;
        // SAFETY: the two arrays take turns.
        let mut back = unsafe { DynArray::from_dlpack(tensor, Copying::Never) }?;
        back.view_mut::<i32>()?.assign(array.flip(0)?)?;
        assert_eq!(array.to_vec()?, [2, 1, 0]);
    }
    Ok(())
}

#[test]
fn a_bad_index_and_a_capture_stop_an_export() -> Result<()> {
    let array = counting([3]);
    let taken = array.take(&GpuArray::from_slice(&[5])?).eval()?;
    refused(taken.to_dlpack(Abi::Versioned, &Consumer::Unordered), &["index 5"]);
    refused(taken.hand_to(&Stream::current()?), &["index 5"]);
    alone(|_| {
        let array = counting([3]);
        refused(Graph::capture(|| array.to_dlpack(Abi::Versioned, &Consumer::Unordered)), &["graph"]);
        Ok(())
    })
}
