//! Devices and what they can do.

mod pose;
mod provider;

pub(crate) use provider::Provider;
pub use provider::load_report;

use crate::compile::Compiler;
use crate::error::{call, check};
use crate::process::{self, keep};
use crate::{Error, Result};
use cuda_sys::*;
use pose::Pose;
use std::ffi::{CStr, CString, c_char, c_int};
use std::fmt;
use std::hash::{Hash, Hasher};

/// A GPU, or the CPU standing in for one. Cheap to clone and compare; it holds no device resources.
///
/// ```
/// let device = cuda_safe::Device::auto()?;
/// println!("{} with {} bytes", device.name(), device.total_memory()?);
/// # Ok::<(), cuda_safe::Error>(())
/// ```
#[derive(Clone)]
#[doc(alias = "CUdevice")]
pub struct Device(&'static DeviceInfo);

pub(crate) struct DeviceInfo {
    provider: &'static Provider,
    raw: CUdevice,
    ordinal: usize,
    name: String,
    compute_capability: (u32, u32),
    /// It differs from the above under a pose.
    real_capability: (u32, u32),
    pose: Option<&'static Pose>,
    limits: Limits,
}

/// What every launch is held against.
pub(crate) struct Limits {
    pub(crate) grid: [u32; 3],
    pub(crate) block: [u32; 3],
    pub(crate) shared_memory: u32,
}

impl DeviceInfo {
    fn read(provider: &'static Provider, ordinal: usize) -> Result<Self> {
        let mut raw = 0;
        // SAFETY: the pointer is to a live local.
        unsafe { call!(provider, cuDeviceGet(&mut raw, ordinal as c_int)) }?;
        let get_as = |pose, name| attribute(provider, raw, pose, name).map(i32::unsigned_abs);
        let capability = |pose| -> Result<_> {
            let major = get_as(pose, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
            Ok((major, get_as(pose, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?))
        };
        let real_capability = capability(None)?;
        let pose = if provider.is_cpu { None } else { Pose::requested(real_capability)? };
        let (compute_capability, get) = (capability(pose)?, |name| get_as(pose, name));
        let limits = Limits {
            grid: [
                get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X)?,
                get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y)?,
                get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z)?,
            ],
            block: [
                get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X)?,
                get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y)?,
                get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z)?,
            ],
            shared_memory: get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?
                .max(get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK)?),
        };
        // SAFETY: `text` passes a buffer of that length.
        let name = text(|buffer, len| unsafe { call!(provider, cuDeviceGetName(buffer, len, raw)) })?;
        Ok(Self { provider, raw, ordinal, name, compute_capability, real_capability, pose, limits })
    }
}

fn attribute(provider: &Provider, device: CUdevice, pose: Option<&Pose>, attribute: CUdevice_attribute) -> Result<i32> {
    process::usable()?;
    let mut value = 0;
    // SAFETY: the pointer is to a live local.
    unsafe { call!(provider, cuDeviceGetAttribute(&mut value, attribute, device)) }?;
    Ok(pose.map_or(value, |pose| pose.attribute(attribute, value)))
}

fn text(read: impl FnOnce(*mut c_char, c_int) -> Result<()>) -> Result<String> {
    process::usable()?;
    let mut buffer = [0u8; 257];
    read(buffer.as_mut_ptr().cast(), 256)?;
    Ok(CStr::from_bytes_until_nul(&buffer).unwrap_or_default().to_string_lossy().into_owned())
}

/// # Choosing a device
impl Device {
    fn of(provider: &'static Provider, ordinal: usize) -> Result<Self> {
        let count = provider.devices.len();
        let missing = || Error::argument(format!("there is no GPU {ordinal}: the driver sees {count}"));
        keep(provider.devices.get(ordinal).ok_or_else(missing)?, || DeviceInfo::read(provider, ordinal)).map(Self)
    }

    /// The GPU with this ordinal.
    ///
    /// # Errors
    ///
    /// [`Error::Library`] if there is no driver, [`Error::Driver`] if it is broken or sees no GPU, and
    /// [`Error::Argument`] if the ordinal is too high.
    #[doc(alias = "cuDeviceGet")]
    pub fn gpu(ordinal: usize) -> Result<Self> {
        Self::of(Provider::gpu()?, ordinal)
    }

    /// The CPU, which runs the same kernels through the emulator.
    ///
    /// # Errors
    ///
    /// [`Error::Unsupported`] without the feature `emu`, and [`Error::Library`] without a C++ compiler.
    pub fn cpu() -> Result<Self> {
        Self::of(Provider::cpu()?, 0)
    }

    /// The number of GPUs: 0 where there is no driver or it sees none. A broken driver is an error.
    #[doc(alias = "cuDeviceGetCount")]
    pub fn count() -> Result<usize> {
        if cuda_sys::load().is_err_and(|error| error.is_not_found()) {
            return Ok(0);
        }
        match Provider::gpu() {
            Err(error) if error.code() == Some(CUDA_ERROR_NO_DEVICE) => Ok(0),
            provider => Ok(provider?.devices.len()),
        }
    }

    /// The GPU at a PCI address such as `0000:3b:00.0`.
    ///
    /// # Errors
    ///
    /// [`Error::Argument`] if there is no GPU there.
    #[doc(alias = "cuDeviceGetByPCIBusId")]
    pub fn from_pci_bus_id(id: &str) -> Result<Self> {
        let provider = Provider::gpu()?;
        let missing = || Error::argument(format!("there is no GPU at PCI address `{id}`"));
        let (name, mut raw) = (CString::new(id).map_err(|_| missing())?, 0);
        // SAFETY: the pointers are to live locals.
        unsafe { call!(provider, cuDeviceGetByPCIBusId(&mut raw, name.as_ptr())) }.map_err(|_| missing())?;
        Self::gpu(raw as usize)
    }
}

