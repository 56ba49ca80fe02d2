//! A function as the attributes describe it.
//!
//! A variable is named by its position among those in scope, and a loop or a labelled block by its depth. Other numbers
//! point into the lists of the [`Definition`], or are lines.
#![allow(missing_docs)]

use super::thread::Intrinsic;
use super::types::Type;
use std::any::TypeId;

type Child = &'static Node;
type Children = &'static [Node];
type Name = &'static str;
pub type Line = u32;

#[derive(Debug)]
pub enum Node {
    Constant(usize),
    Variable(usize),
    Unary(Name, Child),
    Binary(Name, Child, Child, Line),
    /// `&&` or `||`.
    Lazy(Name, Child, Child),
    Assign(Child, Child),
    /// `+=` and its kin, with the operator alone. The constant, if any, says whether both sides are primitive.
    Update(Name, Child, Child, Option<usize>, Line),
    Cast(Child, usize),
    Coerce(Child, usize),
    Index(Child, Child, Line),
    Subslice {
        base: Child,
        start: Option<Child>,
        end: Option<Child>,
        inclusive: bool,
        line: Line,
    },
    Field(Child, Name),
    /// With whether it is `&mut`.
    Borrow(Child, bool),
    Dereference(Child),
    Tuple(Children),
    Array(Children, usize),
    Repeat(Child, usize),
    Struct(&'static [(Name, Node)], Option<Child>, usize),
    Call(usize, Children, Line),
    /// The receiver is the first operand.
    Method(Name, Children, usize, Line),
    Block(Children, Option<Child>),
    Labelled(Child),
    Let(&'static Pattern, Child),
    /// `let` without a value.
    Declare(Name, usize),
    If(Child, Child, Option<Child>),
    Match(Child, &'static [Arm]),
    /// With a condition, `while`.
    Loop(Option<Child>, Child),
    For {
        pattern: &'static Pattern,
        start: Child,
        end: Child,
        inclusive: bool,
        adapters: &'static [Adapter],
        body: Child,
    },
    Break(usize, Option<Child>),
    Continue(usize),
    Return(Option<Child>),
    Panic(&'static str, Line),
    Print(&'static [Piece], Children),
}

#[derive(Debug)]
pub enum Pattern {
    Wildcard,
    /// With whether it is `mut`, and what follows `@`.
    Bind(Name, bool, &'static Pattern),
    /// Two constants, and whether the second is included.
    Between(Option<usize>, Option<usize>, bool),
    Either(&'static [Pattern]),
    /// Of a tuple or an array.
    Parts(&'static [Pattern]),
    Fields(&'static [(Name, Pattern)]),
}

#[derive(Debug)]
pub struct Arm {
    pub pattern: Pattern,
    pub guard: Option<Child>,
    pub body: Node,
}

#[derive(Debug)]
pub enum Adapter {
    Reverse,
    StepBy(Child, Line),
}

/// Part of a format string.
#[derive(Debug)]
pub enum Piece {
    Text(&'static str),
    Argument { position: usize, sign: bool, zeros: bool, width: u8, precision: Option<u8>, kind: char },
}

/// What all instances of a generic function share.
#[derive(Debug)]
pub struct Source {
    pub name: Name,
    pub file: &'static str,
    pub line: Line,
    pub parameters: &'static [Pattern],
    pub body: Node,
}

/// One instance of a function, with what rustc inferred for it.
#[derive(Debug)]
pub struct Definition {
    pub source: &'static Source,
    pub parameters: Vec<Type>,
    pub output: Type,
    /// Each with the bits of its scalars, in order.
    pub constants: Vec<(Type, Vec<u64>)>,
    pub types: Vec<Type>,
    pub callees: Vec<Callee>,
}

/// What stands behind a call.
#[derive(Clone, Debug)]
pub struct Callee(pub(super) Target);

#[derive(Clone, Debug)]
pub(super) enum Target {
    Function(TypeId, fn() -> Definition),
    Intrinsic(Intrinsic),
    /// `thread::shared`, with the array's type.
    Shared(Type),
    /// The path of a function that only has the name of a device function.
    Unmarked(Name),
}

impl Callee {
    pub fn function<F: 'static>(define: fn() -> Definition) -> Self {
        Self(Target::Function(TypeId::of::<F>(), define))
    }
}
