//! The walk over one function: its state, its blocks and its statements.

use crate::function::line;
use crate::{Library, Role, refuse};
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Block, Expr, Ident, Item, Lifetime, Local, Pat, PatType, Result, Stmt};

/// One construct in both forms.
pub(crate) struct Lowered {
    /// Rust that infers the same types as the original.
    pub(crate) probe: TokenStream,
    /// A constant expression, with the variants of `Node` and `Pattern` in scope.
    pub(crate) tree: TokenStream,
}

pub(crate) fn unzip(parts: Vec<Lowered>) -> (Vec<TokenStream>, Vec<TokenStream>) {
    parts.into_iter().map(|part| (part.probe, part.tree)).unzip()
}

/// The probe, if any, and the tree as an `Option` of a reference.
pub(crate) fn optional(part: Option<Lowered>) -> (Option<TokenStream>, TokenStream) {
    match part {
        Some(Lowered { probe, tree }) => (Some(probe), quote!(Some(&#tree))),
        None => (None, quote!(None)),
    }
}

/// What `break` and `continue` can name.
pub(crate) struct Target {
    pub(crate) label: Option<Lifetime>,
    pub(crate) is_loop: bool,
}

pub(crate) struct Body<'a> {
    pub(crate) role: Role,
    pub(crate) library: &'a Library,
    pub(crate) name: &'a Ident,
    /// The variables in scope, innermost last. The tree names one by its position here.
    pub(crate) scope: Vec<Ident>,
    /// Likewise for the enclosing loops and labelled blocks.
    pub(crate) targets: Vec<Target>,
    /// The `const` and `use` items of the body.
    items: Vec<TokenStream>,
    /// The statements that go before the probe.
    pub(crate) preamble: Vec<TokenStream>,
    constants: Vec<TokenStream>,
    slots: Vec<Ident>,
    callees: Vec<[Ident; 2]>,
}

/// A name that the user's code cannot see.
pub(crate) fn private(name: &str, number: usize, at: Span) -> Ident {
    format_ident!("__{name}{number}", span = Span::mixed_site().located_at(at))
}

impl<'a> Body<'a> {
    pub(crate) fn new(role: Role, library: &'a Library, name: &'a Ident) -> Self {
        let (scope, targets, items, preamble, constants, slots, callees) = Default::default();
        Self { role, library, name, scope, targets, items, preamble, constants, slots, callees }
    }

    /// A block that gives the function's `Definition`.
    pub(crate) fn define(
        mut self,
        parameters: &[&PatType],
        output: &TokenStream,
        block: &Block,
    ) -> Result<TokenStream> {
        let mut block = block.clone();
        block.stmts.retain(|statement| match statement {
            Stmt::Item(item @ (Item::Const(_) | Item::Use(_))) => {
                self.items.push(item.to_token_stream());
                false
            }
            _ => true,
        });
        let patterns = parameters.iter().map(|parameter| self.pattern(&parameter.pat).map(|pattern| pattern.tree));
        let patterns = patterns.collect::<Result<Vec<_>>>()?;
        let Lowered { probe, tree } = self.block(&block)?;

        let Self { library, items, preamble, constants, slots, callees, .. } = &self;
        let support = library.support(Span::call_site());
        let types = parameters.iter().map(|PatType { ty, .. }| {
            let support = library.support(ty.span());
            quote_spanned!(ty.span()=> #support::type_of::<#ty>())
        });
        let callees = callees.iter().map(|[slot, called]| quote_spanned!(slot.span()=> #slot.callee(&#called)));
        let output_support = library.support(output.span());
        let (name, line) = (self.name.unraw().to_string(), line(self.name.span()));
        let file = quote_spanned!(self.name.span()=> ::core::file!());
        Ok(quote!({
            #(#items)*
            #(#preamble)*
            let _ = |#(#parameters),*| -> #output #probe;
            #support::Definition {
                source: {
                    use #support::{Node::*, Pattern::*, Piece::*, Adapter::*, Arm, Source};
                    use ::core::option::Option::{None, Some};
                    const SOURCE: &Source =
                        &Source { name: #name, file: #file, line: #line, parameters: &[#(#patterns),*], body: #tree };
                    SOURCE
                },
                parameters: ::std::vec![#(#types),*],
                output: #output_support::plain_type::<#output>(),
                constants: ::std::vec![#(#constants),*],
                types: ::std::vec![#(#slots.describe()),*],
                callees: ::std::vec![#(#callees),*],
            }
        }))
    }

    /// Lifts an expression with no variables out of the probe. The host evaluates it, with the type that it has there.
    pub(crate) fn constant(&mut self, value: impl ToTokens) -> (Ident, usize) {
        let (span, number) = (value.span(), self.constants.len());
        let (name, support) = (private("constant", number, span), self.library.support(span));
        self.preamble.push(quote!(let #name = #value;));
        self.constants.push(quote_spanned!(span=> #support::constant(&#name)));
        (name, number)
    }

    /// The number of a constant that says whether the types in two slots are both primitive.
    pub(crate) fn are_primitive(&mut self, left: &Ident, right: &Ident) -> usize {
        let support = self.library.support(Span::call_site());
        self.constants.push(quote!({
            use #support::GenericSides as _;
            #support::constant(&#support::Sides(&#left, &#right).are_primitive())
        }));
        self.constants.len() - 1
    }

    /// A slot that learns the type of what the probe passes through it, and its number.
    pub(crate) fn slot(&mut self, span: Span) -> (Ident, usize) {
        let name = self.new_slot(private("type", self.slots.len(), span));
        self.slots.push(name.clone());
        (name, self.slots.len() - 1)
    }

    /// Likewise for the type and the function that a call's path names.
    pub(crate) fn callee_slots(&mut self, span: Span) -> ([Ident; 2], usize) {
        let number = self.callees.len();
        let names = ["callee", "called"].map(|name| self.new_slot(private(name, number, span)));
        self.callees.push(names.clone());
        (names, number)
    }

    fn new_slot(&mut self, name: Ident) -> Ident {
        let support = self.library.support(name.span());
        self.preamble.push(quote!(let #name = #support::Slot::NEW;));
        name
    }

    /// Passes a value through a function of the support module whose bound refuses types outside the subset.
    pub(crate) fn require(&self, function: &str, original: impl Spanned, probe: &TokenStream) -> TokenStream {
        let span = original.span();
        let (support, function) = (self.library.support(span), Ident::new(function, span));
        quote_spanned!(span=> #support::#function(#probe))
    }

    /// A value that a pattern takes apart. Behind a reference, its parts would be bound by reference.
    pub(crate) fn taken_apart(&self, original: &Expr, probe: TokenStream) -> TokenStream {
        if matches!(original, Expr::Tuple(_)) { probe } else { self.require("plain", original, &probe) }
    }

    /// The position of the variable that a name means, as a constant expression.
    pub(crate) fn variable(&self, name: &Ident) -> Option<TokenStream> {
        let same = self.scope.iter().enumerate().filter(|(_, known)| known.unraw() == name.unraw());
        match same.unzip::<_, _, Vec<_>, Vec<_>>() {
            (numbers, _) if numbers.len() < 2 => numbers.first().map(ToTokens::to_token_stream),
            // Under `macro_rules!` the innermost may be invisible to this name, which only rustc can tell.
            (numbers, names) => Some(quote!({ #(let #names = #numbers;)* #name })),
        }
    }

    /// Runs `work` and forgets the variables that it declared.
    pub(crate) fn scoped<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer = self.scope.len();
        let result = work(self);
        self.scope.truncate(outer);
        result
    }

    pub(crate) fn block(&mut self, block: &Block) -> Result<Lowered> {
        self.scoped(|this| {
            let (mut statements, mut tail, mut errors) = (Vec::new(), None, Vec::new());
            for (position, statement) in block.stmts.iter().enumerate() {
                let is_last = position + 1 == block.stmts.len();
                let lowered = match statement {
                    Stmt::Local(local) => this.local(local),
                    Stmt::Expr(expression, _) => this.expression(expression),
                    Stmt::Macro(call) => this.macro_call(&call.mac),
                    Stmt::Item(item @ (Item::Const(_) | Item::Use(_))) => {
                        refuse(item, "move this item to the function's outermost block")
                    }
                    Stmt::Item(item) => {
                        refuse(item, "device code cannot declare this item: move it out of the function")
                    }
                };
                let is_open =
                    matches!(statement, Stmt::Expr(_, None) | Stmt::Macro(syn::StmtMacro { semi_token: None, .. }));
                match lowered {
                    Ok(lowered) if is_last && is_open => tail = Some(lowered),
                    Ok(lowered) => statements.push(lowered),
                    Err(error) => errors.push(error),
                }
            }
            if let Some(all) = errors.into_iter().reduce(|mut all, next| (all.combine(next), all).1) {
                return Err(all);
            }
            let ((probes, trees), (tail_probe, tail)) = (unzip(statements), optional(tail));
            Ok(Lowered {
                probe: quote_spanned!(block.brace_token.span.join()=> { #(#probes;)* #tail_probe }),
                tree: quote!(Block(&[#(#trees),*], #tail)),
            })
        })
    }

    fn local(&mut self, local: &Local) -> Result<Lowered> {
        let (pattern, annotation) = match &local.pat {
            Pat::Type(typed) => (&*typed.pat, Some(&*typed.ty)),
            untyped => (untyped, None),
        };
        let (span, typed) = (pattern.span(), annotation.map(|ty| quote!(: #ty)));
        let Some(init) = &local.init else {
            let Pat::Ident(variable) = pattern else {
                return refuse(pattern, "a `let` without a value declares one variable: give each its own");
            };
            let ((slot, ty), name) = (self.slot(span), &variable.ident);
            let (Lowered { probe, .. }, support) = (self.pattern(pattern)?, self.library.support(span));
            let label = name.unraw().to_string();
            return Ok(Lowered {
                probe: quote!(let #probe #typed; if #support::any() { #name = #slot.value(); loop {} }),
                tree: quote!(Declare(#label, #ty)),
            });
        };
        if let Some((keyword, _)) = &init.diverge {
            return refuse(keyword, "device code has no `let else`: write `if` or `match`");
        }
        let Lowered { probe: mut value, mut tree } = match &*init.expr {
            Expr::Call(call) if self.role == Role::Kernel && matches!(pattern, Pat::Ident(_)) => {
                self.call(call, true)?
            }
            other => self.expression(other)?,
        };
        let mut before = quote!();
        if annotation.is_some() {
            // The annotation may coerce the value.
            let ((slot, ty), coerced) = (self.slot(span), private("coerced", 0, span));
            (before, value) = (quote!(let #coerced #typed = #value;), quote!(#slot.is(#coerced)));
            tree = quote!(Coerce(&#tree, #ty));
        }
        if matches!(pattern, Pat::Tuple(_) | Pat::Slice(_) | Pat::Struct(_)) {
            value = self.taken_apart(&init.expr, value);
        }
        let Lowered { probe, tree: pattern } = self.pattern(pattern)?;
        Ok(Lowered { probe: quote!(#before let #probe = #value), tree: quote!(Let(&#pattern, &#tree)) })
    }
}
