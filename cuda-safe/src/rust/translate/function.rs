//! The translation of one function: its state, its variables and its checks.

use super::Program;
use super::control::Loop;
use super::declarations::unique;
use super::place::Place;
use super::statement::{Binding, Statement, Value, joined, render};
use crate::rust::fault::{Cause, Site};
use crate::rust::tree::{Definition, Line, Node, Pattern};
use crate::rust::types::Type;
use crate::{Error, Result};
use rustc_hash::FxHashSet;
use std::any::TypeId;
use std::fmt::Display;

/// A thread has at most 512 KiB. This leaves room for the copies that a compiler adds.
const MAX_STACK_BYTES: usize = 128 << 10;
const MAX_CALL_DEPTH: usize = 64;
/// Sites of one program are numbered within 16 bits.
const MAX_SITES: usize = 1 << 16;

/// Why a construct has no value.
pub(super) enum Stop {
    /// Control does not reach its end. Whatever follows is dead, up to where branches meet.
    Diverged,
    Failed(Error),
}

pub(super) type Flow<T = Value> = Result<T, Stop>;

/// What a caller needs to know of a translated function.
#[derive(Clone)]
pub(super) struct Signature {
    pub(super) name: String,
    pub(super) parameters: Vec<Type>,
    pub(super) output: Type,
    pub(super) can_fail: bool,
    /// It may write, wait or print.
    pub(super) has_effects: bool,
    pub(super) stack_bytes: usize,
}

pub(super) struct Function<'p> {
    pub(super) program: &'p mut Program,
    pub(super) definition: &'p Definition,
    pub(super) is_kernel: bool,
    /// The block that is being written.
    pub(super) statements: Vec<Statement>,
    /// What goes before the body.
    pub(super) prologue: Vec<Statement>,
    pub(super) scope: Vec<Place>,
    pub(super) loops: Vec<Loop>,
    names: FxHashSet<String>,
    temporaries: usize,
    /// Counts what may change a variable or memory.
    pub(super) effects: usize,
    pub(super) can_fail: bool,
    pub(super) has_effects: bool,
    stack_bytes: usize,
    /// The most that one call needs.
    pub(super) callee_stack_bytes: usize,
    /// A reference is assigned or is the value of a branch, so it may outlive the C block of its referent.
    pub(super) reference_escapes: bool,
    /// All variables are declared in the prologue.
    pub(super) hoists: bool,
    /// The last line met, for messages.
    pub(super) line: Line,
}

/// A value whose code has not been written into a statement yet, while others are.
pub(super) struct Held {
    value: Value,
    position: usize,
    effects: usize,
}

impl Program {
    /// Translates a device function, once for each choice of which parameters race.
    pub(super) fn instance(&mut self, id: TypeId, define: fn() -> Definition, races: Vec<bool>) -> Result<Signature> {
        let key = (id, races);
        if let Some(Some(known)) = self.functions.get(&key) {
            return Ok(known.clone());
        }
        let definition = define();
        if self.functions.insert(key.clone(), None).is_some() || self.depth == MAX_CALL_DEPTH {
            let name = definition.source.name;
            return Err(Error::unsupported(format!(
                "`{name}` calls itself, or calls nest more than {MAX_CALL_DEPTH} deep: device code needs a loop for that"
            )));
        }
        self.depth += 1;
        let signature = self.translate(&definition, &key.1, false)?;
        self.depth -= 1;
        self.functions.insert(key, Some(signature.clone()));
        Ok(signature)
    }

    pub(super) fn translate(&mut self, definition: &Definition, races: &[bool], is_kernel: bool) -> Result<Signature> {
        let (name, shared_bytes) = (self.global(definition.source.name), self.shared_bytes);
        let mut hoists = false;
        loop {
            self.shared_bytes = shared_bytes;
            let mut function = Function::new(self, definition, is_kernel, hoists);
            let (code, signature) = function.whole(&name, races).map_err(|stop| match stop {
                Stop::Failed(error) => error,
                Stop::Diverged => unreachable!("the body's end catches it"),
            })?;
            if hoists || !function.reference_escapes {
                self.declarations.push(code);
                return Ok(signature);
            }
            hoists = true;
        }
    }
}

impl<'p> Function<'p> {
    fn new(program: &'p mut Program, definition: &'p Definition, is_kernel: bool, hoists: bool) -> Self {
        Self {
            program,
            definition,
            is_kernel,
            statements: Vec::new(),
            prologue: Vec::new(),
            scope: Vec::new(),
            loops: Vec::new(),
            names: FxHashSet::default(),
            temporaries: 0,
            effects: 0,
            can_fail: false,
            has_effects: false,
            stack_bytes: 0,
            callee_stack_bytes: 0,
            reference_escapes: false,
            hoists,
            line: definition.source.line,
        }
    }

