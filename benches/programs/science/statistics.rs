//! Order statistics.

use crate::bench::Pipeline;

pub(crate) const ALL: &[(&str, Pipeline)] = &[];
