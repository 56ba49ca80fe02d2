//! `#[device]` on a struct: its fields, by name.

use crate::function::check_attributes;
use crate::{Library, refuse};
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Fields, ItemStruct, Member, Result, parse_quote};

pub(crate) fn expand(library: &Library, structure: &ItemStruct) -> Result<TokenStream> {
    let (root, support, name) = (&library.0, library.support(Span::call_site()), &structure.ident);
    let mut layouts = structure.attrs.iter().filter(|attribute| attribute.path().is_ident("repr")).peekable();
    if layouts.peek().is_none() {
        return refuse(name, "the host and the device must agree on a struct's layout: add `#[repr(C)]`");
    }
    if let Some(other) = layouts.find(|layout| !layout.parse_args::<syn::Ident>().is_ok_and(|kind| kind == "C")) {
        return refuse(other, "a struct on the device has C's own layout: write `#[repr(C)]` alone");
    }
    if !matches!(&structure.fields, Fields::Named(fields) if !fields.named.is_empty()) {
        return refuse(name, "a struct on the device needs named fields: write `{ name: Type }`");
    }
    if let Some(lifetime) = structure.generics.lifetimes().next() {
        return refuse(lifetime, "a struct on the device cannot hold references: pass them as parameters");
    }
    check_attributes(structure.fields.to_token_stream())?;

    let mut generics = structure.generics.clone();
    generics.type_params_mut().for_each(|parameter| parameter.bounds.push(parse_quote!(#root::Plain)));
    let (bounded, arguments, where_clause) = generics.split_for_impl();
    let label = name.unraw().to_string();
    let members: Vec<Member> = structure.fields.members().collect();
    let fields = structure.fields.iter().zip(&members).map(|(field, member)| {
        let (label, ty, support) = (field_name(member), &field.ty, library.support(field.ty.span()));
        quote_spanned!(ty.span()=> (#label, #support::plain_type::<#ty>()))
    });
    Ok(quote! {
        #structure

        impl #bounded #support::Described for #name #arguments #where_clause {
            type Static = Self;
            fn describe() -> #support::Type {
                #support::Type::Struct(#label, ::std::vec![#(#fields),*])
            }
        }

        impl #bounded #root::Plain for #name #arguments #where_clause {
            fn flatten(&self, scalars: &mut ::std::vec::Vec<::core::primitive::u64>) {
                #(#root::Plain::flatten(&self.#members, scalars);)*
            }
        }
    })
}

pub(crate) fn field_name(member: &Member) -> String {
    match member {
        Member::Named(name) => name.unraw().to_string(),
        Member::Unnamed(position) => position.index.to_string(),
    }
}
