//! Tests that need more than the public API.

mod changing;
mod for_gpu;
mod ranks;
mod sources;

use super::sort::{Gives, Sort};

const VALUES: Sort = Sort { gives: Gives::Values, is_descending: false };
const INDICES: Sort = Sort { gives: Gives::Indices, is_descending: false };
