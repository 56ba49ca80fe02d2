//! OpenGL's buffers and images, written by kernels and arrays and read back through GL. It uses EGL with no window.
#![cfg(target_os = "linux")]
#![allow(non_snake_case, clippy::undocumented_unsafe_blocks, reason = "GL's calls, on live objects and memory")]

use cuda_safe::gl::{RegisteredBuffer, RegisteredImage, Usage};
use cuda_safe::{Device, DeviceBuffer, Graph, Launch, Result, SourceModule, Stream, Surface};
use gpuarray::{GpuArray, Order, RawParts, ViewMut};
use std::ffi::{CStr, c_char, c_void};
use std::ptr::{null, null_mut};
use std::sync::LazyLock;

type Handle = *mut c_void;

fn address(name: &CStr) -> Handle {
    static EGL: LazyLock<libloading::Library> =
        LazyLock::new(|| unsafe { libloading::Library::new("libEGL.so.1") }.expect("libEGL.so.1 is installed"));
    let find = unsafe { EGL.get::<unsafe extern "C" fn(*const c_char) -> Handle>(b"eglGetProcAddress") }.unwrap();
    let address = unsafe { find(name.as_ptr()) };
    assert!(!address.is_null(), "EGL has no {name:?}");
    address
}

macro_rules! functions {
    ($($name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)?;)*) => {$(
        unsafe fn $name($($argument: $type),*) $(-> $result)? {
            let address = address(CStr::from_bytes_with_nul(concat!(stringify!($name), "\0").as_bytes()).unwrap());
            unsafe { std::mem::transmute::<Handle, unsafe extern "C" fn($($type),*) $(-> $result)?>(address)($($argument),*) }
        }
    )*};
}

functions! {
    eglQueryDevicesEXT(room: i32, devices: *mut Handle, count: *mut i32) -> u32;
    eglQueryDeviceAttribEXT(device: Handle, attribute: i32, value: *mut isize) -> u32;
    eglGetPlatformDisplayEXT(platform: u32, device: Handle, attributes: *const i32) -> Handle;
    eglInitialize(display: Handle, major: *mut i32, minor: *mut i32) -> u32;
    eglBindAPI(api: u32) -> u32;
    eglCreateContext(display: Handle, config: Handle, shared: Handle, attributes: *const i32) -> Handle;
    eglMakeCurrent(display: Handle, draw: Handle, read: Handle, context: Handle) -> u32;
    glCreateBuffers(count: i32, names: *mut u32);
    glNamedBufferData(name: u32, bytes: isize, data: *const f32, usage: u32);
    glGetNamedBufferSubData(name: u32, offset: isize, bytes: isize, data: *mut f32);
    glCreateTextures(target: u32, count: i32, names: *mut u32);
    glTextureStorage2D(name: u32, levels: i32, format: u32, width: i32, height: i32);
    glGetTextureImage(name: u32, level: i32, format: u32, kind: u32, bytes: i32, data: *mut [u8; 4]);
}

const EGL_PLATFORM_DEVICE: u32 = 0x313f;
const EGL_CUDA_DEVICE: i32 = 0x323a;
const EGL_OPENGL_API: u32 = 0x30a2;
const GL_DYNAMIC_DRAW: u32 = 0x88e8;
const GL_TEXTURE_2D: u32 = 0x0de1;
const GL_RGBA8: u32 = 0x8058;
const GL_RGBA: u32 = 0x1908;
const GL_UNSIGNED_BYTE: u32 = 0x1401;

/// Makes a GL context on the default device current for the rest of the thread.
fn open_gl() -> Result<()> {
    let (ordinal, mut devices, mut count) = (Device::auto()?.ordinal() as isize, [null_mut(); 32], 0);
    unsafe {
        eglQueryDevicesEXT(32, devices.as_mut_ptr(), &mut count);
        let is_ours = |device: &&Handle| {
            let mut found = -1;
            eglQueryDeviceAttribEXT(**device, EGL_CUDA_DEVICE, &mut found) != 0 && found == ordinal
        };
        let device = *devices[..count as usize].iter().find(is_ours).expect("EGL knows the GPU");
        let display = eglGetPlatformDisplayEXT(EGL_PLATFORM_DEVICE, device, null());
        assert!(eglInitialize(display, null_mut(), null_mut()) != 0 && eglBindAPI(EGL_OPENGL_API) != 0);
        let context = eglCreateContext(display, null_mut(), null_mut(), null());
        assert!(!context.is_null() && eglMakeCurrent(display, null_mut(), null_mut(), context) != 0);
    }
    Ok(())
}

const LEN: usize = 1000;

fn numbered_buffer() -> u32 {
    let (values, mut name) = (std::array::from_fn::<f32, LEN, _>(|index| index as f32), 0);
    unsafe {
        glCreateBuffers(1, &mut name);
        glNamedBufferData(name, size_of_val(&values) as isize, values.as_ptr(), GL_DYNAMIC_DRAW);
    }
    name
}

#[track_caller]
fn assert_holds(name: u32, expected: impl Fn(f32) -> f32) {
    let mut values = [0.0; LEN];
    unsafe { glGetNamedBufferSubData(name, 0, size_of_val(&values) as isize, values.as_mut_ptr()) };
    assert_eq!(values, std::array::from_fn(|index| expected(index as f32)));
}

