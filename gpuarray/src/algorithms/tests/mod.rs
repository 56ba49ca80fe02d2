//! Tests that need more than the public API.

mod changing;
mod for_gpu;
mod ranks;
mod sources;

use super::sort::{Sort, SortOutput};

const VALUES: Sort = Sort { output: SortOutput::Values, is_descending: false };
const INDICES: Sort = Sort { output: SortOutput::Indices, is_descending: false };
