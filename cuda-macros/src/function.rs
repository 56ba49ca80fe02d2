//! The items that a function expands to.

use crate::body::Body;
use crate::{Library, Role, refuse};
use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{
    FnArg, GenericArgument, GenericParam, ItemFn, PatType, PathArguments, Result, ReturnType, Type, parse_quote,
};

/// As many as the tuples of a launch take.
const MAX_PARAMETERS: usize = 16;

pub(crate) fn expand(role: Role, library: &Library, function: &ItemFn) -> Result<TokenStream> {
    let parameters = parameters(role, function)?;
    let (root, support) = (&library.0, library.support(Span::call_site()));
    let (visibility, name) = (&function.vis, &function.sig.ident);
    let types: Vec<&Type> = parameters.iter().map(|parameter| &*parameter.ty).collect();
    let static_types: Vec<Type> = types.iter().map(|&ty| with_static_lifetime(ty.clone())).collect();
    let output = match &function.sig.output {
        ReturnType::Default => quote!(()),
        ReturnType::Type(_, ty) => ty.to_token_stream(),
    };

    let mut generics = function.sig.generics.clone();
    generics.type_params_mut().for_each(|parameter| parameter.bounds.push(parse_quote!(#support::Number)));
    let type_names = generics.type_params().map(|parameter| &parameter.ident);
    let (bounded, arguments, where_clause) = generics.split_for_impl();
    let turbofish = arguments.as_turbofish();
    let marker = match generics.params.is_empty() {
        true => quote!(),
        false => quote!(marker: ::core::marker::PhantomData<(#(#type_names,)*)>),
    };

    // After an error in the body, the items are still declared.
    let definition = check_attributes(function.block.to_token_stream())
        .and_then(|()| Body::new(role, library, name).define(&parameters, &output, &function.block))
        .unwrap_or_else(|error| {
            let error = error.into_compile_error();
            quote!({ #error ::core::unreachable!() })
        });
    let attributes = |names: &'static [&str]| {
        function.attrs.iter().filter(move |attribute| names.iter().any(|name| attribute.path().is_ident(name)))
    };
    let allowed = attributes(&["allow"]);
    let quiet = quote! {
        #(#allowed)*
        #[allow(warnings, unused, clippy::all, clippy::pedantic, clippy::nursery)]
    };

    // Each of these would advise what device code does not have.
    let in_subset = quote! {
        #[allow(clippy::needless_range_loop, clippy::explicit_counter_loop, clippy::manual_memcpy, clippy::manual_swap)]
        #[allow(clippy::manual_range_contains, clippy::single_match)]
    };

    if role == Role::Device {
        let label = name.unraw().to_string();
        let elements = static_types.iter().map(element);
        let results = match &function.sig.output {
            ReturnType::Type(_, ty) if matches!(ungrouped(ty), Type::Tuple(_)) => quote!(#output),
            _ => quote!(#support::Single<#output>),
        };
        let marker_value = (!marker.is_empty()).then(|| quote!(marker: ::core::marker::PhantomData));
        // `f::apply` uses the function, though only through the struct.
        return Ok(quote! {
            #in_subset
            #[allow(dead_code)]
            #function

            #[doc(hidden)]
            #[doc = #label]
            #[derive(::core::fmt::Debug)]
            #[allow(non_camel_case_types, dead_code)]
            #visibility struct #name #bounded #where_clause { #marker }

            #[allow(dead_code)]
            impl #bounded #name #arguments #where_clause {
                #[doc(hidden)]
                pub const __DEVICE: Self = Self { #marker_value };
            }

            #quiet
            impl #bounded #root::DeviceFunction for #name #arguments #where_clause {
                type Parameters = (#(#static_types,)*);
                type Output = #output;
                type Elements = (#(#elements,)*);
                type Results = #results;
            }

            #quiet
            impl #bounded #support::Callable for #name #arguments #where_clause {
                type Pointer = fn(#(#types),*) -> #output;
                fn function() -> ::core::any::TypeId {
                    #support::id_of(#name #turbofish)
                }
                fn callee() -> #support::Callee {
                    #support::Callee::function::<Self>(|| #definition)
                }
            }
        });
    }

    let documentation = attributes(&["doc", "deprecated"]);
    let mut checked = ItemFn { vis: syn::Visibility::Inherited, ..function.clone() };
    checked.attrs.retain(|attribute| !attribute.path().is_ident("doc") && !attribute.path().is_ident("deprecated"));
    let kernel = quote!(#root::RustKernel<(#(#static_types,)*)>);
    let checked = quote!(const _: () = { #[allow(dead_code, clippy::too_many_arguments)] #in_subset #checked };);
    Ok(match generics.params.is_empty() {
        true => quote! {
            #checked
            #(#documentation)*
            #[allow(non_upper_case_globals, clippy::type_complexity)]
            #visibility static #name: #kernel = {
                #quiet
                fn __define() -> #support::Definition { #definition }
                #support::kernel(__define)
            };
        },
        // A static cannot be generic.
        false => {
            let marker_struct = quote!(struct __Instance #bounded #where_clause { #marker });
            quote! {
                #checked
                #(#documentation)*
                #quiet
                #visibility fn #name #bounded() -> &'static #kernel #where_clause {
                    #marker_struct
                    #support::kernel_instance::<__Instance #turbofish, _>(|| #definition)
                }
            }
        }
    })
}

fn parameters(role: Role, function: &ItemFn) -> Result<Vec<&PatType>> {
    let signature = &function.sig;
    if let Some(keyword) = signature.asyncness {
        return refuse(keyword, "device code cannot be `async`: await the stream on the host");
    }
    if let Some(keyword) = signature.unsafety {
        return refuse(keyword, "device code in Rust is always checked: remove `unsafe`, or use `SourceModule`");
    }
    if let Some(abi) = &signature.abi {
        return refuse(abi, "device code has no choice of ABI: remove this");
    }
    if let Some(lifetime) = signature.generics.params.iter().find(|each| matches!(each, GenericParam::Lifetime(_))) {
        return refuse(lifetime, "device code cannot return references, so it needs no named lifetimes: elide this");
    }
    if let (Role::Kernel, ReturnType::Type(_, ty)) = (role, &signature.output) {
        return refuse(ty, "a kernel returns nothing: write its results through a `&mut [T]` parameter");
    }
    if let ReturnType::Type(_, ty) = &signature.output
        && matches!(**ty, Type::Reference(_) | Type::ImplTrait(_) | Type::Never(_))
    {
        return refuse(ty, "a device function returns numbers, or tuples, arrays or structs of them: return a value");
    }
    if let Some(extra) = signature.inputs.iter().nth(MAX_PARAMETERS) {
        return refuse(extra, format!("more than {MAX_PARAMETERS} parameters: gather some in a `#[device]` struct"));
    }
    signature.inputs.iter().map(parameter).collect()
}

fn parameter(input: &FnArg) -> Result<&PatType> {
    match input {
        FnArg::Receiver(receiver) => refuse(receiver, "device code has no methods: write a free function"),
        FnArg::Typed(parameter) if matches!(*parameter.ty, Type::ImplTrait(_)) => {
            refuse(&parameter.ty, "device code has no `impl Trait`: name a type parameter")
        }
        FnArg::Typed(parameter) => check_attributes(parameter.to_token_stream()).map(|()| parameter),
    }
}

/// The tree would hold the code that such an attribute removes.
pub(crate) fn check_attributes(tokens: TokenStream) -> Result<()> {
    let mut after_hash = false;
    for token in tokens {
        if let TokenTree::Group(group) = &token {
            let first = group.stream().into_iter().next();
            if after_hash && matches!(first, Some(TokenTree::Ident(name)) if name == "cfg" || name == "cfg_attr") {
                return refuse(group, "`#[cfg]` cannot stand inside device code: write `if cfg!(..)`, or move it out");
            }
            check_attributes(group.stream())?;
        }
        after_hash = matches!(&token, TokenTree::Punct(punct) if "#!".contains(punct.as_char()));
    }
    Ok(())
}

fn ungrouped(ty: &Type) -> &Type {
    if let Type::Group(group) = ty { ungrouped(&group.elem) } else { ty }
}

/// The element type of the array that `apply` takes for a parameter. A trait could say, but would hide a type parameter
/// from inference.
fn element(parameter: &Type) -> &Type {
    match ungrouped(parameter) {
        Type::Reference(reference) if reference.mutability.is_none() => match ungrouped(&reference.elem) {
            Type::Slice(slice) => &slice.elem,
            _ => parameter,
        },
        Type::Path(path) => match path.path.segments.last().map(|last| (&last.ident, &last.arguments)) {
            Some((name, PathArguments::AngleBracketed(list))) if name == "NdSlice" => match list.args.iter().nth(1) {
                Some(GenericArgument::Type(element)) => element,
                _ => parameter,
            },
            _ => parameter,
        },
        _ => parameter,
    }
}

/// A parameter's type as it stands in the types that describe a signature.
fn with_static_lifetime(mut ty: Type) -> Type {
    let lifetime = syn::Lifetime::new("'static", Span::call_site().located_at(ty.span()));
    match &mut ty {
        Type::Group(syn::TypeGroup { elem, .. }) | Type::Paren(syn::TypeParen { elem, .. }) => {
            **elem = with_static_lifetime((**elem).clone());
        }
        Type::Reference(reference) => {
            reference.lifetime = Some(lifetime);
            *reference.elem = with_static_lifetime((*reference.elem).clone());
        }
        Type::Tuple(tuple) => tuple.elems.iter_mut().for_each(|part| *part = with_static_lifetime(part.clone())),
        Type::Path(path) => {
            if let Some(last) = path.path.segments.last_mut()
                && let PathArguments::AngleBracketed(list) = &mut last.arguments
            {
                match list.args.first_mut() {
                    Some(GenericArgument::Lifetime(elided)) => *elided = lifetime,
                    _ if last.ident == "NdSlice" || last.ident == "NdSliceMut" => {
                        list.args.insert(0, GenericArgument::Lifetime(lifetime));
                    }
                    _ => {}
                }
            }
        }
        _ => {}
    }
    ty
}

/// The line of a construct, since `line!()` gives that of its own tokens.
pub(crate) fn line(span: Span) -> TokenStream {
    quote_spanned!(span=> ::core::line!())
}
