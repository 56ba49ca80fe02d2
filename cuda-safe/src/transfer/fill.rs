//! Copying into pinned memory that only the device will read.

use std::ops::RangeInclusive;

/// Uploads of these sizes go past the cache. On an H200's Xeon that takes 1 MiB from 103 to 67 us and 16 MiB from 852 to
/// 561, changes nothing at 64 KiB, and costs 15% at 128 MiB.
const UNCACHED: RangeInclusive<usize> = 128 << 10..=32 << 20;

/// Copies one piece of an upload of `whole` bytes.
pub(super) fn fill(to: &mut [u8], from: &[u8], whole: usize) {
    if UNCACHED.contains(&whole) { copy_past_cache(to, from) } else { to.copy_from_slice(from) }
}

#[cfg(target_arch = "x86_64")]
fn copy_past_cache(to: &mut [u8], from: &[u8]) {
    use std::arch::x86_64::{__m128i, _mm_sfence, _mm_stream_si128};
    assert_eq!(to.len(), from.len(), "a piece fills its place");
    let (head, words, tail) = bytemuck::pod_align_to_mut::<u8, __m128i>(to);
    head.copy_from_slice(&from[..head.len()]);
    tail.copy_from_slice(&from[from.len() - tail.len()..]);
    // SAFETY: every x86-64 has SSE2. Each word is aligned and ours alone, and nothing touches it before the fence.
    unsafe {
        for (word, bytes) in words.iter_mut().zip(from[head.len()..].as_chunks::<16>().0) {
            _mm_stream_si128(word, bytemuck::cast(*bytes));
        }
        _mm_sfence();
    }
}

#[cfg(not(target_arch = "x86_64"))]
fn copy_past_cache(to: &mut [u8], from: &[u8]) {
    to.copy_from_slice(from);
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_byte_arrives_at_any_alignment() {
        let from: Vec<u8> = (1..=100).collect();
        for (start, len) in (0..17).flat_map(|start| (0..70).map(move |len| (start, len))) {
            let (mut to, mut expected) = ([0; 100], [0; 100]);
            super::copy_past_cache(&mut to[start..start + len], &from[3..3 + len]);
            expected[start..start + len].copy_from_slice(&from[3..3 + len]);
            assert_eq!(to, expected);
        }
    }
}
