use crate::assert_refused;
use cuda_safe::*;

const LIBRARY: &str = r#"
    __device__ int factor = 2;
    __device__ int scale(int x) { return factor * x; }
    extern "C" __global__ void clear(int *x) { *x = 0; }"#;
const CALLER: &str = r#"
    __device__ int scale(int x);
    __global__ void apply(int *x) { *x = scale(*x); }
    extern "C" __global__ void apply_twice(int *x) { *x = scale(scale(*x)); }"#;
const NESTED: &str = "
    __global__ void child(int *row, int y) { row[threadIdx.x] = 10 * y + threadIdx.x; }
    __global__ void parent(int *grid) { child<<<1, 3>>>(grid + 3 * threadIdx.x, threadIdx.x); }";

fn source(text: &str) -> SourceBuilder {
    SourceModule::builder(text)
}

fn applied(kernel: Kernel, value: i32) -> Result<i32> {
    let mut x = [value];
    // SAFETY: each kernel here works on one element.
    unsafe { kernel.launch(&Launch::new(1, 1), (InOut(&mut x),)) }?;
    Ok(x[0])
}

#[test]
fn no_input_and_a_missing_file_are_errors() {
    assert_refused(Linker::new().link(), "no input");
    // SAFETY: there is no such file.
    assert_refused(unsafe { Linker::new().file("absent.cubin") }, "cannot read absent.cubin");
}

#[test]
#[ignore = "needs a GPU"]
fn sources_call_each_other_and_launches_stay_checked() -> Result<()> {
    let module = Linker::new().source(source(LIBRARY)).source(source(CALLER)).link()?;
    assert_eq!(applied(module.kernel("apply")?, 5)?, 10);
    module.global::<i32>("factor")?.set(3)?;
    assert_eq!(applied(module.kernel("apply_twice")?, 5)?, 45);
    assert_eq!(applied(module.kernel("clear")?, 5)?, 0);
    // SAFETY: refused before it runs.
    let wrong = unsafe { module.kernel("apply_twice")?.launch(&Launch::new(1, 1), (InOut(&mut [1.0f32]),)) };
    assert_refused(wrong, "f32");
    assert_refused(module.global::<f32>("factor"), "holds `int`");
    assert_refused(module.kernel("absent"), "no kernel `absent`");
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn ptx_and_cubins_link_and_the_result_can_be_kept() -> Result<()> {
    let (device, library) = (Device::auto()?, source(LIBRARY).option("-rdc=true"));
    let ptx = String::from_utf8(library.clone().architecture("compute_75").to_image(&device)?).unwrap();
    let module = Linker::new().source(source(CALLER)).ptx("library.ptx", &ptx).link()?;
    assert_eq!((applied(module.kernel("apply")?, 4)?, applied(module.kernel("clear")?, 4)?), (8, 0));

    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("library.cubin");
    std::fs::write(&file, library.to_image(&device)?).unwrap();
    let caller = source(CALLER).option("-rdc=true").to_image(&device)?;
    // SAFETY: NVRTC wrote both inputs, and the linker the image.
    let module = unsafe { Module::from_image(&Linker::new().file(&file)?.image("caller", &caller).to_image()?) }?;
    assert_eq!(applied(module.kernel("apply_twice")?, 4)?, 16);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn link_errors_name_their_cause() {
    assert_refused(Linker::new().source(source(CALLER)).link(), "scale");
    assert_refused(Linker::new().source(source(LIBRARY)).source(source(LIBRARY)).link(), "ultiple definition");
    assert_refused(Linker::new().ptx("broken.ptx", "not PTX").link(), "cannot link broken.ptx");
    assert_refused(Linker::new().source(source("__global__ void f( {")).link(), "source.cu(1)");
    assert_refused(Linker::new().source(source(NESTED)).link(), "Linker::device_runtime");
}

#[test]
#[ignore = "needs a GPU"]
fn a_kernel_launches_kernels() -> Result<()> {
    // A context with the device runtime loaded lends two more multiprocessors to its green contexts, which other tests count.
    let context = Device::auto()?.create_context()?;
    let module = context.with(|| Linker::new().source(source(NESTED)).device_runtime().link())?;
    let mut grid = [0; 6];
    // SAFETY: two threads launch three each, one for every element.
    unsafe { module.kernel("parent")?.launch(&Launch::new(1, 2), (Out(&mut grid),)) }?;
    assert_eq!(grid, [0, 1, 2, 10, 11, 12]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_whole_file_whose_kernels_launch_kernels_is_linked_by_itself() -> Result<()> {
    let (context, mut grid) = (Device::auto()?.create_context()?, [0; 6]);
    let file = format!("{NESTED}\nint main() {{ parent<<<1, 2>>>(nullptr); }}");
    let module = context.with(|| source(&file).skip_host_code().build())?;
    // SAFETY: two threads launch three each, one for every element.
    unsafe { module.kernel("parent")?.launch(&Launch::new(1, 2), (Out(&mut grid),)) }?;
    assert_eq!(grid, [0, 1, 2, 10, 11, 12]);
    Ok(())
}
