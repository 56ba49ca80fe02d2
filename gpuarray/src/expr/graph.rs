//! An expression laid flat: its structure, which decides the plan, apart from its addresses and scalars, which do not.

use super::symbol::UNBOUND;
use super::term::{Node, SHALLOW};
use super::{ExprOp, Term};
use crate::array::{Storage, Strided};
use crate::dtype::{DType, ScalarValue};
use crate::{Error, Result};
use foldhash::HashMap;
use smallvec::SmallVec;
use std::sync::Arc;

/// The most operations, arrays and scalars that one evaluation can hold.
pub const MAX_NODES: usize = 1 << 21;

/// A value, and the array of the same shape and dtype that it overwrites, if any.
pub(crate) type Job<'a> = (&'a Term, Option<&'a Arc<Strided>>);

/// Takes the structure of an expression, entry by entry. Entries are numbered from 0, and come after their operands.
pub(crate) trait Structure<'a> {
    /// A storage that is met for the first time, at an address with this remainder modulo 16.
    fn input(&mut self, misalignment: u8);
    /// `offset` is in bytes from the input's address. The array's own offset is no part of the structure.
    fn array(&mut self, input: usize, offset: i64, array: &'a Strided);
    /// A plan may rest on whether a scalar is zero, but on nothing else about its value.
    fn scalar(&mut self, slot: usize, dtype: DType, is_zero: bool);
    fn node(&mut self, node: &'a Node, operands: &[u32]);
    fn root(&mut self, root: Root);
}

#[derive(Debug)]
pub(crate) enum Item<'a> {
    Array { input: usize, offset: i64, strides: &'a [isize] },
    Scalar { slot: usize, is_zero: bool },
    Node { op: &'a ExprOp, operands: SmallVec<[u32; 4]> },
}

#[derive(Debug)]
pub(crate) struct Entry<'a> {
    pub(crate) item: Item<'a>,
    pub(crate) dtype: DType,
    pub(crate) shape: &'a [usize],
}

/// An entry whose values are wanted.
#[derive(Debug)]
pub(crate) struct Root {
    pub(crate) value: u32,
    /// The array to overwrite with them, or `None` for a new one.
    pub(crate) target: Option<u32>,
}

/// All that the planner sees of an expression.
#[derive(Debug, Default)]
pub(crate) struct Graph<'a> {
    pub(crate) entries: Vec<Entry<'a>>,
    pub(crate) roots: Vec<Root>,
    pub(crate) misalignments: Vec<u8>,
}

impl<'a> Structure<'a> for Graph<'a> {
    fn input(&mut self, misalignment: u8) {
        self.misalignments.push(misalignment);
    }

    fn array(&mut self, input: usize, offset: i64, array: &'a Strided) {
        let item = Item::Array { input, offset, strides: &array.layout.strides };
        self.entries.push(Entry { item, dtype: array.dtype, shape: &array.layout.shape });
    }

    fn scalar(&mut self, slot: usize, dtype: DType, is_zero: bool) {
        self.entries.push(Entry { item: Item::Scalar { slot, is_zero }, dtype, shape: &[] });
    }

    fn node(&mut self, node: &'a Node, operands: &[u32]) {
        let item = Item::Node { op: &node.op, operands: SmallVec::from_slice(operands) };
        self.entries.push(Entry { item, dtype: node.dtype, shape: &node.shape });
    }

    fn root(&mut self, root: Root) {
        self.roots.push(root);
    }
}

