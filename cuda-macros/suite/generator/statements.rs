//! Random statements. Every value ends up mixed into `state`, which the function returns.

use super::expressions::is_primitive;
use super::{Generator, INTEGERS, NAMES, Type, Variable};

/// A statement that mixes a value into `state`.
fn mixed(value: &str, ty: Type) -> String {
    let float = |part: &str| format!("tidy({value}{part} as f64).to_bits()");
    let bits = match ty {
        "f32" | "f64" => float(""),
        "f16" | "bf16" => float(".to_f32()"),
        "Complex<f32>" | "Complex<f64>" => format!("{} ^ {} >> 1", float(".re"), float(".im")),
        _ => format!("{value} as u64"),
    };
    format!("state = mix(state, {bits});\n")
}

impl Generator {
    pub(crate) fn function(&mut self) -> String {
        let start = "let (mut state, mut cells) = (a ^ b << 1, [b as i32; 5]);\n\
                     let mut pair = Pair { large: a as i64, small: 3 };\n";
        let end = "for i in 0..5 { state = mix(state, cells[i] as u64); }\nmix(state, pair.large as u64 ^ pair.small as u64)\n";
        format!("{start}{}{end}", self.block(12, 2))
    }

    pub(crate) fn label(&mut self) -> String {
        self.labels += 1;
        format!("'l{}", self.labels)
    }

    fn block(&mut self, len: usize, depth: u32) -> String {
        let outer = self.scope.len();
        let mut text: String = (0..len).map(|_| self.statement(depth)).collect();
        while self.scope.len() > outer {
            let Variable { name, ty, .. } = self.scope.pop().expect("it is longer");
            text += &mixed(name, ty);
            self.scope.iter_mut().skip(outer).filter(|hidden| hidden.name == name).for_each(|hidden| hidden.ty = ty);
        }
        text
    }

    fn loop_body(&mut self, label: &str, depth: u32) -> String {
        self.loops.push(label.into());
        let body = self.block(3, depth);
        self.loops.pop();
        body
    }

    pub(crate) fn assignment(&mut self, depth: u32) -> String {
        let name = self.pick(NAMES);
        match self.scope.iter().rfind(|variable| variable.name == name) {
            Some(&Variable { ty, is_mutable: true, .. }) => {
                let operator = match ty {
                    _ if INTEGERS.contains(&ty) => self.word("= += -= *= ^= |= &= <<= >>="),
                    "bool" => self.word("= ^= |= &="),
                    _ => self.word("= += -= *= /="),
                };
                format!("{name} {operator} {};", self.expression(ty, if is_primitive(ty) { depth } else { 0 }))
            }
            _ => match self.random.u32(..5) {
                0 => format!(
                    "cells[{}] {} {};",
                    self.index("5", depth),
                    self.word("= += ^="),
                    self.expression("i32", depth)
                ),
                1 => format!("pair.small -= {};", self.expression("u8", depth)),
                2 => format!("pair = Pair {{ large: {}, ..pair }};", self.expression("i64", depth)),
                3 => format!("(cells[{}], cells[1], state) = (cells[1], cells[4], state + 1);", self.index("5", 0)),
                _ => format!("state += {};", self.expression("u64", depth)),
            },
        }
    }

    fn statement(&mut self, depth: u32) -> String {
        let inner = depth.saturating_sub(1);
        match self.random.u32(..if depth > 0 { 16 } else { 10 }) {
            0..5 => {
                let (name, ty, is_mutable) = (self.pick(NAMES), self.any_type(), !self.one_in(3));
                let (keyword, value) = (if is_mutable { "let mut" } else { "let" }, self.expression(ty, 3));
                self.scope.push(Variable { name, ty, is_mutable });
                let declaration = match self.random.u32(..6) {
                    0 => format!("{keyword} {name}: {ty} = {value};"),
                    1 => format!("let late; late = {value}; {keyword} {name} = late;"),
                    _ => format!("{keyword} {name} = {value};"),
                };
                format!("{declaration}\n{}", mixed(name, ty))
            }
            5..8 => self.assignment(2) + "\n",
            8 | 9 if !self.loops.is_empty() => {
                let label = self.loops[self.random.usize(..self.loops.len())].clone();
                let label = if self.one_in(3) { "" } else { &label };
                format!("if {} {{ {} {label}; }}\n", self.expression("bool", 1), self.word("break continue"))
            }
            8 => format!("if state % 29 == 0 {{ return {}; }}\n", self.expression("u64", 1)),
            9 => format!(
                "let value = {};\nscatter(&mut cells[{}..], value);\n",
                self.expression("i32", 1),
                self.random.u32(..4)
            ),
            10 | 11 => format!(
                "if {} {{\n{}}} else {{\n{}}}\n",
                self.expression("bool", 2),
                self.block(2, inner),
                self.block(2, inner)
            ),
            12..15 => {
                // A short range, often at an end of its type.
                let (ty, label, name) = (self.pick(INTEGERS), self.label(), self.pick(NAMES));
                let (edge, span) = (self.expression(ty, 0), self.random.u32(..9));
                let range = match self.random.u32(..3) {
                    0 => format!("{ty}::MAX - {span}..={ty}::MAX"),
                    1 => format!("{ty}::MIN..{ty}::MIN + (b % 9) as {ty}"),
                    _ => format!("edge{}edge.saturating_add({span})", self.word(".. ..=")),
                };
                // Only these are known to have an exact size, which `rev` needs after `step_by`.
                let is_exact = ["i8", "u8", "i16", "u16"].contains(&ty);
                let forms =
                    ["", "", ".rev()", ".step_by(3)", ".rev().step_by(1 + a as usize % 4)", ".step_by(usize::MAX)"];
                let adapters = if is_exact && self.one_in(3) { ".step_by(3).rev()" } else { self.pick(&forms) };
                self.scope.push(Variable { name, ty, is_mutable: false });
                let body = mixed(name, ty) + &self.loop_body(&label, inner);
                self.scope.pop();
                format!("let edge = {edge};\n{label}: for {name} in ({range}){adapters} {{\n{body}}}\n")
            }
            _ => {
                let label = self.label();
                let (fuel, test) = (format!("fuel{}", self.labels), self.expression("bool", 1));
                let head = match self.one_in(2) {
                    true => format!("while {fuel} < 5 && ({fuel} < 2 || {test}) {{ {fuel} += 1;"),
                    false => format!("loop {{ {fuel} += 1; if {fuel} > 4 {{ break; }}"),
                };
                format!("let mut {fuel} = 0;\n{label}: {head}\n{}}}\n", self.loop_body(&label, inner))
            }
        }
    }
}