/// Each kernel is late, so that a missing wait shows.
const KERNELS: &str = r#"
__device__ void dawdle() { for (long long start = clock64(); clock64() - start < 40000000;) {} }
__global__ void twice(float *x) { dawdle(); x[threadIdx.x] *= 2; }
__global__ void paint(cudaSurfaceObject_t image) {
    dawdle();
    surf2Dwrite(make_uchar4(threadIdx.x, threadIdx.y, 7, 255), image, 4 * threadIdx.x, threadIdx.y);
}"#;

#[test]
#[ignore = "needs a GPU with EGL"]
fn a_buffer_is_written_by_a_kernel_and_by_assign() -> Result<()> {
    open_gl()?;
    let (name, twice) = (numbered_buffer(), SourceModule::new(KERNELS)?.kernel("twice")?);
    let mut shared = unsafe { RegisteredBuffer::new(name, Usage::ReadWrite) }?;
    let mut mapped = shared.map::<f32>()?;
    Stream::new()?.with(|| unsafe { twice.launch(&Launch::new(1, LEN), &mut *mapped) })?;
    drop(mapped);
    assert_holds(name, |index| 2.0 * index);

    let mapped = shared.map::<f32>()?;
    let parts = RawParts::dense(mapped.hand_to(&Stream::current()?)?.address(), [LEN], Order::RowMajor)?;
    let ramp = GpuArray::from_slice(&std::array::from_fn::<f32, LEN, _>(|index| index as f32))?;
    let mut view = unsafe { ViewMut::<f32>::from_raw_parts(&parts) }?;
    Stream::new()?.with(|| view.assign(&ramp * &ramp + 1.0))?;
    drop(view);
    mapped.unmap()?;
    assert_holds(name, |index| index * index + 1.0);
    Ok(())
}

#[test]
#[ignore = "needs a GPU with EGL"]
fn what_outlives_a_mapping_is_refused() -> Result<()> {
    open_gl()?;
    let name = numbered_buffer();
    let mut shared = unsafe { RegisteredBuffer::new(name, Usage::ReadWrite) }?;
    let mut mapped = shared.map::<f32>()?;
    let graph = Graph::capture(|| mapped.fill(0.0))?;
    let mut moved = std::mem::replace(&mut *mapped, DeviceBuffer::zeros(1)?);
    std::mem::forget(mapped);
    assert_eq!(shared.map::<f32>()?.slice(2..4)?.to_vec()?, [2.0, 3.0]);
    for error in [graph.launch().unwrap_err(), moved.fill(0.0).unwrap_err()] {
        assert!(error.to_string().contains("no longer mapped"), "{error}");
    }
    assert_holds(name, |index| index);
    assert!(unsafe { RegisteredBuffer::new(name + 100, Usage::ReadOnly) }.is_err());
    Ok(())
}

#[test]
#[ignore = "needs a GPU with EGL"]
fn an_image_is_painted_through_a_surface() -> Result<()> {
    open_gl()?;
    let (mut name, mut pixels) = (0, [[0u8; 4]; 6 * 4]);
    unsafe {
        glCreateTextures(GL_TEXTURE_2D, 1, &mut name);
        glTextureStorage2D(name, 1, GL_RGBA8, 6, 4);
    }
    let mut shared = unsafe { RegisteredImage::new(name, GL_TEXTURE_2D, Usage::WriteDiscard) }?;
    assert!(shared.map::<f32>().unwrap_err().to_string().contains("4 channels"));
    let mapped = shared.map::<[u8; 4]>()?;
    assert_eq!(mapped.shape().extent(), [6, 4, 1]);
    let paint = SourceModule::new(KERNELS)?.kernel("paint")?;
    unsafe { paint.launch(&Launch::new(1, (6, 4)), &mut Surface::new(&mapped)?) }?;
    drop(mapped);
    unsafe { glGetTextureImage(name, 0, GL_RGBA, GL_UNSIGNED_BYTE, size_of_val(&pixels) as i32, pixels.as_mut_ptr()) };
    assert_eq!(pixels, std::array::from_fn(|index| [index as u8 % 6, index as u8 / 6, 7, 255]));
    Ok(())
}

#[test]
#[ignore = "needs a GPU with EGL"]
fn the_runtime_api_maps_a_buffer() -> Result<()> {
    use cuda_runtime::*;
    open_gl()?;
    let (name, module) = (numbered_buffer(), SourceModule::new(KERNELS)?);
    let (mut resource, mut x, mut bytes) = (null_mut(), null_mut::<f32>(), 0);
    unsafe {
        cudaGraphicsGLRegisterBuffer(&mut resource, name, cudaGraphicsRegisterFlagsNone)?;
        cudaGraphicsMapResources(1, &mut resource, null_mut())?;
        cudaGraphicsResourceGetMappedPointer(&mut x, &mut bytes, resource)?;
        launch!(module, twice<<<1, bytes / 4>>>(x))?;
        cudaGraphicsUnmapResources(1, &mut resource, null_mut())?;
        assert_holds(name, |index| 2.0 * index);
        cudaGraphicsUnregisterResource(resource)
    }
}

#[test]
#[cfg(feature = "emu")]
fn the_emulator_has_no_gl() -> Result<()> {
    let refused = Device::cpu()?.create_context()?.with(|| unsafe { RegisteredBuffer::new(1, Usage::ReadWrite) });
    assert!(refused.unwrap_err().to_string().contains("needs a GPU"));
    Ok(())
}
