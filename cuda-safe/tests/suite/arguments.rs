//! Arguments are held against the kernel's real parameters.

use crate::support::*;
use bytemuck::{Pod, Zeroable};
use cuda_safe::vector::{Double4, Float2, Float4, Int3, Int4};
use cuda_safe::*;
use half::{bf16, f16};
use num_complex::Complex;

const SOURCE: &str = r#"
struct Pair { float scale; int offset; };
struct Job { const float *from; float *to; };
struct Hidden;
enum Mode { KEEP, NEGATE };
typedef float Real;
__global__ void scale(Real *__restrict__ x, const float by, int n) { if (threadIdx.x < n) x[threadIdx.x] *= by; }
__global__ void scalars(double *out, bool a, signed char b, unsigned char c, short d, unsigned short e, int f, unsigned g,
                        long long h, size_t i, float j, double k, char l) {
    double all[] = {double(a), double(b), double(c), double(d), double(e), double(f), double(g), double(h), double(i),
                    j, k, double(l)};
    for (int n = 0; n < 12; n++) out[n] = all[n];
}
__global__ void compound(float *out, Pair pair, int3 index, float4 vector, float2 complex, Mode mode) {
    *out = (pair.scale + pair.offset + index.z + vector.w + complex.y) * (mode == NEGATE ? -1 : 1);
}
__global__ void untyped(const void *any, Hidden *hidden, const float *optional, int *is_null) { *is_null = !optional; }
__global__ void wide(float4 *x) { x->w = x->x; }
__global__ void indirect(Job job) { job.to[threadIdx.x] = job.from[threadIdx.x] + 1; }
__global__ void first_only(int *out) { out[0] = 5; }
__global__ void nothing() {}
"#;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Pair {
    scale: f32,
    offset: i32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Job {
    from: DevicePtr<f32>,
    to: DevicePtr<f32>,
}

/// Launches one thread. A call that is wrong is refused, and any other stays within its first elements.
fn run(name: &str, args: impl Args) -> Result<()> {
    unsafe { SourceModule::new(SOURCE)?.kernel(name)?.launch(&Launch::new(1, 1), args) }
}

#[test]
fn wrong_arguments_name_the_kernel_the_position_and_both_types() -> Result<()> {
    let (mut x, mut doubles) = (DeviceBuffer::from_slice(&[2.0f32])?, DeviceBuffer::<f64>::zeros(1)?);
    assert_fails!(run("scale", (&mut x, 2.0f64, 1)), Argument, "`scale`", "argument 2", "`float`", "`f64`");
    assert_fails!(run("scale", (&mut x, 2, 1)), Argument, "argument 2", "`float`", "`i32`");
    assert_fails!(run("scale", (&mut doubles, 2.0f32, 1)), Argument, "argument 1", "`float *`", "array of `f64`");
    assert_fails!(run("scale", (InOut(&mut [1i32]), 2.0f32, 1)), Argument, "argument 1", "array of `i32`");
    assert_fails!(run("scale", (&mut x, 2.0f32, 1usize)), Argument, "argument 3", "`int`", "`usize`");
    assert_fails!(run("scale", (&mut x, 2.0f32, 1u32)), Argument, "argument 3", "`int`", "`u32`");
    assert_fails!(run("scale", (0u64, 2.0f32, 1)), Argument, "argument 1", "`u64`");
    assert_fails!(run("scale", (&mut x, Null, 1)), Argument, "argument 2", "null");
    assert_fails!(run("scale", (None::<&DeviceBuffer<f64>>, 2.0f32, 0)), Argument, "argument 1");
    assert_fails!(run("scale", (&mut x, 2.0f32)), Argument, "takes 3 arguments but got 2", "argument 3, `int`");
    assert_fails!(run("scale", (&mut x, 2.0f32, 1, 1u8)), Argument, "takes 3 arguments but got 4", "`u8`");
    assert_fails!(run("nothing", 1), Argument, "takes 0");
    run("nothing", ())?;
    run("scale", (&mut x, 2.0f32, 1))?;
    assert_eq!(x.to_vec()?, [4.0]);
    Ok(())
}

#[test]
fn every_scalar_type_arrives() -> Result<()> {
    let mut out = [0.0f64; 12];
    let integers = (true, -2i8, 200u8, -300i16, 60_000u16, -70_000, 4_000_000_000u32, -1i64 << 40, 1usize << 50);
    run("scalars", (Out(&mut out), integers, 0.5f32, 0.1f64, b'a'))?;
    let (low, high) = (-(2f64.powi(40)), 2f64.powi(50));
    assert_eq!(out, [1.0, -2.0, 200.0, -300.0, 6e4, -7e4, 4e9, low, high, 0.5, 0.1, 97.0]);
    Ok(())
}

