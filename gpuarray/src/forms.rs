//! Writes a method once for every form that an array takes.
//!
//! In a signature, `'r` is how long the result may live: the borrow of `self` for a `GpuArray` or `ViewMut`, and the
//! type's own lifetime for a `View` or `Expr`, so that results outlive temporaries. Each method is `#[track_caller]`.

/// One `impl` block. `$own` declares `'r` on each method and borrows `self` for it; it is empty if the type has `'r`.
macro_rules! methods_of {
    ([$($generics:tt)*] $form:ty, $own:tt {$(
        $(#[$meta:meta])*
        pub fn $name:ident $([$($parameters:tt)*])? (&$self:ident $(, $argument:ident: $type:ty)* $(,)?) -> $result:ty
        $body:block
    )*}) => {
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
    (impl[$($generics:tt)*] for $element:ty { $($methods:tt)* }) => {
        methods_of!([$($generics)*] $crate::GpuArray<$element>, ['r] { $($methods)* });
        methods_of!([$($generics)*] $crate::ViewMut<'_, $element>, ['r] { $($methods)* });
        methods_of!(['r, $($generics)*] $crate::View<'r, $element>, [] { $($methods)* });
    };
}

/// Methods of `GpuArray`, `View`, `ViewMut` and `Expr`.
macro_rules! array_methods {
    (impl[$($generics:tt)*] for $element:ty { $($methods:tt)* }) => {
        stored_methods!(impl[$($generics)*] for $element { $($methods)* });
        methods_of!(['r, $($generics)*] $crate::Expr<'r, $element>, [] { $($methods)* });
    };
}

/// Methods of `GpuArray` and `ViewMut`, written as ordinary Rust.
macro_rules! mutable_methods {
    (impl[$($generics:tt)*] for $element:ty { $($methods:tt)* }) => {
        impl<$($generics)*> $crate::GpuArray<$element> { $($methods)* }
        impl<$($generics)*> $crate::ViewMut<'_, $element> { $($methods)* }
    };
}