/// # Properties
impl Device {
    /// Whether this is [`Device::cpu`].
    pub fn is_cpu(&self) -> bool {
        self.0.provider.is_cpu
    }

    /// The number that [`Device::gpu`] takes; 0 for the CPU.
    pub fn ordinal(&self) -> usize {
        self.0.ordinal
    }

    /// The product name.
    pub fn name(&self) -> &'static str {
        &self.0.name
    }

    /// Major and minor compute capability, such as `(9, 0)`.
    pub fn compute_capability(&self) -> (u32, u32) {
        self.0.compute_capability
    }

    /// One attribute, such as [`CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT`].
    #[doc(alias = "get_attribute", alias = "cuDeviceGetAttribute")]
    pub fn attribute(&self, name: CUdevice_attribute) -> Result<i32> {
        attribute(self.0.provider, self.0.raw, self.0.pose, name)
    }

    /// Every attribute that this driver knows, with its value.
    #[doc(alias = "get_attributes")]
    pub fn attributes(&self) -> Result<Vec<(CUdevice_attribute, i32)>> {
        let unknown = |error: &Error| matches!(error.code(), Some(CUDA_ERROR_INVALID_VALUE | CUDA_ERROR_NOT_SUPPORTED));
        let values = CUdevice_attribute::ALL.iter().map(|&name| Ok((name, self.attribute(name)?)));
        values.filter(|value| !value.as_ref().is_err_and(unknown)).collect()
    }

    /// The identifier that stays the same across processes and reboots.
    pub fn uuid(&self) -> Result<[u8; 16]> {
        process::usable()?;
        let mut uuid = CUuuid::default();
        // SAFETY: the pointer is to a live local.
        unsafe { call!(self, cuDeviceGetUuid(&mut uuid, self.0.raw)) }?;
        Ok(bytemuck::cast(uuid.bytes))
    }

    /// The PCI address, as [`from_pci_bus_id`](Self::from_pci_bus_id) takes it.
    pub fn pci_bus_id(&self) -> Result<String> {
        // SAFETY: `text` passes a buffer of that length.
        text(|buffer, len| unsafe { call!(self, cuDeviceGetPCIBusId(buffer, len, self.0.raw)) })
    }

    /// Bytes of memory in all. [`Context::memory_info`](crate::Context::memory_info) also tells what is free.
    #[doc(alias = "cuDeviceTotalMem")]
    pub fn total_memory(&self) -> Result<usize> {
        process::usable()?;
        let mut bytes = 0;
        // SAFETY: the pointer is to a live local.
        unsafe { call!(self, cuDeviceTotalMem(&mut bytes, self.0.raw)) }?;
        Ok(bytes)
    }

    /// Whether kernels on this device can be given direct access to the memory of `peer`.
    pub fn can_access_peer(&self, peer: &Device) -> Result<bool> {
        process::usable()?;
        let mut can = 0;
        if self != peer && self.shares_driver_with(peer) {
            // SAFETY: the pointer is to a live local.
            unsafe { call!(self, cuDeviceCanAccessPeer(&mut can, self.0.raw, peer.0.raw)) }?;
        }
        Ok(can != 0)
    }

    /// The newest CUDA version that this device's driver supports, as major and minor.
    #[doc(alias = "get_driver_version")]
    pub fn driver_version(&self) -> (u32, u32) {
        split_version(self.0.provider.version)
    }

    /// The newest major version of CUDA whose libraries, such as cuBLAS, work on this GPU: the driver's, or 12 before
    /// Turing.
    pub fn newest_library_version(&self) -> u32 {
        if self.0.real_capability < OLDEST_CAPABILITY_OF_CUDA_13 { 12 } else { self.driver_version().0 }
    }

    /// The version of the compiler for this device, as major and minor. Fails if NVRTC is not installed.
    #[doc(alias = "nvrtcVersion")]
    pub fn nvrtc_version(&self) -> Result<(u32, u32)> {
        Ok(split_version(self.compiler()?.version))
    }

    /// The driver's handle.
    pub fn as_raw(&self) -> CUdevice {
        self.0.raw
    }

    /// The driver table that serves this device, for raw calls that also work on the CPU.
    #[inline]
    pub fn api(&self) -> &'static Api {
        self.0.provider.api()
    }

    pub(crate) fn check(&self, call: &'static str, code: CUresult) -> Result<()> {
        check(call, code)
    }

    pub(crate) fn shares_driver_with(&self, other: &Device) -> bool {
        std::ptr::eq(self.0.provider, other.0.provider)
    }

    pub(crate) fn compiler(&self) -> Result<&'static Compiler> {
        process::usable()?;
        (self.0.provider.compiler)(self.compute_capability())
    }

    /// The best target that both it and its compiler know.
    pub(crate) fn architecture(&self) -> Result<String> {
        self.compiler()?.architecture_for(self, self.compute_capability(), self.0.pose.is_some())
    }

    pub(crate) fn limits(&self) -> &'static Limits {
        &self.0.limits
    }

    /// How many devices its driver has.
    pub(crate) fn driver_device_count(&self) -> usize {
        self.0.provider.devices.len()
    }
}

fn split_version(version: u32) -> (u32, u32) {
    (version / 1000, version % 1000 / 10)
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Eq for Device {}

impl Hash for Device {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self.0, state);
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.pose {
            _ if self.is_cpu() => write!(f, "cpu ({})", self.name()),
            Some(pose) => write!(f, "gpu:{} ({} posing as {})", self.ordinal(), self.name(), pose.name()),
            None => write!(f, "gpu:{} ({})", self.ordinal(), self.name()),
        }
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
