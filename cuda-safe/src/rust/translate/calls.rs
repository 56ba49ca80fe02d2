//! Calls of device functions and of those in `thread`.

use super::function::{Flow, Function, Stop};
use super::place::Place;
use super::statement::{Statement, Value, joined};
use crate::rust::tree::{Line, Node, Target};
use crate::rust::types::Type;

const MAX_SHARED_BYTES: usize = 48 << 10;

impl Function<'_> {
    pub(super) fn call(&mut self, callee: usize, arguments: &[Node], line: Line) -> Flow {
        let (callee, arguments) = (self.entry(&self.definition.callees, callee)?, self.values(arguments)?);
        self.line = line;
        match &callee.0 {
            Target::Function(id, define) => {
                let races = arguments.iter().map(|argument| argument.races && !argument.ty.is_plain()).collect();
                let signature = self.program.instance(*id, *define, races).map_err(Stop::Failed)?;
                let arguments = self.arguments(arguments, &signature.parameters)?;
                let fault = signature.can_fail.then(|| "fault".to_string());
                let arguments = joined(fault.into_iter().chain(arguments.into_iter().map(|argument| argument.code)));
                let call = Value::new(format!("{}({arguments})", signature.name), signature.output);
                self.callee_stack_bytes = self.callee_stack_bytes.max(signature.stack_bytes);
                if !signature.can_fail && !signature.has_effects {
                    return Ok(call);
                }
                let result = self.run(call, signature.has_effects)?;
                if signature.can_fail {
                    self.can_fail = true;
                    self.emit("if (fault.is_set) return {};");
                }
                Ok(result)
            }
            Target::Intrinsic(intrinsic) => {
                let (name, arguments) = (intrinsic.name, self.arguments(arguments, &intrinsic.parameters)?);
                if !intrinsic.output.is_plain() {
                    return self.mismatch(format_args!("`{name}`"), &intrinsic.output);
                }
                arguments.iter().for_each(|argument| self.make_room(&argument.ty));
                // Only a `bool` can have another type in C than its own.
                let is_vote = |argument: &Value| argument.ty == Type::BOOL && name.starts_with("shuffle");
                let typed = arguments
                    .iter()
                    .map(|each| if is_vote(each) { format!("boolean({each})") } else { each.code.clone() });
                let call = Value::new(format!("thread::{name}({})", joined(typed)), intrinsic.output.clone());
                self.program.uses_threads = true;
                let is_position = arguments.is_empty() && intrinsic.output != Type::UNIT;
                if is_position { Ok(call) } else { self.run(call, true) }
            }
            Target::Unmarked(path) => self.refuse(format_args!(
                "`{path}` hides a device function of its name: mark it `#[device]`, or rename it"
            )),
            Target::Shared(_) => self.refuse("a kernel declares a shared array as `let mut name = thread::shared();`"),
        }
    }

    fn arguments(&mut self, arguments: Vec<Value>, parameters: &[Type]) -> Flow<Vec<Value>> {
        if arguments.len() != parameters.len() {
            return self.refuse("the call has the wrong number of arguments");
        }
        arguments.into_iter().zip(parameters).map(|(argument, ty)| self.coerce(argument, ty)).collect()
    }

    /// Makes a call here and now.
    pub(super) fn run(&mut self, call: Value, has_effects: bool) -> Flow {
        self.effects += usize::from(has_effects);
        self.has_effects |= has_effects;
        if call.ty != Type::UNIT {
            return self.stable(call);
        }
        self.emit(format!("{call};"));
        Ok(Value::unit())
    }

    /// If `value` is a call of `thread::shared` in a kernel, declares its array.
    pub(super) fn shared_array(&mut self, name: &str, is_mutable: bool, value: &Node) -> Flow<Option<Place>> {
        let call = if let Node::Coerce(call, _) = value { call } else { value };
        let Node::Call(callee, [], line) = *call else { return Ok(None) };
        let (Target::Shared(ty), true) = (&self.entry(&self.definition.callees, callee)?.0, self.is_kernel) else {
            return Ok(None);
        };
        self.line = line;
        self.require_storable(ty)?;
        if !ty.is_plain() {
            return self.mismatch("shared arrays", ty);
        }
        let bytes = self.program.shared_bytes + ty.layout().0.next_multiple_of(16);
        if bytes > MAX_SHARED_BYTES {
            return self.refuse(format_args!("shared arrays take {bytes} bytes, over the limit of {MAX_SHARED_BYTES}"));
        }
        self.program.shared_bytes = bytes;
        let (name, c_type) = (self.local(name), self.program.c_type(ty));
        // The alignment lets one instruction read several neighbours.
        self.prologue.push(Statement::Line(format!("__shared__ __align__(16) {c_type} {name};")));
        Ok(Some(Place::shared(name, ty.clone(), is_mutable)))
    }
}
