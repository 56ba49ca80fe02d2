use crate::{assert_refused, dawdle};
use cuda_safe::vector::{Float4, Uchar4};
use cuda_safe::*;
use half::f16;
use std::fmt::Debug;

/// What `expression` gives for each `i` below `count`, with the texture as `t`.
fn sample<T: Element + Default>(texture: &Texture, c_type: &str, expression: &str, count: usize) -> Result<Vec<T>> {
    let source = format!(
        "typedef {c_type} T;
        __global__ void sample(T *out, cudaTextureObject_t t) {{ int i = threadIdx.x; out[i] = {expression}; }}"
    );
    let mut out = vec![T::default(); count];
    // SAFETY: one thread an element, and each caller's expression suits its texture.
    unsafe { SourceModule::new(&source)?.kernel("sample")?.launch(&Launch::new(1, count), (Out(&mut out), texture)) }?;
    Ok(out)
}

fn ramp(count: usize) -> Vec<f32> {
    (0..count).map(|i| i as f32).collect()
}

#[test]
fn impossible_arrays_and_samplings_are_refused() -> Result<()> {
    assert_refused(CudaArray::<f32>::zeros([4, 0]), "cannot have the extent [4, 0, 1]");
    assert_refused(CudaArray::<f32>::zeros([usize::MAX, 2]), "cannot have the extent");
    assert_refused(CudaArray::<f32>::zeros([usize::MAX / 2]), "overflows");
    assert_refused(CudaArray::from_slice([2, 2], &[0u8; 3]), "3 elements to 4");

    let (floats, integers) = (PitchedBuffer::<f32>::zeros([4, 4, 1])?, PitchedBuffer::<i32>::zeros([4, 4, 1])?);
    let plain = Sampling::new();
    assert_refused(Texture::pitched(&floats, plain.address(AddressMode::Wrap)), "need normalized_coordinates");
    assert_refused(Texture::pitched(&floats, plain.normalized_values()), "only 8- and 16-bit");
    assert_refused(Texture::pitched(&integers, plain.normalized_values()), "only 8- and 16-bit");
    assert_refused(Texture::pitched(&integers, plain.filter(Filter::Linear)), "need floats");
    assert_refused(Texture::pitched(&PitchedBuffer::<f32>::zeros([4, 4, 2])?, plain), "depth 1, not 2");
    assert_refused(Texture::linear(&floats, plain.filter(Filter::Linear)), "read by index");
    assert_refused(Texture::linear(floats.as_slice().slice(..0)?, plain), "empty");
    Ok(())
}

#[test]
fn arrays_of_every_shape_and_texel_size_keep_their_elements() -> Result<()> {
    fn round_trips<T: Texel + PartialEq + Debug>(make: impl Fn(usize) -> T) -> Result<()> {
        let (line, image, volume) = ([37].into(), [7, 5].into(), [3, 5, 7].into());
        for shape in [line, image, volume, ArrayShape::layered_1d(9, 3), ArrayShape::layered_2d(5, 3, 4)] {
            let values: Vec<T> = (1..=shape.extent().iter().product()).map(&make).collect();
            assert_eq!(CudaArray::from_slice(shape, &values)?.to_vec()?, values, "{shape:?}");
            assert_eq!(CudaArray::<T>::zeros(shape)?.to_vec()?, vec![make(0); values.len()], "{shape:?}");
        }
        Ok(())
    }
    round_trips(|i| i as u8)?;
    round_trips(|i| f16::from_f32(i as f32))?;
    round_trips(|i| [i as i16, -(i as i16)])?;
    round_trips(|i| Float4::from([i as f32; 4]))
}

#[test]
fn boxes_are_copied_in_out_and_across() -> Result<()> {
    let mut array = CudaArray::<f32>::zeros([3, 2, 2])?;
    let source = PinnedBuffer::from_slice(&ramp(12))?;
    array.copy_box_from([1, 0, 1], &source, Placement::rows(4).at(2, 1, 0), [2, 2, 1])?;
    assert_eq!(array.to_vec()?, [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 6.0, 7.0, 0.0, 10.0, 11.0]);

    let mut column = DeviceBuffer::<f32>::zeros(2)?;
    array.copy_box_to([2, 0, 1], &mut column, Placement::rows(1), [1, 2, 1])?;
    assert_eq!(column.to_vec()?, [7.0, 11.0]);

    let mut other = CudaArray::<f32>::zeros([4, 1])?;
    other.copy_box_from_array([1, 0, 0], &array, [1, 1, 1], [2, 1, 1])?;
    assert_eq!(other.to_vec()?, [0.0, 10.0, 11.0, 0.0]);

    assert_refused(array.copy_box_to([2, 0, 0], &mut column, Placement::rows(2), [2, 1, 1]), "not within a CUDA array");
    assert_refused(array.copy_from(&column), "2 elements to 12");
    let elsewhere = Device::auto()?.create_context()?.with(|| DeviceBuffer::<f32>::zeros(12))?;
    assert_refused(array.copy_from(&elsewhere), "different contexts");
    Ok(())
}

