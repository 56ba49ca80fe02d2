"""Runs a release's examples and doc samples against today's libraries, which rustc is given as cargo built them.

One that is the same today is left to ci/examples and ci/test, unless `--all` is given.
"""

import argparse
import json
import re
import subprocess
import sys
import tomllib
from pathlib import Path
from typing import Any

TODAY = Path.cwd()
RUNS = {"", "rust", "no_run", "rust,no_run"}


def manifest(folder: Path) -> dict[str, Any]:
    return tomllib.loads((folder / "Cargo.toml").read_text())


def members(tree: Path) -> list[str]:
    return manifest(tree)["workspace"]["members"]


def require_features(release: Path) -> None:
    for member in members(release):
        old, new = (manifest(tree / member).get("features", {}) for tree in (release, TODAY))
        lost = (old.keys() - new.keys()) | (set(old.get("default", [])) - set(new.get("default", [])))
        if lost:
            sys.exit(f"{member} has lost features, or no longer has them by default: {sorted(lost)}")


def compiler_options(release: Path, messages: Path) -> list[str]:
    """The release's edition, and today's build of each crate that its examples and samples could name."""
    manifests = [manifest(release / folder) for folder in [".", *members(release)]]
    tables = [entry.get(table, {}) for entry in manifests for table in ("dependencies", "dev-dependencies")]
    names = {name.replace("-", "_") for table in tables for name in table}
    libraries = {
        message["target"]["name"]: Path(file)
        for message in map(json.loads, messages.read_text().splitlines())
        for file in message.get("filenames", [])
        if file.endswith(".rlib") and message["target"]["name"] in names
    }
    folders = {path.parent if path.parent.name == "deps" else path.parent / "deps" for path in libraries.values()}
    return [
        f"--edition={manifests[0]['workspace']['package']['edition']}",
        *(f"-Ldependency={folder}" for folder in folders),
        *(f"--extern={name}={path}" for name, path in libraries.items()),
    ]


def samples(tree: Path) -> dict[str, str]:
    """Each sample of the manual and of the crates' documentation that must compile, by its file and line."""
    sources = [path for member in members(tree) for path in (tree / member).glob("src/**/*.rs")]
    found = {}
    for path in sorted([tree / "README.md", *tree.glob("docs/*.md"), *sources]):
        text = path.read_text()
        if path.suffix == ".rs":
            text = re.sub(r"^ *//[/!] ?(.*)|^.*", r"\1", text, flags=re.MULTILINE)
        for block in re.finditer(r"^ *```([^\n]*)\n.*?^ *```$", text, re.MULTILINE | re.DOTALL):
            if block[1] in RUNS:
                line = text.count("\n", 0, block.start()) + 1
                found[f"{path.relative_to(tree)}:{line}"] = block[0]
    return found


def run_samples(release: Path, options: list[str], everything: bool) -> None:
    old, kept = samples(release), set() if everything else set(samples(TODAY).values())
    assert old, "no sample was found"
    changed = {place: sample for place, sample in old.items() if sample not in kept}
    print(f"--- {len(changed)} of {len(old)} samples", flush=True)
    items = []
    for place, sample in changed.items():
        name = re.sub(r"\W", "_", place)
        (release / f"{name}.md").write_text(sample)
        items.append(f'#[doc = include_str!("{name}.md")] mod {name} {{}}\n')
    (release / "samples.rs").write_text("".join(items))
    subprocess.run(["rustdoc", "--test", "samples.rs", *options], cwd=release, check=True, timeout=1200)


def rust_code(example: Path) -> dict[Path, bytes]:
    files = [example] if example.is_file() else example.rglob("*.rs")
    return {file.relative_to(example): file.read_bytes() for file in files}


def run_examples(release: Path, options: list[str], everything: bool) -> None:
    declared = {entry["name"]: entry for entry in manifest(release).get("example", [])}
    old = sorted((release / "examples").iterdir())
    changed = [path for path in old if everything or rust_code(path) != rust_code(TODAY / "examples" / path.name)]
    print(f"--- {len(changed)} of {len(old)} examples", flush=True)
    for example in changed:
        entry, program = declared.get(example.stem, {}), release / f"example-{example.stem}"
        if "required-features" in entry:
            print(f"--- {example.stem} is not built: it needs {entry['required-features']}", flush=True)
            continue
        print(f"--- {example.stem}", flush=True)
        source = entry.get("path", example if example.is_file() else example / "main.rs")
        kind = entry.get("crate-type", ["bin"])[0]
        command = ["rustc", source, f"--crate-type={kind}", "--cap-lints=allow", "-o", program, *options]
        subprocess.run(command, cwd=release, check=True)
        if kind == "bin":
            subprocess.run([program], cwd=release, stdin=subprocess.DEVNULL, check=True, timeout=300)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("release", type=Path, help="a copy of its files, which is written to")
    parser.add_argument("messages", type=Path, help="cargo's JSON messages from today's build")
    parser.add_argument("--all", action="store_true")
    arguments = parser.parse_args()
    require_features(arguments.release)
    options = compiler_options(arguments.release, arguments.messages)
    run_examples(arguments.release, options, arguments.all)
    run_samples(arguments.release, options, arguments.all)


if __name__ == "__main__":
    main()
