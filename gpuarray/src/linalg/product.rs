//! Products of whole matrices, as a step of a plan.

use super::cublas::Cublas;
use super::gemm::{self, Gemm};
use super::problem::Problem;
use super::{Matmul, built_in};
use crate::dispatch::{Callee, Callout, DeviceFacts, Located};
use crate::dtype::DType;
use crate::expr::{Dense, Recorder, Spaced, StridedAlgorithm};
use crate::{Error, Result};
use cuda_safe::Context;
use std::sync::Arc;

/// Both operands have two axes or more.
#[derive(Debug, Hash)]
pub(super) struct Product {
    pub(super) method: Matmul,
    /// Finds the cuBLAS for a device, if there is one.
    pub(super) library: fn(DeviceFacts) -> Result<Option<&'static Cublas>>,
}

impl Product {
    fn cublas(&self, facts: DeviceFacts, dtype: DType) -> Result<Option<&'static Cublas>> {
        if self.method != Matmul::BuiltIn && gemm::takes_dtype(facts, dtype) { (self.library)(facts) } else { Ok(None) }
    }
}

impl StridedAlgorithm for Product {
    /// Our kernels read anything. A copy costs less than doing without cuBLAS.
    fn accepts(&self, facts: DeviceFacts, _: usize, operand: &Spaced) -> bool {
        !matches!(self.cublas(facts, operand.dtype), Ok(Some(_))) || !gemm::needs_copy(operand)
    }

    fn record_strided(&self, plan: &mut dyn Recorder, operands: &[Spaced], result: &Dense) {
        let problem = Problem::new(&operands[0], &operands[1], result);
        match self.cublas(plan.facts(), result.dtype) {
            Ok(library) => match library.and_then(|library| Gemm::new(library, &problem, self.method)) {
                Some(gemm) => gemm.record(plan, &problem),
                None => built_in::record(plan, &problem),
            },
            Err(error) => plan.call_out(Callout {
                name: format!("an error ({error})"),
                reads: Vec::new(),
                writes: vec![result.pointer],
                callee: Arc::new(Failure(error)),
            }),
        }
    }
}

/// A cuBLAS that is installed but broken is reported, since doing without it is slow.
#[derive(Debug)]
struct Failure(Error);

impl Callee for Failure {
    unsafe fn call(&self, _: &Context, _: &[Located<'_>], _: &[Located<'_>]) -> Result<()> {
        Err(Error::library(format!("matmul: `Matmul::BuiltIn` works without cuBLAS. {}", self.0)))
    }
}
