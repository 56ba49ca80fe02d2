"""Rewrite every GPU figure of the README and the manual, and the charts, from what `run.sh bench --json DIR` wrote."""

import argparse
import re
from pathlib import Path

import blocks
from chart import arrays_chart, programs_chart
from results import Results, UnusableRun

PAGES = {
    "README.md": [blocks.headline, blocks.programs_headline],
    "docs/performance.md": [
        blocks.machine,
        blocks.arrays,
        blocks.scaling,
        blocks.apps,
        blocks.pipelines,
        blocks.forms,
        blocks.science,
        blocks.gradients,
        blocks.first_calls,
        blocks.functions,
        blocks.matmul,
        blocks.host,
        blocks.batch,
        blocks.rust_kernels,
    ],
    "docs/sweep.md": [blocks.sweep],
}


def rewritten(root: Path, results: Results) -> dict[Path, str]:
    """Each block goes between a comment that has its function's name, and the next `<!-- end -->`."""
    files = {
        root / "docs/performance.svg": arrays_chart(results.arrays, results.device),
        root / "docs/programs.svg": programs_chart(results.sets, results.device),
    }
    for page, writers in PAGES.items():
        text = (root / page).read_text(encoding="utf-8")
        for writer in writers:
            block = re.search(f"<!-- {writer.__name__} -->\n(.*?)<!-- end -->", text, re.DOTALL)
            if not block:
                raise SystemExit(f"{page} has no block {writer.__name__}")
            text = text[: block.start(1)] + writer(results) + text[block.end(1) :]
        files[root / page] = text
    return files


def main() -> None:
    parser = argparse.ArgumentParser(prog="benches/report", description=__doc__)
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument("--root", type=Path, default=Path(__file__).parents[2], help="the checkout to rewrite")
    args = parser.parse_args()
    try:
        files = rewritten(args.root, Results(args.folder))
    except (UnusableRun, OSError) as error:
        raise SystemExit(f"Nothing was written: {error}.") from None
    except KeyError as error:
        raise SystemExit(
            f"Nothing was written: the results lack {error}. All rows and peers, and cudarc, are needed."
        ) from None
    for path, text in files.items():
        path.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
