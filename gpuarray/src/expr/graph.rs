//! An expression laid flat: its structure, which decides the plan, apart from its addresses and scalars, which do not.

use super::{Op, Term};
use crate::array::{Storage, Strided};
use crate::dtype::{DType, ScalarValue};
use crate::{Error, Result};
use foldhash::{HashMap, HashMapExt};
use smallvec::SmallVec;
use std::sync::Arc;

/// The most operations, arrays and scalars that one evaluation can hold.
pub const MAX_NODES: usize = 1 << 21;

#[derive(Debug, Hash)]
pub(crate) enum Item<'a> {
    /// `offset` is in bytes from the input's address, `strides` in elements.
    Array {
        input: usize,
        offset: i64,
        strides: &'a [isize],
    },
    Scalar {
        slot: usize,
    },
    Node {
        op: &'a Op,
        operands: SmallVec<[u32; 4]>,
    },
}

#[derive(Debug, Hash)]
pub(crate) struct Entry<'a> {
    pub(crate) item: Item<'a>,
    pub(crate) dtype: DType,
    pub(crate) shape: &'a [usize],
}

/// An entry whose values are wanted.
#[derive(Debug, Hash)]
pub(crate) struct Root {
    pub(crate) value: u32,
    /// The array to overwrite with them, or `None` for a new one.
    pub(crate) target: Option<u32>,
}

/// All that the planner sees of an expression. Graphs that hash the same bytes have the same plan.
#[derive(Debug, Default, Hash)]
pub(crate) struct Graph<'a> {
    /// Operands come before their users.
    pub(crate) entries: SmallVec<[Entry<'a>; 16]>,
    pub(crate) roots: SmallVec<[Root; 2]>,
    /// Each input's address modulo 16.
    pub(crate) misalignments: SmallVec<[u8; 8]>,
}

/// What a plan needs in order to run.
#[derive(Default)]
pub(crate) struct Bindings<'a> {
    /// Each storage, and the offset in bytes of the first array met in it.
    pub(crate) inputs: SmallVec<[(&'a Storage, usize); 8]>,
    pub(crate) scalars: SmallVec<[&'a ScalarValue; 8]>,
}

impl<'a> Graph<'a> {
    /// Adds `roots`: each a value, and perhaps the array of the same shape that it overwrites.
    pub(crate) fn flatten(
        &mut self,
        bindings: &mut Bindings<'a>,
        roots: impl IntoIterator<Item = (&'a Term, Option<&'a Arc<Strided>>)>,
    ) -> Result<()> {
        let mut walk = Walk { graph: self, bindings, seen: HashMap::with_capacity(14) };
        for (value, target) in roots {
            let root = Root { value: walk.term(value)?, target: target.map(|target| walk.array(target)) };
            walk.graph.roots.push(root);
        }
        Ok(())
    }
}

struct Walk<'w, 'a> {
    graph: &'w mut Graph<'a>,
    bindings: &'w mut Bindings<'a>,
    /// By address: the entry of a node or array, or the input number of a storage.
    seen: HashMap<usize, u32>,
}

impl<'a> Walk<'_, 'a> {
    /// Depth first with a stack of its own, since expressions can be deeper than the thread's.
    fn term(&mut self, root: &'a Term) -> Result<u32> {
        let mut pending: SmallVec<[(&'a Term, bool); 16]> = SmallVec::new();
        let mut finished: SmallVec<[u32; 16]> = SmallVec::new();
        pending.push((root, false));
        while let Some((term, operands_done)) = pending.pop() {
            let entry = match term {
                Term::Failed(error) => return Err(Error::clone(error)),
                Term::Array(array) => self.array(array),
                Term::Scalar(scalar) => {
                    self.bindings.scalars.push(scalar);
                    self.push(Item::Scalar { slot: self.bindings.scalars.len() - 1 }, scalar.dtype, &[])
                }
                Term::Node(node) => {
                    // A node with one owner is met once, so it need not be remembered.
                    let address = (Arc::strong_count(node) > 1).then_some(Arc::as_ptr(node) as usize);
                    if operands_done {
                        let first = finished.len() - node.operands.len();
                        let operands = SmallVec::from_slice(&finished[first..]);
                        finished.truncate(first);
                        let entry = self.push(Item::Node { op: &node.op, operands }, node.dtype, &node.shape);
                        self.seen.extend(address.map(|address| (address, entry)));
                        entry
                    } else if let Some(&entry) = address.and_then(|address| self.seen.get(&address)) {
                        entry
                    } else {
                        pending.push((term, true));
                        pending.extend(node.operands.iter().rev().map(|operand| (operand, false)));
                        continue;
                    }
                }
            };
            if entry as usize >= MAX_NODES {
                return Err(Error::argument(format!(
                    "eval: the expression has more than the limit of {MAX_NODES} nodes; evaluate it in parts"
                )));
            }
            finished.push(entry);
        }
        Ok(finished[0])
    }

    fn array(&mut self, array: &'a Arc<Strided>) -> u32 {
        let next = self.graph.entries.len() as u32;
        let entry = *self.seen.entry(Arc::as_ptr(array) as usize).or_insert(next);
        if entry != next {
            return entry;
        }
        let inputs = &mut self.bindings.inputs;
        let input = *self.seen.entry(Arc::as_ptr(&array.storage) as usize).or_insert(inputs.len() as u32) as usize;
        if input == inputs.len() {
            inputs.push((&array.storage, array.byte_offset()));
            self.graph.misalignments.push(((array.memory().address() + array.byte_offset() as u64) % 16) as u8);
        }
        let offset = array.byte_offset() as i64 - inputs[input].1 as i64;
        self.push(Item::Array { input, offset, strides: &array.layout.strides }, array.dtype, &array.layout.shape)
    }

    fn push(&mut self, item: Item<'a>, dtype: DType, shape: &'a [usize]) -> u32 {
        self.graph.entries.push(Entry { item, dtype, shape });
        self.graph.entries.len() as u32 - 1
    }
}
