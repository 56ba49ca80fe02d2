//! A producer's tensors, as our arrays.

use super::{ABIS, DLManagedTensor, DLManagedTensorVersioned, DLTensor, consume};
use crate::exchange::{foreign, foreign_write, stall};
use crate::{alone, refused};
use gpuarray::cuda_safe::{Context, Stream};
use gpuarray::dlpack::{self, Abi, Consumer, Tensor};
use gpuarray::{Copying, DynArray, Result, s};
use std::ptr::null;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

/// Makes tensors of `i32`, and counts how often they are deleted.
struct Producer {
    tensor: DLTensor,
    version: [u32; 2],
    flags: u64,
    deletions: &'static AtomicUsize,
}

/// # Safety
///
/// `managed` is a box, and `manager` the address of a counter.
unsafe fn delete<M>(managed: *mut M, manager: usize) {
    // SAFETY: the caller's promise.
    unsafe {
        (*std::ptr::with_exposed_provenance::<AtomicUsize>(manager)).fetch_add(1, SeqCst);
        drop(Box::from_raw(managed));
    }
}

unsafe extern "C" fn delete_legacy(managed: *mut DLManagedTensor) {
    // SAFETY: `import` made it.
    unsafe { delete(managed, (*managed).manager) }
}

unsafe extern "C" fn delete_versioned(managed: *mut DLManagedTensorVersioned) {
    // SAFETY: `import` made it.
    unsafe { delete(managed, (*managed).manager) }
}

impl Producer {
    fn new(data: u64, shape: &'static [i64], strides: Option<&'static [i64]>) -> Self {
        let tensor = DLTensor {
            data,
            device: dlpack::device(&Context::current().unwrap()).into(),
            ndim: shape.len() as i32,
            code_and_bits: [0, 32],
            lanes: 1,
            shape: if shape.is_empty() { null() } else { shape.as_ptr() },
            strides: strides.map_or(null(), <[i64]>::as_ptr),
            byte_offset: 0,
        };
        Self { tensor, version: [1, 9], flags: 0, deletions: Box::leak(Box::default()) }
    }

    fn import(&self, abi: Abi, copying: Copying) -> Result<DynArray> {
        let Self { tensor, version, flags, deletions } = *self;
        let manager = std::ptr::from_ref(deletions).expose_provenance();
        let pointer = if abi == Abi::Legacy {
            Box::into_raw(Box::new(DLManagedTensor { tensor, manager, deleter: Some(delete_legacy) })).cast()
        } else {
            let deleter = Some(delete_versioned as _);
            Box::into_raw(Box::new(DLManagedTensorVersioned { version, manager, deleter, flags, tensor })).cast()
        };
        // SAFETY: the struct is of that ABI, and the tests keep the memory alive.
        unsafe { DynArray::from_dlpack(Tensor::from_raw(pointer, abi)?, copying) }
    }

    fn deletions(&self) -> usize {
        Context::current().unwrap().synchronize().unwrap();
        self.deletions.load(SeqCst)
    }
}

#[test]
fn offsets_strides_and_odd_shapes_are_honoured() -> Result<()> {
    let (_buffer, at) = foreign(10)?;
    let values = |data, byte_offset, shape, strides| {
        let mut producer = Producer::new(data, shape, strides);
        producer.tensor.byte_offset = byte_offset;
        let [versioned, legacy] = ABIS.map(|abi| producer.import(abi, Copying::Never)?.view::<i32>()?.to_vec());
        assert_eq!(versioned.as_ref().ok(), legacy.as_ref().ok());
        versioned
    };
    assert_eq!(values(at, 12, &[2, 2], None)?, [3, 4, 5, 6]);
    assert_eq!(values(at, 16, &[2, 5], Some(&[5, -1]))?, [4, 3, 2, 1, 0, 9, 8, 7, 6, 5]);
    assert_eq!(values(at, 16, &[2, 5], Some(&[5, (1 << 62) - 1]))?, [4, 3, 2, 1, 0, 9, 8, 7, 6, 5]);
    assert_eq!(values(at, 28, &[], None)?, [7]);
    assert_eq!(values(0, 0, &[0, 2], Some(&[2, 1]))?, []);
    Ok(())
}

#[test]
fn registered_host_memory_is_shared_at_the_devices_address() -> Result<()> {
    let mut registered = gpuarray::cuda_safe::PinnedBuffer::register(vec![5, 6, 7, 8])?;
    let mut producer = Producer::new(registered.write()?.as_mut_ptr().expose_provenance() as u64, &[3], None);
    producer.tensor.byte_offset = 4;
    if !registered.context().device().is_cpu() {
        producer.tensor.device = [3, 0];
    }
    let array = producer.import(Abi::Versioned, Copying::Never)?;
    let view = array.view::<i32>()?;
    let stream = Stream::current()?;
    assert_eq!(view.hand_to(&stream)?.address(), registered.as_slice().device_ptr().address() + 4);
    assert_eq!(view.to_vec()?, [6, 7, 8]);
    Ok(())
}

