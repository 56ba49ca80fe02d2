//! A library that Python loads with ctypes, to trade arrays by DLPack. `rust_array.py` is its other half.
//!
//! A function that fails returns false, and `last_error` says why. Python passes only live handles and valid pointers.

use gpuarray::cuda_safe::{Context, Stream};
use gpuarray::dlpack::{self, Abi, Consumer, Tensor};
use gpuarray::{Copying, DynArray, Error, GpuArray, NpzReader, NpzWriter, Result};
use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::sync::OnceLock;
use std::time::Duration;

type Capsule = *mut c_void;

/// The functions of Python's that we need. Python passes them in, so that this library links to no interpreter.
#[repr(C)]
#[derive(Clone, Copy)]
struct Python {
    is_valid: unsafe extern "C" fn(Capsule, *const c_char) -> c_int,
    get_pointer: unsafe extern "C" fn(Capsule, *const c_char) -> *mut c_void,
    set_name: unsafe extern "C" fn(Capsule, *const c_char) -> c_int,
    new: unsafe extern "C" fn(*mut c_void, *const c_char, unsafe extern "C" fn(Capsule)) -> Capsule,
}

static PYTHON: OnceLock<Python> = OnceLock::new();

thread_local! {
    static TEXT: RefCell<CString> = RefCell::default();
}

/// Valid until the next call on this thread.
fn lend(text: String) -> *const c_char {
    TEXT.set(CString::new(text).unwrap_or_default());
    last_error()
}

fn attempt(work: impl FnOnce() -> Result<()>) -> bool {
    work().map_err(|error| lend(error.to_string())).is_ok()
}

#[unsafe(no_mangle)]
extern "C" fn last_error() -> *const c_char {
    TEXT.with_borrow(|text| text.as_ptr())
}

#[unsafe(no_mangle)]
extern "C" fn start(python: &Python, device: &mut [i32; 2]) -> bool {
    PYTHON.get_or_init(|| *python);
    attempt(|| Context::current().map(|context| *device = dlpack::device(&context).into()))
}

/// Takes the tensor out of a capsule that still has one, and marks the capsule as used.
///
/// # Safety
///
/// This thread holds Python's lock, and `capsule` is a live object.
unsafe fn unwrap(capsule: Capsule) -> Option<Tensor> {
    let python = PYTHON.get()?;
    // SAFETY: the caller's promise. A capsule of this name owns a tensor until it is renamed.
    unsafe {
        let is_named = |abi: &Abi| (python.is_valid)(capsule, abi.capsule_name().as_ptr()) != 0;
        let abi = [Abi::Versioned, Abi::Legacy].into_iter().find(is_named)?;
        let pointer = (python.get_pointer)(capsule, abi.capsule_name().as_ptr());
        (python.set_name)(capsule, abi.used_capsule_name().as_ptr());
        Tensor::from_raw(pointer, abi).ok()
    }
}

/// Frees the tensor of a capsule that nobody consumed.
unsafe extern "C" fn destroy(capsule: Capsule) {
    // SAFETY: Python calls a destructor under its lock.
    drop(unsafe { unwrap(capsule) });
}

