//! Asking the compiler for a kernel's parameter types. `probe.cuh` has the other half.

use crate::c_type::{CType, Scalar};

pub(super) const SOURCE: &str = include_str!("probe.cuh");

/// The probe goes last, so that the user's line numbers stay as they are.
pub(super) fn append_to(source: &str) -> String {
    format!("{source}\n\n{SOURCE}")
}

/// The name expression for the address of `name`. If `picked`, it is the one function of that name that returns nothing.
pub(super) fn address(name: &str, picked: bool) -> String {
    if picked { format!("static_cast<decltype(__cs_kernel(&{name}))>(&{name})") } else { format!("&{name}") }
}

/// The name expression whose lowered name spells the types behind an [`address`].
pub(super) fn signature(address: &str) -> String {
    format!("&__cs_signature<__cs_codes<decltype({address})>::__cs_type>")
}

/// Reads the `Lj<number>E` that stand for the template's arguments.
pub(crate) fn parse(lowered: &str) -> Option<Vec<CType>> {
    let (_, list) = lowered.rsplit_once("__cs_list")?;
    let parameter = |text: &str| {
        let code: u32 = text.split_once('E')?.0.parse().ok()?;
        Some(CType { scalar: Scalar::from_code(code & 31)?, pointer: code & 32 != 0, size: code >> 6 })
    };
    list.split("Lj").skip(1).map(parameter).collect()
}

#[cfg(test)]
mod tests {
    use crate::compile::{Compiler, Request};

    #[test]
    #[ignore = "needs NVRTC"]
    fn every_kind_of_parameter_compiles_with_nvrtc() {
        let source = "#include <cuda_fp16.h>
            struct Hidden; struct Pair { int a, b; }; enum Mode { ONLY }; __constant__ short table[2][3];
            __global__ void none() {}
            __global__ void all(const float *__restrict__, volatile unsigned *, void *, Hidden *, Pair, Mode, size_t,
                                float4, __half2 *, const double (*)[4], char **, void (*)(int), bool) {}";
        let (required, wanted) = (vec!["table".into()], vec!["none".into(), "all".into()]);
        let options = vec!["--gpu-architecture=sm_80".into()];
        let request =
            Request { source: source.into(), name: "probe.cu".into(), options, required, wanted, ..Request::default() };
        let image = Compiler::installed().unwrap().run(&request).unwrap();
        let spell = |signature| super::parse(signature).unwrap().iter().map(ToString::to_string).collect::<Vec<_>>();
        let spelled: Vec<_> = image.symbols.iter().map(|symbol| spell(&symbol.signature).join(", ")).collect();
        let all = "float *, unsigned int *, void *, struct of 0 bytes *, struct of 8 bytes, enum of 4 bytes, \
            unsigned long long, float4, __half2 *, double *, void * *, struct of 0 bytes *, bool";
        assert_eq!((spelled, image.log), (vec!["short *".into(), "".into(), all.into()], String::new()));
    }
}
