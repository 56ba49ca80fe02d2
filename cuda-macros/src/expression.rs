//! Expressions.

use crate::body::{Body, Lowered, optional, private, unzip};
use crate::function::line;
use crate::pattern::is_capitalised;
use crate::refuse;
use crate::structure::field_name;
use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{BinOp, Expr, ExprBinary, ExprCall, ExprIndex, ExprMethodCall, ExprPath, ExprStruct, Lit, Result, UnOp};

const PRIMITIVES: &str = "bool i8 i16 i32 i64 isize u8 u16 u32 u64 usize f16 bf16 f32 f64";
/// What may stand before a function of numbers, though it is no whole type.
const OWNERS: &str = "Complex From Into Ord AsPrimitive ComplexFloat Float FloatCore PrimInt Real Signed";
/// Associated functions without parameters that stand for constants in generic code.
const CONSTANT_FUNCTIONS: &str = "zero one default i nan infinity neg_infinity neg_zero epsilon min_value max_value \
    min_positive_value PI TAU E LN_2 LN_10 SQRT_2";

fn is_among(words: &str, name: &syn::Ident) -> bool {
    words.split_whitespace().any(|word| name == word)
}

/// A literal, perhaps negated. As the operand of `as`, it takes its type from there.
fn is_literal(expression: &Expr) -> bool {
    match expression {
        Expr::Lit(literal) => matches!(literal.lit, Lit::Int(_) | Lit::Float(_) | Lit::Bool(_) | Lit::Byte(_)),
        Expr::Paren(syn::ExprParen { expr, .. }) | Expr::Group(syn::ExprGroup { expr, .. }) => is_literal(expr),
        Expr::Unary(unary) => !matches!(unary.op, UnOp::Deref(_)) && is_literal(&unary.expr),
        _ => false,
    }
}

fn is_conversion(path: &syn::Path) -> bool {
    path.segments.len() > 1 && path.segments.last().is_some_and(|last| last.ident.to_string().starts_with("from"))
}

