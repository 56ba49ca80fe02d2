//! The attributes `#[kernel]` and `#[device]`. Use them through `cuda-safe`, which documents them.
//!
//! A macro sees no types, so each function becomes three things:
//!
//! - the **function** as it was written, which rustc checks and the host can call;
//! - its **tree**, a constant that `cuda-safe` translates to CUDA C at run time;
//! - its **probe**, a copy of the body in a closure that never runs. Constants are lifted out of it and some values pass
//!   through slots, so that inference tells the translator their types, and the function behind each call.
//!
//! Nothing here is trusted. The translator checks the tree again, and no expansion contains `unsafe`.

mod body;
mod control;
mod expression;
mod format;
mod function;
mod macros;
mod pattern;
mod structure;
#[cfg(test)]
mod tests;

use proc_macro_crate::{FoundCrate, crate_name};
use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::parse::Parser;
use syn::{Error, Ident, Item, Path, Result};

/// Makes a function a kernel, which launches safely.
#[proc_macro_attribute]
pub fn kernel(options: proc_macro::TokenStream, item: proc_macro::TokenStream) -> proc_macro::TokenStream {
    expand(Role::Kernel, options.into(), item.into()).into()
}

/// Makes a function or a struct usable on the device as well as on the host.
#[proc_macro_attribute]
pub fn device(options: proc_macro::TokenStream, item: proc_macro::TokenStream) -> proc_macro::TokenStream {
    expand(Role::Device, options.into(), item.into()).into()
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Kernel,
    Device,
}

fn expand(role: Role, options: TokenStream, item: TokenStream) -> TokenStream {
    let expansion = Library::find(options).and_then(|library| match (syn::parse2(item.clone())?, role) {
        (Item::Fn(function), _) => function::expand(role, &library, &function),
        (Item::Struct(structure), Role::Device) => structure::expand(&library, &structure),
        (_, Role::Device) => refuse(&item, "`#[device]` goes on a free function or a struct"),
        (_, Role::Kernel) => refuse(&item, "`#[kernel]` goes on a free function"),
    });
    // The item stays, so that its users get no errors of their own.
    expansion.unwrap_or_else(|error| [error.into_compile_error(), item].into_iter().collect())
}

fn refuse<T>(construct: impl ToTokens, message: impl std::fmt::Display) -> Result<T> {
    Err(Error::new_spanned(construct, message))
}

/// The path of `cuda_safe` in the user's crate.
struct Library(TokenStream);

impl Library {
    fn find(options: TokenStream) -> Result<Self> {
        let mut given = None;
        let parser = syn::meta::parser(|option| match option.path.is_ident("crate") {
            true => option.value()?.parse::<Path>().map(|path| given = Some(path.into_token_stream())),
            false => Err(option.error("the only option is `crate = path::to::cuda_safe`")),
        });
        parser.parse2(options)?;
        let dependency = |package: &str| {
            let name = match crate_name(package).ok()? {
                FoundCrate::Itself => package.replace('-', "_"),
                FoundCrate::Name(name) => name,
            };
            Some(Ident::new(&name, Span::call_site()))
        };
        let path = given
            .or_else(|| dependency("cuda-safe").map(|name| quote!(::#name)))
            .or_else(|| dependency("gpuarray").map(|name| quote!(::#name::cuda_safe)));
        Ok(Self(path.unwrap_or(quote!(::cuda_safe))))
    }

    /// The path of what expansions use, placed so that an unmet bound is reported at `span`.
    fn support(&self, span: Span) -> TokenStream {
        let path = &self.0;
        let place = |mut token: TokenTree| {
            token.set_span(token.span().located_at(span));
            token
        };
        quote!(#path::__rust).into_iter().map(place).collect()
    }
}
