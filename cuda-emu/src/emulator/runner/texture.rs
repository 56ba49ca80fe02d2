//! The texture unit: what a kernel's fetch through a texture or a surface object reads.

use super::Fault;
use super::abi::{Access, Geometry};
use crate::emulator::lock;
use cuda_sys::*;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, Weak};

/// The live objects by handle. Kernels carry only handles.
pub(crate) static OBJECTS: Mutex<BTreeMap<u64, Arc<Object>>> = Mutex::new(BTreeMap::new());

/// A texel's four channels, as the bits of floats or of integers.
type Texel = [u32; 4];

#[derive(Clone, Copy)]
pub(crate) struct Format {
    kind: CUarray_format,
    channel_bytes: usize,
    channels: usize,
}

/// Texels in memory: an array, one level of a mipmap, or a buffer.
#[derive(Clone)]
pub(crate) struct Image {
    pub(crate) memory: Weak<dyn Send + Sync>,
    pub(crate) start: usize,
    /// The last counts slices, or layers times faces. None is 0.
    pub(crate) extent: [usize; 3],
    pub(crate) pitch: usize,
}

pub(crate) struct Object {
    pub(crate) format: Format,
    pub(crate) levels: Vec<Image>,
    /// Only `tex1Dfetch` reads such a texture.
    pub(crate) is_linear: bool,
    /// `None` for a surface.
    pub(crate) sampling: Option<CUDA_TEXTURE_DESC>,
}

/// The objects that the running launch has used. It keeps their memory alive.
#[derive(Default)]
pub(super) struct Bound(BTreeMap<u64, (Arc<Object>, Vec<Memory>)>);

type Memory = Arc<dyn Send + Sync>;

impl Bound {
    pub(super) fn get(&mut self, handle: u64) -> Result<&Object, Fault> {
        if let std::collections::btree_map::Entry::Vacant(entry) = self.0.entry(handle) {
            let object = lock(&OBJECTS).get(&handle).cloned();
            let object = object.ok_or_else(|| illegal("a texture or surface object that does not exist"))?;
            let memory = object.levels.iter().map(|level| level.memory.upgrade()).collect::<Option<_>>();
            entry.insert((object, memory.ok_or_else(|| illegal("a texture or surface whose memory was freed"))?));
        }
        Ok(&self.0[&handle].0)
    }
}

fn illegal(what: &'static str) -> Fault {
    Fault::new(CUDA_ERROR_ILLEGAL_ADDRESS, what)
}

impl Format {
    pub(crate) fn new(kind: CUarray_format, channels: u32) -> Result<Self, CUresult> {
        let channel_bytes = match kind {
            CU_AD_FORMAT_UNSIGNED_INT8 | CU_AD_FORMAT_SIGNED_INT8 => 1,
            CU_AD_FORMAT_UNSIGNED_INT16 | CU_AD_FORMAT_SIGNED_INT16 | CU_AD_FORMAT_HALF => 2,
            CU_AD_FORMAT_UNSIGNED_INT32 | CU_AD_FORMAT_SIGNED_INT32 | CU_AD_FORMAT_FLOAT => 4,
            // The formats for video and for compressed blocks.
            _ if kind.0 > CU_AD_FORMAT_FLOAT.0 => return Err(CUDA_ERROR_NOT_SUPPORTED),
            _ => return Err(CUDA_ERROR_INVALID_VALUE),
        };
        let format = Self { kind, channel_bytes, channels: channels as usize };
        matches!(channels, 1 | 2 | 4).then_some(format).ok_or(CUDA_ERROR_INVALID_VALUE)
    }

    pub(crate) fn bytes(self) -> usize {
        self.channel_bytes * self.channels
    }

    fn gives_floats(self, flags: u32) -> bool {
        matches!(self.kind, CU_AD_FORMAT_HALF | CU_AD_FORMAT_FLOAT)
            || (self.channel_bytes < 4 && flags & CU_TRSF_READ_AS_INTEGER == 0)
    }

    /// One channel, from the bits that memory holds.
    fn widen(self, stored: u32, channel: usize, flags: u32) -> u32 {
        let (integer, greatest) = match self.kind {
            CU_AD_FORMAT_HALF => return half_to_float(stored).to_bits(),
            CU_AD_FORMAT_UNSIGNED_INT8 => (stored as i32, 255.0),
            CU_AD_FORMAT_UNSIGNED_INT16 => (stored as i32, 65535.0),
            CU_AD_FORMAT_SIGNED_INT8 => ((stored as i8).into(), 127.0),
            CU_AD_FORMAT_SIGNED_INT16 => ((stored as i16).into(), 32767.0),
            _ => return stored,
        };
        let value = (integer as f32 / greatest).max(-1.0);
        match flags & CU_TRSF_SRGB != 0 && self.kind == CU_AD_FORMAT_UNSIGNED_INT8 && channel < 3 {
            _ if !self.gives_floats(flags) => integer as u32,
            true if value > 0.04045 => ((value + 0.055) / 1.055).powf(2.4).to_bits(),
            true => (value / 12.92).to_bits(),
            false => value.to_bits(),
        }
    }
}

