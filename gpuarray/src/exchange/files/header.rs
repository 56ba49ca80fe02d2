//! What comes before the elements in an `.npy` file.

use super::literal::{Literals, excerpt};
use super::{Subject, descr};
use crate::layout::{Order, Shape, checked_shape, count};
use crate::{DType, Result};
use std::io::Read;

pub(super) const MAGIC: &[u8] = b"\x93NUMPY";
/// All that format 1.0 can hold. Only structured dtypes need more.
const MAX_TEXT_BYTES: usize = u16::MAX as usize;
/// The elements start at a multiple of this.
const ALIGNMENT: usize = 64;

/// Its shape passed [`checked_shape`].
pub(super) struct Header {
    pub(super) dtype: DType,
    pub(super) big_endian: bool,
    pub(super) order: Order,
    pub(super) shape: Shape,
    /// Where in the file the elements start.
    pub(super) data_start: u64,
}

impl Header {
    /// Leaves `reader` at the first element. Any dtype but the one `wanted` is an error.
    pub(super) fn read(subject: &Subject, reader: &mut dyn Read, wanted: Option<DType>) -> Result<Self> {
        let mut start = Vec::new();
        reader.take(MAGIC.len() as u64).read_to_end(&mut start).map_err(|error| subject.failed(error))?;
        match &start[..] {
            [] => return Err(subject.invalid("the file is empty")),
            [b'P', b'K', ..] => return Err(subject.invalid("this is a zip archive; `NpzReader` reads an .npz file")),
            _ if !MAGIC.starts_with(&start) => {
                return Err(subject.invalid(format_args!("not an .npy file: it starts with `{}`", excerpt(&start))));
            }
            _ => {}
        }
        let mut fill = |bytes: &mut [u8]| reader.read_exact(bytes).map_err(|error| subject.failed(error));
        let (mut version, mut length) = ([0; 2], [0; 4]);
        fill(&mut version)?;
        let length_bytes = match version {
            [1, 0] => 2,
            [2 | 3, 0] => 4,
            [major, minor] => {
                return Err(subject.invalid(format_args!("format {major}.{minor} is not 1.0, 2.0 or 3.0")));
            }
        };
        fill(&mut length[..length_bytes])?;
        let length = u32::from_le_bytes(length) as usize;
        if length > MAX_TEXT_BYTES {
            return Err(
                subject.invalid(format_args!("the header claims {length} bytes; the limit is {MAX_TEXT_BYTES}"))
            );
        }
        let mut text = vec![0; length];
        fill(&mut text)?;
        let data_start = MAGIC.len() + version.len() + length_bytes + length;
        let header = Self::parse(&text, data_start as u64, wanted).map_err(|cause| subject.invalid(cause))?;
        match wanted {
            Some(wanted) if wanted != header.dtype => Err(subject.invalid(format_args!(
                "the file holds {}, not {wanted}; a `DynArray` loads any dtype, and can `cast` it",
                header.dtype
            ))),
            _ => Ok(header),
        }
    }

    fn parse(text: &[u8], data_start: u64, wanted: Option<DType>) -> Result<Self, String> {
        let (mut text, mut descr, mut fortran_order, mut shape) = (Literals(text), None, None, None);
        text.expect("{")?;
        text.entries("}", |text| {
            let key = text.string()?;
            text.expect(":")?;
            match key {
                b"descr" if text.accept("[") => return Err("a structured dtype is not supported".into()),
                b"descr" => descr = Some(descr::parse(text.string()?, wanted)?),
                b"fortran_order" => fortran_order = Some(text.boolean()?),
                b"shape" => {
                    let shape = shape.insert(Vec::new());
                    text.expect("(")?;
                    text.entries(")", |text| text.length().map(|extent| shape.push(extent)))?;
                }
                _ => return Err(format!("the header has the unknown key `{}`", excerpt(key))),
            }
            Ok(())
        })?;
        text.end()?;
        let (dtype, big_endian) = descr.ok_or("the header has no `descr`")?;
        let by_columns = fortran_order.ok_or("the header has no `fortran_order`")?;
        let shape = shape.ok_or("the header has no `shape`")?;
        let shape = checked_shape("the header", &shape, dtype.size()).map_err(|error| error.to_string())?;
        let order = if by_columns { Order::ColumnMajor } else { Order::RowMajor };
        Ok(Self { dtype, big_endian, order, shape, data_start })
    }

    pub(super) fn data_bytes(&self) -> usize {
        count(&self.shape) * self.dtype.size()
    }
}

/// A header in format 1.0, which every shape of ours fits.
pub(super) fn encode(subject: &Subject, dtype: DType, order: Order, shape: &[usize]) -> Result<Vec<u8>> {
    let Some(name) = descr::of(dtype) else {
        return Err(subject.refused(format_args!("NumPy has no {dtype}; save `.cast::<f32>()`, which loses nothing")));
    };
    let byte_order = if dtype.size() == 1 { '|' } else { '<' };
    Ok(with_descr(&format!("{byte_order}{name}"), order, shape))
}

/// [`encode`] for elements that NumPy calls `descr`.
pub(super) fn with_descr(descr: &str, order: Order, shape: &[usize]) -> Vec<u8> {
    let fortran_order = if order == Order::ColumnMajor { "True" } else { "False" };
    let extents = shape.iter().map(usize::to_string).collect::<Vec<_>>().join(", ");
    let comma = if shape.len() == 1 { "," } else { "" };
    let text = format!("{{'descr': '{descr}', 'fortran_order': {fortran_order}, 'shape': ({extents}{comma}), }}");

    let before_text = MAGIC.len() + 4;
    let length = (before_text + text.len() + 1).next_multiple_of(ALIGNMENT) - before_text;
    let padded = format!("{text:width$}\n", width = length - 1);
    [MAGIC, &[1, 0], &(length as u16).to_le_bytes(), padded.as_bytes()].concat()
}
