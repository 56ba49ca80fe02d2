//! The CUDA C around a user's text.
//!
//! All hand-written device code comes before the preamble, in namespace `gpuarray`, so the user's macros and names cannot
//! meet it. What follows the preamble only ties the two together, under names that start with two underscores.

use super::signature::{Role, Signature};
use super::text::{Section, quote_in, tokens};
use super::types::c_name;
use super::walk::Variant;
use crate::codegen::Source;
use crate::dtype::DType;
use crate::{Error, Result};
use std::fmt::Write;

/// The kernel that runs the user's code on each element.
pub(super) const ELEMENTS: &str = "gpuarray_elements";
/// The second launch of a reduction.
pub(super) const PARTIALS: &str = "gpuarray_partials";
/// Writes a `CType` for each parameter, then one for the state of a monoid.
pub(super) const DESCRIBE: &str = "gpuarray_describe";

/// Tokens of code and preamble past which copies of it in one thread cost more than they gain.
const MAX_UNROLLED_TOKENS: usize = 1000;

/// Names that C programmers expect and NVRTC lacks, each defined only if the code uses it and the preamble does not.
const TYPEDEFS: [(&str, &str); 8] = [
    ("int8_t", "signed char"),
    ("int16_t", "short"),
    ("int32_t", "int"),
    ("int64_t", "long long"),
    ("uint8_t", "unsigned char"),
    ("uint16_t", "unsigned short"),
    ("uint32_t", "unsigned"),
    ("uint64_t", "unsigned long long"),
];
const MACROS: [(&str, &str); 8] = [
    ("INFINITY", "__int_as_float(0x7f800000)"),
    ("NAN", "__int_as_float(0x7fc00000)"),
    ("FLT_MAX", "0x1.fffffep127f"),
    ("DBL_MAX", "0x1.fffffffffffffp1023"),
    ("INT_MAX", "2147483647"),
    ("INT_MIN", "(-2147483647 - 1)"),
    ("UINT_MAX", "4294967295u"),
    ("M_PI", "3.14159265358979323846"),
];

/// What becomes of the user's code.
#[derive(Debug)]
pub(super) enum Purpose {
    /// It is run as statements.
    Run,
    /// It is an expression, whose values are stored for a scan.
    Store(Monoid),
    /// It is an expression, whose values are combined.
    Reduce(Monoid),
}

/// The associative operation of a reduction or a scan, and its neutral element.
#[derive(Debug)]
pub(super) struct Monoid {
    pub(super) combine: Section,
    pub(super) neutral: Section,
    pub(super) dtype: DType,
}

impl Monoid {
    pub(super) fn new(combine: &str, neutral: &str, dtype: DType) -> Self {
        Self { combine: Section::new("combine", combine), neutral: Section::new("neutral", neutral), dtype }
    }
}

/// A block's threads, and how many elements each has in flight.
#[derive(Clone, Copy, Debug)]
pub(super) struct Tuning {
    pub(super) threads: usize,
    pub(super) unroll: usize,
}

/// All that a user wrote.
#[derive(Debug)]
pub(super) struct Definition {
    pub(super) kernel: &'static str,
    pub(super) signature: Signature,
    pub(super) purpose: Purpose,
    preamble: Section,
    /// One on each line, so that a message's line number is the parameter's position.
    parameters: Section,
    pub(super) code: Section,
}

impl Definition {
    pub(super) fn new(
        kernel: &'static str,
        preamble: &str,
        parameters: &str,
        code: &str,
        purpose: Purpose,
    ) -> Result<Self> {
        let signature = Signature::parse(kernel, parameters, preamble, code)?;
        let lines: Vec<&str> = signature.parameters.iter().map(|parameter| &*parameter.declaration).collect();
        let parameters = Section::new("parameters", &lines.join("\n"));
        let code = Section::new(if matches!(purpose, Purpose::Run) { "operation" } else { "map" }, code);
        Ok(Self { kernel, signature, purpose, preamble: Section::new("preamble", preamble), parameters, code })
    }

    pub(super) fn monoid(&self) -> Option<&Monoid> {
        match &self.purpose {
            Purpose::Run => None,
            Purpose::Store(monoid) | Purpose::Reduce(monoid) => Some(monoid),
        }
    }

    /// The preamble first.
    fn sections(&self) -> Vec<&Section> {
        let monoid = self.monoid().into_iter().flat_map(|monoid| [&monoid.combine, &monoid.neutral]);
        [&self.preamble, &self.parameters, &self.code].into_iter().chain(monoid).collect()
    }

    pub(super) fn quoted_in(&self, error: Error) -> Error {
        quote_in(error, &self.sections())
    }

