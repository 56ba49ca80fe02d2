//! What concerns a whole process: its environment, output and signals.

use crate::support::*;
use cuda_sys::*;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};

const IS_CHILD: &str = "CUDA_EMU_TEST_CHILD";

pub(crate) struct Child {
    status: ExitStatus,
    /// Standard output, then standard error.
    output: String,
}

impl Child {
    pub(crate) fn succeeded(self) -> String {
        assert!(self.status.success() && self.output.contains("the body ran"), "{}", self.output);
        self.output
    }
}

/// Runs the calling test again in a new process, where it runs `body` and ends.
pub(crate) fn in_own_process(variables: &[(&str, &str)], body: impl FnOnce()) -> Child {
    if std::env::var_os(IS_CHILD).is_some() {
        body();
        println!("the body ran");
        std::process::exit(0);
    }
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args([std::thread::current().name().unwrap(), "--exact", "--nocapture"]);
    let finished = command.env(IS_CHILD, "1").envs(variables.iter().copied()).output().unwrap();
    Child {
        status: finished.status,
        output: String::from_utf8_lossy(&[finished.stdout, finished.stderr].concat()).into(),
    }
}

#[test]
fn printf_and_assert_write_to_the_standard_streams() {
    let child = in_own_process(&[], || {
        let _context = Context::new();
        let source = "extern \"C\" __global__ void f() {\n\
            printf(\"thread %d of %s: %.2f\\n\", threadIdx.x, \"two\", 0.5f);\n assert(threadIdx.x < 1);\n}";
        assert_eq!(compile(source).load().kernel("f").shape(1, 2).outcome(&mut []), CUDA_ERROR_ASSERT);
    });
    let output = child.succeeded();
    assert!(output.contains("thread 0 of two: 0.50\nthread 1 of two: 0.50\n"), "{output}");
    assert!(output.contains("kernel f, block (0, 0, 0): assertion `threadIdx.x < 1` failed at test.cu:3"), "{output}");
}

