//! An expression's structure as words: all that a [`Graph`](crate::expr::Graph) holds, so equal keys have one plan.

use crate::array::Strided;
use crate::dtype::DType;
use crate::expr::{ExprOp, MAX_NODES, Node, Root, Structure};
use std::cell::Cell;
use std::hash::{Hash, Hasher};

/// Keeps whatever is hashed into it, so that keys are compared whole and not by a digest.
pub(crate) struct Key(Vec<u64>);

/// Starts each part, so that no two structures run together into the same words.
#[derive(Clone, Copy)]
enum Tag {
    Input,
    Array,
    Scalar,
    Apply,
    OtherNode,
    Root,
}

thread_local! {
    /// The last key's memory.
    static SPARE: Cell<Vec<u64>> = const { Cell::new(Vec::new()) };
}
const MAX_SPARE_WORDS: usize = 4096;
/// Holds the number of any entry of an expression that is not refused.
const ENTRY_BITS: u32 = MAX_NODES.ilog2() + 1;

impl Key {
    pub(super) fn new() -> Self {
        Self(SPARE.try_with(Cell::take).unwrap_or_default())
    }

    pub(crate) fn words(&self) -> &[u64] {
        &self.0
    }

    #[inline]
    fn start(&mut self, tag: Tag, number: usize) {
        self.0.push((number as u64) << 3 | tag as u64);
    }

    #[inline(never)]
    fn other_node(&mut self, node: &Node, operands: &[u32]) {
        self.start(Tag::OtherNode, operands.len());
        (&node.op, &node.shape, node.dtype).hash(self);
        operands.iter().for_each(|&operand| self.0.push(operand.into()));
    }
}

impl Drop for Key {
    fn drop(&mut self) {
        if self.0.capacity() <= MAX_SPARE_WORDS {
            self.0.clear();
            let _ = SPARE.try_with(|spare| spare.set(std::mem::take(&mut self.0)));
        }
    }
}

impl Structure<'_> for Key {
    fn input(&mut self, misalignment: u8) {
        self.start(Tag::Input, misalignment.into());
    }

    fn array(&mut self, input: usize, offset: i64, array: &Strided) {
        let (shape, strides) = (&array.layout.shape[..], &array.layout.strides[..]);
        self.start(Tag::Array, input << 8 | shape.len());
        array.dtype.hash(self);
        self.0.push(offset as u64);
        for (&extent, &stride) in shape.iter().zip(strides) {
            self.0.extend([extent as u64, stride as u64]);
        }
    }

    fn scalar(&mut self, slot: usize, dtype: DType, is_zero: bool) {
        self.start(Tag::Scalar, slot << 1 | usize::from(is_zero));
        dtype.hash(self);
    }

    #[inline]
    fn node(&mut self, node: &Node, operands: &[u32]) {
        // An elementwise node's shape follows from those of its operands.
        if let (&ExprOp::Apply(operation), Some(dtype), &[first, ref rest @ ..]) =
            (&node.op, node.dtype.number(), operands)
            && rest.len() < 2
        {
            let second = rest.first().map_or(0, |&second| second as usize + 1);
            let parts = ((first as u64) << ENTRY_BITS | second as u64) << 8 | u64::from(dtype);
            self.0.extend([parts << 3 | Tag::Apply as u64, std::ptr::from_ref(operation) as u64]);
        } else {
            self.other_node(node, operands);
        }
    }

    fn root(&mut self, root: Root) {
        self.start(Tag::Root, root.value as usize);
        self.0.push(root.target.map_or(u64::MAX, u64::from));
    }
}

impl Hasher for Key {
    fn write(&mut self, bytes: &[u8]) {
        self.0.push(bytes.len() as u64);
        let (words, rest) = bytes.as_chunks::<8>();
        self.0.extend(words.iter().map(|word| u64::from_le_bytes(*word)));
        if !rest.is_empty() {
            self.0.push(rest.iter().fold(0, |word, &byte| word << 8 | u64::from(byte)));
        }
    }

    #[inline]
    fn write_usize(&mut self, number: usize) {
        self.0.push(number as u64);
    }

    fn finish(&self) -> u64 {
        unreachable!("a key is compared whole")
    }
}