/// # Safety
///
/// `stream` is as `__dlpack__` got it.
unsafe fn consumer(array: &DynArray, stream: Option<&i64>) -> Result<Consumer> {
    // SAFETY: the caller's promise.
    unsafe { Consumer::from_stream_argument(array.context(), stream.copied()) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn to_capsule(
    array: &mut DynArray,
    stream: Option<&i64>,
    versioned: bool,
    copy: bool,
    capsule: &mut Capsule,
) -> bool {
    attempt(|| {
        let python = PYTHON.get().ok_or_else(|| Error::argument("`start` was not called"))?;
        // SAFETY: Python passes the argument on.
        let consumer = unsafe { consumer(array, stream) }?;
        let abi = if versioned { Abi::Versioned } else { Abi::Legacy };
        let tensor = match (copy, array.is_writable()) {
            (true, _) => array.copy_to_dlpack(abi, &consumer),
            (false, true) => array.to_dlpack_mut(abi, &consumer),
            (false, false) => array.to_dlpack(abi, &consumer),
        }?;
        // SAFETY: Python calls under its lock, and the name is static.
        *capsule = unsafe { (python.new)(tensor.into_raw(), abi.capsule_name().as_ptr(), destroy) };
        Ok(())
    })
}

/// 0 stands for `None`.
#[unsafe(no_mangle)]
extern "C" fn stream_for_producer(stream: &mut i64) -> bool {
    attempt(|| dlpack::stream_for_producer().map(|number| *stream = number.unwrap_or(0)))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn from_capsule(capsule: Capsule, array: &mut Option<Box<DynArray>>) -> bool {
    attempt(|| {
        // SAFETY: Python calls under its lock.
        let tensor = unsafe { unwrap(capsule) }.ok_or_else(|| Error::argument("not an unused DLPack capsule"))?;
        // SAFETY: the producer got our stream, and the script takes turns by `hand_to`.
        *array = Some(Box::new(unsafe { DynArray::from_dlpack(tensor, Copying::IfNeeded) }?));
        Ok(())
    })
}

/// Orders our work before later work on `stream`, and the work that it has now before our later work.
#[unsafe(no_mangle)]
unsafe extern "C" fn hand_to(array: &DynArray, stream: Option<&i64>) -> bool {
    // SAFETY: Python passes a live stream.
    attempt(|| match unsafe { consumer(array, stream) }? {
        Consumer::Stream(stream) => array.hand_to(&stream).map(drop),
        _ => array.context().synchronize(),
    })
}

/// 0, 1, 2 and so on as `f32`, or the transpose of that.
#[unsafe(no_mangle)]
extern "C" fn counting(rows: usize, columns: usize, transposed: bool, array: &mut Option<Box<DynArray>>) -> bool {
    attempt(|| {
        let matrix = GpuArray::arange(0.0, (rows * columns) as f32, 1.0)?.into_shape([rows, columns])?;
        *array = Some(Box::new(if transposed { matrix.into_t() } else { matrix }.into()));
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn release(_array: Box<DynArray>) {}

#[unsafe(no_mangle)]
extern "C" fn add(array: &mut DynArray, value: f32) -> bool {
    attempt(|| array.view_mut::<f32>()?.update(|old| old + value))
}

/// Holds up our stream, so that a missing wait shows.
#[unsafe(no_mangle)]
extern "C" fn stall(milliseconds: u64) -> bool {
    attempt(|| Stream::current()?.add_callback(move || std::thread::sleep(Duration::from_millis(milliseconds))))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn read_values(array: &DynArray, values: *mut f64, len: usize) -> bool {
    // SAFETY: Python passes a buffer of that length.
    attempt(|| array.cast().copy_to_slice(unsafe { std::slice::from_raw_parts_mut(values, len) }))
}

/// As JSON.
#[unsafe(no_mangle)]
extern "C" fn describe(array: &DynArray, text: &mut *const c_char) -> bool {
    attempt(|| {
        let parts = array.hand_to(&Stream::current()?)?;
        let (dtype, address, shape, strides) = (array.dtype(), parts.address(), parts.shape(), parts.strides());
        *text = lend(format!(r#"{{"dtype":"{dtype}","address":{address},"shape":{shape:?},"strides":{strides:?}}}"#));
        Ok(())
    })
}

/// Waits first, which releases what was dropped. That can run a deleter that drops more, so it waits twice.
#[unsafe(no_mangle)]
extern "C" fn bytes_in_use(bytes: &mut usize) -> bool {
    attempt(|| {
        let context = Context::current()?;
        context.synchronize()?;
        context.synchronize().map(|()| *bytes = context.pool_stats().in_use)
    })
}

/// # Safety
///
/// `path` is a C string that outlives the result.
unsafe fn path<'p>(path: *const c_char) -> Result<&'p str> {
    // SAFETY: the caller's promise.
    unsafe { CStr::from_ptr(path) }.to_str().map_err(|error| Error::argument(error.to_string()))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn load_npy(from: *const c_char, array: &mut Option<Box<DynArray>>) -> bool {
    // SAFETY: Python passes a C string.
    attempt(|| DynArray::load_npy(unsafe { path(from) }?).map(|loaded| *array = Some(Box::new(loaded))))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn save_npy(array: &DynArray, to: *const c_char) -> bool {
    // SAFETY: Python passes a C string.
    attempt(|| array.save_npy(unsafe { path(to) }?))
}

/// Every array goes by way of the device.
#[unsafe(no_mangle)]
unsafe extern "C" fn copy_npz(from: *const c_char, to: *const c_char, compressed: bool) -> bool {
    attempt(|| {
        // SAFETY: Python passes C strings.
        let (from, to) = unsafe { (path(from)?, path(to)?) };
        let mut reader = NpzReader::open(from)?;
        let mut writer = if compressed { NpzWriter::create_compressed(to) } else { NpzWriter::create(to) }?;
        for name in reader.names().to_vec() {
            writer.add_dyn(&name, &reader.load_dyn(&name)?)?;
        }
        writer.finish()
    })
}
