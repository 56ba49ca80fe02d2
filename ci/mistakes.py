"""Checks that each mistake in the manual's tables gives the message beside it. Run it in a crate that uses gpuarray."""

import re
import subprocess
import sys
from pathlib import Path

ARRAYS = """use gpuarray::prelude::*;
fn main() -> gpuarray::Result<()> {
    let (mut x, y) = (GpuArray::<f32>::ones([3])?, GpuArray::<f32>::ones([3])?);
    CODE;
    Ok(())
}
"""

KERNEL = """use gpuarray::cuda_safe::{device, kernel, thread};
#[device] #[derive(Clone, Copy)] #[repr(C)] struct Point { x: f32 }
impl std::ops::Add for Point { type Output = Self; fn add(self, _: Self) -> Self { self } }
impl Point { fn abs(x: f32) -> f32 { x } }
struct Unmarked { x: f32 }
fn helper(x: f32) -> f32 { x }
#[kernel] fn mistaken(x: &mut [f32], p: Point) {
    CODE;
}
fn main() {}
"""

source = Path("src/bin/mistake.rs")
for page, program in zip(sys.argv[1:], (ARRAYS, KERNEL), strict=True):
    table = Path(page).read_text().partition("| code | message |")[2].partition("\n\n")[0]
    rows = re.findall(r"^\| `([^`]+)` \| (.+?) \|", table, re.MULTILINE)
    assert len(rows) >= 5, f"the table of {page} was not found"
    for code, message in rows:
        source.write_text(program.replace("CODE", code))
        command = ["cargo", "build", "--quiet", "--color=never", "--bin", source.stem]
        log = subprocess.run(command, capture_output=True, text=True, check=False).stderr.replace("gpuarray::", "")
        if message not in log:
            sys.exit(f"`{code}` does not give: {message}\n{log}")
    print(f"{len(rows)} messages of {page} are as quoted")
source.unlink()