impl Body<'_> {
    pub(crate) fn lifted(&mut self, value: impl ToTokens) -> Result<Lowered> {
        let (name, number) = self.constant(value);
        Ok(Lowered { probe: name.into_token_stream(), tree: quote!(Constant(#number)) })
    }

    fn list<'e>(&mut self, all: impl IntoIterator<Item = &'e Expr>) -> Result<(Vec<TokenStream>, Vec<TokenStream>)> {
        all.into_iter().map(|each| self.expression(each)).collect::<Result<_>>().map(unzip)
    }

    pub(crate) fn expression(&mut self, expression: &Expr) -> Result<Lowered> {
        let span = expression.span();
        let (probe, tree) = match expression {
            literal if is_literal(literal) => return self.lifted(literal),
            Expr::Cast(cast) if is_literal(&cast.expr) => return self.lifted(cast),
            Expr::Const(_) => return self.lifted(expression),
            Expr::Path(path) => {
                let name = path.path.get_ident().filter(|_| path.qself.is_none());
                match name.and_then(|name| self.variable(name)) {
                    Some(number) => (path.to_token_stream(), quote!(Variable(#number))),
                    None => return self.lifted(path),
                }
            }
            Expr::Paren(syn::ExprParen { expr, .. }) | Expr::Group(syn::ExprGroup { expr, .. }) => {
                let Lowered { probe, tree } = self.expression(expr)?;
                (quote_spanned!(span=> (#probe)), tree)
            }
            Expr::Unary(unary) => {
                let (Lowered { probe, tree }, operator) = (self.expression(&unary.expr)?, unary.op);
                let (symbol, number) = (operator.to_token_stream().to_string(), self.number(&unary.expr, &probe));
                match operator {
                    UnOp::Deref(_) => (quote!(#operator #probe), quote!(Dereference(&#tree))),
                    _ => (quote!(#operator #number), quote!(Unary(#symbol, &#tree))),
                }
            }
            Expr::Binary(binary) => return self.binary(binary),
            Expr::Assign(assign) if matches!(*assign.left, Expr::Tuple(_) | Expr::Array(_) | Expr::Infer(_)) => {
                return self.destructure(&assign.left, &assign.right);
            }
            Expr::Assign(assign) if matches!(*assign.left, Expr::Struct(_) | Expr::Call(_)) => {
                return refuse(&assign.left, "device code cannot assign to a struct's pattern: assign each field");
            }
            Expr::Assign(assign) => {
                let (Lowered { probe: place, tree: place_tree }, Lowered { probe, tree }) =
                    (self.expression(&assign.left)?, self.expression(&assign.right)?);
                (quote_spanned!(span=> #place = #probe), quote!(Assign(&#place_tree, &#tree)))
            }
            Expr::Cast(cast) => {
                let (Lowered { probe, tree }, target) = (self.expression(&cast.expr)?, &cast.ty);
                let (slot, ty) = self.slot(target.span());
                let cast = self.require("number", target, &quote_spanned!(span=> (#probe) as #target));
                (quote!(#slot.is(#cast)), quote!(Cast(&#tree, #ty)))
            }
            Expr::Index(index) => return self.index(index),
            Expr::Field(field) => {
                let (Lowered { probe, tree }, member) = (self.expression(&field.base)?, &field.member);
                let name = field_name(member);
                (quote!(#probe.#member), quote!(Field(&#tree, #name)))
            }
            Expr::Reference(reference) => {
                let (Lowered { probe, tree }, keyword) = (self.expression(&reference.expr)?, reference.mutability);
                let mutable = keyword.is_some();
                (quote_spanned!(span=> &#keyword #probe), quote!(Borrow(&#tree, #mutable)))
            }
            Expr::Tuple(tuple) => {
                let (probes, trees) = self.list(&tuple.elems)?;
                (quote_spanned!(span=> (#(#probes,)*)), quote!(Tuple(&[#(#trees),*])))
            }
            Expr::Array(array) => {
                let ((probes, trees), (slot, ty)) = (self.list(&array.elems)?, self.slot(span));
                (quote_spanned!(span=> #slot.is([#(#probes),*])), quote!(Array(&[#(#trees),*], #ty)))
            }
            Expr::Repeat(repeat) => {
                let (Lowered { probe, tree }, (slot, ty), len) =
                    (self.expression(&repeat.expr)?, self.slot(span), &repeat.len);
                (quote_spanned!(span=> #slot.is([#probe; #len])), quote!(Repeat(&#tree, #ty)))
            }
            Expr::Struct(structure) => return self.structure(structure),
            Expr::Call(call) => return self.call(call, false),
            Expr::MethodCall(call) => return self.method(call),
            Expr::Macro(call) => return self.macro_call(&call.mac),
            Expr::Block(block) => {
                let Some(label) = &block.label else { return self.block(&block.block) };
                let Lowered { probe, tree } = self.targeted(Some(label), false, |this| this.block(&block.block))?;
                (quote!(#label #probe), quote!(Labelled(&#tree)))
            }
            Expr::If(branch) => return self.branch(branch),
            Expr::Match(matching) => return self.matching(matching),
            Expr::Loop(endless) => return self.repeat(endless.label.as_ref(), None, &endless.body),
            Expr::While(guarded) => return self.repeat(guarded.label.as_ref(), Some(&guarded.cond), &guarded.body),
            Expr::ForLoop(counted) => return self.count(counted),
            Expr::Break(jump) => {
                let (label, target) = (&jump.label, self.target(expression, jump.label.as_ref())?);
                let (probe, tree) = optional(jump.expr.as_ref().map(|value| self.expression(value)).transpose()?);
                (quote_spanned!(span=> break #label #probe), quote!(Break(#target, #tree)))
            }
            Expr::Continue(jump) => {
                let target = self.target(expression, jump.label.as_ref())?;
                (jump.to_token_stream(), quote!(Continue(#target)))
            }
            Expr::Return(jump) => {
                let (probe, tree) = optional(jump.expr.as_ref().map(|value| self.expression(value)).transpose()?);
                (quote_spanned!(span=> return #probe), quote!(Return(#tree)))
            }
            other => return refuse(other, advice(other)),
        };
        Ok(Lowered { probe, tree })
    }

    /// An operator on any other type would be the user's own code, which the device does not have.
    fn number(&self, operand: &Expr, probe: &TokenStream) -> TokenStream {
        match operand {
            Expr::Binary(_) | Expr::Cast(_) | Expr::Lit(_) => probe.clone(),
            _ => self.require("number", operand, probe),
        }
    }

    fn binary(&mut self, binary: &ExprBinary) -> Result<Lowered> {
        let (Lowered { probe: left, tree: left_tree }, Lowered { probe: right, tree: right_tree }) =
            (self.expression(&binary.left)?, self.expression(&binary.right)?);
        let (operator, symbol, line) = (binary.op, binary.op.to_token_stream().to_string(), line(binary.op.span()));
        let (left_number, right_number) = (self.number(&binary.left, &left), self.number(&binary.right, &right));
        let (probe, tree) = match (operator, symbol.strip_suffix('=')) {
            (BinOp::And(_) | BinOp::Or(_), _) => {
                (quote!((#left) #operator (#right)), quote!(Lazy(#symbol, &#left_tree, &#right_tree)))
            }
            (_, Some(symbol)) if !matches!(symbol, "=" | "!" | "<" | ">") => {
                // Which side comes first depends on their types. It makes no difference to a variable.
                let (mut old, mut operand, mut are_primitive) = (left_number, right_number, quote!(None));
                if !matches!(*binary.left, Expr::Path(_)) {
                    let ((left_slot, _), (right_slot, _)) =
                        (self.slot(binary.left.span()), self.slot(binary.right.span()));
                    let number = self.are_primitive(&left_slot, &right_slot);
                    (old, operand) = (quote!(#left_slot.is(#old)), quote!(#right_slot.is(#operand)));
                    are_primitive = quote!(Some(#number));
                }
                (
                    quote!({ #old; #left #operator #operand }),
                    quote!(Update(#symbol, &#left_tree, &#right_tree, #are_primitive, #line)),
                )
            }
            _ => (
                quote!(#left_number #operator #right_number),
                quote!(Binary(#symbol, &#left_tree, &#right_tree, #line)),
            ),
        };
        Ok(Lowered { probe: quote_spanned!(binary.span()=> (#probe)), tree })
    }

    fn index(&mut self, index: &ExprIndex) -> Result<Lowered> {
        let Lowered { probe: base, tree: base_tree } = self.expression(&index.expr)?;
        let (span, line) = (index.bracket_token.span.join(), line(index.bracket_token.span.open()));
        let Expr::Range(range) = &*index.index else {
            let Lowered { probe, tree } = self.expression(&index.index)?;
            return Ok(Lowered {
                probe: quote_spanned!(span=> #base[#probe]),
                tree: quote!(Index(&#base_tree, &#tree, #line)),
            });
        };
        let mut end = |end: &Option<Box<Expr>>| end.as_ref().map(|end| self.expression(end)).transpose().map(optional);
        let ((start, start_tree), (end, end_tree)) = (end(&range.start)?, end(&range.end)?);
        let (limits, inclusive) = (range.limits, matches!(range.limits, syn::RangeLimits::Closed(_)));
        Ok(Lowered {
            probe: quote_spanned!(span=> #base[#start #limits #end]),
            tree: quote!(Subslice { base: &#base_tree, start: #start_tree, end: #end_tree, inclusive: #inclusive, line: #line }),
        })
    }

    fn structure(&mut self, structure: &ExprStruct) -> Result<Lowered> {
        let (probes, trees) = self.list(structure.fields.iter().map(|field| &field.expr))?;
        let (rest, rest_tree) = optional(structure.rest.as_ref().map(|rest| self.expression(rest)).transpose()?);
        let (path, rest, (slot, ty)) = (&structure.path, rest.into_iter(), self.slot(structure.path.span()));
        let members = structure.fields.iter().map(|field| &field.member);
        let names = members.clone().map(field_name);
        Ok(Lowered {
            probe: quote_spanned!(path.span()=> #slot.is(#path { #(#members: #probes,)* #(..#rest)* })),
            tree: quote!(Struct(&[#((#names, #trees)),*], #rest_tree, #ty)),
        })
    }

    /// `may_share` says that the call is the value of a kernel's `let name`.
    pub(crate) fn call(&mut self, call: &ExprCall, may_share: bool) -> Result<Lowered> {
        let mut function = &*call.func;
        while let Expr::Group(group) = function {
            function = &group.expr;
        }
        let Expr::Path(function @ ExprPath { qself, path, .. }) = function else {
            return refuse(function, "device code has no function values: call a `#[device]` function by its name");
        };
        let mut segments = path.segments.iter().rev().map(|segment| &segment.ident);
        let (Some(name), owner) = (segments.next(), segments.next()) else { return refuse(path, "expected a name") };
        if qself.is_some() || owner.is_some_and(|owner| is_capitalised(owner) || is_among(PRIMITIVES, owner)) {
            if call.args.is_empty() && is_among(CONSTANT_FUNCTIONS, name) {
                return self.lifted(call);
            }
            let (probes, trees) = self.list(&call.args)?;
            let probes = probes.iter().zip(&call.args).map(|(probe, argument)| self.number(argument, probe));
            let owner = self.number_as_owner(function);
            let probe = quote!({ #owner #function(#(#probes),*) });
            return Ok(self.built_in(name, &self.require("number", function, &probe), &trees));
        }
        if path.get_ident().is_some_and(|name| self.scope.contains(name)) {
            return refuse(path, "device code has no function values: call a `#[device]` function by its name");
        }
        if path.is_ident(self.name) {
            return refuse(path, "device code cannot recurse, as its stack has a fixed size: write a loop");
        }
        if name == "shared" && owner.is_some_and(|owner| owner == "thread") && !may_share {
            return refuse(call, "a kernel declares a shared array as `let mut name = thread::shared::<T, N>();`");
        }
        if is_capitalised(name) && ["Some", "Ok", "Err"].iter().any(|variant| name == variant) {
            return refuse(call, "device code has no enums: use a tuple with a `bool`, or a special value");
        }

        // `#[device]` declares a struct beside the function. Without one, the glob supplies a type that explains.
        let (mut import, span) = (path.clone(), path.span());
        let generics = import.segments.last_mut().map(|last| std::mem::take(&mut last.arguments));
        let (([slot, called], callee), (probes, trees)) = (self.callee_slots(span), self.list(&call.args)?);
        let (support, line) = (self.library.support(span), line(span));
        let (item, pointer) = (private("item", 0, span), private("pointer", 0, span));
        // The assignment gives the function the type arguments that are inferred for the struct.
        let pointer = quote_spanned!(span=> {
            use #support::fallback::*;
            use #import as __Callee;
            let (#item, mut #pointer) = (#function, #slot.calls(__Callee #generics::__DEVICE));
            #called.names(#item);
            #pointer = #item;
            #pointer
        });
        Ok(Lowered {
            probe: quote_spanned!(span=> (#pointer)(#(#probes),*)),
            tree: quote!(Call(#callee, &[#(#trees),*], #line)),
        })
    }

    /// A statement that refuses `Owner::min(..)` if that is a function of the user's own type.
    fn number_as_owner(&self, ExprPath { qself, path, .. }: &ExprPath) -> TokenStream {
        let (leading, mut segments) = (path.leading_colon, Vec::from_iter(&path.segments));
        segments.pop();
        let owner = match qself {
            Some(qself) => qself.ty.to_token_stream(),
            None if segments.last().is_some_and(|last| is_among(OWNERS, &last.ident)) => return quote!(),
            None => quote!(#leading #(#segments)::*),
        };
        let support = self.library.support(owner.span());
        quote_spanned!(owner.span()=> #support::number_type::<#owner>();)
    }

    fn method(&mut self, call: &ExprMethodCall) -> Result<Lowered> {
        let (name, generics) = (&call.method, &call.turbofish);
        // How generic code writes a constant: `T::from(0.5).unwrap()`.
        if let (true, Expr::Call(conversion)) = (name == "unwrap", &*call.receiver)
            && matches!(&*conversion.func, Expr::Path(path) if is_conversion(&path.path))
            && conversion.args.iter().all(is_literal)
        {
            return self.lifted(call);
        }
        if let Some(advice) = method_advice(&name.to_string()) {
            return refuse(name, format!("device code has no `{name}`: {advice}"));
        }
        let Lowered { probe, tree } = self.expression(&call.receiver)?;
        let (probes, mut trees) = self.list(&call.args)?;
        trees.insert(0, tree);
        let kind = if is_among("len is_empty shape", name) { "sequence" } else { "receiver" };
        let receiver = self.require(kind, &call.receiver, &quote_spanned!(call.receiver.span()=> &(#probe)));
        Ok(self.built_in(name, &quote!((*#receiver).#name #generics(#(#probes),*)), &trees))
    }

    /// A method or an associated function of a number or a slice. The translator's table says which there are.
    fn built_in(&mut self, name: &syn::Ident, probe: &TokenStream, operands: &[TokenStream]) -> Lowered {
        let (span, label) = (name.span(), name.unraw().to_string());
        let ((slot, ty), support, line) = (self.slot(span), self.library.support(span), line(span));
        let message =
            format!("device code has no `{label}`: compute it from operators and the methods that the manual lists");
        self.preamble
            .push(quote_spanned!(span=> const _: () = ::core::assert!(#support::is_method(#label), #message);));
        Lowered {
            probe: quote_spanned!(span=> #slot.is(#probe)),
            tree: quote!(Method(#label, &[#(#operands),*], #ty, #line)),
        }
    }
}

fn method_advice(name: &str) -> Option<&'static str> {
    Some(match name {
        "iter" | "iter_mut" | "into_iter" | "enumerate" | "zip" | "map" | "fold" | "sum" | "product" | "for_each"
        | "chunks" | "windows" | "fill" | "copy_from_slice" | "contains" => "loop over a range of indices",
        "get" | "get_mut" | "first" | "last" | "get_unchecked" => {
            "compare the index with `len()`, then write `[index]`"
        }
        "unwrap" | "expect" | "unwrap_or" | "try_into" | "partial_cmp" | "cmp" => {
            "there are no enums; use `as` or `if`"
        }
        "clone" => "every value is `Copy`, so leave it out",
        "swap" => "write `(a[i], a[j]) = (a[j], a[i])`",
        checked if checked.starts_with("checked_") => "use the `overflowing_` or `saturating_` form",
        _ => return None,
    })
}

fn advice(expression: &Expr) -> &'static str {
    match expression {
        Expr::Closure(_) => "device code has no closures: write a `#[device]` function",
        Expr::Unsafe(_) | Expr::RawAddr(_) => {
            "device code in Rust is always checked: index a slice, or use `SourceModule`"
        }
        Expr::Let(_) => "device code has no `if let` or `while let`: write `match`, or compare with `==`",
        Expr::Try(_) => "device code has no `?`: use `assert!`, which fails the launch, or return a `bool`",
        Expr::Range(_) => "a range is no value in device code: write it in the `for` or the index that uses it",
        Expr::Lit(_) => "device code has no strings or characters: use numbers, such as `b'a'`",
        Expr::Async(_) | Expr::Await(_) => "device code cannot be `async`: await the stream on the host",
        _ => "device code has no expressions of this kind: compute it on the host and pass it in",
    }
}
