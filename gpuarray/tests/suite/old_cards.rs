//! Cards before Turing, on a mock driver with cuBLAS 12 and 13 both installed.

use crate::{is_child, refused, this_test_as_child};
use gpuarray::cuda_safe::Device;
use gpuarray::{Expr, Result, cublas_version};
use std::process::Command;

/// Its devices have the compute capabilities 5.0, 7.0 and 9.0.
const DRIVER: &str = "
    #define SUCCEEDS(name) int name() { return 0; }
    #define MAKES(name) int name(void **handle) { *handle = (void *)8; return 0; }
    SUCCEEDS(cuInit) SUCCEEDS(cuDeviceGetName) SUCCEEDS(cuCtxPushCurrent_v2) SUCCEEDS(cuCtxPopCurrent_v2)
    MAKES(cuDevicePrimaryCtxRetain) MAKES(cuCtxGetCurrent) MAKES(cuStreamCreateWithPriority)
    int cuDriverGetVersion(int *version) { *version = 13000; return 0; }
    int cuDeviceGetCount(int *count) { *count = 3; return 0; }
    int cuDeviceGet(int *device, int ordinal) { *device = ordinal; return 0; }
    int cuDeviceGetAttribute(int *value, int name, int device) {
        *value = name == 75 ? 5 + 2 * device : name == 76 ? 0 : 32;
        return 0;
    }";
const CUBLAS: &str = "
    int cublasGetProperty(int which, int *value) { *value = MAJOR; return 0; }
    char cublasCreate_v2, cublasDestroy_v2, cublasGetStatusName, cublasSetMathMode, cublasSetStream_v2,
        cublasSetWorkspace_v2, cublasGemmEx, cublasGemmStridedBatchedEx;";

#[test]
fn volta_gets_cublas_12_and_maxwell_a_refusal() -> Result<()> {
    if is_child() {
        refused(Expr::positions([3]).eval(), &["compute capability 6.0", "has 5.0"]);
        for (ordinal, major) in [(1, 12), (2, 13)] {
            Device::gpu(ordinal)?.set_default();
            assert_eq!(cublas_version()?.0, major);
        }
        return Ok(());
    }
    let folder = tempfile::tempdir()?;
    let folder = folder.path();
    for (file, source, major) in
        [("libcuda.so.1", DRIVER, 0), ("libcublas.so.12", CUBLAS, 12), ("libcublas.so.13", CUBLAS, 13)]
    {
        std::fs::write(folder.join("mock.c"), source)?;
        let options = ["-shared", "-fPIC", &format!("-DMAJOR={major}"), "-o", file, "mock.c"];
        assert!(Command::new("cc").current_dir(folder).args(options).status()?.success());
    }
    let mut child = this_test_as_child();
    child.env("CUDA_DRIVER_LIBRARY", folder).env("CUDA_CUBLAS_LIBRARY", folder);
    let output = child.env_remove("CUDA_SAFE_DEVICE").env_remove("CUDA_SAFE_POSE_AS").output()?;
    assert!(output.status.success() && String::from_utf8_lossy(&output.stdout).contains("1 passed"), "{output:?}");
    Ok(())
}
