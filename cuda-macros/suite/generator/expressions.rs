//! Random expressions of a given type. They avoid only what Rust leaves open: the bits of a NaN, the sign of the least of
//! two zeros, and the math library.

use super::{FLOATS, Generator, INTEGERS, Type};

fn is_signed(ty: Type) -> bool {
    ty.starts_with('i')
}

fn bits(ty: Type) -> u32 {
    ty[1..].parse().unwrap_or(64)
}

pub(crate) fn is_primitive(ty: Type) -> bool {
    INTEGERS.contains(&ty) || FLOATS.contains(&ty) || ty == "bool"
}

impl Generator {
    /// A literal with no suffix, often at an edge of the type.
    pub(crate) fn bare_literal(&mut self, ty: Type) -> String {
        if FLOATS.contains(&ty) {
            return self
                .word("0.0 -0.0 1.0 -1.5 0.1 2.5 1e-40 3e9 -2147483648.0 1.8446744e19 255.5 16777217.0 3e38")
                .into();
        }
        let (least, greatest) = match is_signed(ty) {
            true => (-1i128 << (bits(ty) - 1), (1 << (bits(ty) - 1)) - 1),
            false => (0, (1 << bits(ty)) - 1),
        };
        let (any, small) = (self.random.i128(least..=greatest), self.random.i128(least.max(-9)..70));
        self.pick(&[least, greatest, any, any, small, small, small, 1]).to_string()
    }

    fn leaf(&mut self, ty: Type) -> String {
        let visible = |&(at, name): &(usize, &str)| self.scope[at + 1..].iter().all(|later| later.name != name);
        let of_type = self.scope.iter().enumerate().filter(|(_, variable)| variable.ty == ty);
        let names: Vec<&str> =
            of_type.map(|(at, variable)| (at, variable.name)).filter(visible).map(|(_, name)| name).collect();
        if !names.is_empty() && !self.one_in(4) {
            // Operators of the other types borrow their operands, which a later one might assign to.
            let name = self.pick(&names);
            return if is_primitive(ty) { name.into() } else { format!("({{ {name} }})") };
        }
        let (input, shift) = (self.word("a b state"), self.random.u32(..64));
        match ty {
            "bool" => format!("({input} >> {shift} & 1 == 1)"),
            "f16" | "bf16" => format!("{ty}::from_f32({})", self.leaf("f32")),
            "Complex<f32>" | "Complex<f64>" => {
                format!("Complex::new({}, {})", self.leaf(&ty[8..11]), self.leaf(&ty[8..11]))
            }
            _ if self.one_in(4) => format!("({}{ty})", self.bare_literal(ty)),
            _ if self.one_in(12) => format!("{ty}::{}", self.word("MIN MAX")),
            "f32" | "f64" if self.one_in(12) => format!("{ty}::{}", self.word("NAN INFINITY NEG_INFINITY EPSILON")),
            "f32" if self.one_in(4) => format!("tidy(f32::from_bits({input} as u32))"),
            "f64" if self.one_in(4) => format!("tidy(f64::from_bits({input}))"),
            "f32" | "f64" => format!("(({input} as i64 >> {shift}) as {ty} / 7.0)"),
            _ => format!("(({input} >> {}) as {ty})", self.pick(&[0, 0, shift])),
        }
    }

