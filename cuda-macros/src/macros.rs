//! The standard macros that device code may use.

use crate::body::{Body, Lowered, unzip};
use crate::format::{self, Segment};
use crate::function::line;
use crate::refuse;
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::parse::ParseStream;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Expr, Ident, Lit, LitStr, Macro, Pat, Result, Token, parse_quote_spanned};

/// `printf` takes no more on a GPU.
const MAX_PRINTED: usize = 32;

impl Body<'_> {
    pub(crate) fn macro_call(&mut self, call: &Macro) -> Result<Lowered> {
        let path: Vec<String> = call.path.segments.iter().map(|segment| segment.ident.to_string()).collect();
        let name = match &path[..] {
            [root, name] if root == "std" || root == "core" => name.clone(),
            _ => path.join("::"),
        };
        let arguments = || call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated).map(Vec::from_iter);
        let span = call.path.span();
        match &*name {
            "cfg" => self.lifted(call),
            "print" | "println" => self.print(call, &arguments()?, name == "println"),
            "panic" | "unreachable" | "todo" | "unimplemented" => {
                Ok(panic(call, message(arguments()?.first()).unwrap_or(format!("reached `{name}!`"))))
            }
            "assert" | "assert_eq" | "assert_ne" | "debug_assert" | "debug_assert_eq" | "debug_assert_ne" => {
                let arguments = arguments()?;
                let (mut holds, rest): (Expr, _) = match (name.trim_start_matches("debug_"), &arguments[..]) {
                    ("assert", [holds, rest @ ..]) => (holds.clone(), rest),
                    ("assert_eq", [a, b, rest @ ..]) => (parse_quote_spanned!(span=> (#a) == (#b)), rest),
                    ("assert_ne", [a, b, rest @ ..]) => (parse_quote_spanned!(span=> (#a) != (#b)), rest),
                    _ => return refuse(call, "this assertion lacks an argument"),
                };
                let message = message(rest.first()).unwrap_or(format!("assertion failed: {}", call.tokens));
                if name.starts_with("debug_") {
                    holds = parse_quote_spanned!(span=> !::core::cfg!(debug_assertions) || (#holds));
                }
                let (Lowered { probe, tree }, failure) = (self.expression(&holds)?, panic(call, message).tree);
                Ok(Lowered {
                    probe: quote!(if !(#probe) { loop {} }),
                    tree: quote!(If(&Unary("!", &#tree), &#failure, None)),
                })
            }
            "matches" => {
                let expansion = call.parse_body_with(|input: ParseStream<'_>| {
                    let (subject, _): (Expr, Token![,]) = (input.parse()?, input.parse()?);
                    let pattern = Pat::parse_multi_with_leading_vert(input)?;
                    let guard = input.parse::<Option<Token![if]>>()?.map(|_| input.parse::<Expr>()).transpose()?;
                    let (guard, _) = (guard.into_iter(), input.parse::<Option<Token![,]>>()?);
                    Ok(parse_quote_spanned!(span=> match (#subject) { #pattern #(if #guard)* => true, _ => false }))
                })?;
                self.expression(&expansion)
            }
            "vec" => refuse(call, "device code cannot allocate: write a fixed array, `[value; N]`"),
            "eprintln" | "eprint" | "dbg" => {
                refuse(call, "device code prints to standard output only: write `println!`")
            }
            _ => refuse(call, format!("`{name}!` cannot be expanded in device code: write a `#[device]` function")),
        }
    }

    fn print(&mut self, call: &Macro, arguments: &[Expr], ends_line: bool) -> Result<Lowered> {
        let template = match arguments.first() {
            Some(Expr::Lit(syn::ExprLit { lit: Lit::Str(template), .. })) => template.clone(),
            Some(other) => return refuse(other, "device code needs its format as one string literal"),
            None => LitStr::new("", call.span()),
        };
        let segments = format::parse(&template.value()).or_else(|message| refuse(&template, message))?;
        let (mut names, mut values) = (Vec::new(), Vec::new());
        for argument in arguments.iter().skip(1) {
            let (name, value) = match argument {
                Expr::Assign(named) => (named.left.to_token_stream().to_string(), &*named.right),
                value => (String::new(), value),
            };
            names.push(name);
            values.push(value.clone());
        }

        let (mut pieces, mut next): (Vec<TokenStream>, usize) = (Vec::new(), 0);
        if segments.iter().filter(|segment| matches!(segment, Segment::Argument(..))).count() > MAX_PRINTED {
            return refuse(call, format!("the device prints at most {MAX_PRINTED} values at once: split this"));
        }
        for segment in segments {
            pieces.push(match segment {
                Segment::Text(text) => quote!(Text(#text)),
                Segment::Argument(name, format::Style { sign, zeros, width, precision, kind }) => {
                    let position = match name.parse().ok().or_else(|| names.iter().position(|known| *known == name)) {
                        _ if name.is_empty() => (next, next += 1).0,
                        Some(position) => position,
                        None => {
                            let mut captured = syn::parse_str::<Ident>(&name).or_else(|_| refuse(&template, "invalid format"))?;
                            captured.set_span(template.span());
                            names.push(name);
                            values.push(parse_quote_spanned!(template.span()=> #captured));
                            values.len() - 1
                        }
                    };
                    let precision = precision.map_or(quote!(None), |digits| quote!(Some(#digits)));
                    quote!(Argument { position: #position, sign: #sign, zeros: #zeros, width: #width, precision: #precision, kind: #kind })
                }
            });
        }
        pieces.extend(ends_line.then(|| quote!(Text("\n"))));
        let (probes, trees) = unzip(values.iter().map(|value| self.expression(value)).collect::<Result<_>>()?);
        let probes = values.iter().zip(&probes).map(|(value, probe)| self.require("number", value, probe));
        Ok(Lowered { probe: quote!({ #(#probes;)* }), tree: quote!(Print(&[#(#pieces),*], &[#(#trees),*])) })
    }
}

/// The message of a panic as it is written. Its arguments are not filled in.
fn message(template: Option<&Expr>) -> Option<String> {
    match template? {
        Expr::Lit(syn::ExprLit { lit: Lit::Str(text), .. }) => Some(text.value()),
        other => Some(other.to_token_stream().to_string()),
    }
}

fn panic(call: &Macro, message: String) -> Lowered {
    let line = line(call.path.span());
    Lowered { probe: quote!(loop {}), tree: quote!(Panic(#message, #line)) }
}
