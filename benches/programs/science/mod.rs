//! Calls that scientific programs take from libraries. `peer_science.py` has the peers' calls.

mod contractions;
mod solvers;
mod statistics;
mod transforms;

use crate::bench::Pipeline;

pub(crate) const ALL: &[&[(&str, Pipeline)]] = &[transforms::ALL, solvers::ALL, contractions::ALL, statistics::ALL];
