//! Strided GPU arrays whose expressions fuse into tuned kernels.