/// What a plan needs in order to run.
#[derive(Default)]
pub(crate) struct Bindings<'a> {
    /// Each storage, and the offset in bytes of the first array met in it.
    pub(crate) inputs: SmallVec<[(&'a Storage, usize); 8]>,
    pub(crate) scalars: SmallVec<[&'a ScalarValue; 8]>,
}

/// Gives the structure of `jobs` to `structure`, and the rest to `bindings`. The same jobs always give the same of both.
pub(crate) fn flatten<'a>(
    jobs: &[Job<'a>],
    structure: &mut impl Structure<'a>,
    bindings: &mut Bindings<'a>,
) -> Result<()> {
    let mut walk = Walk { structure, bindings, entries: 0, seen: Seen::default(), failure: None };
    for &(value, target) in jobs {
        let root = Root { value: walk.term(value, true), target: target.map(|target| walk.array(target)) };
        walk.structure.root(root);
    }
    match walk.failure {
        Some(error) => Err(error.clone()),
        None if walk.entries as usize > MAX_NODES => Err(Error::argument(format!(
            "eval: the expression has more than the limit of {MAX_NODES} nodes; evaluate it in parts"
        ))),
        None => Ok(()),
    }
}

/// By address: the entry of a node or array, or the input number of a storage. Most expressions have few.
#[derive(Default)]
struct Seen {
    addresses: [usize; 16],
    numbers: [u32; 16],
    len: usize,
    more: Option<HashMap<usize, u32>>,
}

impl Seen {
    #[inline]
    fn get<T>(&self, thing: &T) -> Option<u32> {
        let address = std::ptr::from_ref(thing) as usize;
        match self.addresses[..self.len].iter().position(|&seen| seen == address) {
            Some(found) => Some(self.numbers[found]),
            None => self.more.as_ref()?.get(&address).copied(),
        }
    }

    #[inline]
    fn insert<T>(&mut self, thing: &T, number: u32) {
        let address = std::ptr::from_ref(thing) as usize;
        if self.len < self.addresses.len() {
            (self.addresses[self.len], self.numbers[self.len]) = (address, number);
            self.len += 1;
        } else {
            self.more.get_or_insert_default().insert(address, number);
        }
    }
}

struct Walk<'w, 'a, S> {
    structure: &'w mut S,
    bindings: &'w mut Bindings<'a>,
    entries: u32,
    seen: Seen,
    failure: Option<&'a Error>,
}

impl<'a, S: Structure<'a>> Walk<'_, 'a, S> {
    /// The term's entry. A root can be met again though it has one owner.
    #[inline]
    fn term(&mut self, term: &'a Term, is_root: bool) -> u32 {
        match term {
            Term::Array(array) => self.array(array),
            Term::Node(node) if node.depth > SHALLOW => self.deep(node),
            // A node with one owner is met once, so it need not be remembered.
            Term::Node(node) if !is_root && Arc::strong_count(node) == 1 => self.node(node),
            Term::Node(node) => self.seen.get(&**node).unwrap_or_else(|| self.remembered(node)),
            Term::Scalar(scalar) => {
                self.structure.scalar(self.bindings.scalars.len(), scalar.dtype, scalar.is_zero());
                self.bindings.scalars.push(scalar);
                self.next_entry()
            }
            Term::Symbolic(_) | Term::Failed(_) => self.fail(term),
        }
    }

    #[cold]
    fn fail(&mut self, term: &'a Term) -> u32 {
        self.failure.get_or_insert(if let Term::Failed(error) = term { error } else { &UNBOUND });
        0
    }

    fn next_entry(&mut self) -> u32 {
        self.entries += 1;
        self.entries - 1
    }

    fn node(&mut self, node: &'a Node) -> u32 {
        if self.entries as usize > MAX_NODES {
            return 0;
        }
        if let [first, rest @ ..] = &node.operands[..]
            && rest.len() < 2
        {
            let operands = [self.term(first, false), rest.first().map_or(0, |second| self.term(second, false))];
            self.structure.node(node, &operands[..=rest.len()]);
        } else {
            let operands: SmallVec<[u32; 4]> = node.operands.iter().map(|operand| self.term(operand, false)).collect();
            self.structure.node(node, &operands);
        }
        self.next_entry()
    }

    fn remembered(&mut self, node: &'a Node) -> u32 {
        let entry = self.node(node);
        self.seen.insert(node, entry);
        entry
    }

    /// Visits the deep nodes under `root` from the bottom up, with a stack of its own, so that none needs recursion.
    #[inline(never)]
    fn deep(&mut self, root: &'a Node) -> u32 {
        if let Some(entry) = self.seen.get(root) {
            return entry;
        }
        let mut pending = vec![(root, false)];
        while let Some((node, operands_done)) = pending.pop().filter(|_| self.entries as usize <= MAX_NODES) {
            if operands_done {
                self.remembered(node);
            } else if self.seen.get(node).is_none() {
                pending.push((node, true));
                pending.extend(node.operands.iter().rev().filter_map(|operand| match operand {
                    Term::Node(operand) if operand.depth > SHALLOW => Some((&**operand, false)),
                    _ => None,
                }));
            }
        }
        self.seen.get(root).unwrap_or(0)
    }

    fn array(&mut self, array: &'a Strided) -> u32 {
        if let Some(entry) = self.seen.get(array) {
            return entry;
        }
        let (inputs, start) = (&mut self.bindings.inputs, array.byte_offset());
        let input = self.seen.get(&*array.storage).map_or(inputs.len(), |input| input as usize);
        if input == inputs.len() {
            self.seen.insert(&*array.storage, input as u32);
            inputs.push((&array.storage, start));
            self.structure.input(((array.memory().address() + start as u64) % 16) as u8);
        }
        self.structure.array(input, start as i64 - inputs[input].1 as i64, array);
        self.seen.insert(array, self.entries);
        self.next_entry()
    }
}
