//! The generated half of a kernel over pairs: what each side puts in a tile, and the folds of one pair.

use super::body::{Body, Known};
use super::scope::Scope;
use crate::dtype::DType;
use crate::expr::{reducer, table};
use crate::plan::{Id, Kind, Pairs};
use std::fmt::Write;

impl Body<'_> {
    /// `Side0`, `Side1` and `Folds`. The results of the folds are the members `f0`, `f1` and so on of `Given`.
    pub(super) fn pairs(&mut self, pairs: &Pairs) -> String {
        let (values, mut code, mut known) = (&self.kernel.values, String::new(), Known::default());
        for (number, side) in pairs.sides.iter().enumerate() {
            let alignment = side.iter().map(|&id| values[id].dtype.size()).sum::<usize>().next_power_of_two();
            let member = |(n, &id): (usize, &Id)| format!("{} s{n}; ", values[id].dtype.name());
            let members: String = side.iter().enumerate().map(member).collect();
            known.extend(side.iter().enumerate().map(|(n, &id)| (id, format!("side{number}.s{n}"))));
            let mut scope = Scope::new(self, Known::default());
            let term = scope.open(pairs.term);
            let loaded = scope.values(side);
            let _ = writeln!(
                code,
                "struct alignas({alignment}) Side{number} {{
    {members}
    static DEVICE Side{number} load(const Params& p, const Index* at, Index {term}) {{
        constexpr int k = 0;
{}        return {{{loaded}}};
    }}
}};
",
                scope.code
            );
        }

        let (mut members, mut identities, mut results) = (String::new(), Vec::new(), String::new());
        let mut scope = Scope::new(self, known);
        for (n, &fold) in pairs.folds.iter().enumerate() {
            let (Kind::Fold { reducer, .. }, operands) = (&values[fold].kind, &values[fold].operands) else {
                unreachable!("these are folds")
            };
            let name = scope.body.reducer_type(reducer, operands[0]);
            let _ = write!(members, "{name}::State f{n}; ");
            let _ = write!(results, "given.f{n} = {name}::result(f{n}); ");
            identities.push(format!("{name}::identity()"));
            // A sum's last bits depend on its order anyway, so its products may be contracted into it.
            let (term, is_real) = (&values[operands[0]], matches!(values[fold].dtype, DType::F32 | DType::F64));
            let is_product = [&table::MULTIPLY, &table::SQUARE].map(Kind::Apply).contains(&term.kind);
            let next = if *reducer == &reducer::SUM && is_real && is_product {
                format!("fma({}, f{n})", scope.values(&[term.operands[0], term.operands[term.operands.len() - 1]]))
            } else {
                let merge = if reducer.finds_position { "append" } else { "merge" };
                format!("{name}::{merge}(f{n}, {name}::lift({}))", scope.values(operands))
            };
            scope.line(&format!("f{n} = {next};"));
        }
        let (statements, identities) = (scope.code, identities.join(", "));
        code + &format!(
            "struct Folds {{
    {members}
    static DEVICE Folds identity() {{ return {{{identities}}}; }}
    DEVICE Given results() const {{ Given given; {results}return given; }}

    DEVICE void append(const Params& p, const Index* at, const Side0& side0, const Side1& side1) {{
        constexpr int k = 0;
{statements}    }}
}};

"
        )
    }
}