    pub(crate) fn expression(&mut self, ty: Type, depth: u32) -> String {
        let Some(depth) = depth.checked_sub(1) else { return self.leaf(ty) };
        match self.random.u32(..24) {
            0 => format!(
                "(if {} {{ {} }} else {{ {} }})",
                self.expression("bool", depth),
                self.expression(ty, depth),
                self.expression(ty, depth)
            ),
            1 => {
                let (subject, guard) = (self.pick(INTEGERS), self.expression("bool", 0));
                let (value, [a, b, c, d]) = (self.expression(subject, depth), [(); 4].map(|()| self.expression(ty, 0)));
                format!(
                    "(match {value} % 12 {{ 0 | 7 => {a}, 1..=3 if {guard} => {b}, n @ 2..6 => {{ state ^= n as u64; {c} }} _ => {d} }})"
                )
            }
            2 => format!("({{ {} {} }})", self.assignment(depth), self.expression(ty, depth)),
            3 => format!("({}, {}).1", self.expression("u8", depth), self.expression(ty, depth)),
            4 => format!(
                "either({}, {}, {})",
                self.expression("bool", depth),
                self.expression(ty, depth),
                self.expression(ty, depth)
            ),
            5 => {
                let (label, test) = (self.label(), self.expression("bool", depth));
                format!(
                    "({label}: {{ if {test} {{ break {label} {}; }} {} }})",
                    self.expression(ty, depth),
                    self.expression(ty, 0)
                )
            }
            _ if INTEGERS.contains(&ty) => self.integer(ty, depth),
            _ if FLOATS.contains(&ty) => self.float(ty, depth),
            _ if ty == "bool" => self.condition(depth),
            _ if ty.ends_with("f16") => match self.random.u32(..4) {
                0 => format!("(-{})", self.expression(ty, depth)),
                1 => format!("{ty}::from_f32({})", self.expression("f32", depth)),
                _ => format!(
                    "({} {} {})",
                    self.expression(ty, depth),
                    self.word("+ - * / %"),
                    self.expression(ty, depth)
                ),
            },
            _ => {
                let (part, operator) = (&ty[8..11], self.word("+ - * /"));
                let (left, right) = self.pick(&[(ty, ty), (ty, ty), (ty, part), (part, ty)]);
                let method = self.pick(&["", "", "", ".conj()", ".inv()", ".powu(3)", ".powi(-2)", ".scale(0.5)"]);
                format!("({} {operator} {}){method}", self.expression(left, depth), self.expression(right, depth))
            }
        }
    }

    /// Seldom zero, so that most runs reach their end.
    fn divisor(&mut self, ty: Type, depth: u32) -> String {
        let value = self.expression(ty, depth);
        if self.one_in(12) { value } else { format!("({value} | 1)") }
    }

    /// Seldom out of range.
    pub(crate) fn index(&mut self, len: &str, depth: u32) -> String {
        let value = self.expression("usize", depth);
        if self.one_in(25) { format!("{value} % ({len} + 1)") } else { format!("{value} % {len}") }
    }

    fn integer(&mut self, ty: Type, depth: u32) -> String {
        let (first, other) = (self.expression(ty, depth), self.pick(INTEGERS));
        match self.random.u32(..22) {
            0..3 => format!("({first} {} {})", self.word("+ - * & | ^"), self.expression(ty, depth)),
            3 => format!("({first} {} {})", self.word("+ - * & | ^"), self.bare_literal(ty)),
            4 => format!("({first} {} {})", self.word("/ %"), self.divisor(ty, depth)),
            5 => format!("({first} {} {})", self.word("<< >>"), self.expression(other, depth)),
            6 => format!("({}{first})", if is_signed(ty) { self.word("- !") } else { "!" }),
            7 | 8 => {
                let from = self.pick(&[other, other, "f32", "f64", "bool"]);
                format!("({} as {ty})", self.expression(from, depth))
            }
            9 | 10 => {
                let method = self.word(
                    "min max wrapping_add wrapping_sub wrapping_mul saturating_add saturating_sub saturating_mul",
                );
                format!("{first}.{method}({})", self.expression(ty, depth))
            }
            11 => {
                let signed = "div_euclid rem_euclid wrapping_div wrapping_rem";
                let method =
                    self.word(if is_signed(ty) { signed } else { "div_euclid rem_euclid div_ceil next_multiple_of" });
                format!("{first}.{method}({})", self.divisor(ty, depth))
            }
            12 => {
                let method = self.word("pow wrapping_pow rotate_left rotate_right wrapping_shl wrapping_shr");
                format!("{first}.{method}({})", self.expression("u32", depth))
            }
            13 => {
                let signed = "abs wrapping_abs signum reverse_bits swap_bytes wrapping_neg";
                format!(
                    "{first}.{}()",
                    self.word(if is_signed(ty) {
                        signed
                    } else {
                        "next_power_of_two isqrt reverse_bits swap_bytes wrapping_neg"
                    })
                )
            }
            14 => {
                let method =
                    self.word("count_ones count_zeros leading_zeros trailing_zeros leading_ones trailing_ones");
                format!("({}.{method}() as {ty})", self.expression(other, depth))
            }
            15 => format!("({}.abs_diff({}) as {ty})", self.expression(other, depth), self.expression(other, depth)),
            16 => format!("{first}.clamp({}.min(50), {}.max(45))", self.expression(ty, 0), self.expression(ty, 0)),
            17 => format!("(cells[{}] as {ty})", self.index("5", depth)),
            18 => format!("(data[1..][{}] as {ty})", self.index("(data.len() - 1)", depth)),
            19 => format!("(pair.{} as {ty})", self.word("small large")),
            20 => format!("({first} ^ advance(&mut state) as {ty})"),
            _ => format!("({first}.max(1).ilog2() as {ty})"),
        }
    }

