//! A condition on the data, whose failure travels with a result.

use super::KernelTemplate;
use crate::codegen::Source;
use crate::dispatch::{Arguments, Failure, Geometry};
use crate::dtype::DType;
use crate::expr::{Algorithm, Call, ExprOp, Recorder, Term};
use crate::{Expr, Result};

#[derive(Debug, Hash)]
struct Require(Failure);

impl Algorithm for Require {
    fn name(&self) -> &str {
        "check"
    }

    fn record(&self, plan: &mut dyn Recorder, call: &Call) -> Result<()> {
        let mut arguments = Arguments::default();
        arguments.read("const u8* holds", Some(call.operands[0].pointer));
        arguments.read("const i64* detail", call.operands.get(1).map(|detail| detail.pointer));
        arguments.write("i64* zero", Some(call.results[0].pointer));
        arguments.may_fail(self.0);
        let code = &[include_str!("require.cuh")];
        let kernel = KernelTemplate { entry: "require", source: Source::new([]), constants: &[], code };
        plan.dispatch(kernel.launch(Geometry::linear(1, 1), arguments));
        Ok(())
    }
}

/// A zero, which carries `failure` to whatever it is added to unless `holds`. `detail` is the failure's first word.
/// Neither has axes.
pub(crate) fn zero_if<'a>(holds: Expr<'a, bool>, failure: Failure, detail: Option<Expr<'a, i64>>) -> Expr<'a, i64> {
    let operands = [holds.term].into_iter().chain(detail.map(|detail| detail.term)).collect();
    Expr::new(Term::shaped_all(DType::I64, operands, move |operands| {
        Ok(Term::node(ExprOp::algorithm(Require(failure)), DType::I64, &[], operands))
    }))
}
