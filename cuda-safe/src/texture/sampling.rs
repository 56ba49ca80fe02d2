//! How a texture turns coordinates into values.

use super::Texel;
use crate::{Error, Result};
use cuda_sys::*;
use std::any::type_name;

/// What a texture gives between texel centres.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
#[doc(alias = "filter_mode")]
pub enum Filter {
    /// The texel that the coordinate falls in.
    #[default]
    Point,
    /// A blend of the neighbours, with weights of 8 fractional bits. The values read must be floats.
    Linear,
}

/// What a texture gives outside its array.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
#[doc(alias = "address_mode")]
pub enum AddressMode {
    /// The nearest edge.
    #[default]
    Clamp,
    /// The [border colour](Sampling::border_color).
    Border,
    /// The array again. Needs [normalised coordinates](Sampling::normalized_coordinates).
    Wrap,
    /// The array reflected. Needs [normalised coordinates](Sampling::normalized_coordinates).
    Mirror,
}

/// The settings of a [`Texture`](crate::Texture). By default it reads the nearest texel as it is stored, takes
/// coordinates in texels, and clamps them.
///
/// A combination that the hardware would quietly replace with another is an error when the texture is made.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[must_use]
#[doc(alias = "CUDA_TEXTURE_DESC")]
pub struct Sampling {
    filter: Filter,
    address: [AddressMode; 3],
    border_color: [f32; 4],
    normalized_coordinates: bool,
    normalized_values: bool,
}

impl Sampling {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the filter.
    #[doc(alias = "set_filter_mode")]
    pub fn filter(self, filter: Filter) -> Self {
        Self { filter, ..self }
    }

    /// Sets the address mode of every axis.
    #[doc(alias = "set_address_mode")]
    pub fn address(self, mode: AddressMode) -> Self {
        self.address_by_axis([mode; 3])
    }

    /// Sets the address modes of `x`, `y` and `z`.
    pub fn address_by_axis(self, address: [AddressMode; 3]) -> Self {
        Self { address, ..self }
    }

    /// Sets what [`AddressMode::Border`] gives in each channel, in place of zero. The values read must be floats.
    pub fn border_color(self, border_color: [f32; 4]) -> Self {
        Self { border_color, ..self }
    }

    /// Makes coordinates run from 0 to 1 over each axis.
    pub fn normalized_coordinates(self) -> Self {
        Self { normalized_coordinates: true, ..self }
    }

    /// Makes 8- and 16-bit integers read as floats from 0 to 1, or from -1 to 1 if they are signed.
    pub fn normalized_values(self) -> Self {
        Self { normalized_values: true, ..self }
    }

    /// Whether it makes sense for reads by index.
    pub(super) fn only_fetches(&self) -> bool {
        *self == Self { normalized_values: self.normalized_values, ..Self::default() }
    }

    pub(super) fn descriptor<T: Texel>(&self) -> Result<CUDA_TEXTURE_DESC> {
        let is_float = matches!(T::FORMAT, CU_AD_FORMAT_HALF | CU_AD_FORMAT_FLOAT);
        let reads_integers = !is_float && !self.normalized_values;
        let repeats = self.address.iter().any(|mode| matches!(mode, AddressMode::Wrap | AddressMode::Mirror));
        let refuse = |reason: &str| Err(Error::argument(format!("a texture of `{}`: {reason}", type_name::<T>())));
        if self.normalized_values && (is_float || size_of::<T>() == 4 * T::CHANNELS as usize) {
            return refuse("only 8- and 16-bit integers have normalized_values");
        }
        if reads_integers && (self.filter == Filter::Linear || self.border_color != [0.0; 4]) {
            return refuse("linear filtering and a border colour need floats, or normalized_values");
        }
        if repeats && !self.normalized_coordinates {
            return refuse("Wrap and Mirror need normalized_coordinates");
        }
        let flag = |is_set, flag| if is_set { flag } else { 0 };
        Ok(CUDA_TEXTURE_DESC {
            addressMode: self.address.map(|mode| match mode {
                AddressMode::Clamp => CU_TR_ADDRESS_MODE_CLAMP,
                AddressMode::Border => CU_TR_ADDRESS_MODE_BORDER,
                AddressMode::Wrap => CU_TR_ADDRESS_MODE_WRAP,
                AddressMode::Mirror => CU_TR_ADDRESS_MODE_MIRROR,
            }),
            filterMode: match self.filter {
                Filter::Point => CU_TR_FILTER_MODE_POINT,
                Filter::Linear => CU_TR_FILTER_MODE_LINEAR,
            },
            flags: flag(reads_integers, CU_TRSF_READ_AS_INTEGER)
                | flag(self.normalized_coordinates, CU_TRSF_NORMALIZED_COORDINATES),
            borderColor: self.border_color,
            ..Default::default()
        })
    }
}
