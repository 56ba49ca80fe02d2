//! Opens one shared library.

use super::places::Candidate;
use super::report::{Outcome, Report};
use std::error::Error;
use std::ffi::{CStr, c_void};
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};
use std::ptr::null;

/// An open shared library. It is never unloaded, so its addresses stay valid until the process ends.
#[derive(Debug)]
pub struct Library {
    handle: ManuallyDrop<libloading::Library>,
    path: PathBuf,
}

impl Library {
    /// Opens the file, or notes in the report why not.
    pub(super) fn open(candidate: &Candidate, report: &mut Report) -> Option<Self> {
        let path = &candidate.path;
        let failure = match (is_bare(path) || path.exists()).then(|| Self::open_path(path)) {
            Some(Ok(library)) => return Some(library),
            Some(Err(error)) if !(is_bare(path) && says_absent(&error, path)) => Outcome::Rejected(describe(&error)),
            _ => match candidate.named_by {
                Some(variable) => Outcome::Rejected(format!("no such file (set by {variable})")),
                None => Outcome::Absent,
            },
        };
        report.note(path.clone(), failure);
        None
    }

    pub(super) fn open_path(path: &Path) -> Result<Self, libloading::Error> {
        Ok(Self { handle: ManuallyDrop::new(open_handle(path)?), path: path.to_owned() })
    }

    /// The address of an exported name, or null.
    pub fn address(&self, name: &CStr) -> *const c_void {
        // SAFETY: the symbol is read as a bare address, which claims nothing about its type.
        unsafe { self.handle.get::<*const c_void>(name.to_bytes_with_nul()) }.map_or(null(), |symbol| *symbol)
    }

    /// The path by which it was opened.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The file that the system loader chose, found through a name that it exports.
    pub(super) fn file(&self, export: &CStr) -> PathBuf {
        if is_bare(&self.path) { file_of(self.address(export)) } else { None }.unwrap_or_else(|| self.path.clone())
    }

    /// Unloads a library that was turned down, so that its name does not shadow the next one of that name.
    ///
    /// # Safety
    ///
    /// No address from it may be used afterwards.
    pub(super) unsafe fn unload(self) {
        drop(ManuallyDrop::into_inner(self.handle));
    }
}

/// Whether the path is a file name alone, which the system loader looks up.
pub(super) fn is_bare(path: &Path) -> bool {
    path.parent() == Some(Path::new(""))
}

fn describe(error: &libloading::Error) -> String {
    error.source().map_or_else(|| error.to_string(), ToString::to_string)
}

/// Tells a library that is not there from one that is there and lacks a dependency.
fn says_absent(error: &libloading::Error, name: &Path) -> bool {
    let message = describe(error);
    if cfg!(windows) {
        return message.contains("os error 126");
    }
    // The loader's wording depends on the C library and the locale. It names a file it found by its full path, and a
    // missing dependency by that one's name. Only a file for another word size is also reported by its bare name.
    let name = name.display();
    let is_about_bare_name =
        [format!("library {name}:"), format!("dlopen({name},")].iter().any(|s| message.contains(s))
            || message.starts_with(&format!("{name}:"));
    is_about_bare_name && !message.contains("ELFCLASS")
}

#[cfg(not(windows))]
fn open_handle(path: &Path) -> Result<libloading::Library, libloading::Error> {
    // SAFETY: this runs the initialisers of one of NVIDIA's libraries, which need nothing of their caller. Whoever
    // controls the search path controls the process, as with any shared library.
    unsafe { libloading::Library::new(path) }
}

#[cfg(windows)]
fn open_handle(path: &Path) -> Result<libloading::Library, libloading::Error> {
    use libloading::os::windows::{LOAD_WITH_ALTERED_SEARCH_PATH, Library};
    // The flag makes Windows look for a DLL's dependencies in the DLL's own folder. It needs backslashes throughout,
    // which `absolute` gives.
    let full = std::path::absolute(path).ok().filter(|_| !is_bare(path));
    let (path, flags) = full.as_deref().map_or((path, 0), |full| (full, LOAD_WITH_ALTERED_SEARCH_PATH));
    // SAFETY: this runs the initialisers of one of NVIDIA's libraries, which need nothing of their caller. Whoever
    // controls the search path controls the process, as with any shared library.
    unsafe { Library::load_with_flags(path, flags) }.map(Into::into)
}

#[cfg(unix)]
fn file_of(address: *const c_void) -> Option<PathBuf> {
    use std::os::unix::ffi::OsStrExt;
    let mut info = std::mem::MaybeUninit::<libc::Dl_info>::zeroed();
    // SAFETY: dladdr takes any address. The zeroed struct is valid, and a name in it lives while its library is open.
    unsafe {
        libc::dladdr(address, info.as_mut_ptr());
        let name = info.assume_init().dli_fname;
        (!name.is_null()).then(|| std::ffi::OsStr::from_bytes(CStr::from_ptr(name).to_bytes()).into())
    }
}

#[cfg(windows)]
fn file_of(address: *const c_void) -> Option<PathBuf> {
    use std::os::windows::ffi::OsStringExt;
    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn GetModuleHandleExW(flags: u32, address: *const c_void, module: *mut *mut c_void) -> i32;
        fn GetModuleFileNameW(module: *mut c_void, name: *mut u16, capacity: u32) -> u32;
    }
    const FROM_ADDRESS_UNCOUNTED: u32 = 0x4 | 0x2;
    let (mut module, mut name) = (std::ptr::null_mut(), vec![0u16; 32_768]);
    // SAFETY: both calls write only to the locals passed, within the capacity given.
    let length = unsafe {
        if address.is_null() || GetModuleHandleExW(FROM_ADDRESS_UNCOUNTED, address, &mut module) == 0 {
            return None;
        }
        GetModuleFileNameW(module, name.as_mut_ptr(), name.len() as u32)
    };
    (length > 0).then(|| std::ffi::OsString::from_wide(&name[..length as usize]).into())
}
