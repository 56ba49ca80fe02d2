//! CUDA arrays, and the texture and surface objects through which kernels reach them.

mod array;
mod object;
mod sampling;
mod shape;
mod texel;

pub use array::CudaArray;
pub use object::{Surface, Texture};
pub use sampling::{AddressMode, Filter, Sampling};
pub use shape::ArrayShape;
pub use texel::Texel;
