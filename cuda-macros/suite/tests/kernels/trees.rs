//! Safe code can build a kernel without the attributes. The translator refuses the trees that rustc would have.

use cuda_safe::__rust::{Definition, Node, Node::*, Pattern::*, Source, constant, kernel, type_of};
use cuda_safe::{In, Launch, RustKernel};

/// The source of a kernel with the one parameter `x: &[u64]`, and the constant 0.
macro_rules! translated {
    ($name:literal, $body:expr) => {{
        const BODY: Node = $body;
        const SOURCE: &Source =
            &Source { name: $name, file: "", line: 1, parameters: &[Bind($name, false, &Wildcard)], body: BODY };
        static KERNEL: RustKernel<(&[u64],)> = kernel(|| Definition {
            source: SOURCE,
            parameters: vec![type_of::<&[u64]>()],
            output: type_of::<()>(),
            constants: vec![constant(&0u64)],
            types: vec![type_of::<&mut [u64]>(), type_of::<&u64>()],
            callees: vec![],
        });
        &KERNEL
    }};
}

#[test]
fn a_tree_cannot_write_what_it_may_only_read() {
    const FIRST: Node = Index(&Variable(0), &Constant(0), 1);
    let refused = [
        translated!("x", Assign(&FIRST, &Constant(0))),
        translated!("x", Block(&[Borrow(&FIRST, true)], None)),
        translated!("x", Block(&[Coerce(&Variable(0), 0)], None)),
        translated!("x", Assign(&Field(&Variable(0), "len"), &Constant(0))),
        translated!("x", Block(&[Cast(&Constant(0), 1)], None)),
        translated!("x", Declare("null", 1)),
        translated!("x", Block(&[Block(&[Let(&Bind("y", false, &Wildcard), &Constant(0))], None), Variable(1)], None)),
        translated!("x", Block(&[Binary("; trap(); 0 +", &Constant(0), &Constant(0), 1)], None)),
        translated!("x", Block(&[Method("abs(0); trap", &[Constant(0)], 0, 1)], None)),
    ];
    for (number, kernel) in refused.into_iter().enumerate() {
        assert!(matches!(kernel.source(), Err(cuda_safe::Error::Unsupported { .. })), "tree {number}");
    }
}

#[test]
fn a_name_stays_a_name() -> cuda_safe::Result<()> {
    let kernel = translated!("x) { __trap(); } //\n", Block(&[], None));
    assert!(!kernel.source()?.contains("__trap"));
    kernel.launch(&Launch::new(1, 1), (In(&[1]),))
}
