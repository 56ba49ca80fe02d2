//! What an evaluation would run, without running it.

use super::steps::{Launch, Step, Steps, Work};
use super::{Job, cache, common_context};
use crate::dispatch::Geometry;
use crate::expr::{Bindings, Graph, flatten};
use crate::{Element, Expr, Result};
use std::fmt;

/// The kernels that an expression becomes. `{}` prints a line for each launch, with the shape that it writes, its
/// operations and the bytes that it moves. `{:#}` adds their CUDA C.
pub struct Plan {
    launches: Vec<Step>,
    temporary_bytes: usize,
}

impl Plan {
    pub(crate) fn new(jobs: &[Job<'_>]) -> Result<Self> {
        let (mut graph, mut bindings) = (Graph::default(), Bindings::default());
        flatten(jobs, &mut graph, &mut bindings)?;
        let plan = Steps::plan(&graph, cache::facts(common_context(&bindings)?.device())?)?;
        let bytes = |places: &[usize]| {
            let temporaries = places.iter().filter(|fresh| !plan.results.contains(fresh));
            temporaries.fold(0usize, |sum, &fresh| sum.saturating_add(plan.fresh[fresh]))
        };
        let (mut launches, mut live, mut temporary_bytes) = (Vec::new(), 0usize, 0);
        for step in plan.steps {
            live = live.saturating_add(bytes(&step.allocates));
            temporary_bytes = temporary_bytes.max(live);
            live = live.saturating_sub(bytes(&step.releases));
            if !matches!(step.work, Work::Clear(_)) {
                launches.push(step);
            }
        }
        Ok(Self { launches, temporary_bytes })
    }

    /// The number of kernel launches. A call of another library, such as cuBLAS, counts as one, and so does each launch
    /// in the step of a loop, however often that runs.
    pub fn kernels(&self) -> usize {
        let all = self.launches.iter().flat_map(|step| step.work.all());
        all.filter(|work| matches!(work, Work::Launch(_) | Work::Callout(_))).count()
    }

    /// The most device memory that is held at once, beyond the inputs and results.
    pub fn temporary_bytes(&self) -> usize {
        self.temporary_bytes
    }

    /// The CUDA C of each launch of our own kernels. It is for reading, and changes between releases.
    pub fn sources(&self) -> impl Iterator<Item = &str> {
        self.launches.iter().flat_map(|step| step.work.launches()).map(|launch| &*launch.source)
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plural = if self.kernels() == 1 { "" } else { "s" };
        write!(f, "{} kernel{plural}, {} temporary bytes", self.kernels(), self.temporary_bytes)?;
        write_steps(f, &self.launches, 0, &mut 0)
    }
}

/// `number` is that of the last launch so far.
fn write_steps(f: &mut fmt::Formatter<'_>, steps: &[Step], indent: usize, number: &mut usize) -> fmt::Result {
    for Step { work, summary, .. } in steps {
        *number += usize::from(matches!(work, Work::Launch(_) | Work::Callout(_)));
        match work {
            Work::Launch(launch) => {
                let Launch { entry, source, geometry: Geometry { grid, block }, merged, .. } = &**launch;
                let several = if *merged > 1 { format!("{merged} arrays, the first ") } else { String::new() };
                write!(f, "\n{:indent$}{number}. {entry}: {several}{summary}; grid {grid:?}, block {block:?}", "")?;
                if f.alternate() {
                    write!(f, "\n{source}")?;
                }
            }
            Work::Callout(callout) => write!(f, "\n{:indent$}{number}. {}: {summary}", "", callout.name)?,
            Work::Clear(_) => {}
            Work::Loop(planned) => {
                write_steps(f, &planned.start, indent, number)?;
                write!(f, "\n{:indent$}{}.", "", planned.means)?;
                write_steps(f, &planned.step, indent + 4, number)?;
            }
        }
    }
    Ok(())
}

impl fmt::Debug for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl<T: Element> Expr<'_, T> {
    /// What [`eval`](Self::eval) would run. Nothing is compiled or allocated.
    ///
    /// ```
    /// use gpuarray::prelude::*;
    /// let x = GpuArray::<f32>::zeros([1000])?;
    /// let plan = (2.0 * &x + 1.0).sqrt().explain()?;
    /// assert_eq!((plan.kernels(), plan.temporary_bytes()), (1, 0));
    /// println!("{plan}");
    /// # Ok::<(), gpuarray::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Those of [`eval`](Self::eval).
    pub fn explain(&self) -> Result<Plan> {
        Plan::new(&[(&self.term, None)])
    }
}
