//! Terms whose shape is not known yet, because they depend on the inputs of a function.
//!
//! A symbol holds no operation of its own. It holds the code that would have built an ordinary term, and runs it once
//! its operands have shapes.

use super::Term;
use crate::dtype::DType;
use crate::{Error, Result};
use foldhash::HashMap;
use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::panic::Location;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock};

/// Builds a term from operands that have shapes. That term may be symbolic in its turn.
type Rule = Box<dyn Fn(&[Term]) -> Result<Term> + Send + Sync>;

pub(crate) struct Symbol {
    pub(crate) dtype: DType,
    /// None has failed.
    pub(crate) operands: Vec<Term>,
    pub(crate) origin: Origin,
}

pub(crate) enum Origin {
    Slot(Slot),
    Rule(Rule),
}

/// A value that each call of a function supplies.
#[derive(Clone, Copy, Default)]
pub(crate) struct Slot {
    /// Tells the function from all others.
    pub(crate) trace: u64,
    pub(crate) number: usize,
}

impl Slot {
    pub(crate) fn first_of_new_trace() -> Self {
        static TRACES: AtomicU64 = AtomicU64::new(0);
        Self { trace: TRACES.fetch_add(1, Ordering::Relaxed), number: 0 }
    }
}

/// What asking a symbol for its shape or its values gives.
pub(super) static UNBOUND: LazyLock<Error> = LazyLock::new(|| {
    Error::argument(
        "the expression is symbolic: it depends on an input of a `Function`, or on a draw made inside one, so it has a \
         shape and values only as part of a call. Return it from that function's closure; `with_shape` gives its shape",
    )
});

impl Term {
    pub(crate) fn slot(slot: Slot, dtype: DType) -> Self {
        Self::Symbolic(Arc::new(Symbol { dtype, operands: Vec::new(), origin: Origin::Slot(slot) }))
    }

    #[inline]
    pub(crate) fn is_symbolic(&self) -> bool {
        matches!(self, Self::Symbolic(_))
    }

    /// [`attempt`](Self::attempt) for a `rule` that needs the shapes of `operands`, and gives `dtype`. If one of them is
    /// symbolic, it runs when the function is called.
    #[inline]
    #[track_caller]
    pub(crate) fn shaped<const N: usize>(
        dtype: DType,
        operands: [Self; N],
        rule: impl Fn([Self; N]) -> Result<Self> + Send + Sync + 'static,
    ) -> Self {
        if operands.iter().any(Self::is_symbolic) {
            return Self::deferred(dtype, operands.into(), move |bound| {
                rule(std::array::from_fn(|k| bound[k].clone()))
            });
        }
        Self::attempt(|| rule(operands))
    }

    /// [`shaped`](Self::shaped) for any number of operands.
    #[track_caller]
    pub(crate) fn shaped_all(
        dtype: DType,
        operands: Vec<Self>,
        rule: impl Fn(Vec<Self>) -> Result<Self> + Send + Sync + 'static,
    ) -> Self {
        if operands.iter().any(Self::is_symbolic) {
            return Self::deferred(dtype, operands, move |bound| rule(bound.to_vec()));
        }
        Self::attempt(|| rule(operands))
    }

    /// [`shaped`](Self::shaped) for a rule that keeps the dtype and takes a list, which is copied only if it must wait.
    #[inline]
    #[track_caller]
    pub(crate) fn shaped_by<P: Clone + Send + Sync + 'static>(
        &self,
        list: &[P],
        rule: impl Fn(&Self, &[P]) -> Result<Self> + Send + Sync + 'static,
    ) -> Self {
        if self.is_symbolic() {
            let list = list.to_vec();
            return Self::deferred(self.dtype(), vec![self.clone()], move |bound| rule(&bound[0], &list));
        }
        Self::attempt(|| rule(self, list))
    }

    #[cold]
    #[track_caller]
    pub(super) fn deferred(
        dtype: DType,
        operands: Vec<Self>,
        rule: impl Fn(&[Self]) -> Result<Self> + Send + Sync + 'static,
    ) -> Self {
        let caller = Location::caller();
        let rule = move |bound: &[Self]| Ok(Self::carrying(rule(bound), caller));
        match operands.iter().find(|operand| matches!(operand, Self::Failed(_))) {
            Some(failed) => failed.clone(),
            None => Self::Symbolic(Arc::new(Symbol { dtype, operands, origin: Origin::Rule(Box::new(rule)) })),
        }
    }
}

