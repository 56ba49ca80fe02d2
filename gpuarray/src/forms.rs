//! Writes a method once for every form that an array takes.
//!
//! In a signature, `'r` is how long the result may live: the borrow of `self` for a `GpuArray` or `ViewMut`, and the
//! type's own lifetime for a `View` or `Expr`, so that results outlive temporaries. Each method is `#[track_caller]`.
//!
//! A doc comment before `impl` titles a group of methods, and the untitled blocks after it continue that group. Rustdoc
//! shows blocks in the order of the `mod` lines, with a file's submodules before its own items. `groups.md` lists the titles.
//!
//! Only `GpuArray`'s copy of a block is there when rustdoc collects examples, so that each runs once.

/// One `impl` block. `$own` declares `'r` on each method and borrows `self` for it; it is empty if the type has `'r`.
macro_rules! methods_of {
    ($(#[$title:meta])* [$($generics:tt)*] $form:ty, $own:tt {$(
        $(#[$meta:meta])*
        pub fn $name:ident $([$($parameters:tt)*])? (&$self:ident $(, $argument:ident: $type:ty)* $(,)?) -> $result:ty
        $body:block
    )*}) => {
        $(#[$title])*
        #[allow(unknown_lints, renamed_and_removed_lints, reason = "a lint below was renamed after Rust 1.88")]
        #[allow(elided_named_lifetimes)]
        #[allow(clippy::needless_lifetimes, mismatched_lifetime_syntaxes, reason = "only some methods use `'r`")]
        impl<$($generics)*> $form {$(
            method!($own $(#[$meta])* $name [$($($parameters)*)?] ($self $(, $argument: $type)*) -> $result $body);
        )*}
    };
}

macro_rules! method {
    ([$($own:lifetime)?] $(#[$meta:meta])* $name:ident [$($parameters:tt)*]
     ($self:ident $(, $argument:ident: $type:ty)*) -> $result:ty $body:block) => {
        $(#[$meta])*
        #[track_caller]
        pub fn $name<$($own,)? $($parameters)*>(&$($own)? $self $(, $argument: $type)*) -> $result $body
    };
}

/// Methods of `GpuArray`, `View` and `ViewMut`.
macro_rules! stored_methods {
    ($(#[$title:meta])* impl[$($generics:tt)*] for $element:ty { $($methods:tt)* }) => {
        methods_of!($(#[$title])* [$($generics)*] $crate::GpuArray<$element>, ['r] { $($methods)* });
        #[cfg(not(doctest))]
        methods_of!($(#[$title])* [$($generics)*] $crate::ViewMut<'_, $element>, ['r] { $($methods)* });
        #[cfg(not(doctest))]
        methods_of!($(#[$title])* ['r, $($generics)*] $crate::View<'r, $element>, [] { $($methods)* });
    };
}

/// Methods of `GpuArray`, `View`, `ViewMut` and `Expr`.
macro_rules! array_methods {
    ($(#[$title:meta])* impl[$($generics:tt)*] for $element:ty { $($methods:tt)* }) => {
        stored_methods!($(#[$title])* impl[$($generics)*] for $element { $($methods)* });
        #[cfg(not(doctest))]
        methods_of!($(#[$title])* ['r, $($generics)*] $crate::Expr<'r, $element>, [] { $($methods)* });
    };
}

/// Methods of `GpuArray` and `ViewMut`, written as ordinary Rust.
macro_rules! mutable_methods {
    ($(#[$title:meta])* impl[$($generics:tt)*] for $element:ty { $($methods:tt)* }) => {
        $(#[$title])*
        impl<$($generics)*> $crate::GpuArray<$element> { $($methods)* }
        $(#[$title])*
        #[cfg(not(doctest))]
        impl<$($generics)*> $crate::ViewMut<'_, $element> { $($methods)* }
    };
}