    fn whole(&mut self, name: &str, races: &[bool]) -> Flow<(String, Signature)> {
        let Definition { source, parameters, output, .. } = self.definition;
        if parameters.len() != source.parameters.len() || parameters.len() != races.len() || !output.is_plain() {
            return self.refuse("the signature is not one of device code");
        }
        let mut declared = Vec::new();
        for ((pattern, ty), &races) in source.parameters.iter().zip(parameters).zip(races) {
            let simple = if let Pattern::Bind(name, false, Pattern::Wildcard) = pattern { Some(name) } else { None };
            let name = simple.map_or("argument", |name| name);
            let value = Value { is_stable: true, races, ..Value::new(self.local(name), ty.clone()) };
            declared.push(format!("const {} {value}", self.storage_type(ty)?));
            self.has_effects |= ty.holds(&|part| matches!(part.referent(), Some((true, _))));
            match simple {
                Some(_) => self.scope.push(Place::holding(value)),
                None => self.bind(pattern, value)?,
            }
        }
        let end = self.leave(Some(&source.body));
        self.stack_bytes = self.stack_bytes.saturating_add(self.callee_stack_bytes);
        match end {
            Err(Stop::Failed(error)) => return Err(Stop::Failed(error)),
            _ if self.stack_bytes > MAX_STACK_BYTES => {
                let bytes = self.stack_bytes;
                return self.refuse(format_args!(
                    "a thread's variables take {bytes} bytes, over the limit of {MAX_STACK_BYTES}: pass a buffer instead"
                ));
            }
            _ => {}
        }

        let fault = self.can_fail.then(|| "Fault& fault".to_string());
        let (c_output, declared) = (self.storage_type(output)?, joined(fault.into_iter().chain(declared)));
        let mut code = format!("DEVICE {c_output} {name}({declared}) {{\n");
        render(&self.prologue, 1, &mut code);
        render(&self.statements, 1, &mut code);
        let Self { can_fail, has_effects, stack_bytes, .. } = *self;
        let (name, parameters, output) = (name.into(), parameters.clone(), output.clone());
        Ok((code + "}\n", Signature { name, parameters, output, can_fail, has_effects, stack_bytes }))
    }

    fn here(&self) -> String {
        let source = self.definition.source;
        let function = match &self.program.kernel {
            Some(kernel) if self.is_kernel => kernel.clone(),
            Some(kernel) => format!("{kernel}, in `{}`", source.name),
            None => format!("device function `{}`", source.name),
        };
        format!("{function} at {}:{}", source.file, self.line)
    }

    /// Nearly all of these are compile errors first.
    pub(super) fn refuse<T>(&self, problem: impl Display) -> Flow<T> {
        Err(Stop::Failed(Error::unsupported(format!("{}: {problem}", self.here()))))
    }

    pub(super) fn mismatch<T>(&mut self, what: impl Display, ty: &Type) -> Flow<T> {
        let name = self.program.c_type(ty);
        self.refuse(format_args!("device code has no {what} for a value of type `{name}`"))
    }

