//! Patterns. Variables enter the scope from left to right, which is how the translator numbers them too.

use crate::body::{Body, Lowered, unzip};
use crate::refuse;
use crate::structure::field_name;
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::{Pat, RangeLimits, Result};

impl Body<'_> {
    /// A pattern that always matches, so that a name in it is a new variable.
    pub(crate) fn pattern(&mut self, pattern: &Pat) -> Result<Lowered> {
        self.any_pattern(pattern, None)
    }

    /// With `tests`, a pattern of a `match`. Patterns cannot name the lifted constants, so statements that infer their
    /// types go to `tests`, each with the pattern that picks out the part which it is compared with.
    pub(crate) fn any_pattern(&mut self, pattern: &Pat, mut tests: Option<&mut Vec<Test>>) -> Result<Lowered> {
        let unchanged = |tree| Ok(Lowered { probe: pattern.to_token_stream(), tree });
        match pattern {
            Pat::Wild(_) => unchanged(quote!(Wildcard)),
            Pat::Paren(inner) => {
                let Lowered { probe, tree } = self.any_pattern(&inner.pat, tests)?;
                Ok(Lowered { probe: quote!((#probe)), tree })
            }
            Pat::Ident(name) if tests.is_some() && name.subpat.is_none() && is_capitalised(&name.ident) => {
                let value = self.compared(&name.ident, tests)?;
                unchanged(quote!(Between(#value, #value, true)))
            }
            Pat::Ident(binding) => {
                if let Some(keyword) = binding.by_ref {
                    return refuse(keyword, "device code has no `ref` patterns: borrow the value with `&`");
                }
                let (name, keyword) = (&binding.ident, binding.mutability);
                let (label, mutable) = (name.unraw().to_string(), keyword.is_some());
                self.scope.push(name.clone());
                // With `@ _`, rustc refuses a name that is a constant after all.
                let Lowered { probe, tree } = match &binding.subpat {
                    Some((_, inner)) => self.any_pattern(inner, tests)?,
                    None if tests.is_some() => Lowered { probe: quote!(_), tree: quote!(Wildcard) },
                    None => return unchanged(quote!(Bind(#label, #mutable, &Wildcard))),
                };
                Ok(Lowered { probe: quote!(#keyword #name @ #probe), tree: quote!(Bind(#label, #mutable, &#tree)) })
            }
            Pat::Lit(_) | Pat::Path(_) => {
                let value = self.compared(pattern, tests)?;
                unchanged(quote!(Between(#value, #value, true)))
            }
            Pat::Range(range) => {
                let mut end = |end: &Option<_>| match end {
                    Some(end) => self.compared(end, tests.as_deref_mut()),
                    None => Ok(quote!(None)),
                };
                let (low, high) = (end(&range.start)?, end(&range.end)?);
                let inclusive = matches!(range.limits, RangeLimits::Closed(_));
                unchanged(quote!(Between(#low, #high, #inclusive)))
            }
            Pat::Or(alternatives) => {
                let outer = self.scope.len();
                let cases = alternatives.cases.iter().map(|case| self.any_pattern(case, tests.as_deref_mut()));
                let (_, trees) = unzip(cases.collect::<Result<_>>()?);
                if let Some(name) = self.scope.get(outer) {
                    return refuse(name, "alternatives cannot bind a variable in device code: write `name @ (a | b)`");
                }
                unchanged(quote!(Either(&[#(#trees),*])))
            }
            Pat::Tuple(tuple) => {
                let (probes, trees) = self.parts(tuple.elems.iter(), tests, |parts| quote!((#(#parts,)*)))?;
                Ok(Lowered { probe: quote!((#(#probes,)*)), tree: quote!(Parts(&[#(#trees),*])) })
            }
            Pat::Slice(array) => {
                let (probes, trees) = self.parts(array.elems.iter(), tests, |parts| quote!([#(#parts),*]))?;
                Ok(Lowered { probe: quote!([#(#probes),*]), tree: quote!(Parts(&[#(#trees),*])) })
            }
            Pat::Struct(structure) => {
                let (path, members) = (&structure.path, structure.fields.iter().map(|field| &field.member));
                let members: Vec<_> = members.collect();
                let assemble = |parts: &[TokenStream]| quote!(#path { #(#members: #parts,)* .. });
                let (probes, trees) = self.parts(structure.fields.iter().map(|field| &*field.pat), tests, assemble)?;
                let names = members.iter().map(|member| field_name(member));
                Ok(Lowered { probe: assemble(&probes), tree: quote!(Fields(&[#((#names, #trees)),*])) })
            }
            Pat::Rest(_) => refuse(pattern, "device code has no `..` in this pattern: write `_` for each part"),
            Pat::Reference(_) => refuse(pattern, "device code has no `&` patterns: dereference the value with `*`"),
            _ => refuse(pattern, "device code has no enums, and no patterns of this kind: match on integers"),
        }
    }

    fn parts<'p>(
        &mut self,
        parts: impl ExactSizeIterator<Item = &'p Pat>,
        mut tests: Option<&mut Vec<Test>>,
        assemble: impl Fn(&[TokenStream]) -> TokenStream,
    ) -> Result<(Vec<TokenStream>, Vec<TokenStream>)> {
        let (count, mut lowered) = (parts.len(), Vec::new());
        for (position, part) in parts.enumerate() {
            let earlier = tests.as_ref().map_or(0, |tests| tests.len());
            lowered.push(self.any_pattern(part, tests.as_deref_mut())?);
            for test in tests.iter_mut().flat_map(|tests| &mut tests[earlier..]) {
                let mut picked = vec![quote!(_); count];
                picked[position] = test.picker.clone();
                test.picker = assemble(&picked);
            }
        }
        Ok(unzip(lowered))
    }

    fn compared(&mut self, value: impl ToTokens, tests: Option<&mut Vec<Test>>) -> Result<TokenStream> {
        let Some(tests) = tests else { return refuse(value, "this pattern may not match: write `match` or `if`") };
        let part = crate::body::private("part", 0, proc_macro2::Span::call_site());
        let (name, number) = self.constant(&value);
        let checked = self.require("number", &value, &name.into_token_stream());
        tests.push(Test { picker: quote!(#part), same_type: quote!([#part, #checked]) });
        Ok(quote!(Some(#number)))
    }
}

/// Ties a constant in a pattern to the type of what it is compared with.
pub(crate) struct Test {
    pub(crate) picker: TokenStream,
    pub(crate) same_type: TokenStream,
}

pub(crate) fn is_capitalised(name: &syn::Ident) -> bool {
    name.unraw().to_string().starts_with(char::is_uppercase)
}