/// Turns symbolic terms into ordinary ones, each symbol once.
pub(crate) struct Binder<F> {
    supply: F,
    /// By address. Holding the symbol keeps that from being used again.
    bound: HashMap<*const Symbol, (Arc<Symbol>, Term)>,
}

impl<F: Fn(Slot) -> Result<Term>> Binder<F> {
    pub(crate) fn new(supply: F) -> Self {
        Self { supply, bound: HashMap::default() }
    }

    /// `root` with a shape, or the first error on the way. It has a stack of its own, since a chain can be long.
    pub(crate) fn bind(&mut self, root: &Term) -> Result<Term> {
        // Each symbol, with what its rule built once that has run.
        let mut pending: Vec<(Arc<Symbol>, Option<Term>)> = self.unbound(root).into_iter().collect();
        while let Some((symbol, built)) = pending.pop() {
            if self.bound.contains_key(&Arc::as_ptr(&symbol)) {
                continue;
            }
            let needs = built.as_ref().map_or(&symbol.operands[..], std::slice::from_ref);
            let waiting: Vec<_> = needs.iter().rev().filter_map(|term| self.unbound(term)).collect();
            if !waiting.is_empty() {
                pending.push((symbol, built));
                pending.extend(waiting);
            } else if let Some(built) = built {
                let term = self.known(&built);
                term.shape()?;
                self.bound.insert(Arc::as_ptr(&symbol), (symbol, term));
            } else {
                let built = match &symbol.origin {
                    Origin::Slot(slot) => (self.supply)(*slot),
                    Origin::Rule(rule) => rule(&needs.iter().map(|term| self.known(term)).collect::<Vec<_>>()),
                };
                pending.push((symbol, Some(built?)));
            }
        }
        let term = self.known(root);
        term.shape()?;
        Ok(term)
    }

    fn unbound(&self, term: &Term) -> Option<(Arc<Symbol>, Option<Term>)> {
        match term {
            Term::Symbolic(symbol) if !self.bound.contains_key(&Arc::as_ptr(symbol)) => Some((symbol.clone(), None)),
            _ => None,
        }
    }

    fn known(&self, term: &Term) -> Term {
        match term {
            Term::Symbolic(symbol) => self.bound[&Arc::as_ptr(symbol)].1.clone(),
            _ => term.clone(),
        }
    }
}

/// What a symbol holds.
type Inside = (Vec<Term>, Origin);

thread_local! {
    /// While a symbol is being dropped, the insides of those that its drop has reached. It is empty otherwise, and
    /// has no destructor, so it still works while the thread's other variables are being dropped.
    static ORPHANS: RefCell<Option<ManuallyDrop<Vec<Inside>>>> = const { RefCell::new(None) };
}

/// Iterative, since recursion would overflow the stack on a long chain. A rule's closure can hold symbols too.
impl Drop for Symbol {
    fn drop(&mut self) {
        let origin = std::mem::replace(&mut self.origin, Origin::Slot(Slot::default()));
        let inside = (std::mem::take(&mut self.operands), origin);
        ORPHANS.with(|orphans| {
            let is_outermost = orphans.borrow().is_none();
            orphans.borrow_mut().get_or_insert_default().push(inside);
            if is_outermost {
                let next = || orphans.borrow_mut().as_mut()?.pop();
                std::iter::from_fn(next).for_each(drop);
                orphans.take().map(ManuallyDrop::into_inner);
            }
        });
    }
}
