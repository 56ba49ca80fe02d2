//! The two providers of the driver API, and the choice between them.

use super::{Device, DeviceInfo};
use crate::compile::Compiler;
use crate::error::{call, check};
use crate::process::{self, keep, lock};
use crate::{Error, Result};
use cuda_sys::{Api, CUresult};
use std::sync::{Mutex, OnceLock};

const CHOICE: &str = "CUDA_SAFE_DEVICE";

/// Gives the compiler for a compute capability.
type Compilers = fn((u32, u32)) -> Result<&'static Compiler>;

/// An initialised driver with its compiler and devices.
pub(crate) struct Provider {
    api: &'static Api,
    pub(super) compiler: Compilers,
    pub(crate) version: u32,
    pub(super) is_cpu: bool,
    pub(super) devices: Vec<OnceLock<DeviceInfo>>,
}

impl Provider {
    fn start(api: &'static Api, compiler: Compilers, is_cpu: bool) -> Result<Self> {
        process::watch_for_fork();
        let mut provider = Self { api, compiler, version: 0, is_cpu, devices: Vec::new() };
        let (mut version, mut count) = (0, 0);
        // SAFETY: the pointers are to live locals.
        unsafe {
            call!(provider, cuInit(0))?;
            call!(provider, cuDriverGetVersion(&mut version))?;
            call!(provider, cuDeviceGetCount(&mut count))?;
        }
        provider.version = version.unsigned_abs();
        provider.devices.resize_with(count.max(0) as usize, OnceLock::new);
        Ok(provider)
    }

    pub(super) fn gpu() -> Result<&'static Self> {
        static GPU: OnceLock<Provider> = OnceLock::new();
        keep(&GPU, || {
            let api = cuda_sys::load()?;
            std::thread::scope(|scope| {
                // Opening NVRTC takes 10 ms, which hides behind cuInit. If this fails, the first compile says so.
                _ = std::thread::Builder::new().spawn_scoped(scope, Compiler::installed);
                Self::start(api, Compiler::installed_for, false)
            })
        })
    }

    #[cfg(feature = "emu")]
    pub(super) fn cpu() -> Result<&'static Self> {
        static CPU: OnceLock<Provider> = OnceLock::new();
        static COMPILER: OnceLock<Compiler> = OnceLock::new();
        keep(&CPU, || {
            cuda_emu::check().map_err(|error| Error::library(error.to_string()))?;
            Self::start(cuda_emu::driver(), |_| Ok(COMPILER.get_or_init(|| Compiler::new(cuda_emu::nvrtc()))), true)
        })
    }

    #[cfg(not(feature = "emu"))]
    pub(super) fn cpu() -> Result<&'static Self> {
        Err(Error::unsupported(
            "running on the CPU needs the feature `emu` of cuda-safe or gpuarray, which is turned off",
        ))
    }

    pub(crate) fn api(&self) -> &'static Api {
        self.api
    }

    pub(crate) fn check(&self, call: &'static str, code: CUresult) -> Result<()> {
        check(call, code)
    }
}

static DEFAULT: Mutex<Option<Device>> = Mutex::new(None);

/// # The default device
impl Device {
    /// The default device, whose primary context is used while nothing is pushed.
    ///
    /// It is the one that `CUDA_SAFE_DEVICE` names (`gpu`, `gpu:N` or `cpu`), else the one given to
    /// [`set_default`](Self::set_default), else GPU 0. Only where no driver library exists at all is it the CPU, which
    /// is then said once on stderr.
    ///
    /// # Errors
    ///
    /// [`Error::Argument`] if the variable has another value, and those of [`gpu`](Self::gpu) or [`cpu`](Self::cpu).
    #[doc(alias = "autoinit")]
    pub fn auto() -> Result<Self> {
        process::usable()?;
        let mut default = lock(&DEFAULT);
        if let Some(device) = &*default {
            return Ok(device.clone());
        }
        let device = match requested() {
            Some(name) => Self::named(&name)?,
            None => Self::best()?,
        };
        Ok(default.insert(device).clone())
    }

    /// Makes this the default device of the process, unless `CUDA_SAFE_DEVICE` is set. What exists stays where it is.
    pub fn set_default(&self) {
        if requested().is_none() && !process::is_forked() {
            *lock(&DEFAULT) = Some(self.clone());
        }
    }

    fn named(name: &str) -> Result<Self> {
        match (name, name.strip_prefix("gpu:").map(str::parse)) {
            ("cpu", _) => Self::cpu(),
            ("gpu", _) => Self::gpu(0),
            (_, Some(Ok(ordinal))) => Self::gpu(ordinal),
            _ => Err(Error::argument(format!("{CHOICE} is `{name}`, but must be `gpu`, `gpu:N` or `cpu`"))),
        }
    }

    fn best() -> Result<Self> {
        match cuda_sys::load() {
            Err(missing) if missing.is_not_found() => {
                let neither = |error| Error::library(format!("{error}\nNor can a GPU be used: {missing}"));
                let device = Self::cpu().map_err(neither)?;
                process::notice(&format!("no NVIDIA driver found, using the CPU ({CHOICE}=cpu hides this)"));
                Ok(device)
            }
            _ => Self::gpu(0),
        }
    }
}

fn requested() -> Option<String> {
    std::env::var_os(CHOICE).filter(|name| !name.is_empty()).map(|name| name.to_string_lossy().into_owned())
}

/// Says which driver and NVRTC were loaded from where, why others were not, and which devices there are.
///
/// Meant for people: print it in a bug report.
pub fn load_report() -> String {
    let line = |device: Result<Device>| device.map_or_else(|error| error.to_string(), |device| device.to_string());
    let mut lines = vec![cuda_sys::driver_report().to_string(), cuda_sys::nvrtc_report().to_string()];
    lines.push(format!("Toolkit headers: {:?}", cuda_sys::include_dirs()));
    match Device::count() {
        Ok(count) => lines.extend((0..count).map(|ordinal| line(Device::gpu(ordinal)))),
        Err(error) => lines.push(error.to_string()),
    }
    lines.push(line(Device::cpu()));
    lines.push(format!("Default: {}", line(Device::auto())));
    lines.iter().map(|line| format!("{}\n", line.trim_end())).collect()
}
