//! A GPU that poses as an older one, so that the code paths for old cards can be run on a new card.
//!
//! It reports the older card's capability and limits, and is given PTX for that architecture, which the driver compiles.

use crate::{Error, Result};
use cuda_sys::*;

const VARIABLE: &str = "CUDA_SAFE_POSE_AS";

/// What one multiprocessor of an architecture holds.
pub(super) struct Pose {
    /// As `10 * major + minor`.
    architecture: i32,
    threads: i32,
    blocks: i32,
    shared_kib: i32,
    shared_kib_a_block: i32,
}

/// From the table of compute capabilities in NVIDIA's programming guide.
const POSES: [Pose; 8] = [
    Pose { architecture: 60, threads: 2048, blocks: 32, shared_kib: 64, shared_kib_a_block: 48 },
    Pose { architecture: 61, threads: 2048, blocks: 32, shared_kib: 96, shared_kib_a_block: 48 },
    Pose { architecture: 70, threads: 2048, blocks: 32, shared_kib: 96, shared_kib_a_block: 96 },
    Pose { architecture: 75, threads: 1024, blocks: 16, shared_kib: 64, shared_kib_a_block: 64 },
    Pose { architecture: 80, threads: 2048, blocks: 32, shared_kib: 164, shared_kib_a_block: 163 },
    Pose { architecture: 86, threads: 1536, blocks: 16, shared_kib: 100, shared_kib_a_block: 99 },
    Pose { architecture: 89, threads: 1536, blocks: 24, shared_kib: 100, shared_kib_a_block: 99 },
    Pose { architecture: 90, threads: 2048, blocks: 32, shared_kib: 228, shared_kib_a_block: 227 },
];

impl Pose {
    /// What the environment asks of a GPU with this compute capability.
    pub(super) fn requested((major, minor): (u32, u32)) -> Result<Option<&'static Self>> {
        let Some(wanted) = std::env::var_os(VARIABLE).filter(|name| !name.is_empty()) else { return Ok(None) };
        let possible = || POSES.iter().filter(|pose| pose.architecture.unsigned_abs() <= 10 * major + minor);
        possible().find(|pose| wanted == *pose.name()).map(Some).ok_or_else(|| {
            Error::argument(format!(
                "{VARIABLE} is `{}`, but a GPU of compute capability {major}.{minor} can pose as one of {:?}",
                wanted.display(),
                possible().map(Self::name).collect::<Vec<_>>()
            ))
        })
    }

    pub(super) fn name(&self) -> String {
        format!("sm_{}", self.architecture)
    }

    /// What to report for an attribute. No limit is raised.
    pub(super) fn attribute(&self, name: CUdevice_attribute, real: i32) -> i32 {
        match name {
            CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR => self.architecture / 10,
            CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR => self.architecture % 10,
            CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR => real.min(self.threads),
            CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR => real.min(self.blocks),
            CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR => real.min(self.shared_kib << 10),
            CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN => real.min(self.shared_kib_a_block << 10),
            CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH | CU_DEVICE_ATTRIBUTE_TENSOR_MAP_ACCESS_SUPPORTED
                if self.architecture < 90 =>
            {
                0
            }
            _ => real,
        }
    }
}
