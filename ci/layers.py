"""Checks that a crate's folders import one way, in the order of its table in docs/architecture.md."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

PAGE = Path("docs/architecture.md")
CRATES = ["cuda-safe", "gpuarray"]
# What a file may name from further down. The page gives the reasons.
EXCEPTIONS = {
    "gpuarray/src/forms.rs": ["GpuArray", "View", "ViewMut", "Expr"],
    "gpuarray/src/dtype/traits.rs": ["Inexact"],
    "gpuarray/src/array/views.rs": ["Part"],
    "gpuarray/src/expr/rearranging.rs": ["Eval"],
    "gpuarray/src/expr/loops.rs": ["gradient"],
}


def stated_order(crate: str) -> list[str]:
    """The names in the first column of the table that is headed by the crate's folder."""
    table = PAGE.read_text().partition(f"| `{crate}/src` |")[2].partition("\n\n")[0]
    cells = re.findall(r"^\|([^|]+)\|", table, re.MULTILINE)
    return [name for cell in cells for name in re.findall(r"`(\w+)`", cell)]


def code(path: Path) -> str:
    """A file's text without its comments and its module of tests, with each line in its place."""
    return re.sub(r"//.*", "", re.split(r"#\[cfg\(test\)\]\s*mod \w+ \{", path.read_text())[0])


def heads(tree: str) -> list[str]:
    """The first name of each path in the tree that the text starts with: `a::b` has `a`, `{a::{b}, c}` also `c`."""
    if not tree.startswith("{"):
        return re.findall(r"^\w+", tree)
    names, depth = [], 0
    for mark, name in re.findall(r"([{},])\s*(\w*)", tree):
        depth += {"{": 1, "}": -1, ",": 0}[mark]
        if depth == 0:
            break
        if depth == 1 and mark != "}" and name:
            names.append(name)
    return names


def faults(source: Path, order: list[str]) -> Iterator[str]:
    """Each module that the order lacks, and each path from the crate's root to a later module."""
    root = code(source / "lib.rs")
    modules = set(re.findall(r"\bmod (\w+);", root))
    for name in sorted(modules ^ set(order)):
        yield f"`{name}` is in only one of {source}/lib.rs and {PAGE}"
    home: dict[str, str] = {}
    for module, tree in re.findall(r"^pub use (\w+)::([^;]+);", root, re.MULTILINE):
        home |= dict.fromkeys(re.findall(r"(\w+)\s*(?:[,}]|$)", tree), module)
    home |= {name: name for name in modules}
    for path in sorted(source.rglob("*.rs")):
        parts = path.relative_to(source).with_suffix("").parts
        if parts[0] not in order or "tests" in parts:
            continue
        text, later = code(path), order[order.index(parts[0]) + 1 :]
        depth = len(parts) - (parts[-1] == "mod")
        for found in re.finditer(rf"\bcrate::|(?<!::)\b(?:super::){{{depth}}}", text):
            line = text.count("\n", 0, found.start()) + 1
            for name in heads(text[found.end() :]):
                if home.get(name) in later and name not in EXCEPTIONS.get(path.as_posix(), []):
                    yield f"{path}:{line}: `{parts[0]}` uses `{name}`, but comes before `{home[name]}` in {PAGE}"


if __name__ == "__main__":
    sys.exit("\n".join(fault for crate in CRATES for fault in faults(Path(crate, "src"), stated_order(crate))) or 0)
