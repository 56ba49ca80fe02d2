//! A compiled source, loaded into the process.

use super::abi::{Record, Run};
use super::{GARBAGE, MAX_THREADS};
use object::elf::{SHF_WRITE, STT_OBJECT, STT_TLS};
use object::read::elf::{ElfFile64, ElfSymbol64, SectionHeader};
use object::{Endianness, Object, ObjectSection, ObjectSymbol};
use std::ffi::{CStr, CString};
use std::io::{self, Write};
use std::ops::Range;

type Symbol<'a> = ElfSymbol64<'a, 'a, Endianness>;
type Anchor = unsafe extern "C" fn() -> *mut u8;

pub(in crate::emulator) struct Library {
    pub(in crate::emulator) kernels: Vec<Kernel>,
    pub(in crate::emulator) variables: Vec<Variable>,
    /// The symbol of each name expression.
    pub(in crate::emulator) lowered_names: Vec<CString>,
    /// Gives the address of the byte at `marker` in the calling thread's `storage_bytes` of thread-local storage.
    anchor: Anchor,
    marker: usize,
    storage_bytes: usize,
    _loaded: libloading::Library,
}

pub(in crate::emulator) struct Kernel {
    pub(in crate::emulator) name: CString,
    /// Where each parameter lies among the packed arguments.
    pub(in crate::emulator) parameters: Vec<Range<usize>>,
    pub(in crate::emulator) max_threads: u32,
    pub(in crate::emulator) static_shared_bytes: usize,
    pub(super) run: Run,
}

pub(in crate::emulator) struct Variable {
    pub(in crate::emulator) name: String,
    pub(in crate::emulator) address: usize,
    pub(in crate::emulator) bytes: usize,
    pub(in crate::emulator) is_writable: bool,
}

impl Library {
    /// Loads a copy of its own, so that no two modules share their variables.
    pub(in crate::emulator) fn open(elf: &[u8]) -> io::Result<Self> {
        let file = ElfFile64::<Endianness>::parse(elf).map_err(|error| io::Error::other(error.to_string()))?;
        let symbols: Vec<(&str, Symbol)> = file.symbols().filter_map(|s| Some((s.name().ok()?, s))).collect();
        let offset_of = |wanted: &str| symbols.iter().find(|(name, _)| *name == wanted).map(|s| s.1.address() as usize);
        let not_ours = || io::Error::other("the library was not built by the emulator");
        let (anchor_offset, marker) = offset_of("__emu_anchor").zip(offset_of("__emu_marker")).ok_or_else(not_ours)?;
        // These would run on the host, outside any kernel. The instrumentation for `volatile` adds one empty call.
        let bytes_of = |name| file.section_by_name(name).map_or(0, |section| section.size());
        if bytes_of(".init_array") > offset_of("__tsan_init").map_or(0, |_| 8) || bytes_of(".fini_array") > 0 {
            return Err(io::Error::other("dynamic initialization is not supported for a __device__ variable"));
        }
        let (loaded, anchor) = load(elf)?;
        let base = anchor as usize - anchor_offset;

        let records = |prefix: &'static str| {
            let offsets = (0..).map_while(move |index| offset_of(&format!("{prefix}{index}")));
            // SAFETY: the translator gives these names to `Record`s, and the library is loaded at `base`.
            offsets.map(move |offset| unsafe { &*((base + offset) as *const Record) })
        };
        let name_of = |record: &Record| {
            if !record.name.is_null() {
                // SAFETY: it points to a string literal in the library.
                return Ok(unsafe { CStr::from_ptr(record.name) }.to_owned());
            }
            let is_there = |symbol: &Symbol| base + symbol.address() as usize == record.address as usize;
            let found =
                symbols.iter().find(|(_, symbol)| symbol.size() > 0 && !is_local_storage(symbol) && is_there(symbol));
            found.and_then(|(name, _)| CString::new(*name).ok()).ok_or_else(|| {
                io::Error::other("a name expression must be the address of a kernel or of a whole variable")
            })
        };

        let mut kernels: Vec<Kernel> = Vec::new();
        for record in records("__emu_kernel_").chain(records("__emu_name_")) {
            let name = name_of(record)?;
            if let Some(run) = record.run.filter(|_| kernels.iter().all(|known| known.name != name)) {
                let (parameters, max_threads) = (parameters(record), record.max_threads.min(MAX_THREADS));
                kernels.push(Kernel { name, parameters, max_threads, static_shared_bytes: 0, run });
            }
        }
        let storage = symbols.iter().filter(|(_, symbol)| is_local_storage(symbol));
        count_shared(&mut kernels, storage.clone());

