//! Multiplies two matrices through tiles in shared memory. Small whole numbers keep the result exact.
use crate::common::*;
const SOURCE: &str = include_str!("kernel.cu");
const N: usize = 100; const TILES: u32 = N.div_ceil(16) as u32; const BYTES: usize = N * N * size_of::<f32>();

pub(crate) fn main() {
  // SAFETY: every array has N x N elements, and the arguments are the kernel's.
  unsafe {
    let ([mut a, mut b, mut c], mut n) = ([[0f32; N * N]; 3], N as i32);
    for i in 0..N * N { a[i] = (i % 11) as f32; b[i] = (i % 13) as f32; }
    let (mut multiply, [mut d_a, mut d_b, mut d_c]) = (null_mut(), [0; 3]);
    let device = open_device();
    let module = compile(device, SOURCE);
    check!(cuModuleGetFunction(&mut multiply, module, c"multiply".as_ptr()));
    check!(cuMemAlloc(&mut d_a, BYTES));
    check!(cuMemAlloc(&mut d_b, BYTES));
    check!(cuMemAlloc(&mut d_c, BYTES));
    check!(cuMemcpyHtoD(d_a, void(&mut a), BYTES));
    check!(cuMemcpyHtoD(d_b, void(&mut b), BYTES));
    let mut args = [void(&mut d_c), void(&mut d_a), void(&mut d_b), void(&mut n)];
    check!(cuLaunchKernel(multiply, TILES, TILES, 1, 16, 16, 1, 0, null_mut(), args.as_mut_ptr(), null_mut()));
    check!(cuMemcpyDtoH(void(&mut c), d_c, BYTES));
    check!(cuMemFree(d_a));
    check!(cuMemFree(d_b));
    check!(cuMemFree(d_c));
    check!(cuModuleUnload(module));
    check!(cuDevicePrimaryCtxRelease(device));
    for i in 0..N * N {
        let mut expected = 0.0;
        for k in 0..N { expected += a[i / N * N + k] * b[k * N + i % N]; }
        assert!(c[i] == expected);
    }
    println!("corners {:.0} {:.0} {:.0} {:.0}", c[0], c[N - 1], c[N * N - N], c[N * N - 1]);
  }
}
