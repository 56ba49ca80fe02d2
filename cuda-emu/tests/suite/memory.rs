//! The kinds of memory, and copies between them.

use crate::support::*;
use cuda_sys::*;
use std::ptr::null_mut;

#[test]
fn fresh_memory_is_aligned_garbage() {
    let _context = Context::new();
    for len in [1, 1000, 1 << 20] {
        let buffer = Buffer::<u32>::fresh(len);
        assert!(buffer.address.is_multiple_of(256) && buffer.read() == vec![0x7f7f_7f7f; len]);
    }
}

#[test]
fn memory_runs_out_and_comes_back() {
    let _context = Context::new();
    let total = get!(cuDeviceTotalMem(0));
    let most = get!(cuMemAlloc(total / 8 * 5));
    assert!(get!(cuMemGetInfo(null_mut())) <= total / 8 * 3);
    for bytes in [total / 2, usize::MAX] {
        assert_eq!(cu!(cuMemAlloc(&mut 0, bytes)), CUDA_ERROR_OUT_OF_MEMORY);
    }
    assert_eq!(cu!(cuMemFree(most + 256)), CUDA_ERROR_INVALID_VALUE);
    ok!(cuMemFree(most));
    get!(cuMemAlloc(total / 2));
    assert_eq!(cu!(cuMemAlloc(&mut 0, 0)), CUDA_ERROR_INVALID_VALUE);
}

#[test]
fn copies_and_fills_stay_inside_their_allocation() {
    let _context = Context::new();
    let (buffer, mut host) = (Buffer::<u16>::zeros(7), [0u16; 8]);
    for refused in [
        cu!(cuMemcpyDtoH(host.as_mut_ptr().cast(), buffer.address, 16)),
        cu!(cuMemcpyDtoD(buffer.address, host.as_ptr() as u64, 2)),
        cu!(cuMemsetD8(buffer.address + 14, 0, 1)),
        cu!(cuMemsetD16(buffer.address + 1, 0, 1)),
        cu!(cuMemsetD32(buffer.address, 0, usize::MAX)),
    ] {
        assert_eq!(refused, CUDA_ERROR_INVALID_VALUE);
    }
    ok!(cuMemsetD16(buffer.address + 2, 0x0102, 5));
    assert_eq!(buffer.read(), [0, 258, 258, 258, 258, 258, 0]);
}

#[test]
fn pitched_copies() {
    let _context = Context::new();
    let mut pitch = 0;
    let device = get!(cuMemAllocPitch(&mut pitch, 4, 6, 4));
    ok!(cuMemsetD2D8(device, pitch, 9, 4, 6));

    // A 2 x 2 x 2 corner of a 3 x 3 x 2 host array, into the middle of two slices of three rows.
    let host: Vec<u8> = (10..28).collect();
    let mut upload = CUDA_MEMCPY3D { WidthInBytes: 2, Height: 2, Depth: 2, ..Default::default() };
    (upload.srcMemoryType, upload.srcHost) = (CU_MEMORYTYPE_HOST, host.as_ptr().cast());
    (upload.srcPitch, upload.srcHeight, upload.srcXInBytes) = (3, 3, 1);
    (upload.dstMemoryType, upload.dstDevice) = (CU_MEMORYTYPE_DEVICE, device);
    (upload.dstPitch, upload.dstHeight, upload.dstXInBytes, upload.dstY) = (pitch, 3, 1, 1);
    ok!(cuMemcpy3D(&upload));
    assert_eq!(cu!(cuMemcpy3D(&CUDA_MEMCPY3D { dstZ: 1, ..upload })), CUDA_ERROR_INVALID_VALUE);

    let mut rows = [[0u8; 4]; 6];
    let mut download = CUDA_MEMCPY2D { WidthInBytes: 4, Height: 6, srcPitch: pitch, dstPitch: 4, ..Default::default() };
    (download.srcMemoryType, download.srcDevice) = (CU_MEMORYTYPE_DEVICE, device);
    (download.dstMemoryType, download.dstHost) = (CU_MEMORYTYPE_HOST, rows.as_mut_ptr().cast());
    ok!(cuMemcpy2D(&download));
    assert_eq!(rows, [[9; 4], [9, 11, 12, 9], [9, 14, 15, 9], [9; 4], [9, 20, 21, 9], [9, 23, 24, 9]]);
}

#[test]
fn contexts_copy_to_each_other() {
    let (first, source) = (Context::new(), Buffer::from(&[1u32, 2]));
    let (second, target) = (Context::new(), Buffer::<u32>::fresh(2));
    assert_eq!(cu!(cuMemcpyPeer(target.address, first.0, source.address, first.0, 8)), CUDA_ERROR_INVALID_VALUE);
    ok!(cuMemcpyPeer(target.address, second.0, source.address, first.0, 8));
    assert_eq!(target.read(), [1, 2]);
}

#[test]
fn kernels_reach_pinned_registered_and_managed_memory() {
    let _context = Context::new();
    let kernel = compile(r#"extern "C" __global__ void f(int *p) { *p = 42; }"#).load().kernel("f");
    let (mut own, managed) = ([0u32; 4], get!(cuMemAllocManaged(4, CU_MEM_ATTACH_GLOBAL)));
    let own = own.as_mut_ptr().cast();
    ok!(cuMemHostRegister(own, 16, CU_MEMHOSTREGISTER_DEVICEMAP));
    assert_eq!(cu!(cuMemHostRegister(own.wrapping_byte_add(8), 4, 0)), CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED);
    let host = CUmemLocation { type_: CU_MEM_LOCATION_TYPE_HOST, ..Default::default() };
    ok!(cuMemAdvise(managed, 4, CU_MEM_ADVISE_SET_PREFERRED_LOCATION, host));
    ok!(cuMemPrefetchAsync(managed, 4, host, 0, null_mut()));
    assert_eq!(cu!(cuMemPrefetchAsync_v1(managed, 8, 0, null_mut())), CUDA_ERROR_INVALID_VALUE);

    let mapped = [own, pinned(1).cast()].map(|host| get!(cuMemHostGetDevicePointer(host, 0)));
    for (address, kind) in
        [(mapped[0], CU_MEMORYTYPE_HOST), (mapped[1], CU_MEMORYTYPE_HOST), (managed, CU_MEMORYTYPE_DEVICE)]
    {
        assert_eq!(kernel.outcome(args![address]), CUDA_SUCCESS);
        let mut found = 0u32;
        ok!(cuPointerGetAttribute((&raw mut found).cast(), CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address + 2));
        assert_eq!((unsafe { *(address as *const u32) }, found), (42, kind.0));
    }
    ok!(cuMemHostUnregister(own));
    assert_eq!(cu!(cuMemHostUnregister(own)), CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED);
}
