//! The generated C.

use crate::{faults, generated, language, methods, threads};
use cuda_safe::{DeviceFunction, Result, device};

#[device]
fn mean(x: &[f32], skip: usize) -> f32 {
    let mut sum = 0.0;
    for i in skip..x.len() {
        sum += 2.0 * (x[i] - 1.0);
    }
    if sum > 0.0 { sum / x.len() as f32 } else { 0.0 }
}

#[test]
fn it_reads_like_the_rust() -> Result<()> {
    let expected = "\
DEVICE f32 mean_(Fault& fault, const Slice<const f32> x_, const u64 skip_) {
    f32 sum_ = 0.0f;
    for (u64 k1 = skip_; k1 < x_.len; k1++) {
        const u64 i_ = k1;
        if (i_ >= x_.len) return fail(fault, SITE + 0, i_, x_.len);  // line 10
        sum_ = sum_ + 2.0f * (x_.data[i_] - 1.0f);
    }
    return (sum_ > 0.0f) ? sum_ / f32(x_.len) : 0.0f;
}";
    let source = mean::source()?;
    assert!(source.contains(expected), "{source}");
    assert_eq!(mean(&[0.0, 2.0], 1), 1.0);
    Ok(())
}

#[test]
#[ignore = "needs NVRTC"]
fn every_kernel_compiles_with_nvrtc() -> Result<()> {
    let sources = [
        generated::run_programs.source()?,
        language::run_constructs.source()?,
        methods::run_methods.source()?,
        threads::together.source()?,
        threads::atomics.source()?,
        threads::greet.source()?,
        faults::stray.source()?,
        faults::meeting.source()?,
        faults::racing.source()?,
    ];
    for source in sources {
        assert!(!cuda_safe::raw::compile_for("sm_90", source, &["--std=c++17", "--fmad=false"])?.is_empty());
    }
    Ok(())
}
