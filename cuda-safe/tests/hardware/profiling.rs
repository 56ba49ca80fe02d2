use crate::{assert_refused, is_child, this_test_as_child};
use cuda_safe::{DeviceBuffer, Result, profiling};
use std::path::Path;

/// Makes ranges and a mark in a new process whose NVTX is `library`, and returns what that printed.
fn annotate_with(library: &Path) -> String {
    let output = this_test_as_child().env("CUDA_NVTX_LIBRARY", library).output().unwrap();
    let printed = String::from_utf8_lossy(&output.stderr).into_owned();
    assert!(output.status.success(), "{printed}");
    printed
}

fn annotate() {
    let (outer, inner) = (profiling::range("outer"), profiling::range("in\0ner"));
    profiling::mark("here");
    drop(outer);
    std::thread::spawn(move || drop(inner)).join().unwrap();
}

#[test]
#[cfg(target_os = "linux")]
fn ranges_and_marks_reach_the_library() {
    if is_child() {
        return annotate();
    }
    let mock = r#"#include <stdio.h>
        long nvtxRangeStartA(const char *name) { static long id; fprintf(stderr, "%ld=%s,", ++id, name); return id; }
        void nvtxRangeEnd(long id) { fprintf(stderr, "end %ld,", id); }
        void nvtxMarkA(const char *name) { fprintf(stderr, "mark %s,", name); }"#;
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("mock.c"), mock).unwrap();
    let mut cc = std::process::Command::new("cc");
    cc.current_dir(&folder).args(["-shared", "-fPIC", "mock.c", "-o", "libnvToolsExt.so.1"]);
    assert!(cc.status().unwrap().success());
    assert_eq!(annotate_with(folder.path()), "1=outer,2=in ner,mark here,end 1,end 2,");
}

#[test]
fn without_the_library_they_do_nothing() {
    if is_child() {
        assert_refused(profiling::check_nvtx(), "set by CUDA_NVTX_LIBRARY");
        return annotate();
    }
    assert_eq!(annotate_with(Path::new("./absent")), "");
}

#[test]
#[ignore = "needs a GPU"]
fn the_real_profiler_calls_succeed_around_work() -> Result<()> {
    profiling::check_nvtx()?;
    profiling::start()?;
    annotate();
    assert_eq!(DeviceBuffer::full(2, 1u8)?.to_vec()?, [1, 1]);
    profiling::stop()
}
