//! What the emulator gives out as a cubin: a shared library behind a header, which `cuModuleLoadData` needs since it
//! is told no length.

use super::builtin;
use cuda_sys::{CUDA_ERROR_INVALID_IMAGE, CUDA_ERROR_NO_BINARY_FOR_GPU, CUDA_ERROR_NOT_SUPPORTED, CUresult};

/// A fatbin's magic, a version of our own and the header's size. The library's size follows, as in a fatbin, so a
/// caller that checks those for truncation checks these too.
const MAGIC: &[u8; 8] = b"\x50\xed\x55\xba\x01\xe0\x18\x00";
const HEADER_BYTES: usize = 24;

pub(super) fn pack(library: &[u8]) -> Vec<u8> {
    [MAGIC, &(library.len() as u64).to_le_bytes(), &builtin::fingerprint().to_le_bytes(), library].concat()
}

/// Finds the library in an image. `first(n)` gives the image's first `n` bytes, and is asked only for bytes that the
/// earlier ones show to exist.
pub(in crate::emulator) fn unpack<'a>(first: impl Fn(usize) -> Option<&'a [u8]>) -> Result<&'a [u8], CUresult> {
    let starts_with = |prefix: &[u8]| (1..=prefix.len()).all(|count| first(count) == Some(&prefix[..count]));
    if !starts_with(MAGIC) {
        let text = (1..).map_while(&first).take_while(|bytes| bytes.last() != Some(&0)).last().unwrap_or_default();
        let is_ptx = String::from_utf8_lossy(text).contains(".version");
        let is_for_a_gpu = is_ptx || starts_with(b"\x7fELF") || starts_with(&MAGIC[..4]);
        return Err(if is_for_a_gpu { CUDA_ERROR_NOT_SUPPORTED } else { CUDA_ERROR_INVALID_IMAGE });
    }
    let (words, _) = first(HEADER_BYTES).ok_or(CUDA_ERROR_INVALID_IMAGE)?.as_chunks();
    if u64::from_le_bytes(words[2]) != builtin::fingerprint() {
        return Err(CUDA_ERROR_NO_BINARY_FOR_GPU);
    }
    let image = usize::from_le_bytes(words[1]).checked_add(HEADER_BYTES).and_then(first);
    image.map(|image| &image[HEADER_BYTES..]).ok_or(CUDA_ERROR_INVALID_IMAGE)
}