#[test]
fn limits_are_named() -> Result<()> {
    let limit = |attribute| Device::auto()?.attribute(attribute).map(|limit| limit as usize);
    let widest = limit(sys::CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_WIDTH)?;
    assert_refused(CudaArray::<u8>::zeros([widest + 1, 2]), &format!("beyond the limit of [{widest},"));

    let longest = limit(sys::CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_WIDTH)?;
    let array = CudaArray::from_slice([longest], &ramp(longest))?;
    let last = sample::<f32>(&Texture::new(&array, Sampling::new())?, "float", "tex1D<T>(t, 1e9f)", 1)?;
    assert_eq!(last, [longest as f32 - 1.0]);
    let fits_surface = longest <= limit(sys::CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE1D_WIDTH)?;
    assert_eq!(Surface::new(&array).is_ok(), fits_surface);
    Ok(())
}

#[test]
fn textures_read_every_shape() -> Result<()> {
    let cases = [
        ([24].into(), "tex1D<T>(t, i)"),
        ([4, 6].into(), "tex2D<T>(t, i % 4, i / 4)"),
        ([4, 3, 2].into(), "tex3D<T>(t, i % 4, i / 4 % 3, i / 12)"),
        (ArrayShape::layered_1d(8, 3), "tex1DLayered<T>(t, i % 8, i / 8)"),
        (ArrayShape::layered_2d(4, 3, 2), "tex2DLayered<T>(t, i % 4, i / 4 % 3, i / 12)"),
    ];
    for (shape, expression) in cases {
        // The array is dropped at once: the texture keeps it.
        let texture = Texture::new(&CudaArray::from_slice(shape, &ramp(24))?, Sampling::new())?;
        assert_eq!(sample::<f32>(&texture, "float", expression, 24)?, ramp(24), "{expression}");
    }
    Ok(())
}

#[test]
fn sampling_settings_take_effect() -> Result<()> {
    let array = CudaArray::from_slice([4, 1], &[1.0f32, 2.0, 4.0, 8.0])?;
    let read = |sampling, at: &str| {
        sample::<f32>(&Texture::new(&array, sampling)?, "float", &format!("tex2D<T>(t, {at}, 0.5f)"), 8)
    };
    let (plain, texels, fractions) = (Sampling::new(), "i - 1.5f", "(i - 1.5f) / 4");
    let unit = plain.normalized_coordinates();
    assert_eq!(read(plain, texels)?, [1.0, 1.0, 1.0, 2.0, 4.0, 8.0, 8.0, 8.0]);
    assert_eq!(read(plain.filter(Filter::Linear), "i")?, [1.0, 1.5, 3.0, 6.0, 8.0, 8.0, 8.0, 8.0]);
    let border = plain.address(AddressMode::Border).border_color([9.0; 4]);
    assert_eq!(read(border, texels)?, [9.0, 9.0, 1.0, 2.0, 4.0, 8.0, 9.0, 9.0]);
    assert_eq!(read(unit.address(AddressMode::Wrap), fractions)?, [4.0, 8.0, 1.0, 2.0, 4.0, 8.0, 1.0, 2.0]);
    assert_eq!(read(unit.address(AddressMode::Mirror), fractions)?, [2.0, 1.0, 1.0, 2.0, 4.0, 8.0, 8.0, 4.0]);

    let pixel = CudaArray::from_slice([1], &[Uchar4::from([0, 255, 0, 255])])?;
    let stored = sample::<Uchar4>(&Texture::new(&pixel, plain)?, "uchar4", "tex1D<T>(t, 0)", 1)?;
    assert_eq!(stored, [[0, 255, 0, 255].into()]);
    let scaled = sample::<Float4>(&Texture::new(&pixel, plain.normalized_values())?, "float4", "tex1D<T>(t, 0)", 1)?;
    assert_eq!(scaled, [[0.0, 1.0, 0.0, 1.0].into()]);
    let half = Texture::new(&CudaArray::from_slice([1], &[f16::from_f32(1.5)])?, plain)?;
    assert_eq!(sample::<f32>(&half, "float", "tex1D<T>(t, 0)", 1)?, [1.5]);
    Ok(())
}

