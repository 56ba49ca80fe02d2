//! A buffer that grows in place, on virtual memory.