#[test]
fn the_deleter_runs_once_after_the_last_holder() -> Result<()> {
    alone(|_| {
        let (buffer, at) = foreign(4)?;
        for abi in ABIS {
            let producer = Producer::new(at, &[4], None);
            let mut array = producer.import(abi, Copying::Never)?.into_array::<i32>(Copying::Never)?;
            array.slice_mut(s![2..])?.fill(-1)?;
            let passed_on = consume(array.to_dlpack_mut(abi, &Consumer::Host)?);
            drop(array);
            assert_eq!((producer.deletions(), passed_on.tensor.data, buffer.to_vec()?), (0, at, vec![0, 1, -1, -1]));
            drop(passed_on);
            assert_eq!(producer.deletions(), 1);

            let copy = producer.import(abi, Copying::Always)?;
            assert_eq!((producer.deletions(), copy.view::<i32>()?.to_vec()?), (2, vec![0, 1, -1, -1]));
        }
        Ok(())
    })
}

#[test]
fn a_null_deleter_is_allowed_and_a_null_tensor_is_not() -> Result<()> {
    alone(|context| {
        let (_buffer, at) = foreign(2)?;
        let mut managed = DLManagedTensor { tensor: Producer::new(at, &[2], None).tensor, manager: 0, deleter: None };
        // SAFETY: the struct and the buffer outlive the array and the wait.
        let array = unsafe {
            DynArray::from_dlpack(Tensor::from_raw((&raw mut managed).cast(), Abi::Legacy)?, Copying::Never)
        }?;
        assert_eq!(array.into_array::<i32>(Copying::Never)?.to_vec()?, [0, 1]);
        // SAFETY: null is refused.
        refused(unsafe { Tensor::from_raw(std::ptr::null_mut(), Abi::Versioned) }, &["null"]);
        context.synchronize()
    })
}

#[test]
fn a_read_only_tensor_is_never_written() -> Result<()> {
    let (_buffer, at) = foreign(4)?;
    let producer = Producer { flags: 1, ..Producer::new(at, &[4], None) };
    let import = || producer.import(Abi::Versioned, Copying::Never);
    assert!(!import()?.is_writable());
    refused(import()?.view_mut::<i32>(), &["read-only"]);
    refused(import()?.to_dlpack_mut(Abi::Versioned, &Consumer::Host), &["read-only"]);
    refused(import()?.into_array::<i32>(Copying::Never), &["read-only"]);
    import()?.into_array::<i32>(Copying::IfNeeded)?.fill(-1)?;
    assert_eq!(import()?.view::<i32>()?.to_vec()?, [0, 1, 2, 3]);
    assert_eq!(consume(import()?.to_dlpack(Abi::Versioned, &Consumer::Host)?).flags, 1);
    Ok(())
}

#[test]
fn all_our_streams_wait_for_the_producer() -> Result<()> {
    let ((_buffer, at), theirs, ours, other) = (foreign(2)?, Stream::new()?, Stream::new()?, Stream::new()?);
    let array = ours.with(|| {
        let handle = (!ours.context().device().is_cpu()).then(|| ours.as_raw().addr() as i64);
        assert_eq!(dlpack::stream_for_producer()?, handle);
        stall(&theirs)?;
        foreign_write(&theirs, at, 2, 9)?;
        ours.wait_for(&theirs)?;
        Producer::new(at, &[2], None).import(Abi::Versioned, Copying::Never)
    })?;
    assert_eq!(other.with(|| array.view::<i32>()?.to_vec())?, [9, 9]);
    Ok(())
}

#[test]
fn host_memory_takes_a_copy() -> Result<()> {
    alone(|_| {
        let host = [0, 1, 2, 3, 4, 5];
        let mut producer = Producer::new(host[2..].as_ptr().expose_provenance() as u64, &[2, 2], Some(&[3, -2]));
        producer.tensor.device = [1, 0];
        refused(producer.import(Abi::Versioned, Copying::Never), &["host memory", "IfNeeded"]);
        let copy = producer.import(Abi::Legacy, Copying::IfNeeded)?;
        assert_eq!((producer.deletions(), copy.view::<i32>()?.to_vec()?), (2, vec![2, 0, 5, 3]));
        Ok(())
    })
}

#[test]
fn a_tensor_that_is_refused_is_deleted_once() -> Result<()> {
    alone(|_| {
        let (_buffer, at) = foreign(4)?;
        let refuses = |spoil: fn(&mut Producer), words: &[&str]| {
            let mut producer = Producer::new(at, &[2], None);
            spoil(&mut producer);
            refused(producer.import(Abi::Versioned, Copying::IfNeeded), words);
            assert_eq!(producer.deletions(), 1, "{words:?}");
        };
        refuses(|producer| producer.version = [2, 0], &["DLPack 2.0"]);
        refuses(|producer| producer.tensor.code_and_bits = [10, 8], &["type code 10"]);
        refuses(|producer| producer.tensor.code_and_bits = [5, 32], &["32 bits"]);
        refuses(|producer| producer.tensor.lanes = 4, &["4 lanes"]);
        refuses(|producer| producer.tensor.device = [2, 99], &["GPU 99"]);
        refuses(|producer| producer.tensor.device = [10, 0], &["device type 10"]);
        refuses(|producer| producer.tensor.ndim = -1, &["-1 axes"]);
        refuses(|producer| producer.tensor.ndim = 33, &["33 axes"]);
        refuses(|producer| producer.tensor.shape = null(), &["shape is null"]);
        refuses(|producer| producer.tensor.shape = &-2, &["negative"]);
        refuses(|producer| producer.tensor.shape = &i64::MAX, &["overflows"]);
        refuses(|producer| producer.tensor.data = 0, &["null"]);
        refuses(|producer| producer.tensor.byte_offset = 2, &["aligned"]);
        refuses(|producer| producer.tensor.byte_offset = u64::MAX, &["byte offset"]);
        Ok(())
    })
}
