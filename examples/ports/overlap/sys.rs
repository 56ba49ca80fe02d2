//! Gives each chunk of the data a stream, so that one chunk's copies overlap another's kernel.
use crate::common::*;
const SOURCE: &str = include_str!("kernel.cu");
const CHUNKS: usize = 4; const N: usize = 1 << 18; const BYTES: usize = N * size_of::<u32>();

pub(crate) fn main() {
  // SAFETY: every chunk has N elements, and is read only after its stream has finished.
  unsafe {
    let (mut square, mut streams, mut host, mut chunks) = (null_mut(), [null_mut(); CHUNKS], [null_mut::<u32>(); CHUNKS], [0; CHUNKS]);
    let device = open_device();
    let module = compile(device, SOURCE);
    check!(cuModuleGetFunction(&mut square, module, c"square".as_ptr()));
    for c in 0..CHUNKS {
        check!(cuStreamCreate(&mut streams[c], CU_STREAM_NON_BLOCKING));
        check!(cuMemAllocHost(void(&mut host[c]).cast(), BYTES));
        check!(cuMemAlloc(&mut chunks[c], BYTES));
        for i in 0..N { *host[c].add(i) = (c * N + i) as u32; }
    }
    for c in 0..CHUNKS {
        check!(cuMemcpyHtoDAsync(chunks[c], host[c].cast(), BYTES, streams[c]));
        let mut args = [void(&mut chunks[c])];
        check!(cuLaunchKernel(square, N as u32 / 256, 1, 1, 256, 1, 1, 0, streams[c], args.as_mut_ptr(), null_mut()));
        check!(cuMemcpyDtoHAsync(host[c].cast(), chunks[c], BYTES, streams[c]));
    }
    for c in 0..CHUNKS {
        check!(cuStreamSynchronize(streams[c]));
        for i in 0..N { assert!(*host[c].add(i) == ((c * N + i) as u32).wrapping_pow(2)); }
        println!("chunk {c} ends in {}", *host[c].add(N - 1));
        check!(cuMemFree(chunks[c]));
        check!(cuMemFreeHost(host[c].cast()));
        check!(cuStreamDestroy(streams[c]));
    }
    check!(cuModuleUnload(module));
    check!(cuDevicePrimaryCtxRelease(device));
  }
}
