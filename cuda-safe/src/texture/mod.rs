//! CUDA arrays, textures and surfaces.
