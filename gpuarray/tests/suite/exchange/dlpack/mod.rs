//! DLPack, against a partner that knows only the C structs.

mod export;
mod import;

use gpuarray::dlpack::{Abi, Tensor};

const ABIS: [Abi; 2] = [Abi::Versioned, Abi::Legacy];

#[repr(C)]
#[derive(Clone, Copy)]
struct DLTensor {
    data: u64,
    device: [i32; 2],
    ndim: i32,
    code_and_bits: [u8; 2],
    lanes: u16,
    shape: *const i64,
    strides: *const i64,
    byte_offset: u64,
}

#[repr(C)]
struct DLManagedTensor {
    tensor: DLTensor,
    manager: usize,
    deleter: Option<unsafe extern "C" fn(*mut Self)>,
}

#[repr(C)]
struct DLManagedTensorVersioned {
    version: [u32; 2],
    manager: usize,
    deleter: Option<unsafe extern "C" fn(*mut Self)>,
    flags: u64,
    tensor: DLTensor,
}

/// What a consumer finds. It holds the tensor.
struct Seen {
    tensor: DLTensor,
    shape: Vec<i64>,
    strides: Vec<i64>,
    flags: u64,
    _held: Tensor,
}

fn consume(tensor: Tensor) -> Seen {
    let (abi, pointer) = (tensor.abi(), tensor.into_raw());
    // SAFETY: the pointer is to a struct of that ABI, whose lists have `ndim` entries.
    unsafe {
        let (tensor, flags) = if abi == Abi::Legacy {
            ((*pointer.cast::<DLManagedTensor>()).tensor, 0)
        } else {
            let managed = &*pointer.cast::<DLManagedTensorVersioned>();
            assert_eq!(managed.version[0], 1);
            (managed.tensor, managed.flags)
        };
        let list = |first| std::slice::from_raw_parts(first, tensor.ndim as usize).to_vec();
        let _held = Tensor::from_raw(pointer, abi).unwrap();
        Seen { tensor, shape: list(tensor.shape), strides: list(tensor.strides), flags, _held }
    }
}
