"""Checks that each mistake in the manual's table gives the message beside it. Run it in a crate that uses gpuarray."""

import re
import subprocess
import sys
from pathlib import Path

PROGRAM = """use gpuarray::prelude::*;
fn main() -> gpuarray::Result<()> {{
    let (mut x, y) = (GpuArray::<f32>::ones([3])?, GpuArray::<f32>::ones([3])?);
    {code};
    Ok(())
}}
"""

rows = re.findall(r"^\| `([^`]+)` \| (.+?) \|", Path(sys.argv[1]).read_text(), re.MULTILINE)
assert len(rows) >= 5, "the table was not found"
source = Path("src/bin/mistake.rs")
for code, message in rows:
    source.write_text(PROGRAM.format(code=code))
    command = ["cargo", "build", "--quiet", "--color=never", "--bin", source.stem]
    log = subprocess.run(command, capture_output=True, text=True, check=False).stderr.replace("gpuarray::", "")
    if message not in log:
        sys.exit(f"`{code}` does not give: {message}\n{log}")
source.unlink()
print(f"{len(rows)} messages are as quoted")
