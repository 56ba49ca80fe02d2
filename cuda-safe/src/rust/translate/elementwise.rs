//! A device function on its own, for a kernel that `gpuarray` generates to call for each element.

use super::Program;
use super::function::Signature;
use super::statement::joined;
use crate::rust::tree::{Callee, Target};
use crate::rust::types::Type;
use crate::{Error, Result};

/// A device function in C.
#[derive(Debug)]
pub struct Translation {
    /// The function's name in Rust.
    pub name: &'static str,
    /// What `code` needs before it. Each has an include guard.
    pub headers: Vec<&'static str>,
    /// The function and all that it calls.
    pub code: String,
    /// `entry<R>(flag, operands..)` calls it on the bits of the operands, and gives those of the result as an `R`. After
    /// a fault it gives zeros, and has set the three words at `flag`.
    pub entry: String,
    /// Without this, the flag may be null.
    pub can_fail: bool,
    /// One for each parameter.
    pub inputs: Vec<Input>,
    /// The size of the result.
    pub size: usize,
    /// If that is a tuple, the offset and the size of each part.
    pub parts: Vec<(usize, usize)>,
}

/// How a parameter is passed to [`Translation::entry`].
#[derive(Clone, Copy, Debug)]
pub struct Input {
    /// For an array in row-major order, how many extents follow its address. A slice has one: its length.
    pub extents: Option<usize>,
    /// Whether it is a slice.
    pub is_flat: bool,
    /// The size and the alignment of the value, or of the array's elements.
    pub layout: (usize, usize),
}

/// Translates a function whose references point to memory that nothing writes meanwhile. Only `for_elements` gives it an
/// entry, and refuses what has no meaning for one element of an array.
pub fn function(callee: Callee, for_elements: bool) -> Result<Translation> {
    let Target::Function(id, define) = callee.0 else { return Err(Error::argument("that is no device function")) };
    let (mut program, definition) = (Program::default(), define());
    let name = definition.source.name;
    let signature = program.instance(id, define, vec![false; definition.parameters.len()])?;
    let inputs = if for_elements { program.entry_for_elements(name, &signature)? } else { Vec::new() };

    let mut end = 0usize;
    let place = |(_, part): (String, Type)| {
        let (size, alignment) = part.layout();
        end = end.next_multiple_of(alignment) + size;
        (end - size, size)
    };
    let parts = signature.output.fields().into_iter().map(place).collect();
    // Two functions in one kernel have their own namespaces, unless they are the same in every way.
    let identity = format!("{:?}{:?}", program.declarations, program.sites);
    let namespace = format!("{}{:x}", signature.name, xxhash_rust::xxh3::xxh3_64(identity.as_bytes()));
    let (entry, (headers, code)) = (format!("rust::{namespace}::entry"), program.finish(&namespace));
    let Signature { can_fail, output, .. } = signature;
    Ok(Translation { name, headers, code, entry, can_fail, inputs, size: output.layout().0, parts })
}

impl Program {
    fn entry_for_elements(&mut self, name: &str, signature: &Signature) -> Result<Vec<Input>> {
        if self.uses_threads {
            let problem = "prints or uses `thread::`, so only a kernel can call it";
            return Err(Error::unsupported(format!("apply: `{name}` {problem}")));
        }
        let (mut inputs, mut arguments, mut operands) = (Vec::new(), Vec::new(), 0);
        arguments.extend(signature.can_fail.then(|| "fault".to_string()));
        for ty in &signature.parameters {
            let (element, extents) = match ty {
                Type::Slice(false, element) => (&**element, Some(1)),
                Type::Strided(false, element, axes) => (&**element, Some(*axes)),
                _ if ty.is_plain() => (ty, None),
                _ => return Err(Error::unsupported(format!("apply: `{name}` takes a reference other than `&[T]`"))),
            };
            let (c_type, c_element, is_flat) = (self.c_type(ty), self.c_type(element), matches!(ty, Type::Slice(..)));
            let shape: Vec<String> =
                (1..=extents.unwrap_or(0)).map(|axis| format!("u64(a{})", operands + axis)).collect();
            let stride = |axis: usize| shape[axis + 1..].iter().fold("1".into(), |all, next| format!("{all} * {next}"));
            let (data, strides) =
                (format!("(const {c_element}*)a{operands}"), (0..shape.len()).map::<String, _>(stride));
            arguments.push(match extents {
                None => format!("from_bits<{c_type}>(a{operands})"),
                Some(_) if is_flat => format!("{c_type}{{{data}, {}}}", shape[0]),
                Some(_) => format!("{c_type}{{{data}, {{{{{}}}}}, {{{{{}}}}}}}", joined(&shape), joined(strides)),
            });
            operands += 1 + shape.len();
            inputs.push(Input { extents, is_flat, layout: element.layout() });
        }
        let types: String = (0..operands).map(|number| format!(", class A{number}")).collect();
        let parameters: String = (0..operands).map(|number| format!(", A{number} a{number}")).collect();
        let fault = if signature.can_fail { "    Fault fault = {{{(Flag*)flag}}, false};\n" } else { "" };
        self.declarations.push(format!(
            "template <class R{types}>\nDEVICE R entry(void* flag{parameters}) {{\n{fault}    return from_bits<R>({}({}));\n}}\n",
            signature.name,
            joined(arguments)
        ));
        Ok(inputs)
    }
}
