//! Products of whole matrices, as a step of a plan.

use super::cublas::Cublas;
use super::gemm::{self, Gemm};
use super::problem::Problem;
use super::{Matmul, built_in, lt};
use crate::dispatch::DeviceFacts;
use crate::dtype::{DType, class};
use crate::expr::{Algorithm, Backward, Call, Epilogue, Factor, Recorder, Role, Tensor, Term};
use crate::layout::{MAX_RANK, Shape, count};
use crate::{Error, Result};

/// A product with a length up to `THIN` fills little of a tile. Up to `SMALL_WORK` multiplications, a GPU does it as a
/// reduction in less time than the host takes to call cuBLAS.
const THIN: usize = 16;
const SMALL_WORK: usize = 1 << 21;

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

impl Algorithm for Product {
    fn name(&self) -> &str {
        "matmul"
    }

    fn record(&self, plan: &mut dyn Recorder, call: &Call) -> Result<()> {
        let problem = Problem::new(call);
        // A cuBLAS that is installed but broken is reported, since doing without it is slow.
        let library = self.cublas(plan.facts(), problem.dtype);
        let library = library
            .map_err(|error| Error::library(format!("matmul: `Matmul::BuiltIn` works without cuBLAS. {error}")))?;
        match library.and_then(|library| Gemm::new(library, &problem, self.method)) {
            Some(gemm) => {
                gemm.record(plan, &problem);
                if problem.epilogue.relu {
                    built_in::repair(plan, &problem);
                }
            }
            None => built_in::record(plan, &problem),
        }
        Ok(())
    }

    /// Our kernels read anything. A copy costs less than doing without cuBLAS.
    fn accepts(&self, facts: DeviceFacts, role: Role<'_>, array: &Tensor) -> bool {
        let is_ours = || !matches!(self.cublas(facts, array.dtype), Ok(Some(_)));
        match role {
            Role::Operand(0, [_, right]) if gemm::takes_many_calls(array, right) => is_ours(),
            Role::Operand(..) => is_ours() || !gemm::needs_copy(array),
            Role::Addend => is_ours() || gemm::is_bias(array) || gemm::is_row_major(array),
            Role::Result => gemm::is_row_major(array),
        }
    }

    fn fuses(&self, facts: DeviceFacts, shapes: &[Shape], dtype: DType, epilogue: &Epilogue, is_bias: bool) -> bool {
        let Ok(Some(library)) = self.cublas(facts, dtype) else {
            return dtype != DType::Bool && (!epilogue.relu || dtype.is(class::FLOAT));
        };
        let is_scale = epilogue.addend.is_none() && !epilogue.relu;
        let is_plain_bias = !is_bias || epilogue.addend == Some(Factor::default());
        let has_kernels = dtype.widened() == DType::F32 || !is_bias && !epilogue.relu;
        let (&[.., m, k], &[.., n]) = (&shapes[0][..], &shapes[1][..]) else { unreachable!("both are matrices") };
        // Matrices that share their right factor are one tall matrix.
        let [left_batch, right_batch] = [0, 1].map(|side| count(&shapes[side][..shapes[side].len() - 2]));
        let rows = m as f64 * if right_batch == 1 { left_batch as f64 } else { 1.0 };
        // A rectified result needs a look at the factors, which must be the smaller.
        let can_repair = epilogue.scale == Factor::default()
            && (is_bias || epilogue.addend.is_none())
            && (rows + n as f64) * k as f64 <= rows * n as f64;
        is_scale
            || is_plain_bias
                && has_kernels
                && m.min(n) > 1
                && (can_repair || !epilogue.relu)
                && lt::beside(library).is_some()
    }

    fn gradient(&self, step: &Backward<'_>) -> Result<Vec<Option<Term>>> {
        super::product_gradient::cotangents(step, self.method)
    }

    fn is_small_product(
        &self,
        facts: DeviceFacts,
        left: &[usize],
        right: &[usize],
        result: &[usize],
        dtype: DType,
    ) -> bool {
        let (&[.., m, k], &[.., n]) = (left, right) else { unreachable!("both are matrices") };
        facts.generation.is_some()
            && self.method == Matmul::Full
            && matches!(dtype, DType::F32 | DType::F64)
            && m.min(n).min(k) <= THIN
            && count(result).saturating_mul(k) <= SMALL_WORK
            && result.len() < MAX_RANK
    }

    fn independent_axis(&self, axis: usize, rank: usize) -> Option<&'static [usize]> {
        Some(match rank - axis {
            1 => &[1],
            2 => &[0],
            _ => &[0, 1],
        })
    }
}
