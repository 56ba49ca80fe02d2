//! Profiler control and NVTX ranges.
