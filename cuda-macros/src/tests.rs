//! The errors that need no types: what each says, and where it points. `ci/mistakes.py` checks the others.

use crate::{Role, expand};
use proc_macro2::{TokenStream, TokenTree};

/// Each message in an expansion, with the source text that it points at.
fn errors(tokens: TokenStream, source: &str, found: &mut Vec<(String, String)>) {
    let mut start = None;
    for token in tokens {
        match (token, start) {
            (TokenTree::Ident(name), _) if name == "compile_error" => start = Some(name.span().byte_range().start),
            (TokenTree::Group(group), Some(from)) => {
                found.push((source[from..group.span().byte_range().end].into(), group.stream().to_string()));
                start = None;
            }
            (TokenTree::Group(group), None) => errors(group.stream(), source, found),
            _ => {}
        }
    }
}

/// `marked` has the construct between `«` and `»`.
#[track_caller]
fn assert_refused(role: Role, marked: &str, advice: &str) {
    let (source, construct) = (marked.replace(['«', '»'], ""), marked.split(['«', '»']).nth(1).unwrap());
    let mut found = Vec::new();
    errors(expand(role, TokenStream::new(), source.parse().unwrap()), &source, &mut found);
    assert!(
        matches!(&found[..], [(at, message)] if at == construct && message.contains(advice)),
        "{marked}: {found:?}"
    );
}

#[test]
fn a_construct_outside_the_subset_says_what_to_write() {
    for (body, advice) in [
        ("let f = «|x| x + 1»;", "write a `#[device]` function"),
        ("«unsafe { g() }»", "index a slice"),
        ("let p = «&raw const n»;", "index a slice"),
        ("if «let 1 = n» {}", "write `match`"),
        ("let 1 = n «else» { return };", "write `if` or `match`"),
        ("«g()?»;", "use `assert!`"),
        ("let r = «0..n»;", "in the `for`"),
        ("let s = «\"text\"»;", "use numbers"),
        ("let c = «'a'»;", "b'a'"),
        ("for v in «x» {}", "write `for i in 0..n`"),
        ("for v in x.«iter»() {}", "write `for i in 0..n`"),
        ("for i in «0..» {}", "write `loop`"),
        ("for i in (0..n).step_by(2).«step_by»(3) {}", "multiply the steps"),
        ("x.«get»(0);", "compare the index with `len()`"),
        ("x.«swap»(0, 1);", "(a[i], a[j]) = (a[j], a[i])"),
        ("n.«checked_add»(1);", "`overflowing_` or `saturating_`"),
        ("let v = «vec![0; 3]»;", "write a fixed array"),
        ("«mine!(n)»;", "write a `#[device]` function"),
        ("«mine::assert!(n)»;", "`mine::assert!` cannot be expanded"),
        ("«eprintln!()»;", "write `println!`"),
        ("println!(«\"{:^8}\"», n);", "use a width"),
        ("println!(«TEXT»);", "one string literal"),
        ("let v = «Some(n)»;", "use a tuple"),
        ("match n { «Kind::A(v)» => {} }", "match on integers"),
        ("match (n, n) { (0, «v») | (v, 0) => {} }", "`name @ (a | b)`"),
        ("let («..», b) = t;", "write `_`"),
        ("let «ref» r = n;", "borrow the value"),
        ("let «&v» = r;", "dereference the value"),
        ("let «(a, b)»;", "give each its own"),
        ("«P { a, b }» = p;", "assign each field"),
        ("«fn inner() {}»", "move it out"),
        ("{ «const N: u8 = 1;» }", "outermost block"),
        ("#«[cfg(unix)]» { x[0] = 1; }", "write `if cfg!(..)`"),
        ("«f»(x, n);", "write a loop"),
        ("«n»(1);", "by its name"),
        ("x[0] = «thread::shared::<u8, 4>()»[0];", "`let mut name = thread::shared::<T, N>();`"),
    ] {
        assert_refused(Role::Kernel, &format!("fn f(x: &mut [u8], n: u8) {{ {body} }}"), advice);
    }
}

#[test]
fn so_does_an_item_outside_the_subset() {
    for (role, item, advice) in [
        (Role::Kernel, "fn f() -> «u8» { 1 }", "through a `&mut [T]` parameter"),
        (Role::Kernel, "«unsafe» fn f() {}", "remove `unsafe`"),
        (Role::Kernel, "«async» fn f() {}", "await the stream"),
        (Role::Kernel, "«struct S;»", "on a free function"),
        (Role::Device, "fn f() { let s = «thread::shared::<u8, 4>()»; }", "a kernel declares"),
        (Role::Device, "fn f<«'a»>(x: &'a u8) {}", "elide this"),
        (Role::Device, "fn f(x: &[u8]) -> «&u8» { &x[0] }", "return a value"),
        (Role::Device, "fn f(x: «impl Copy») {}", "name a type parameter"),
        (Role::Device, "fn f(«&self») {}", "write a free function"),
        (Role::Device, "«enum E { A }»", "a free function or a struct"),
        (Role::Device, "struct «S» { a: u8 }", "add `#[repr(C)]`"),
        (Role::Device, "«#[repr(C, packed)]» struct S { a: u8 }", "`#[repr(C)]` alone"),
        (Role::Device, "#[repr(C)] struct «S»(u8);", "named fields"),
    ] {
        assert_refused(role, item, advice);
    }
}