#[test]
fn structs_vectors_and_enums_go_by_value() -> Result<()> {
    let (pair, index, mut out) = (Value(Pair { scale: 1.0, offset: 20 }), Int3::from([0, 0, 300]), [0.0f32]);
    let (vector, complex) = (Float4::from([0.0, 0.0, 0.0, 4e3]), Complex::new(0.0f32, 5e4));
    run("compound", (Out(&mut out), pair, index, vector, complex, 1))?;
    assert_eq!(out, [-54321.0]);
    assert_fails!(run("compound", (Null, Value([0u8; 12]), index, vector, complex, 1)), Argument, "struct of 8 bytes");
    assert_fails!(run("compound", (Null, 1.0f64, index, vector, complex, 1)), Argument, "argument 2");
    assert_fails!(run("compound", (Null, pair, index, Int4::default(), complex, 1)), Argument, "`float4`", "Int4");
    assert_fails!(run("compound", (Null, pair, index, Float2::default(), complex, 1)), Argument, "argument 4");
    assert_fails!(run("compound", (Null, pair, index, vector, complex, 1.0f32)), Argument, "enum");
    Ok(())
}

#[test]
fn halves_are_told_apart() -> Result<()> {
    let source = "#include <cuda_fp16.h>\n__global__ void widen(float *out, __half h) { *out = __half2float(h); }";
    let (widen, mut out) = (SourceModule::new(source)?.kernel("widen")?, [0.0f32]);
    unsafe { widen.launch(&Launch::new(1, 1), (Out(&mut out), f16::from_f32(1.5))) }?;
    assert_eq!(out, [1.5]);
    assert_fails!(unsafe { widen.launch(&Launch::new(1, 1), (Out(&mut out), bf16::ONE)) }, Argument, "__half", "bf16");
    Ok(())
}

#[test]
fn void_and_incomplete_pointers_take_any_buffer_and_null_is_null() -> Result<()> {
    let (bytes, floats, mut is_null) = (DeviceBuffer::<u8>::zeros(1)?, DeviceBuffer::<f32>::zeros(1)?, [9]);
    run("untyped", (&bytes, In(&[Double4::default()]), Some(&floats), Out(&mut is_null)))?;
    assert_eq!(is_null, [0]);
    run("untyped", (&floats, Null, None::<&DeviceBuffer<f32>>, Out(&mut is_null)))?;
    assert_eq!(is_null, [1]);
    Ok(())
}

#[test]
fn floats_pass_as_float4_only_where_aligned() -> Result<()> {
    let mut x = DeviceBuffer::from_slice(&[1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0])?;
    assert_fails!(run("wide", x.slice_mut(1..)?), Argument, "aligned to 16 bytes");
    assert_fails!(run("wide", DevicePtr::<Float4>::new(8)), Argument, "aligned to 16 bytes");
    run("wide", x.slice_mut(4..)?)?;
    assert_eq!(x.to_vec()?[7], 5.0);
    Ok(())
}

#[test]
fn pointers_in_a_struct_are_ordered_by_uses() -> Result<()> {
    let (stream, mut to) = (Stream::new()?, DeviceBuffer::<f32>::zeros(1)?);
    let from = DeviceBuffer::from_slice(&[2.0f32])?;
    let (job, indirect) =
        (Job { from: from.device_ptr(), to: to.device_ptr() }, SourceModule::new(SOURCE)?.kernel("indirect")?);
    stall(&stream)?;
    stream.with(|| unsafe { indirect.launch(&Launch::new(1, 1), (Value(job), Uses((&from, &mut to)))) })?;
    assert_eq!(to.to_vec()?, [3.0]);
    assert_fails!(run("indirect", (Value(job), Uses(In(&[1])))), Argument, "Uses");
    Ok(())
}

#[test]
fn a_list_built_at_run_time_nests_in_a_tuple() -> Result<()> {
    let (mut out, input, mut list) = ([0u32; 2], [1u32, 2], ArgList::new());
    list.push(In(&input));
    list.push(5u32);
    unsafe { Kernels::new()?.add.launch(&Launch::new(1, 2), (Out(&mut out), list, 2usize)) }?;
    assert_eq!(out, [6, 7]);
    Ok(())
}

#[test]
fn what_a_kernel_leaves_unwritten_in_out_is_zero() -> Result<()> {
    for len in [1, 100, 300_000] {
        drop(DeviceBuffer::full(len, -1)?);
        let mut out = vec![-1; len];
        run("first_only", Out(&mut out))?;
        assert!(out[0] == 5 && out[1..].iter().all(|&value| value == 0));
    }
    Ok(())
}

#[test]
fn host_slices_of_every_size_travel() -> Result<()> {
    let kernels = Kernels::new()?;
    for len in [0, 1, 63, 65_536, 65_537, 700_001] {
        let (input, mut out): (Vec<u32>, _) = ((0..len).collect(), vec![0u32; len as usize]);
        let launch = Launch::for_elements(out.len());
        unsafe { kernels.add.launch(&launch, (Out(&mut out), In(&input), 1u32, input.len())) }?;
        unsafe { kernels.bump.launch(&launch, (InOut(&mut out), 1u32, input.len())) }?;
        assert!(out.into_iter().eq(2..len + 2), "{len} elements");
    }
    Ok(())
}

#[test]
fn a_kernel_cannot_make_an_invalid_bool_on_the_host() -> Result<()> {
    let spoil = SourceModule::new("__global__ void spoil(void *flags) { *(char *)flags = 2; }")?.kernel("spoil")?;
    for len in [1, 1 << 20] {
        let mut flags = vec![true; len];
        assert_fails!(unsafe { spoil.launch(&Launch::new(1, 1), InOut(&mut flags)) }, Data, "bool");
        assert!(flags[0]);
    }
    Ok(())
}
