//! Tables, and the process's default tables on mock and real libraries.

use cuda_sys::*;
use std::ffi::{CStr, CString, c_int, c_void};
use std::ptr::{null, null_mut};
use std::sync::{Arc, Mutex};

extern "C" fn allocate<const BASE: u64>(address: &mut CUdeviceptr, bytes: usize) -> CUresult {
    *address = BASE + bytes as u64;
    CUDA_SUCCESS
}

fn table_with_allocator(allocator: extern "C" fn(&mut CUdeviceptr, usize) -> CUresult) -> Api {
    // SAFETY: the one function has the signature of cuMemAlloc_v2.
    unsafe {
        Api::from_resolver(move |name| if name == c"cuMemAlloc_v2" { allocator as *const c_void } else { null() })
    }
}

#[test]
fn two_tables_call_their_own_providers_under_either_name() {
    let (first, second) = (table_with_allocator(allocate::<1000>), table_with_allocator(allocate::<2000>));
    let (mut a, mut b) = (0, 0);
    // SAFETY: the pointers are to live locals.
    let statuses = unsafe { [first.cuMemAlloc(&mut a, 1), second.cuMemAlloc_v2(&mut b, 2)] };
    assert_eq!((statuses, a, b), ([CUDA_SUCCESS; 2], 1001, 2002));
    assert!(first.has("cuMemAlloc") && first.has("cuMemAlloc_v2"));
    assert!(!first.has("cuMemFree") && !first.has("cuNoSuchThing") && !first.has(""));
}

#[test]
fn a_symbol_is_resolved_once_on_first_use_by_its_exported_name() {
    extern "C" fn elapsed(_: *mut f32, _: CUevent, _: CUevent) -> CUresult {
        CUDA_ERROR_NOT_READY
    }
    let asked = Arc::new(Mutex::new(Vec::new()));
    let log = asked.clone();
    let resolve = move |name: &CStr| {
        log.lock().unwrap().push(name.to_owned());
        if name == c"cuEventElapsedTime" { elapsed as *const c_void } else { null() }
    };
    // SAFETY: the one function has the signature of cuEventElapsedTime, and reads no argument.
    unsafe {
        let api = Api::from_resolver(resolve);
        assert_eq!(api.cuEventElapsedTime(null_mut(), null_mut(), null_mut()), CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER);
        for _ in 0..3 {
            assert_eq!(api.cuEventElapsedTime_v1(null_mut(), null_mut(), null_mut()), CUDA_ERROR_NOT_READY);
        }
    }
    assert_eq!(*asked.lock().unwrap(), [c"cuEventElapsedTime_v2".to_owned(), c"cuEventElapsedTime".to_owned()]);
}

#[test]
fn an_absent_nvrtc_function_is_an_error_value() {
    // SAFETY: nothing resolves, so nothing is called.
    unsafe {
        let nvrtc = Nvrtc::from_resolver(|_| null());
        assert_eq!(nvrtc.nvrtcSetPCHHeapSize(0), NVRTC_ERROR_INTERNAL_ERROR);
        assert!(!nvrtc.nvrtcGetErrorString(NVRTC_SUCCESS).is_null());
    }
}

#[test]
fn required_versions_follow_the_symbol_behind_a_name() {
    let expected = [
        ("cuCtxCreate", 12050),
        ("cuCtxCreate_v2", 3020),
        ("cuCtxSynchronize", 2000),
        ("cuCtxSynchronize_v2", 13000),
        ("cuFuncGetParamInfo", 12040),
        ("cuGraphAddNode", 12030),
        ("cuGraphAddNode_v1", 12020),
        ("cuGraphInstantiate", 11040),
        ("cuGreenCtxStreamCreate", 12050),
        ("cuMemAllocAsync", 11020),
        ("nvrtcSetPCHHeapSize", 12080),
    ];
    for (name, version) in expected {
        assert_eq!(required_version(name), Some(version), "{name}");
    }
    assert_eq!(required_version("cuNoSuchThing"), None);
}

