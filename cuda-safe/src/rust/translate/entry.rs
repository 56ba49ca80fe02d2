//! The `__global__` function round a kernel's body, and the layout of its parameters.

use super::Program;
use super::declarations::unique;
use super::statement::joined;
use crate::rust::tree::{Definition, Pattern};
use crate::rust::types::Type;
use crate::{Error, Result};

/// What every device takes.
const MAX_PARAMETER_BYTES: usize = 4096;

/// A translated kernel. It takes one struct, whose members all start at a word of 8 bytes.
pub(in crate::rust) struct Kernel {
    pub(in crate::rust) name: &'static str,
    pub(in crate::rust) source: String,
    pub(in crate::rust) entry: String,
    pub(in crate::rust) parameters: Vec<Parameter>,
    pub(in crate::rust) words: usize,
    pub(in crate::rust) can_fail: bool,
}

pub(in crate::rust) struct Parameter {
    /// Where it starts. The address of an array's flag is in the word before.
    pub(in crate::rust) word: usize,
    /// For an array, its number of axes unless it is a slice, and whether it is written.
    pub(in crate::rust) array: Option<(Option<usize>, bool)>,
    /// Of the value, or of an array's element.
    pub(in crate::rust) size: usize,
    pub(in crate::rust) alignment: usize,
}

/// `declared` are the parameters in the kernel's Rust type.
pub(in crate::rust) fn kernel(definition: Definition, declared: &[Type]) -> Result<Kernel> {
    let name = definition.source.name;
    let refuse = |problem: String| Err(Error::unsupported(format!("kernel `{name}`: {problem}")));
    if definition.parameters != declared || definition.output != Type::UNIT {
        return refuse("its type does not match its definition".into());
    }
    let mut program = Program { kernel: Some(format!("kernel `{name}`")), ..Program::default() };
    let entry = program.global(&format!("{name}_kernel"));
    let races: Vec<bool> = declared.iter().map(|ty| matches!(ty.referent(), Some((true, _)))).collect();
    let body = program.translate(&definition, &races, true)?;

    let mut members = String::from("    Flag* flag;\n    u64 inherits;\n");
    let (mut parameters, mut words, mut names) = (Vec::new(), 2, Vec::<String>::new());
    let (mut inputs, mut outputs) = (Vec::new(), vec!["p.flag".to_string()]);
    for (ty, pattern) in declared.iter().zip(definition.source.parameters) {
        let rust_name = if let Pattern::Bind(name, ..) = pattern { name } else { "argument" };
        let member = unique(rust_name, |candidate| names.iter().any(|name| name == candidate));
        let (array, element) = match ty {
            Type::Slice(writes, element) => (Some((None, *writes)), &**element),
            Type::Strided(writes, element, axes) => (Some((Some(*axes), *writes)), &**element),
            _ if ty.is_plain() => (None, ty),
            _ => return refuse(format!("parameter `{rust_name}` is a reference: pass it by value, or as a slice")),
        };
        if let Some((_, writes)) = array {
            members += &format!("    Flag* {member}flag;\n");
            inputs.push(format!("        inherit(fault, p.{member}flag);\n"));
            outputs.extend(writes.then(|| format!("p.{member}flag")));
            words += 1;
        }
        members += &format!("    alignas(8) {} {member};\n", program.c_type(ty));
        let (size, alignment) = element.layout();
        parameters.push(Parameter { word: words, array, size, alignment });
        words += ty.layout().0.div_ceil(8);
        names.push(member);
    }
    if 8 * words > MAX_PARAMETER_BYTES {
        return refuse(format!(
            "its parameters take {} bytes, over the limit of {MAX_PARAMETER_BYTES}: pass a slice",
            8 * words
        ));
    }

    let mut settings = format!("#define RUST_KERNEL\n#define RUST_FLAGS {}\n", outputs.len());
    let (inherit, outputs) = (inputs.concat(), joined(outputs));
    let fault = body.can_fail.then(|| "fault".to_string());
    let arguments = joined(fault.into_iter().chain(names.iter().map(|name| format!("p.{name}"))));
    let (bytes, body_name) = (8 * words, &body.name);
    program.declarations.push(format!(
        "struct Parameters {{\n{members}}};\n\
         static_assert(sizeof(Parameters) == {bytes}, \"the host fills this struct\");\n\n\
         extern \"C\" __global__ void {entry}(const Parameters p) {{\n    \
             Fault fault = {{{{{{{outputs}}}}}, false}};\n    \
             {body_name}({arguments});\n    \
             if (p.inherits) {{\n{inherit}    }}\n\
         }}\n"
    ));
    if !program.floats_steer {
        settings += "#define RUST_FLOATS_ARE_ONLY_DATA
";
    }
    let (headers, code) = program.finish("kernel");
    let source = format!("{settings}\n{}\n{code}", headers.join("\n"));
    Ok(Kernel { name, source, entry, parameters, words, can_fail: body.can_fail })
}
