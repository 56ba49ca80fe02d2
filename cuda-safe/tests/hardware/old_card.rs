//! Cards before Turing: on a mock driver that has a V100 and an H100, with NVRTC 12 and 13 both installed.

use crate::{assert_refused, is_child, this_test_as_child};
use cuda_safe::*;
use std::process::Command;

const DRIVER: &str = "
    int cuInit() { return 0; }
    int cuDriverGetVersion(int *version) { *version = 13000; return 0; }
    int cuDeviceGetCount(int *count) { *count = 2; return 0; }
    int cuDeviceGet(int *device, int ordinal) { *device = ordinal; return 0; }
    int cuDeviceGetName(char *name) { name[0] = 'X'; return 0; }
    int cuDeviceGetAttribute(int *value, int name, int device) {
        *value = name == 75 ? 7 + 2 * device : name == 76 ? 0 : 1 << 20;
        return 0;
    }";
const NVRTC: &str = "int nvrtcVersion(int *major, int *minor) { *major = MAJOR; *minor = 1; return 0; }";

/// Runs this test again on that machine, and returns whether this is that run.
fn is_on_the_mock(pose: &str) -> bool {
    if is_child() {
        return true;
    }
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    for (file, source, major) in
        [("libcuda.so.1", DRIVER, 0), ("libnvrtc.so.12", NVRTC, 12), ("libnvrtc.so.13", NVRTC, 13)]
    {
        std::fs::write(folder.join("mock.c"), source).unwrap();
        let options = ["-shared", "-fPIC", &format!("-DMAJOR={major}"), "-o", file, "mock.c"];
        assert!(Command::new("cc").current_dir(folder).args(options).status().unwrap().success());
    }
    let mut child = this_test_as_child();
    child.env("CUDA_DRIVER_LIBRARY", folder).env("CUDA_NVRTC_LIBRARY", folder).env("CUDA_SAFE_POSE_AS", pose);
    let output = child.output().unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && text.contains("1 passed"), "{text}");
    false
}

#[test]
fn each_card_gets_the_newest_libraries_that_know_it() -> Result<()> {
    if is_on_the_mock("") {
        let (v100, h100) = (Device::gpu(0)?, Device::gpu(1)?);
        assert_eq!((v100.nvrtc_version()?, v100.newest_library_version()), ((12, 1), 12));
        assert_eq!((h100.nvrtc_version()?, h100.newest_library_version()), ((13, 1), 13));
    }
    Ok(())
}

#[test]
fn a_card_poses_only_as_an_older_one() -> Result<()> {
    if is_on_the_mock("sm_75") {
        assert_refused(Device::gpu(0), r#"7.0 can pose as one of ["sm_60", "sm_61", "sm_70"]"#);
        let device = Device::gpu(1)?;
        assert_eq!((device.compute_capability(), &*device.to_string()), ((7, 5), "gpu:1 (X posing as sm_75)"));
        assert_eq!(device.attribute(sys::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?, 64 << 10);
    }
    Ok(())
}
