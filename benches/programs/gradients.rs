//! Gradients. `peer_science.py` has the same losses.

use crate::bench::Pipeline;

pub(crate) const ALL: &[(&str, Pipeline)] = &[];