    fn float(&mut self, ty: Type, depth: u32) -> String {
        let first = self.expression(ty, depth);
        match self.random.u32(..14) {
            0..3 => format!("({first} {} {})", self.word("+ - * / %"), self.expression(ty, depth)),
            3 => format!("({first} * {} + {})", self.bare_literal(ty), self.expression(ty, depth)),
            4 => format!("(-{first})"),
            5 | 6 => {
                let other = self.pick(INTEGERS);
                let from = self.pick(&[other, other, "f32", "f64"]);
                format!("({} as {ty})", self.expression(from, depth))
            }
            7 | 8 => {
                let methods =
                    "abs signum floor ceil round round_ties_even trunc fract recip sqrt to_degrees to_radians";
                format!("{first}.{}()", self.word(methods))
            }
            9 => format!("({first}.{}({}) + 0.0)", self.word("min max"), self.expression(ty, depth)),
            10 => {
                format!("{first}.{}(tidy({}))", self.word("copysign div_euclid rem_euclid"), self.expression(ty, depth))
            }
            11 => format!(
                "{first}.mul_add({}, {}).clamp(-1e30, 1e30)",
                self.expression(ty, depth),
                self.expression(ty, depth)
            ),
            12 => {
                let half = self.word("f16 bf16");
                format!("{}.to_{ty}()", self.expression(half, depth))
            }
            _ => {
                let complex = if ty == "f32" { "Complex<f32>" } else { "Complex<f64>" };
                format!("{}.{}", self.expression(complex, depth), self.word("re im norm_sqr() l1_norm()"))
            }
        }
    }

    fn condition(&mut self, depth: u32) -> String {
        let (ty, integer, float) = (self.any_type(), self.pick(INTEGERS), self.pick(FLOATS));
        match self.random.u32(..10) {
            0..3 => format!(
                "({} {} {})",
                self.expression("bool", depth),
                self.word("&& || && || & | ^"),
                self.expression("bool", depth)
            ),
            3 => format!("(!{})", self.expression("bool", depth)),
            4 => {
                let method = self.word("overflowing_add overflowing_sub overflowing_mul");
                format!("{}.{method}({}).1", self.expression(integer, depth), self.expression(integer, depth))
            }
            5 => format!("{}.{}()", self.expression(float, depth), self.word("is_nan is_infinite is_finite is_normal")),
            _ => {
                let operator = self.word(if ty.starts_with("Complex") { "== !=" } else { "== != < <= > >=" });
                format!("({} {operator} {})", self.expression(ty, depth), self.expression(ty, depth))
            }
        }
    }
}
