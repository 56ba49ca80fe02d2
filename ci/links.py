"""Checks the manual: links and anchors resolve, the README lists each page, and the gallery each example."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
README, GALLERY = ROOT / "README.md", ROOT / "docs/gallery.md"


def prose(page: Path) -> str:
    return re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL | re.MULTILINE)


def anchors(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page: Path) -> Iterator[tuple[Path, str]]:
    """Each file that the page links to, with the anchor in it."""
    for link in re.findall(r"\]\(([^)\s:]+)\)", re.sub(r"`[^`\n]*`", "code", prose(page))):
        file, _, anchor = link.partition("#")
        yield (page.parent / file).resolve() if file else page, anchor


def faults() -> Iterator[str]:
    pages = sorted(ROOT.glob("docs/*.md"))
    for page in [README, *pages]:
        for target, anchor in links(page):
            if not target.exists():
                yield f"{page.name} links to {target}, which does not exist"
            elif anchor and anchor not in anchors(target):
                yield f"{page.name} links to #{anchor}, which {target.name} lacks"
    examples = [path for path in ROOT.glob("examples/*") if path.suffix == ".rs" or (path / "main.rs").exists()]
    for index, entries in [(README, pages), (GALLERY, examples)]:
        for entry in sorted(set(entries) - {target for target, _ in links(index)}):
            yield f"{index.name} does not list {entry.name}"


if __name__ == "__main__":
    sys.exit("\n".join(faults()) or None)