fn half_to_float(bits: u32) -> f32 {
    let size = (bits & 0x7fff) << 13;
    let size =
        if size >= 0x7c00 << 13 { size | 0x7f80_0000 } else { (f32::from_bits(size) * 2f32.powi(112)).to_bits() };
    f32::from_bits(size | (bits & 0x8000) << 16)
}

/// The hardware keeps eight bits of an interpolation's weight.
fn split(position: f64) -> (i64, f32) {
    let fixed = (position * 256.0 + 0.5).floor() as i64;
    (fixed >> 8, (fixed & 255) as f32 / 256.0)
}

fn blend(parts: impl Iterator<Item = (Texel, f32)>) -> Texel {
    let add = |sum: [f64; 4], (texel, weight): (Texel, f32)| {
        std::array::from_fn(|channel| sum[channel] + f64::from(f32::from_bits(texel[channel])) * f64::from(weight))
    };
    parts.fold([0.0; 4], add).map(|sum| (sum as f32).to_bits())
}

/// The face that a direction points at, and the place on it from 0 to 1.
fn on_cube([x, y, z]: [f32; 3]) -> (usize, [f32; 3]) {
    let (face, major, s, t) = match () {
        () if z.abs() >= x.abs() && z.abs() >= y.abs() => (4, z, x * z.signum(), -y),
        () if y.abs() >= x.abs() => (2, y, x, z * y.signum()),
        () => (0, x, -z * x.signum(), -y),
    };
    (face + usize::from(major < 0.0), [(s / major.abs() + 1.0) / 2.0, (t / major.abs() + 1.0) / 2.0, 0.0])
}

impl Geometry {
    /// How many coordinates address one layer or face.
    fn axes(self) -> usize {
        match self {
            Self::Fetch | Self::Line | Self::LayeredLine => 1,
            Self::Plane | Self::LayeredPlane | Self::Cube | Self::LayeredCube => 2,
            Self::Volume => 3,
        }
    }
}

impl Image {
    fn address(&self, byte: usize, row: usize, slice: usize) -> *mut u8 {
        (self.start + byte + (row + slice * self.extent[1]) * self.pitch) as *mut u8
    }
}

/// A texture's settings, as one fetch applies them.
struct Sampler<'a> {
    format: Format,
    settings: &'a CUDA_TEXTURE_DESC,
    access: &'a Access,
}

impl Object {
    pub(super) fn sample(&self, access: &Access) -> Result<Texel, Fault> {
        let settings = self.sampling.as_ref().ok_or_else(|| illegal("a surface object that is used as a texture"))?;
        let (sampler, first) = (Sampler { format: self.format, settings, access }, &self.levels[0]);
        if access.geometry == Geometry::Fetch {
            let index = usize::try_from(access.index[0]).ok().filter(|&index| index < first.extent[0]);
            return Ok(index.map_or([0; 4], |index| sampler.texel(first, [index, 0, 0])));
        }
        if self.is_linear {
            return Err(illegal("a texture over linear memory that is not read with tex1Dfetch"));
        }
        let last = (self.levels.len() - 1) as f32;
        let level = (sampler.level(first) + settings.mipmapLevelBias).max(settings.minMipmapLevelClamp);
        let level = level.min(settings.maxMipmapLevelClamp).max(0.0).min(last);
        let at = |level: i64| sampler.filter(&self.levels[level as usize]);
        Ok(match split(level.into()) {
            (below, 0.0) => at(below),
            (below, weight) if sampler.interpolates(settings.mipmapFilterMode) => {
                blend([(at(below), 1.0 - weight), (at(below + 1), weight)].into_iter())
            }
            (below, weight) => at(below + i64::from(weight >= 0.5)),
        })
    }

    /// The address of a surface's `access.bytes` bytes, or null if they lie outside it and that is allowed.
    pub(super) fn locate(&self, access: &Access) -> Result<*mut u8, Fault> {
        const CLAMP: u32 = 1;
        const TRAP: u32 = 2;
        if self.sampling.is_some() {
            return Err(illegal("a texture object that is used as a surface"));
        }
        let (image, bytes, [x, y, z]) = (&self.levels[0], i64::from(access.bytes), access.index.map(i64::from));
        if x % bytes != 0 {
            return Err(Fault::new(CUDA_ERROR_MISALIGNED_ADDRESS, "a misaligned surface access: x counts bytes"));
        }
        let last =
            [(image.extent[0] * self.format.bytes()) as i64 / bytes, image.extent[1] as i64, image.extent[2] as i64];
        let wanted = [x / bytes, y, z];
        let nearest: [i64; 3] = std::array::from_fn(|axis| wanted[axis].min(last[axis] - 1).max(0));
        match access.boundary {
            mode if last[0] > 0 && (nearest == wanted || mode == CLAMP) => {
                Ok(image.address((nearest[0] * bytes) as usize, nearest[1] as usize, nearest[2] as usize))
            }
            TRAP => Err(illegal("an access outside a surface")),
            _ => Ok(std::ptr::null_mut()),
        }
    }
}

