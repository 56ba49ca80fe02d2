//! Several terms as the outputs of one node, which the planner sees through.

use super::{Algorithm, Backward, Call, ExprOp, Recorder, Term};
use crate::dtype::DType;
use crate::layout::Shape;
use crate::{Error, Result};
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

/// As [`Algorithm::gradient`].
pub(crate) type Rule = Arc<dyn Fn(&Backward<'_>) -> Result<Vec<Option<Term>>> + Send + Sync>;

/// Its first operands are its outputs.
struct Bundle {
    outputs: Vec<(DType, Shape)>,
    purpose: Purpose,
}

enum Purpose {
    /// It is unpacked before anything else sees it.
    Carrier,
    Gradient(Rule),
    /// See [`Algorithm::supersedes`].
    Superseding,
}

impl Algorithm for Bundle {
    fn name(&self) -> &str {
        "custom_gradient"
    }

    fn record(&self, _: &mut dyn Recorder, _: &Call) -> Result<()> {
        unreachable!("the planner sees through it")
    }

    fn outputs(&self) -> Vec<(DType, Shape)> {
        self.outputs.clone()
    }

    fn is_transparent(&self) -> bool {
        true
    }

    fn supersedes(&self) -> bool {
        matches!(self.purpose, Purpose::Superseding)
    }

    fn gradient(&self, step: &Backward<'_>) -> Result<Vec<Option<Term>>> {
        let (values, Purpose::Gradient(rule)) = (self.outputs.len(), &self.purpose) else {
            return Ok(step.cotangents.to_vec());
        };
        if step.wanted[..values].contains(&true) {
            return Err(Error::argument(
                "custom_gradient: its values depend on a variable that is not among its inputs, so its rule cannot cover that",
            ));
        }
        let (wanted, is_variable) = (&step.wanted[values..], &step.is_variable[values..]);
        let inner = Backward { operands: &step.operands[values..], wanted, is_variable, ..*step };
        Ok([vec![None; values], rule(&inner)?].concat())
    }
}

/// No plan depends on the rule.
impl Hash for Bundle {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.supersedes().hash(state);
    }
}

impl fmt::Debug for Bundle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Bundle")
    }
}

fn bundle(operands: Vec<Term>, values: usize, purpose: Purpose) -> Result<Term> {
    let outputs = operands[..values].iter().map(|value| Ok((value.dtype(), Shape::from_slice(value.shape()?))));
    let outputs = outputs.collect::<Result<_>>()?;
    Ok(Term::node(ExprOp::algorithm(Bundle { outputs, purpose }), DType::Bool, &[], operands))
}

/// What `pick` makes of the bundle and each of its values.
fn unbundled(bundle: &Term, dtypes: &[DType], pick: fn(&Term, usize, &Term) -> Result<Term>) -> Vec<Term> {
    let part = |(number, &dtype): (usize, &DType)| {
        Term::shaped(dtype, [bundle.clone()], move |[bundle]| match &bundle {
            Term::Node(node) => pick(&bundle, number, &node.operands[number]),
            _ => Ok(bundle),
        })
    };
    dtypes.iter().enumerate().map(part).collect()
}

impl Term {
    /// [`shaped_all`](Self::shaped_all) for a rule that gives a term for each of `dtypes`. It runs once for all of them.
    #[track_caller]
    pub(crate) fn shaped_several(
        dtypes: &[DType],
        operands: Vec<Self>,
        rule: impl Fn(Vec<Self>) -> Result<Vec<Self>> + Send + Sync + 'static,
    ) -> Vec<Self> {
        let values = dtypes.len();
        let all =
            Self::shaped_all(DType::Bool, operands, move |operands| bundle(rule(operands)?, values, Purpose::Carrier));
        unbundled(&all, dtypes, |_, _, value| Ok(value.clone()))
    }

    /// `values`, which come from the call `longer`. Where they are evaluated, that also gives the outputs of `shorter`.
    pub(crate) fn superseding(values: Vec<Self>, shorter: &Self, longer: &Self) -> Result<Vec<Self>> {
        let operands = [&values[..], &[shorter.clone(), longer.clone()]].concat();
        Ok(bundle(operands, values.len(), Purpose::Superseding)?.all_outputs())
    }

    /// `values`, with `rule` for their gradient in `inputs`. They must read those only through `stop_gradient`.
    #[track_caller]
    pub(crate) fn with_rule(values: Vec<Self>, inputs: &[Self], rule: Rule) -> Vec<Self> {
        let mut operands = values;
        let dtypes: Vec<DType> = operands.iter().map(Self::dtype).collect();
        let values = dtypes.len();
        operands.extend_from_slice(inputs);
        let all = Self::shaped_all(DType::Bool, operands, move |operands| {
            bundle(operands, values, Purpose::Gradient(rule.clone()))
        });
        unbundled(&all, &dtypes, |bundle, number, value| {
            Ok(Self::node(ExprOp::Output(number), value.dtype(), value.shape()?, [bundle.clone()]))
        })
    }
}
