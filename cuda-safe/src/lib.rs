//! Safe CUDA: contexts, memory, streams and kernels compiled at run time.