        let is_variable = |symbol: &Symbol| symbol.elf_symbol().st_type() == STT_OBJECT && symbol.size() > 0;
        let variables = symbols.iter().filter(|(name, symbol)| is_variable(symbol) && !name.contains("__emu"));
        let variables = variables.map(|(name, symbol)| Variable {
            name: name.to_string(),
            address: base + symbol.address() as usize,
            bytes: symbol.size() as usize,
            is_writable: is_writable(&file, symbol),
        });
        Ok(Self {
            kernels,
            variables: variables.collect(),
            lowered_names: records("__emu_name_").map(name_of).collect::<io::Result<_>>()?,
            anchor,
            marker,
            storage_bytes: storage.map(|(_, symbol)| (symbol.address() + symbol.size()) as usize).max().unwrap_or(0),
            _loaded: loaded,
        })
    }

    /// Fills the calling thread's `__shared__` variables with garbage. They would start as zeros, which hides bugs.
    pub(super) fn spoil_shared_memory(&self) {
        // SAFETY: the range is this thread's storage for the library. No kernel runs on this thread now, and a kernel
        // sets the built-in variables among it before it reads them.
        unsafe { (self.anchor)().sub(self.marker).write_bytes(GARBAGE, self.storage_bytes) }
    }
}

fn load(elf: &[u8]) -> io::Result<(libloading::Library, Anchor)> {
    // The loader knows libraries by their path, so each needs a new one. The file may go once it is mapped.
    let mut file = tempfile::Builder::new().prefix("cuda-emu-").suffix(".so").rand_bytes(16).tempfile()?;
    file.write_all(elf)?;
    let explain = |error: libloading::Error| {
        let cause = std::error::Error::source(&error).map_or(error.to_string(), ToString::to_string);
        let hint = if cause.contains("undefined symbol") { "" } else { " (TMPDIR must allow running programs)" };
        io::Error::other(format!("cannot load the compiled module: {cause}{hint}"))
    };
    // SAFETY: the emulator built the library, which runs nothing on loading and exports the anchor with this type.
    unsafe {
        let flags = libc::RTLD_NOW | libc::RTLD_LOCAL;
        let loaded: libloading::Library =
            libloading::os::unix::Library::open(Some(file.path()), flags).map_err(explain)?.into();
        let anchor = *loaded.get::<Anchor>("__emu_anchor").map_err(explain)?;
        Ok((loaded, anchor))
    }
}

fn is_local_storage(symbol: &Symbol) -> bool {
    symbol.elf_symbol().st_type() == STT_TLS
}

fn is_writable(file: &ElfFile64<Endianness>, symbol: &Symbol) -> bool {
    symbol.section_index().and_then(|index| file.section_by_index(index).ok()).is_some_and(|section| {
        let flags = section.elf_section_header().sh_flags(file.endian());
        flags & u64::from(SHF_WRITE) != 0 && section.name() != Ok(".data.rel.ro")
    })
}

fn parameters(record: &Record) -> Vec<Range<usize>> {
    let count = record.parameters as usize;
    // SAFETY: the record points to a size and an alignment for each parameter.
    let (sizes, alignments) =
        unsafe { std::slice::from_raw_parts(record.sizes_and_alignments, 2 * count) }.split_at(count);
    let mut end = 0usize;
    let place = |(&size, &alignment): (&u32, &u32)| {
        let start = end.next_multiple_of(alignment as usize);
        end = start + size as usize;
        start..end
    };
    sizes.iter().zip(alignments).map(place).collect()
}

/// A variable's symbol shows the function that declares it. Others count only where one kernel alone can use them.
fn count_shared<'a>(kernels: &mut [Kernel], storage: impl Iterator<Item = &'a (&'a str, Symbol<'a>)> + Clone) {
    const BUILT_IN: [&str; 5] = ["__emu", "_ZL9threadIdx", "_ZL8blockIdx", "_ZL8blockDim", "_ZL7gridDim"];
    let shared = storage.filter(|(name, _)| !BUILT_IN.iter().any(|own| name.contains(own)));
    let is_alone = kernels.len() == 1;
    for kernel in kernels {
        let name = kernel.name.to_string_lossy();
        let prefix = name.strip_prefix("_Z").map_or(format!("_ZZ{}{name}E", name.len()), |rest| format!("_ZZ{rest}E"));
        let own = shared.clone().filter(|(name, _)| is_alone || name.starts_with(&prefix));
        kernel.static_shared_bytes = own.map(|(_, symbol)| symbol.size() as usize).sum();
    }
}