    /// `serial` is the device's fact of that name.
    pub(super) fn tuning(&self, serial: bool) -> Tuning {
        let is_long =
            self.sections().iter().map(|section| tokens(&section.text).len()).sum::<usize>() > MAX_UNROLLED_TOKENS;
        match self.purpose {
            Purpose::Reduce(_) => Tuning { threads: if serial { 1 } else { 256 }, unroll: if is_long { 1 } else { 8 } },
            _ => Tuning { threads: 256, unroll: if is_long || serial { 1 } else { 4 } },
        }
    }

    /// The whole translation unit. `program` writes the bytes of its `__Parameters`.
    pub(super) fn source(&self, variant: &Variant, tuning: Tuning) -> String {
        let mut source = self.through_fold(variant, tuning);
        source += "namespace __gpuarray {\n";
        source += &self.element_function(variant);
        source += &self.kernels(variant);
        source + "}\n"
    }

    /// Our own code, the preamble, and what a monoid defines: `__State`, `__neutral()` and `__combine(a, b)`.
    pub(super) fn through_fold(&self, variant: &Variant, tuning: Tuning) -> String {
        let sections = self.sections();
        let in_preamble = tokens(&self.preamble.text);
        let in_code: Vec<&str> = sections[1..].iter().flat_map(|section| tokens(&section.text)).collect();
        let lacks = |name: &str| in_code.contains(&name) && !in_preamble.contains(&name);
        let mentions = |name: &str| in_code.contains(&name) || in_preamble.contains(&name);

        let dtype = self.monoid().map(|monoid| monoid.dtype);
        let halves = mentions("f16") || mentions("bf16") || matches!(dtype, Some(DType::F16 | DType::BF16));
        let complex = mentions("complex") || matches!(dtype, Some(DType::ComplexF32 | DType::ComplexF64));
        let mut source = library(variant, tuning, halves, complex, matches!(self.purpose, Purpose::Reduce(_)));

        let is_type =
            |name| self.signature.parameters.iter().any(|parameter| tokens(&parameter.c_type).contains(&name));
        for (name, header) in [("__half", "fp16"), ("half", "fp16"), ("__nv_bfloat16", "bf16")] {
            if lacks(name) && is_type(name) {
                let _ = writeln!(source, "#include <cuda_{header}.h>");
            }
        }
        source += &self.preamble.marked("");
        source += "namespace __gpuarray {\n";
        for (name, c_type) in TYPEDEFS.iter().filter(|(name, _)| lacks(name)) {
            let _ = writeln!(source, "typedef {c_type} {name};");
        }
        for (name, value) in MACROS.iter().filter(|(name, _)| lacks(name)) {
            let _ = writeln!(source, "#ifndef {name}\n#define {name} {value}\n#endif");
        }
        // So that `max(i - 1, 0)` is not ambiguous.
        for name in ["min", "max"].into_iter().filter(|name| in_code.contains(name)) {
            let _ = writeln!(source, "#ifndef {name}\nusing ::{name};");
            for (a, b) in [("long long", "int"), ("int", "long long")] {
                let _ = writeln!(
                    source,
                    "{INLINE} long long {name}({a} __a, {b} __b) {{ return ::{name}(__a + 0ll, __b + 0ll); }}"
                );
            }
            source += "#endif\n";
        }
        if let Some(Monoid { combine, neutral, dtype }) = self.monoid() {
            let state = c_name(dtype.widened()).unwrap_or("auto".into());
            let _ = write!(source, "{INLINE} {state} __neutral() {{ return{}", neutral.marked("; }"));
            source += "typedef decltype(__neutral()) __State;\n";
            let _ = writeln!(source, "typedef {} __Result;", c_name(*dtype).unwrap_or("__State".into()));
            let _ =
                write!(source, "{INLINE} __State __combine(__State a, __State b) {{ return{}", combine.marked("; }"));
        }
        source + "}\n"
    }

    fn element_function(&self, variant: &Variant) -> String {
        let parameters = &self.signature.parameters;
        let mut source = String::from("#line 1 \"parameters\"\n");
        let mut list = String::new();
        for (k, parameter) in parameters.iter().enumerate() {
            let name = &parameter.name;
            let _ = writeln!(source, "typedef {} __Type{k};", parameter.c_type);
            let _ = match parameter.role {
                Role::Value => writeln!(list, ", __Type{k} {name}"),
                Role::Raw => writeln!(list, ", __Type{k}* {name}, const long long {name}_size"),
                _ if variant.strided[k] => writeln!(list, ", const {DETAIL}::Strided<__Type{k}> {name}"),
                Role::Indexed => writeln!(list, ", const {DETAIL}::Dense<__Type{k}> {name}"),
                // Constant, or CuPy's `y += 1` would move the pointer and leave the array as it was.
                Role::Pointer => writeln!(list, ", __Type{k}* const {name}"),
            };
        }
        let n = if parameters.iter().any(|parameter| parameter.name == "n") { "" } else { "n" };
        // In a loop, `continue` moves on to the next element, as it does in PyCUDA.
        let (result, opening, closing) = match self.purpose {
            Purpose::Run => ("void", "do {", "; } while (false); }"),
            _ => ("__State", "return", "; }"),
        };
        format!(
            "{source}{INLINE} {result} __element(const long long i, const long long {n}\n#line 1 \"parameters\"\n{list}) {{ {opening}{}",
            self.code.marked(closing)
        )
    }