    /// An entry of one of the definition's lists.
    pub(super) fn entry<'l, T>(&self, list: &'l [T], number: usize) -> Flow<&'l T> {
        list.get(number).map_or_else(|| self.refuse("the tree names something that does not exist"), Ok)
    }

    pub(super) fn inferred(&self, number: usize) -> Flow<&'p Type> {
        self.entry(&self.definition.types, number)
    }

    pub(super) fn emit(&mut self, line: impl Into<String>) {
        self.statements.push(Statement::Line(line.into()));
    }

    /// Runs `work` on a block and a scope of its own. The value is missing if control does not reach its end.
    pub(super) fn nested<T>(&mut self, work: impl FnOnce(&mut Self) -> Flow<T>) -> Flow<(Vec<Statement>, Option<T>)> {
        let (outer, variables) = (std::mem::take(&mut self.statements), self.scope.len());
        let result = work(self);
        let inner = std::mem::replace(&mut self.statements, outer);
        self.scope.truncate(variables);
        match result {
            Err(Stop::Diverged) => Ok((inner, None)),
            other => other.map(|value| (inner, Some(value))),
        }
    }

    pub(super) fn local(&mut self, name: &str) -> String {
        let name = unique(name, |candidate| self.names.contains(candidate) || self.program.globals.contains(candidate));
        self.names.insert(name.clone());
        self.program.locals.insert(name.clone());
        name
    }

    pub(super) fn temporary(&mut self, stem: &str) -> String {
        self.temporaries += 1;
        format!("{stem}{}", self.temporaries)
    }

    /// The C type of something that takes room on the stack.
    pub(super) fn storage_type(&mut self, ty: &Type) -> Flow<String> {
        self.require_storable(ty)?;
        self.make_room(ty);
        Ok(self.program.c_type(ty))
    }

    /// Counts a variable, or a copy that has no name in C.
    pub(super) fn make_room(&mut self, ty: &Type) {
        self.stack_bytes = self.stack_bytes.saturating_add(ty.layout().0);
    }

    pub(super) fn require_storable(&self, ty: &Type) -> Flow<()> {
        if ty.holds(&|part| matches!(part, Type::Array(_, 0) | Type::Strided(_, _, 0))) {
            return self.refuse("device code has no arrays of length 0, and none of no axes");
        }
        let stores_reference = |part: &Type| match part {
            Type::Array(element, _) => !element.is_plain(),
            _ => part.referent().is_some_and(|(_, to)| !to.is_plain()),
        };
        if ty.holds(&stores_reference) {
            return self.refuse("device code cannot keep a reference in an array or behind another");
        }
        let referents_are_fine = |part: &Type| part.referent().is_none_or(|(_, to)| self.require_storable(to).is_ok());
        if ty.holds(&|part| !referents_are_fine(part)) {
            self.refuse("device code has no arrays of length 0")
        } else {
            Ok(())
        }
    }

    /// The statement that declares a variable and gives it a value.
    pub(super) fn declaration(&mut self, name: &str, ty: &Type, value: &str, is_const: bool) -> Flow<Statement> {
        let c_type = self.storage_type(ty)?;
        if self.hoists {
            self.prologue.push(Statement::Line(format!("{c_type} {name} = {{}};")));
            return Ok(Statement::Line(format!("{name} = {value};")));
        }
        // Racing memory is read by `once`, or in a call: the names of all functions end in an underscore.
        let is_inert = !["once(", "_(", "thread::"].iter().any(|call| value.contains(call));
        let line = format!("{}{c_type} {name} = {value};", if is_const { "const " } else { "" });
        Ok(if is_inert { Statement::Inert(line) } else { Statement::Line(line) })
    }

    /// A new variable.
    pub(super) fn store(&mut self, name: String, value: Value, is_mutable: bool) -> Flow<Place> {
        let declaration = self.declaration(&name, &value.ty, &value.code, !is_mutable)?;
        self.statements.push(declaration);
        let stored = Place::holding(Value { code: name, binding: Binding::Primary, is_stable: true, ..value });
        Ok(if is_mutable { stored.mutable() } else { stored })
    }

    /// The value in a form that can be written more than once.
    pub(super) fn stable(&mut self, value: Value) -> Flow {
        if value.is_stable {
            return Ok(value);
        }
        let name = self.temporary("t");
        self.store(name, value, false).map(|place| place.value)
    }

    pub(super) fn hold(&self, value: Value) -> Held {
        Held { value, position: self.statements.len(), effects: self.effects }
    }

    /// If anything may have changed since, goes back and evaluates it there. The last held is released first.
    pub(super) fn release(&mut self, Held { value, position, effects }: Held) -> Flow {
        if effects == self.effects {
            return Ok(value);
        }
        let later = self.statements.split_off(position);
        let value = self.stable(value);
        self.statements.extend(later);
        value
    }

    /// Evaluates from left to right.
    pub(super) fn values<'n>(&mut self, nodes: impl IntoIterator<Item = &'n Node>) -> Flow<Vec<Value>> {
        self.in_order(nodes, Self::value)
    }

    pub(super) fn in_order<'n>(
        &mut self,
        nodes: impl IntoIterator<Item = &'n Node>,
        evaluate: impl Fn(&mut Self, &Node) -> Flow,
    ) -> Flow<Vec<Value>> {
        let held = nodes.into_iter().map(|node| evaluate(self, node).map(|value| self.hold(value)));
        let held = held.collect::<Flow<Vec<_>>>()?;
        let mut values = held.into_iter().rev().map(|held| self.release(held)).collect::<Flow<Vec<_>>>()?;
        values.reverse();
        Ok(values)
    }

    pub(super) fn pair(&mut self, first: &Node, second: &Node) -> Flow<(Value, Value)> {
        let first = self.value(first).map(|value| self.hold(value))?;
        let second = self.value(second)?;
        Ok((self.release(first)?, second))
    }

    /// Stops the thread if `fails` holds, or always if it is empty. `details` go into the message.
    pub(super) fn check(&mut self, fails: &str, cause: Cause, details: &[&str]) -> Flow<()> {
        let (number, place, line) = (self.program.sites.len(), self.here(), self.line);
        if number == MAX_SITES {
            return self.refuse(format_args!("more than {MAX_SITES} checks are too many for one kernel"));
        }
        self.program.sites.push(Site { place, cause });
        self.can_fail = true;
        let details: String = details.iter().map(|detail| format!(", {detail}")).collect();
        let condition = if fails.is_empty() { String::new() } else { format!("if ({fails}) ") };
        let line = format!("{condition}return fail(fault, SITE + {number}{details});  // line {line}");
        self.statements.push(if fails.is_empty() { Statement::Line(line) } else { Statement::Inert(line) });
        Ok(())
    }

    pub(super) fn panic_if(&mut self, fails: &str, message: &str) -> Flow<()> {
        self.check(fails, Cause::Panic(message.into()), &[])
    }
}
