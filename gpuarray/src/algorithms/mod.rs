//! Scans, sorting and compaction: operations with hand-written kernels.