    fn kernels(&self, variant: &Variant) -> String {
        let (mut fields, mut arguments, mut types) = (String::new(), String::new(), Vec::new());
        for (k, parameter) in self.signature.parameters.iter().enumerate() {
            types.push(format!("__Type{k}"));
            let field = format!("__p.__argument{k}");
            let (more_fields, argument) = match parameter.role {
                Role::Value | Role::Pointer => (String::new(), field),
                Role::Raw => (format!(" long long __size{k};"), format!("{field}, __p.__size{k}")),
                Role::Indexed if variant.strided[k] => (
                    format!(" {DETAIL}::Strides __strides{k};"),
                    format!("{DETAIL}::strided(__p.__space, {field}, __p.__strides{k})"),
                ),
                Role::Indexed => (String::new(), format!("{{{field}}}")),
            };
            let pointer = if parameter.role == Role::Value { "" } else { "*" };
            let _ = writeln!(fields, "    __Type{k}{pointer} __argument{k};{more_fields}");
            let _ = write!(arguments, ", {argument}");
        }
        types.extend(self.monoid().map(|_| "__Result".into()));

        let element =
            format!("[&](long long __i) {{ return __element(__i, {DETAIL}::length(__p.__space){arguments}); }}");
        let combine = "[](__State __a, __State __b) { return __combine(__a, __b); }";
        let run = match self.purpose {
            Purpose::Run => format!("for_each(__p.__space, {element})"),
            Purpose::Store(_) => format!("store_each<__Result>(__p.__space, {element})"),
            Purpose::Reduce(_) => format!("reduce_span<__Result>(__p.__space, __neutral(), {element}, {combine})"),
        };
        let mut source = format!("struct __Parameters {{\n    {DETAIL}::Space __space;\n{fields}}};\n");
        let mut kernel = |name: &str, body: String| {
            let _ = writeln!(
                source,
                "extern \"C\" __global__ void __launch_bounds__(256) {name}(const __Parameters __p) {{\n    {body};\n}}"
            );
        };
        kernel(ELEMENTS, format!("{DETAIL}::{run}"));
        if matches!(self.purpose, Purpose::Reduce(_)) {
            kernel(PARTIALS, format!("{DETAIL}::reduce_partials<__Result>(__p.__space, __neutral(), {combine})"));
        }
        let _ = writeln!(
            source,
            "extern \"C\" __global__ void {DESCRIBE}(unsigned* __to) {{ {DETAIL}::describe<{}>(__to); }}",
            types.join(", ")
        );
        source
    }
}

const INLINE: &str = "__device__ __forceinline__";
const DETAIL: &str = "::gpuarray::detail";

/// The hand-written device code.
fn library(variant: &Variant, tuning: Tuning, halves: bool, complex: bool, reduces: bool) -> String {
    let mut detail =
        Source::new([halves.then_some(DType::F16), complex.then_some(DType::ComplexF32)].into_iter().flatten());
    let (index, unsigned) = if variant.wide { ("i64", "u64") } else { ("i32", "u32") };
    let (rank, Tuning { threads, unroll }) = (variant.rank, tuning);
    detail.push(&format!(
        "typedef {index} Index;\ntypedef {unsigned} Unsigned;\nconstexpr int RANK = {rank}, THREADS = {threads}, UNROLL = {unroll};\n"
    ));
    detail.push(include_str!("../codegen/device/space.cuh"));
    detail.push(include_str!("device/describe.cuh"));
    detail.push(include_str!("device/walk.cuh"));
    if reduces {
        detail.push(include_str!("device/reduce.cuh"));
    }
    if complex {
        // Naming a namespace brings in its header.
        detail.push("// cx:: serves gpuarray::complex.\n");
    }
    let only_if = |wanted, code| if wanted { code } else { "" };
    format!(
        "{}\nnamespace gpuarray {{\nnamespace detail {{\n{}}}\n{}{}}}\n#undef DEVICE\n",
        include_str!("device/declarations.cuh"),
        detail.finish(),
        only_if(halves, include_str!("device/halves.cuh")),
        only_if(complex, include_str!("device/complex.cuh")),
    )
}
