//! A kernel's `Params` struct: its C declaration and its bytes, built together so that they cannot disagree.

use super::{Place, Pointer};
use crate::dtype::DType;
use std::fmt::Write;

/// A field whose value is known only when the plan runs.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Patch {
    Address(Pointer),
    /// The expression's scalar of this number.
    Scalar(usize),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Arguments {
    fields: String,
    bytes: Vec<u8>,
    pub(crate) patches: Vec<(usize, Patch)>,
    pub(crate) reads: Vec<Place>,
    pub(crate) writes: Vec<Place>,
}

impl Arguments {
    const ALIGNMENT: usize = 16;

    /// Appends the field `declaration`, such as `Divisor kept[2]`, and returns its offset.
    pub(crate) fn field(&mut self, declaration: &str, alignment: usize, bytes: &[u8]) -> usize {
        let offset = self.bytes.len().next_multiple_of(alignment);
        self.bytes.resize(offset, 0);
        self.bytes.extend_from_slice(bytes);
        let _ = writeln!(self.fields, "    {declaration};");
        offset
    }

    /// An integer field, such as `u32 count`, of the same size as `value`.
    pub(crate) fn number<N: bytemuck::NoUninit>(&mut self, declaration: &str, value: N) {
        self.field(declaration, size_of::<N>(), bytemuck::bytes_of(&value));
    }

    pub(crate) fn scalar(&mut self, name: &str, dtype: DType, slot: usize) {
        let offset = self.field(&format!("{} {name}", dtype.name()), dtype.alignment(), &[0; 16][..dtype.size()]);
        self.patches.push((offset, Patch::Scalar(slot)));
    }

    /// A pointer field, such as `const f32* values`, that the kernel reads through. `None` is null.
    pub(crate) fn read(&mut self, declaration: &str, pointer: Option<Pointer>) {
        self.pointer(declaration, pointer);
        self.reads.extend(pointer.map(|pointer| pointer.place).filter(|place| !self.reads.contains(place)));
    }

    /// A pointer field that the kernel writes, and perhaps reads, through.
    pub(crate) fn write(&mut self, declaration: &str, pointer: Option<Pointer>) {
        self.pointer(declaration, pointer);
        self.writes.extend(pointer.map(|pointer| pointer.place).filter(|place| !self.writes.contains(place)));
    }

    fn pointer(&mut self, declaration: &str, pointer: Option<Pointer>) {
        let offset = self.field(declaration, 8, &[0; 8]);
        self.patches.extend(pointer.map(|pointer| (offset, Patch::Address(pointer))));
    }

    pub(crate) fn declaration(&self) -> String {
        format!("struct alignas({}) Params {{\n{}}};\n", Self::ALIGNMENT, self.fields)
    }

    /// The struct's bytes, with zeros where patches go.
    pub(crate) fn bytes(&self) -> Vec<u8> {
        let mut bytes = self.bytes.clone();
        bytes.resize(bytes.len().next_multiple_of(Self::ALIGNMENT), 0);
        bytes
    }
}