#[test]
fn every_function_of_cuda_13_0_is_bound() {
    let up_to_13_0 = |symbols: &[Symbol]| symbols.iter().filter(|symbol| symbol.since() <= 13000).count();
    // Besides its 480 and 24: what only CUDA 12's headers declare, and cuWGLGetDevice.
    assert_eq!(up_to_13_0(Api::SYMBOLS), 480 + 16 + 1);
    assert_eq!(up_to_13_0(Nvrtc::SYMBOLS), 24 + 2);
}

#[test]
fn codes_have_names_and_unknown_codes_are_values_too() {
    assert_eq!(CUresult(700).name(), Some("CUDA_ERROR_ILLEGAL_ADDRESS"));
    assert_eq!(CUresult(54321).name(), None);
    assert_eq!(CUdevice_attribute(10).name(), Some("CU_DEVICE_ATTRIBUTE_WARP_SIZE"));
}

#[cfg(target_os = "linux")]
mod default_table {
    use super::*;
    use std::path::Path;
    use std::process::Command;

    const STUB: &str = "int cuDriverGetVersion() { return 34; } int cuInit() { return 34; }";
    const DRIVER: &str =
        "int cuDriverGetVersion(int *v) { *v = 12020; return 0; } int cuInit(unsigned f) { return f; }";

    fn build(folder: &Path, name: &str, source: &str, options: &[&str]) {
        std::fs::create_dir_all(folder).unwrap();
        std::fs::write(folder.join("mock.c"), source).unwrap();
        let mut cc = Command::new("cc");
        cc.current_dir(folder).args(["-shared", "-fPIC", "mock.c", &format!("-Wl,-soname,{name}"), "-o", name]);
        assert!(cc.args(options).status().unwrap().success());
    }

    /// The default tables are chosen once, so `check` runs in a new process, with the folders `first` and `second` that
    /// `prepare` has filled as its library path.
    fn in_new_process(prepare: impl FnOnce(&Path), variables: &[(&str, &str)], check: impl FnOnce()) {
        if std::env::var_os("CUDA_SYS_TEST_CHILD").is_some() {
            return check();
        }
        let root = tempfile::tempdir().unwrap();
        prepare(root.path());
        let output = Command::new(std::env::current_exe().unwrap())
            .args(["--exact", std::thread::current().name().unwrap()])
            .env_clear()
            .env("CUDA_SYS_TEST_CHILD", "1")
            .env("LD_LIBRARY_PATH", std::env::join_paths(["first", "second"].map(|d| root.path().join(d))).unwrap())
            .envs(variables.iter().copied())
            .output()
            .unwrap();
        let printed = String::from_utf8_lossy(&output.stdout);
        assert!(output.status.success() && printed.contains("1 passed"), "{printed}");
    }

    #[test]
    fn the_stub_is_passed_over_and_an_old_driver_serves_what_it_has() {
        let prepare = |root: &Path| {
            build(&root.join("first"), "libcuda.so.1", STUB, &[]);
            build(&root.join("second"), "libcuda.so.1", DRIVER, &[]);
        };
        in_new_process(prepare, &[], || {
            // SAFETY: the mock's cuInit takes no pointer, and it has no other function.
            let statuses = unsafe { [cuInit(0), cuInit(7), cuGreenCtxDestroy(null_mut())] };
            assert_eq!(statuses, [CUDA_SUCCESS, CUresult(7), CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER]);
            let report = driver_report();
            assert!(report.path().unwrap().ends_with("second/libcuda.so.1"), "{report}");
            assert!(report.to_string().contains("first/libcuda.so.1: the toolkit's link stub"), "{report}");
        });
    }

    #[test]
    fn a_library_that_lacks_a_dependency_is_broken_rather_than_absent() {
        let prepare = |root: &Path| {
            let folder = root.join("first");
            build(&folder, "libgone.so", "int gone;", &[]);
            build(&folder, "libneedy.so.1", "extern int gone; int get() { return gone; }", &["libgone.so"]);
            std::fs::remove_file(folder.join("libgone.so")).unwrap();
        };
        in_new_process(prepare, &[], || {
            // SAFETY: the mock has no initialiser.
            let error = unsafe { load_library("Needy", "NEEDY_LIBRARY", &["libneedy.so.1"], "Fix it.") }.unwrap_err();
            assert!(!error.is_not_found() && error.to_string().contains("libgone.so"), "{error}");
        });
    }

