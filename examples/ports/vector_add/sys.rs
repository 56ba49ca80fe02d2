//! Adds two vectors.
use crate::common::*;
const SOURCE: &str = include_str!("kernel.cu");
const N: usize = 10000; const BYTES: usize = N * size_of::<f32>();

pub(crate) fn main() {
  // SAFETY: every array has N elements, and the arguments are the kernel's.
  unsafe {
    let ([mut a, mut b, mut sum], mut n) = ([[0f32; N]; 3], N as i32);
    for i in 0..N { a[i] = i as f32 * 0.5; b[i] = (i % 7) as f32; }
    let (mut add, [mut d_a, mut d_b, mut d_sum]) = (null_mut(), [0; 3]);
    let device = open_device();
    let module = compile(device, SOURCE);
    check!(cuModuleGetFunction(&mut add, module, c"add".as_ptr()));
    check!(cuMemAlloc(&mut d_a, BYTES));
    check!(cuMemAlloc(&mut d_b, BYTES));
    check!(cuMemAlloc(&mut d_sum, BYTES));
    check!(cuMemcpyHtoD(d_a, void(&mut a), BYTES));
    check!(cuMemcpyHtoD(d_b, void(&mut b), BYTES));
    let mut args = [void(&mut d_sum), void(&mut d_a), void(&mut d_b), void(&mut n)];
    check!(cuLaunchKernel(add, N.div_ceil(256) as u32, 1, 1, 256, 1, 1, 0, null_mut(), args.as_mut_ptr(), null_mut()));
    check!(cuMemcpyDtoH(void(&mut sum), d_sum, BYTES));
    check!(cuMemFree(d_a));
    check!(cuMemFree(d_b));
    check!(cuMemFree(d_sum));
    check!(cuModuleUnload(module));
    check!(cuDevicePrimaryCtxRelease(device));
    for i in 0..N { assert!(sum[i] == a[i] + b[i]); }
    println!("{:.1} {:.1} ... {:.1}", sum[0], sum[1], sum[N - 1]);
  }
}