#[test]
fn a_kernel_prints_while_the_host_holds_the_output() {
    let child = in_own_process(&[], || {
        let (_context, _held) = (Context::new(), std::io::stdout().lock());
        compile(r#"extern "C" __global__ void f() { printf("from afar"); }"#).load().kernel("f").launch(&mut []);
        while cu!(cuStreamQuery(std::ptr::null_mut())) == CUDA_ERROR_NOT_READY {}
    });
    assert!(child.succeeded().contains("from afar"));
}

#[test]
fn arithmetic_that_differs_from_a_gpus_is_reported_once() {
    let child = in_own_process(&[], || {
        let body = "__shared__ int out[2];\nout[0] = 1 << (32 + zero);\nout[1] = 1e20f + zero;\n\
            assert(out[0] != 7 || out[1] != 7);";
        check("", 4, body);
    });
    let output = child.succeeded();
    assert_eq!(output.matches("a shift by the type's width or more at test.cu:5").count(), 1, "{output}");
    assert_eq!(output.matches("integer type cannot hold at test.cu:6").count(), 1, "{output}");
}

#[test]
fn a_shuffle_from_outside_its_mask_is_reported_once() {
    let child = in_own_process(&[], || {
        check("", 32, "if (t < 16) __shfl_xor_sync(0xffff, t, 1);\nif (t < 16) __shfl_down_sync(0xffff, t, 8);");
    });
    let output = child.succeeded();
    assert_eq!(output.matches("outside its mask").count(), 1, "{output}");
    assert!(output.contains("outside its mask at test.cu:5"), "{output}");
}

#[test]
fn a_missing_compiler_says_what_to_install() {
    in_own_process(&[("CXX", "no-such-compiler")], || {
        let message = cuda_emu::check().unwrap_err().to_string();
        assert!(message.contains("no-such-compiler") && message.contains("install g++"), "{message}");
        assert!(compile("").log.contains(&message));
    })
    .succeeded();
}

#[test]
fn an_image_loads_in_a_later_process_with_no_compiler() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, compile(r#"extern "C" __global__ void f(int *p) { *p = 3; }"#).image).unwrap();
    in_own_process(&[("IMAGE", file.path().to_str().unwrap()), ("CXX", "no-such-compiler")], || {
        let (_context, out) = (Context::new(), Buffer::<i32>::fresh(1));
        let path = std::ffi::CString::new(std::env::var("IMAGE").unwrap()).unwrap();
        Module(get!(cuModuleLoad(path.as_ptr()))).kernel("f").launch(args![out]);
        assert_eq!(out.read(), [3]);
    })
    .succeeded();
}

#[test]
fn the_environment_sizes_the_device() {
    in_own_process(&[("CUDA_EMU_WORKERS", "5"), ("CUDA_EMU_MEMORY_MIB", "3")], || {
        assert_eq!(cu!(cuDeviceGetCount(&mut 0)), CUDA_ERROR_NOT_INITIALIZED);
        let (_context, arrived) = (Context::new(), Buffer::<i32>::zeros(1));
        assert_eq!(get!(cuMemGetInfo(std::ptr::null_mut())), (3 << 20) - 4);
        let source = r#"extern "C" __global__ void meet(int *n) { atomicAdd(n, 1); while (atomicAdd(n, 0) < 5) {} }"#;
        compile(source).load().kernel("meet").shape(5, 1).launch(args![arrived]);
        assert_eq!(arrived.read(), [5]);
    })
    .succeeded();
}

#[test]
fn an_older_driver_lacks_the_newer_functions() {
    in_own_process(&[("CUDA_EMU_DRIVER_VERSION", "12020")], || {
        assert_eq!(get!(cuDriverGetVersion()), 12020);
        let functions = ["cuMemAdvise_v2", "cuEventElapsedTime_v1", "cuFuncGetParamInfo"];
        assert_eq!(functions.map(|name| cuda_emu::driver().has(name)), [true, true, false]);
    })
    .succeeded();
}

#[test]
fn freed_memory_is_gone() {
    // Alone, since another thread's allocation could take the address.
    in_own_process(&[], || {
        let _context = Context::new();
        let kernel = compile(r#"extern "C" __global__ void f(int *p) { *p = 3; }"#).load().kernel("f");
        let buffer = Buffer::<i32>::fresh(1);
        assert_eq!(kernel.outcome(args![buffer]), CUDA_SUCCESS);
        assert_eq!([0, 0].map(|_| cu!(cuMemFree(buffer.address))), [CUDA_SUCCESS, CUDA_ERROR_INVALID_VALUE]);
        assert_eq!(kernel.outcome(args![buffer]), CUDA_ERROR_ILLEGAL_ADDRESS);
    })
    .succeeded();
}

#[test]
fn there_can_be_more_allocations_than_mappings() {
    in_own_process(&[], || {
        let _context = Context::new();
        let buffers: Vec<_> = (0..40_000).map(|_| Buffer::<u8>::fresh(3)).collect();
        assert!(buffers.iter().all(|buffer| buffer.address.is_multiple_of(256)));
        assert_eq!(buffers[39_999].read(), [0x7f; 3]);
    })
    .succeeded();
}

#[test]
fn the_child_of_a_fork_is_refused() {
    in_own_process(&[], || {
        let (_context, mut status) = (Context::new(), -1);
        match unsafe { libc::fork() } {
            0 => unsafe { libc::_exit(cu!(cuInit(0)).0 as i32) },
            child => unsafe { libc::waitpid(child, &mut status, 0) },
        };
        assert_eq!(libc::WEXITSTATUS(status) as u32, CUDA_ERROR_NOT_INITIALIZED.0);
    })
    .succeeded();
}

#[test]
fn a_fault_of_the_host_still_ends_the_process() {
    fn overflow(depth: u64) -> u64 {
        if std::hint::black_box(depth) == 0 { 0 } else { overflow(depth + 1) / std::hint::black_box(2) }
    }
    let child = in_own_process(&[], || {
        check("", 1, "");
        unsafe { libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 }) };
        overflow(1);
    });
    assert!(child.status.signal().is_some() && child.output.contains("overflowed its stack"), "{}", child.output);
}