    #[test]
    fn without_libraries_the_free_functions_return_errors() {
        let nowhere = [("CUDA_DRIVER_LIBRARY", "./absent"), ("CUDA_NVRTC_LIBRARY", "./absent")];
        in_new_process(
            |_| (),
            &nowhere,
            || {
                assert!(load().is_err() && load_nvrtc().is_err());
                // SAFETY: there is nothing to call.
                let statuses = unsafe { (cuInit(0), nvrtcVersion(null_mut(), null_mut())) };
                assert_eq!(statuses, (CUDA_ERROR_NO_DEVICE, NVRTC_ERROR_INTERNAL_ERROR));
            },
        );
    }
}

/// Why the driver on this system may lack a symbol that its version has.
fn excuse(symbol: &Symbol) -> Option<&'static str> {
    match symbol.name() {
        "cuWGLGetDevice" if !cfg!(windows) => Some("Windows only"),
        name if cfg!(windows) && (name.contains("VDPAU") || name.contains("EGL")) => Some("Linux only"),
        "cuEventCreateFromEGLSync" => Some("declared in cudaEGL.h, but not exported by the x86-64 driver"),
        _ => None,
    }
}

#[test]
#[ignore = "needs a GPU"]
fn the_real_driver_has_every_symbol_of_its_version() {
    let (api, report) = (load().unwrap(), driver_report());
    let due: Vec<_> = Api::SYMBOLS.iter().filter(|symbol| Some(symbol.since()) <= report.version()).collect();
    let absent: Vec<_> = due.iter().filter(|s| !api.has(s.name())).map(|s| (s.export(), excuse(s))).collect();
    println!("{report}\n{} of {} symbols resolve; absent: {absent:?}", due.len() - absent.len(), due.len());
    assert!(absent.iter().all(|(_, excuse)| excuse.is_some()));
}

#[test]
#[ignore = "needs NVRTC"]
fn real_nvrtc_has_every_symbol_of_its_version() {
    let (nvrtc, version) = (load_nvrtc().unwrap(), nvrtc_report().version().unwrap());
    for symbol in Nvrtc::SYMBOLS.iter().filter(|symbol| symbol.since() <= version) {
        let removed_in_13 = symbol.name().starts_with("nvrtcGetNVVM") && version >= 13000;
        assert!(nvrtc.has(symbol.name()) || removed_in_13, "{} is not in {}", symbol.name(), nvrtc_report());
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn real_nvrtc_compiles_with_its_builtins_and_the_toolkit_headers() {
    let source = c"#include <cuda_fp16.h>\n__global__ void twice(__half *x) { *x = __hadd(*x, *x); }";
    let folders = include_dirs().iter().map(|dir| format!("-I{}", dir.display()));
    let options: Vec<_> = folders.chain(["-arch=sm_80".into()]).map(|text| CString::new(text).unwrap()).collect();
    let pointers: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
    let (mut program, mut bytes) = (null_mut(), 0);
    // SAFETY: every pointer is to a live local or a C string, and the count is that of the options.
    unsafe {
        assert_eq!(nvrtcCreateProgram(&mut program, source.as_ptr(), null(), 0, null(), null()), NVRTC_SUCCESS);
        let status = nvrtcCompileProgram(program, pointers.len() as c_int, pointers.as_ptr());
        assert_eq!(status, NVRTC_SUCCESS, "{} with {options:?}", nvrtc_report());
        assert_eq!(nvrtcGetCUBINSize(program, &mut bytes), NVRTC_SUCCESS);
        assert_eq!(nvrtcDestroyProgram(&mut program), NVRTC_SUCCESS);
    }
    assert!(bytes > 0);
}
