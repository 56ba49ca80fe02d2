//! Holds the bindings against a C compiler's reading of the headers that they were generated from.
//!
//! The test exists only where build.rs found those headers; `ci/test` provides them and checks that it ran.
#![cfg(abi_probe)]

use cuda_sys::*;
use std::mem::offset_of;

#[link(name = "abi_probe", kind = "static")]
unsafe extern "C" {
    fn abi_answer(index: usize) -> i64;
}

/// The size in bytes and the bits of an integer, a pointer or an enum's newtype.
fn bits<T: Copy>(value: T) -> (usize, u64) {
    // SAFETY: such values have no padding, and the size read is theirs.
    unsafe {
        match size_of::<T>() {
            4 => (4, std::mem::transmute_copy::<T, u32>(&value).into()),
            8 => (8, std::mem::transmute_copy::<T, u64>(&value)),
            size => panic!("a constant of {size} bytes"),
        }
    }
}

#[test]
fn sizes_alignments_offsets_and_constants_match_c() {
    let questions = include!(concat!(env!("OUT_DIR"), "/abi_probe.rs"));
    let mut wrong = Vec::new();
    for (index, (question, (size, rust))) in questions.into_iter().enumerate() {
        // SAFETY: both lists come from the same questions, so the index is in range.
        let c = unsafe { abi_answer(index) };
        let fits = size == 8 || i32::try_from(c).is_ok() || u32::try_from(c).is_ok();
        if !fits || c as u64 & (u64::MAX >> (64 - 8 * size)) != rust {
            wrong.push(format!("{question}: {c} in C, {rust} in Rust"));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");

    // One of each kind, so that a fault in reading the bindings cannot leave a kind unasked.
    for expected in [
        "alignof(CUtensorMap_st)",
        "sizeof(cudaError_enum)",
        "offsetof(CUDA_RESOURCE_DESC_st, res.pitch2D.pitchInBytes)",
        "offsetof(CUgraphNodeParams_st, kernel)",
        "CU_STREAM_PER_THREAD",
        "CU_STREAM_ATTRIBUTE_PRIORITY",
        "CU_CTX_SCHED_YIELD",
    ] {
        assert!(questions.iter().any(|(question, _)| *question == expected), "{expected} was not compared");
    }
}
