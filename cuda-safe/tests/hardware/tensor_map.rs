use super::*;

#[test]
fn a_tiling_is_held_against_the_rules_and_the_buffer() -> Result<()> {
    let buffer = DeviceBuffer::<f32>::zeros(64 * 32)?;
    let refused = |tiling: Tiling, words| assert_refused(TensorMap::reading(&buffer, &tiling), words);
    refused(Tiling::new([65, 32], [8, 8]), "does not fit in 2048");
    refused(Tiling::new([2, 4], [1, 4]).strides([usize::MAX]), "does not fit");
    refused(Tiling::new([64, 32], [8]), "same number of axes");
    refused(Tiling::new([], []), "same number of axes");
    refused(Tiling::new([0, 32], [8, 8]), "an axis has from 1");
    refused(Tiling::new([64, 30], [8, 8]), "multiple of 16 bytes");
    refused(Tiling::new([64, 32], [8, 8]).strides([32, 1]), "needs a stride");
    refused(Tiling::new([64, 32], [8, 32]).swizzle(64), "shorter than a row of 128");
    assert_refused(TensorMap::reading(buffer.slice(1..)?, &Tiling::new([32], [8])), "starts at a multiple of 16");
    assert_refused(TensorMap::reading(&DeviceBuffer::<[u8; 3]>::zeros(16)?, &Tiling::new([16], [16])), "1, 2, 4 or 8");
    let valid = TensorMap::reading(&buffer, &Tiling::new([64, 32], [8, 32]).swizzle(128));
    assert_eq!(valid.is_ok(), buffer.context().device().compute_capability() >= (9, 0));
    Ok(())
}

const COPY_TILES: &str = r#"
struct alignas(64) Map { unsigned long long bits[16]; };
__global__ void copy_tiles(const __grid_constant__ Map to, const __grid_constant__ Map from) {
    __shared__ alignas(128) float tile[4][8];
    __shared__ unsigned long long barrier;
    unsigned at = __cvta_generic_to_shared(tile), flag = __cvta_generic_to_shared(&barrier), done = 0;
    int x = 8 * blockIdx.x, y = 4 * blockIdx.y;
    asm volatile("mbarrier.init.shared.b64 [%0], 1; fence.proxy.async;" :: "r"(flag) : "memory");
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], 128;" :: "r"(flag) : "memory");
    asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3}], [%4];"
                 :: "r"(at), "l"(&from), "r"(x), "r"(y), "r"(flag) : "memory");
    for (int tries = 0; !done && tries < 1000000; tries++)
        asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], 0; selp.u32 %0, 1, 0, p; }"
                     : "=r"(done) : "r"(flag) : "memory");
    asm volatile("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%1, %2}], [%3];"
                 "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" :: "l"(&to), "r"(x), "r"(y), "r"(at) : "memory");
}"#;

#[test]
#[ignore = "needs a GPU of compute capability 9.0"]
fn tiles_move_through_two_maps_in_stream_order() -> Result<()> {
    let (kernel, side) = (SourceModule::new(COPY_TILES)?.kernel("copy_tiles")?, Stream::new()?);
    let values = DeviceBuffer::from_slice(&(0..6 * 20).map(|index| index as f32).collect::<Vec<_>>())?;
    let (mut input, mut output) = (DeviceBuffer::<f32>::zeros(6 * 20)?, DeviceBuffer::<f32>::full(8 * 16, -1.0)?);
    dawdle()?;
    input.copy_from(&values)?;
    let from = TensorMap::reading(&input, &Tiling::new([6, 12], [4, 8]).strides([20]))?;
    let to = TensorMap::writing(&mut output, &Tiling::new([8, 16], [4, 8]))?;
    // SAFETY: the kernel moves one tile through each map, and the engine keeps to their bounds.
    side.with(|| unsafe { kernel.launch(&Launch::new((2, 2), 1), (&to, &from)) })?;
    let expected = (0..8).flat_map(|y| (0..16).map(move |x| if y < 6 && x < 12 { (20 * y + x) as f32 } else { 0.0 }));
    assert_eq!(output.to_vec()?, expected.collect::<Vec<_>>());
    Ok(())
}

#[test]
#[ignore = "needs NVRTC"]
fn the_tile_kernel_compiles() {
    raw::compile_for("sm_90", COPY_TILES, &[]).unwrap();
}