#[test]
fn textures_read_linear_and_pitched_memory() -> Result<()> {
    let mut buffer = DeviceBuffer::from_slice(&[5, -6, 7])?;
    let texture = Texture::linear(&buffer, Sampling::new())?;
    assert_eq!(sample::<i32>(&texture, "int", "tex1Dfetch<T>(t, i)", 4)?, [5, -6, 7, 0]);
    let alignment = Device::auto()?.attribute(sys::CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT)?;
    assert_refused(Texture::linear(buffer.slice(1..)?, Sampling::new()), &format!("multiple of {alignment} bytes"));
    buffer.fill(1)?;
    drop(buffer);
    let _would_reuse_it = DeviceBuffer::from_slice(&[9, 9, 9])?;
    assert_eq!(sample::<i32>(&texture, "int", "tex1Dfetch<T>(t, i)", 4)?, [1, 1, 1, 0]);

    let image = PitchedBuffer::from_slice([3, 2, 1], &ramp(6))?;
    let texture = Texture::pitched(&image, Sampling::new().filter(Filter::Linear))?;
    assert_eq!(sample::<f32>(&texture, "float", "tex2D<T>(t, i + 0.5f, 1)", 3)?, [1.5, 2.5, 3.5]);
    Ok(())
}

const DOUBLE: &str = "__global__ void twice(cudaSurfaceObject_t s) {
    int x = 4 * threadIdx.x, y = threadIdx.y;
    surf2Dwrite(2 * surf2Dread<float>(s, x, y), s, x, y);
}";

#[test]
fn a_texture_on_one_stream_sees_what_a_surface_wrote_on_another() -> Result<()> {
    let array = CudaArray::from_slice([3, 2], &ramp(6))?;
    let (mut surface, texture) = (Surface::new(&array)?, Texture::new(&array, Sampling::new())?);
    let module = SourceModule::new(&format!(
        "{DOUBLE} __global__ void corner(float *out, cudaTextureObject_t t) {{ *out = tex2D<float>(t, 2, 1); }}"
    ))?;
    let (twice, corner, mut out) = (module.kernel("twice")?, module.kernel("corner")?, [0.0f32]);
    let (first, second) = (Stream::new()?, Stream::new()?);
    first.with(dawdle)?;
    // SAFETY: one thread a texel, then one thread for one element.
    unsafe {
        first.with(|| twice.launch(&Launch::new(1, (3, 2)), (&mut surface,)))?;
        second.with(|| corner.launch(&Launch::new(1, 1), (Out(&mut out), &texture)))?;
    }
    assert_eq!(out, [10.0]);
    Ok(())
}

#[test]
fn a_graph_keeps_its_arrays_and_surfaces() -> Result<()> {
    let array = CudaArray::from_slice([3, 2], &ramp(6))?;
    let (mut surface, mut out) = (Surface::new(&array)?, DeviceBuffer::zeros(6)?);
    let twice = SourceModule::new(DOUBLE)?.kernel("twice")?;
    let graph = Graph::capture(|| {
        // SAFETY: one thread a texel.
        unsafe { twice.launch(&Launch::new(1, (3, 2)), (&mut surface,)) }?;
        array.copy_to(&mut out)
    })?;
    drop((array, surface));
    Context::current()?.synchronize()?;
    graph.launch()?;
    graph.launch()?;
    assert_eq!(out.to_vec()?, [0.0, 4.0, 8.0, 12.0, 16.0, 20.0]);
    Ok(())
}

#[test]
fn weights_have_eight_bits_and_a_gather_goes_round_four_texels() -> Result<()> {
    let array = CudaArray::from_slice([2, 2], &[0.0f32, 256.0, 512.0, 1024.0])?;
    let texture = Texture::new(&array, Sampling::new().filter(Filter::Linear))?;
    assert_eq!(sample::<f32>(&texture, "float", "tex2D<T>(t, 0.5f + 0.1f * i, 0.5f)", 4)?, [0.0, 26.0, 51.0, 77.0]);
    let gathered = sample::<Float4>(&texture, "float4", "tex2Dgather<T>(t, 1, 1)", 1)?;
    assert_eq!(gathered, [[512.0, 1024.0, 256.0, 0.0].into()]);

    let signed = Texture::new(&CudaArray::from_slice([3], &[-128i8, -127, 127])?, Sampling::new().normalized_values())?;
    assert_eq!(sample::<f32>(&signed, "float", "tex1D<T>(t, i)", 3)?, [-1.0, -1.0, 1.0]);
    Ok(())
}

