//! A kernel's attributes and occupancy.

use crate::error::{Check, Outcome};
use crate::runtime::{functions, put};
use crate::types::structs;
use crate::*;
use cuda_safe::Kernel;
use cuda_sys::*;

structs! {
    /// What a kernel needs of the device, and how it has been set up.
    cudaFuncAttributes {
        sharedSizeBytes: usize,
        constSizeBytes: usize,
        localSizeBytes: usize,
        maxThreadsPerBlock: i32,
        numRegs: i32,
        ptxVersion: i32,
        binaryVersion: i32,
        cacheModeCA: i32,
        maxDynamicSharedSizeBytes: i32,
        preferredShmemCarveout: i32,
        clusterDimMustBeSet: i32,
        requiredClusterWidth: i32,
        requiredClusterHeight: i32,
        requiredClusterDepth: i32,
        clusterSchedulingPolicyPreference: i32,
        nonPortableClusterSizeAllowed: i32,
    }
}

fn attributes(kernel: &Kernel) -> Outcome<cudaFuncAttributes> {
    let get = |attribute| kernel.attribute(attribute);
    Ok(cudaFuncAttributes {
        sharedSizeBytes: get(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)? as usize,
        constSizeBytes: get(CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES)? as usize,
        localSizeBytes: get(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)? as usize,
        maxThreadsPerBlock: get(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
        numRegs: get(CU_FUNC_ATTRIBUTE_NUM_REGS)?,
        ptxVersion: get(CU_FUNC_ATTRIBUTE_PTX_VERSION)?,
        binaryVersion: get(CU_FUNC_ATTRIBUTE_BINARY_VERSION)?,
        cacheModeCA: get(CU_FUNC_ATTRIBUTE_CACHE_MODE_CA)?,
        maxDynamicSharedSizeBytes: get(cudaFuncAttributeMaxDynamicSharedMemorySize)?,
        preferredShmemCarveout: get(cudaFuncAttributePreferredSharedMemoryCarveout)?,
        clusterDimMustBeSet: get(cudaFuncAttributeClusterDimMustBeSet)?,
        requiredClusterWidth: get(cudaFuncAttributeRequiredClusterWidth)?,
        requiredClusterHeight: get(cudaFuncAttributeRequiredClusterHeight)?,
        requiredClusterDepth: get(cudaFuncAttributeRequiredClusterDepth)?,
        clusterSchedulingPolicyPreference: get(cudaFuncAttributeClusterSchedulingPolicyPreference)?,
        nonPortableClusterSizeAllowed: get(cudaFuncAttributeNonPortableClusterSizeAllowed)?,
    })
}

functions! {
    api = bound;

    /// A kernel's registers, memory and limits.
    fn cudaFuncGetAttributes(attr: *mut cudaFuncAttributes, func: cudaSymbol<'_>) { put(attr, attributes(&func.kernel(api)?)?) }

    /// Sets a property of a kernel, such as the dynamic shared memory that it may have.
    fn cudaFuncSetAttribute(func: cudaSymbol<'_>, attr: cudaFuncAttribute, value: i32) {
        api.cuFuncSetAttribute(func.kernel(api)?.as_raw(), attr, value).check()
    }

    /// Sets a kernel's preference between L1 cache and shared memory.
    fn cudaFuncSetCacheConfig(func: cudaSymbol<'_>, cacheConfig: cudaFuncCache) {
        api.cuFuncSetCacheConfig(func.kernel(api)?.as_raw(), cacheConfig).check()
    }

    /// How many blocks of a kernel one multiprocessor runs at once.
    fn cudaOccupancyMaxActiveBlocksPerMultiprocessor(
        numBlocks: *mut i32, func: cudaSymbol<'_>, blockSize: i32, dynamicSMemSize: usize,
    ) {
        let kernel = func.kernel(api)?.as_raw();
        api.cuOccupancyMaxActiveBlocksPerMultiprocessor(numBlocks, kernel, blockSize, dynamicSMemSize).check()
    }

    /// [`cudaOccupancyMaxActiveBlocksPerMultiprocessor`] with flags.
    fn cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
        numBlocks: *mut i32, func: cudaSymbol<'_>, blockSize: i32, dynamicSMemSize: usize, flags: u32,
    ) {
        let (kernel, bytes) = (func.kernel(api)?.as_raw(), dynamicSMemSize);
        api.cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(numBlocks, kernel, blockSize, bytes, flags).check()
    }

    /// The block size with the highest occupancy, and the fewest such blocks that fill the device. A limit of 0 is none.
    fn cudaOccupancyMaxPotentialBlockSize(
        minGridSize: *mut i32, blockSize: *mut i32, func: cudaSymbol<'_>, dynamicSMemSize: usize, blockSizeLimit: i32,
    ) {
        let (kernel, bytes) = (func.kernel(api)?.as_raw(), dynamicSMemSize);
        api.cuOccupancyMaxPotentialBlockSize(minGridSize, blockSize, kernel, None, bytes, blockSizeLimit).check()
    }

    /// [`cudaOccupancyMaxPotentialBlockSize`] where the shared memory depends on the block size.
    fn cudaOccupancyMaxPotentialBlockSizeVariableSMem(
        minGridSize: *mut i32,
        blockSize: *mut i32,
        func: cudaSymbol<'_>,
        blockSizeToDynamicSMemSize: impl Fn(i32) -> usize,
        blockSizeLimit: i32,
    ) {
        let kernel = func.kernel(api)?;
        let most = kernel.attribute(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?;
        let most = if blockSizeLimit > 0 { most.min(blockSizeLimit) } else { most };
        let (mut best_size, mut best_blocks) = (0, 0);
        // Whole warps, largest first: of sizes that fill a multiprocessor equally, the largest wins.
        for size in (1..=most).rev().filter(|&size| size == most || size % 32 == 0) {
            let (mut blocks, bytes) = (0, blockSizeToDynamicSMemSize(size));
            api.cuOccupancyMaxActiveBlocksPerMultiprocessor(&mut blocks, kernel.as_raw(), size, bytes).check()?;
            if size * blocks > best_size * best_blocks {
                (best_size, best_blocks) = (size, blocks);
            }
        }
        put(minGridSize, best_blocks * kernel.context().device().attribute(cudaDevAttrMultiProcessorCount)?)?;
        put(blockSize, best_size)
    }

    /// The dynamic shared memory that each block can have with this many on a multiprocessor.
    fn cudaOccupancyAvailableDynamicSMemPerBlock(
        dynamicSmemSize: *mut usize, func: cudaSymbol<'_>, numBlocks: i32, blockSize: i32,
    ) {
        let kernel = func.kernel(api)?.as_raw();
        api.cuOccupancyAvailableDynamicSMemPerBlock(dynamicSmemSize, kernel, numBlocks, blockSize).check()
    }
}
