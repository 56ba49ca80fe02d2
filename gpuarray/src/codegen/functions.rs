//! Rows of the operation table as device functions, one for each combination of dtypes that a kernel uses.

use crate::dtype::DType;
use crate::expr::{Operation, table};
use cuda_safe::__rust::Translation;
use std::fmt::Write;

#[derive(Default)]
pub(super) struct Functions {
    names: Vec<String>,
    code: String,
}

impl Functions {
    pub(super) fn code(&self) -> &str {
        &self.code
    }

    pub(super) fn operation(&mut self, operation: &Operation, operands: &[DType], result: DType) -> String {
        let code = operation.code_for(operands[0]).expect("trait bounds admit only dtypes that the table has code for");
        self.define(operation.name, code, operation.moves_bits, operands, result)
    }

    /// A `#[device]` function, after those of its headers that are new.
    pub(super) fn include(&mut self, function: &Translation) {
        for part in function.headers.iter().copied().chain([&*function.code]) {
            if !self.code.contains(part) {
                self.code += part;
            }
        }
    }

    pub(super) fn cast(&mut self, from: DType, to: DType) -> String {
        self.define("cast", table::cast_code(from, to), false, &[from], to)
    }

    /// Returns the function's name.
    fn define(&mut self, name: &str, code: &str, moves_bits: bool, operands: &[DType], result: DType) -> String {
        let mut dtypes: Vec<String> = operands.iter().chain([&result]).map(|dtype| dtype.name()).collect();
        dtypes.dedup();
        let name = format!("{name}_{}", dtypes.join("_"));
        if self.names.contains(&name) {
            return name;
        }
        let (mut parameters, mut body) = (Vec::new(), String::new());
        for (&dtype, letter) in operands.iter().zip('a'..) {
            if moves_bits || dtype.widened() == dtype {
                parameters.push(format!("{} {letter}", dtype.name()));
            } else {
                parameters.push(format!("{} half_{letter}", dtype.name()));
                let _ = writeln!(body, "    const f32 {letter} = widen(half_{letter});");
            }
        }
        if code.contains('T') {
            let _ = writeln!(body, "    typedef {} T;", operands[0].widened().name());
        }
        let (result, parameters) = (result.name(), parameters.join(", "));
        let _ = writeln!(
            self.code,
            "DEVICE {result} {name}({parameters}) {{\n{body}    typedef {result} R;\n    return R({code});\n}}"
        );
        self.names.push(name.clone());
        name
    }
}
