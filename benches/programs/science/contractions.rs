//! Contractions of several arrays.

use crate::bench::Pipeline;

pub(crate) const ALL: &[(&str, Pipeline)] = &[];
