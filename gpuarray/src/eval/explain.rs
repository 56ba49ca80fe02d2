//! What an evaluation would run, without running it.

use super::program::{Work, timeline};
use super::{Job, cache, common_context};
use crate::dispatch::{Callout, Dispatch, Geometry};
use crate::expr::{Bindings, Graph, flatten};
use crate::{Element, Expr, Result, plan};
use std::fmt;

/// The kernels that an expression becomes. `{}` prints a line for each launch, and `{:#}` adds their CUDA C.
pub struct Plan {
    launches: Vec<Work>,
    temporary_bytes: usize,
}

impl Plan {
    pub(crate) fn new(jobs: &[Job<'_>]) -> Result<Self> {
        let (mut graph, mut bindings) = (Graph::default(), Bindings::default());
        flatten(jobs, &mut graph, &mut bindings)?;
        let plan = plan::plan(&graph, cache::facts(common_context(&bindings)?.device())?);
        let bytes = |places: &[usize]| {
            let temporaries = places.iter().filter(|fresh| !plan.results.contains(fresh));
            temporaries.fold(0usize, |sum, &fresh| sum.saturating_add(plan.fresh[fresh]))
        };
        let (mut launches, mut live, mut temporary_bytes) = (Vec::new(), 0usize, 0);
        for step in timeline(&plan) {
            live = live.saturating_add(bytes(&step.allocates));
            temporary_bytes = temporary_bytes.max(live);
            live = live.saturating_sub(bytes(&step.releases));
            if !matches!(step.work, Work::Clear(_)) {
                launches.push(step.work);
            }
        }
        Ok(Self { launches, temporary_bytes })
    }

    /// The number of kernel launches. A call of another library, such as cuBLAS, counts as one.
    pub fn kernels(&self) -> usize {
        self.launches.len()
    }

    /// The most device memory that is held at once, beyond the inputs and results.
    pub fn temporary_bytes(&self) -> usize {
        self.temporary_bytes
    }

    /// The CUDA C of each launch of our own kernels. It is for reading, and changes between releases.
    pub fn sources(&self) -> impl Iterator<Item = &str> {
        self.launches.iter().filter_map(|work| match work {
            Work::Launch(dispatch) => Some(dispatch.source.as_str()),
            _ => None,
        })
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plural = if self.kernels() == 1 { "" } else { "s" };
        write!(f, "{} kernel{plural}, {} temporary bytes", self.kernels(), self.temporary_bytes)?;
        for (number, work) in (1..).zip(&self.launches) {
            match work {
                Work::Launch(Dispatch { entry, source, geometry: Geometry { grid, block }, arguments }) => {
                    let (reads, writes) = (arguments.reads.len(), arguments.writes.len());
                    write!(f, "\n{number}. {entry}: grid {grid:?}, block {block:?}, reads {reads}, writes {writes}")?;
                    if f.alternate() {
                        write!(f, "\n{source}")?;
                    }
                }
                Work::Callout(Callout { name, reads, writes, .. }) => {
                    write!(f, "\n{number}. {name}: reads {}, writes {}", reads.len(), writes.len())?;
                }
                Work::Clear(_) => {}
            }
        }
        Ok(())
    }
}

impl fmt::Debug for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl<T: Element> Expr<'_, T> {
    /// What [`eval`](Self::eval) would run. Nothing is compiled or allocated.
    pub fn explain(&self) -> Result<Plan> {
        Plan::new(&[(&self.term, None)])
    }
}