#[test]
fn a_surface_clamps_or_gives_zero_outside_itself() -> Result<()> {
    let source = "__global__ void edges(float *out, cudaSurfaceObject_t s) {
        out[0] = surf2Dread<float>(s, 12, 0, cudaBoundaryModeClamp);
        surf2Dread(out + 1, s, 4, 2, cudaBoundaryModeZero);
        out[2] = surf2Dread<float>(s, -4, 5, cudaBoundaryModeClamp);
        surf2Dwrite(9.0f, s, 12, 0, cudaBoundaryModeZero);
    }";
    let (array, mut out) = (CudaArray::from_slice([3, 2], &ramp(6))?, [0.0f32; 3]);
    let (kernel, mut surface) = (SourceModule::new(source)?.kernel("edges")?, Surface::new(&array)?);
    // SAFETY: three elements are written, and no access to the surface traps.
    unsafe { kernel.launch(&Launch::new(1, 1), (Out(&mut out), &mut surface)) }?;
    assert_eq!((out, array.to_vec()?), ([2.0, 0.0, 3.0], ramp(6)));
    Ok(())
}

/// Only the driver API has mipmaps and cube maps.
#[test]
fn mipmaps_blend_levels_and_cube_maps_pick_faces() -> Result<()> {
    use std::ptr::{null, null_mut};
    use sys::*;
    let source = "__global__ void look(float *out, cudaTextureObject_t t) {
        const float3 at[] = {{1, .5f, .5f}, {-1, .5f, .5f}, {.5f, 1, .5f}, {.5f, -1, .5f}, {.5f, .5f, 1}, {.5f, .5f, -1}};
        for (int i = 0; i < 6; i++) out[i] = texCubemapLod<float>(t, at[i].x, at[i].y, at[i].z, 0);
        out[6] = texCubemapLod<float>(t, 1, .5f, .5f, 1);
        out[7] = texCubemapLod<float>(t, 1, .5f, .5f, .25f);
    }";
    let (context, mut out) = (Context::current()?, [0.0f32; 8]);
    let (_pushed, api, kernel) = (context.push()?, context.device().api(), SourceModule::new(source)?.kernel("look")?);
    let (mut mipmap, mut texture, mut resource) = (null_mut(), 0, CUDA_RESOURCE_DESC::default());
    let (format, flags) = (CU_AD_FORMAT_FLOAT, CUDA_ARRAY3D_CUBEMAP);
    let cube = CUDA_ARRAY3D_DESCRIPTOR { Width: 2, Height: 2, Depth: 6, Format: format, NumChannels: 1, Flags: flags };
    let sampling = CUDA_TEXTURE_DESC {
        flags: CU_TRSF_NORMALIZED_COORDINATES | CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION,
        mipmapFilterMode: CU_TR_FILTER_MODE_LINEAR,
        maxMipmapLevelClamp: 1.0,
        ..Default::default()
    };
    // SAFETY: each copy has as many values as its level, and the kernel writes eight elements.
    unsafe {
        assert_eq!(api.cuMipmappedArrayCreate(&mut mipmap, &cube, 2), CUDA_SUCCESS);
        for (level, side, values) in [(0, 2, ramp(24)), (1, 1, vec![100.0; 6])] {
            let mut copy = CUDA_MEMCPY3D { WidthInBytes: 4 * side, Height: side, Depth: 6, ..Default::default() };
            (copy.srcMemoryType, copy.dstMemoryType) = (CU_MEMORYTYPE_HOST, CU_MEMORYTYPE_ARRAY);
            (copy.srcHost, copy.srcPitch, copy.srcHeight) = (values.as_ptr().cast(), 4 * side, side);
            assert_eq!(api.cuMipmappedArrayGetLevel(&mut copy.dstArray, mipmap, level), CUDA_SUCCESS);
            assert_eq!((api.cuMemcpy3D(&copy), api.cuStreamSynchronize(null_mut())), (CUDA_SUCCESS, CUDA_SUCCESS));
        }
        (resource.resType, resource.res.mipmap.hMipmappedArray) = (CU_RESOURCE_TYPE_MIPMAPPED_ARRAY, mipmap);
        assert_eq!(api.cuTexObjectCreate(&mut texture, &resource, &sampling, null()), CUDA_SUCCESS);
        kernel.launch(&Launch::new(1, 1), (Out(&mut out), texture))?;
        assert_eq!(
            (api.cuTexObjectDestroy(texture), api.cuMipmappedArrayDestroy(mipmap)),
            (CUDA_SUCCESS, CUDA_SUCCESS)
        );
    }
    assert_eq!(out, [0.0, 5.0, 11.0, 13.0, 17.0, 20.0, 100.0, 25.0]);
    Ok(())
}
