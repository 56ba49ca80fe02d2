//! Collective operations across GPUs.