impl Sampler<'_> {
    fn is_normalized(&self) -> bool {
        self.settings.flags & CU_TRSF_NORMALIZED_COORDINATES != 0
    }

    fn interpolates(&self, mode: CUfilter_mode) -> bool {
        mode == CU_TR_FILTER_MODE_LINEAR && self.format.gives_floats(self.settings.flags)
    }

    /// The mipmap level that the fetch asks for, by number or by the steps to its neighbours.
    fn level(&self, image: &Image) -> f32 {
        let texels = |step: &[f32; 3]| (0..3).map(|axis| (step[axis] * image.extent[axis] as f32).powi(2)).sum::<f32>();
        let longest = self.access.gradients.iter().map(texels).fold(0.0, f32::max);
        if longest > 0.0 { longest.log2() / 2.0 } else { self.access.level }
    }

    /// `at` must lie within the image.
    fn texel(&self, image: &Image, [x, y, z]: [usize; 3]) -> Texel {
        let (Format { channel_bytes, channels, .. }, mut texel) = (self.format, [0; 4]);
        for (channel, value) in texel.iter_mut().enumerate().take(channels) {
            let (address, mut stored) =
                (image.address(x * self.format.bytes() + channel * channel_bytes, y, z), [0; 4]);
            // SAFETY: the driver checked that the image lies in its memory, which `Bound` keeps alive.
            unsafe { address.copy_to(stored.as_mut_ptr(), channel_bytes) };
            *value = self.format.widen(u32::from_le_bytes(stored), channel, self.settings.flags);
        }
        texel
    }

    /// Where an index along `axis` lands. `None` is the border.
    fn address(&self, axis: usize, index: i64, size: usize) -> Option<usize> {
        let (size, is_cube) = (size as i64, matches!(self.access.geometry, Geometry::Cube | Geometry::LayeredCube));
        let index = match self.settings.addressMode[axis] {
            _ if is_cube => index,
            CU_TR_ADDRESS_MODE_WRAP if self.is_normalized() => index.rem_euclid(size),
            CU_TR_ADDRESS_MODE_MIRROR if self.is_normalized() => {
                let index = index.rem_euclid(2 * size);
                index.min(2 * size - 1 - index)
            }
            CU_TR_ADDRESS_MODE_BORDER if !(0..size).contains(&index) => return None,
            _ => index,
        };
        Some(index.clamp(0, size - 1) as usize)
    }

    fn filter(&self, image: &Image) -> Texel {
        let Access { geometry, at, gather, .. } = *self.access;
        let is_cube = matches!(geometry, Geometry::Cube | Geometry::LayeredCube);
        let ((face, at), faces) = if is_cube { (on_cube(at), 6) } else { ((0, at), 1) };
        let layer = (self.access.index[2] as u32 as usize).min((image.extent[2] / faces).saturating_sub(1));
        let (axes, slice) = (geometry.axes(), (layer * faces + face).min(image.extent[2] - 1));

        let spreads = gather >= 0 || self.interpolates(self.settings.filterMode);
        let corner: [(i64, f32); 3] = std::array::from_fn(|axis| {
            let scale = if is_cube || self.is_normalized() { image.extent[axis] as f32 } else { 1.0 };
            let position = f64::from((at[axis] * scale).clamp(-1e15, 1e15));
            if spreads { split(position - 0.5) } else { (position.floor() as i64, 0.0) }
        });
        // Each bit of `neighbour` steps along one axis.
        let read = |neighbour: usize| {
            let mut place = [0, 0, slice];
            for axis in 0..axes {
                let index = corner[axis].0 + (neighbour >> axis & 1) as i64;
                let Some(index) = self.address(axis, index, image.extent[axis]) else { return self.border() };
                place[axis] = index;
            }
            self.texel(image, place)
        };
        let weight = |neighbour: usize| {
            let along = |axis: usize| if neighbour >> axis & 1 == 1 { corner[axis].1 } else { 1.0 - corner[axis].1 };
            (0..axes).map(along).product::<f32>()
        };
        match usize::try_from(gather) {
            // Anticlockwise, from the lower left.
            Ok(channel) => [2, 3, 1, 0].map(|neighbour| read(neighbour)[channel % 4]),
            Err(_) if spreads => blend((0..1 << axes).filter(|&n| weight(n) > 0.0).map(|n| (read(n), weight(n)))),
            Err(_) => read(0),
        }
    }

    fn border(&self) -> Texel {
        let color = self.settings.borderColor;
        std::array::from_fn(|channel| if channel < self.format.channels { color[channel].to_bits() } else { 0 })
    }
}
