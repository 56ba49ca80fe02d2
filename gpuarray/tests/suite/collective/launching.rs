//! Runs a test as several ranks: each is this program again, running that one test. They talk over loopback only.

use gpuarray::cuda_safe::{Device, sys};
use gpuarray::{Result, World, nccl_version};
use std::ffi::c_void;
use std::fs::{self, File};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::time::{Duration, Instant};

/// Set in the ranks.
const FOLDER: &str = "STAND_IN_FOLDER";
const LIMIT: Duration = Duration::from_secs(120);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Library {
    /// `stand_in.c`, on the emulator.
    StandIn,
    /// With all ranks on one GPU.
    Nccl,
}

/// Has the launcher end a rank by SIGKILL.
pub(super) fn kill(rank: usize) {
    File::create(death_warrant(Path::new(&std::env::var_os(FOLDER).unwrap()), rank)).unwrap();
}

fn death_warrant(folder: &Path, rank: usize) -> PathBuf {
    folder.join(format!("kill-{rank}"))
}

pub(super) fn free_address() -> std::net::SocketAddr {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap()
}

/// `test` is the caller's name within `collective`.
pub(super) fn launch(test: &str, library: Library, size: usize, scenario: fn(&World) -> Result<()>) -> Result<()> {
    if std::env::var_os(FOLDER).is_some() {
        return be_a_rank(library, scenario);
    }
    let folder = tempfile::tempdir().unwrap();
    let (folder, port) = (folder.path(), free_address().port());
    if library == Library::StandIn {
        fs::write(folder.join("stand_in.c"), include_str!("stand_in.c")).unwrap();
        let options = ["-shared", "-fPIC", "-o", "libnccl.so.2", "stand_in.c"];
        assert!(Command::new("cc").current_dir(folder).args(options).status().unwrap().success());
    }
    let log = |rank: usize| folder.join(format!("log-{rank}"));
    let start_rank = |rank: usize| {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args(["--exact", &format!("collective::{test}"), "--include-ignored", "--nocapture"]);
        for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("NCCL_")) {
            command.env_remove(name);
        }
        command.env(FOLDER, folder).env("RANK", rank.to_string()).env("WORLD_SIZE", size.to_string());
        command.env("LOCAL_RANK", "0").env("MASTER_ADDR", "127.0.0.1").env("MASTER_PORT", port.to_string());
        match library {
            Library::StandIn => command.env("CUDA_SAFE_DEVICE", "cpu").env("CUDA_NCCL_LIBRARY", folder),
            // NCCL refuses two ranks on one GPU, unless they seem to be on two machines.
            Library::Nccl => command.env("NCCL_HOSTID", format!("rank-{rank}")).envs([
                ("CUDA_SAFE_DEVICE", "gpu"),
                ("NCCL_SOCKET_IFNAME", "lo"),
                ("NCCL_IB_DISABLE", "1"),
                ("NCCL_NET_PLUGIN", "none"),
                ("NCCL_RAS_ENABLE", "0"),
                ("NCCL_DEBUG", "INFO"),
            ]),
        };
        let log = File::create(log(rank)).unwrap();
        command.stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap()
    };

    let (start, mut ranks) = (Instant::now(), (0..size).map(start_rank).collect::<Vec<Child>>());
    while ranks.iter_mut().any(|child| child.try_wait().unwrap().is_none()) {
        for (rank, child) in ranks.iter_mut().enumerate() {
            if start.elapsed() > LIMIT || death_warrant(folder, rank).exists() {
                child.kill().unwrap();
            }
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    let mut passed = true;
    for (rank, child) in ranks.iter_mut().enumerate() {
        let (status, log) =
            (child.wait().unwrap(), String::from_utf8_lossy(&fs::read(log(rank)).unwrap()).into_owned());
        println!("--- rank {rank} ({status}, all ended after {:?})\n{}", start.elapsed(), shortened(&log));
        passed &= death_warrant(folder, rank).exists() || (status.success() && log.contains("1 passed"));
    }
    assert!(passed, "a rank failed, or was still running after {LIMIT:?}");
    Ok(())
}

/// All but the middle of NCCL's commentary.
fn shortened(log: &str) -> String {
    let lines: Vec<&str> = log.lines().filter(|line| !line.is_empty()).collect();
    let is_kept = |&at: &usize| !lines[at].contains("NCCL INFO") || at < 12 || at + 20 > lines.len();
    (0..lines.len()).filter(is_kept).map(|at| lines[at]).collect::<Vec<_>>().join("\n")
}

fn be_a_rank(library: Library, scenario: fn(&World) -> Result<()>) -> Result<()> {
    unsafe extern "C" fn launch_on_emulator(stream: sys::CUstream, function: sys::CUhostFn, data: *mut c_void) {
        // SAFETY: the stand-in passes the stream that it was given, and a function for this data.
        let status = unsafe { Device::cpu().unwrap().api().cuLaunchHostFunc(stream, function, data) };
        assert_eq!(status, sys::CUDA_SUCCESS);
    }
    if library == Library::StandIn {
        // SAFETY: the library is the stand-in, whose function takes one pointer.
        unsafe {
            let stand_in = sys::load_library("the stand-in", "CUDA_NCCL_LIBRARY", &["libnccl.so.2"], "")?;
            let set: unsafe extern "C" fn(*const c_void) = std::mem::transmute(stand_in.address(c"standInUseEmulator"));
            set(launch_on_emulator as *const c_void);
        }
    }
    let world = World::from_env()?;
    println!("{world:?} on {}, NCCL {:?}", world.device()?, nccl_version()?);
    world.device()?.primary_context()?.with(|| scenario(&world))
}
