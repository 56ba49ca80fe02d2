//! The CUDA driver API and NVRTC on the CPU.
