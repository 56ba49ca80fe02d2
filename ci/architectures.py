#!/usr/bin/env python3
"""Compiles harvested kernels for every architecture, and holds each against that architecture's limits.

There are thousands, so it chooses. The fewest kernels that between them hold every file of device code, and every
setting of a kernel that budgets its registers, are compiled for every target. Others that add a function, a type or a
constant take the targets in turn.
"""

import argparse
import ctypes
import os
import re
import sys
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

# The threads that a multiprocessor holds, from the table of compute capabilities in NVIDIA's programming guide.
RESIDENT_THREADS = {60: 2048, 70: 2048, 75: 1024, 80: 2048, 86: 1536, 89: 1536, 90: 2048, 100: 2048, 120: 1536}
REGISTERS_A_BLOCK = 1 << 16
STATIC_SHARED_BYTES = 48 << 10
# The assembler spills a few words of its own accord, to fit one more block. Scans and sorts ask for that trade.
SPILL_BYTES = {"scan_rows": 320, "sort_sweep": 320, "sort_resident": 320}
OTHER_SPILL_BYTES = 192
ROOT = Path(__file__).parent.parent
DEVICE_CODE = ["gpuarray/src", "cuda-safe/src/rust"]

F64_ARITHMETIC = re.compile(r"^\s*(?:add|sub|mul|fma|div|sqrt|rcp|setp|cvt)\.\S*f64.*", re.MULTILINE)
# CUDA's own sinf, cosf and tanf use one f64 product, for arguments past 100,000.
LARGE_ANGLE = "__cudart_i2opi_f"


@dataclass(frozen=True)
class Kernel:
    path: Path
    entry: str
    # A user's kernel or one of no plan, whose block is not known.
    is_unplanned: bool
    threads: int
    options: tuple[str, ...]
    size: int
    files: frozenset[str]
    # What is left of the source without those files.
    generated: str
    budgets_registers: bool

    @staticmethod
    def read(path: Path, files: dict[str, str]) -> "Kernel":
        head, _, source = path.read_text().partition("\n")
        _, entry, threads, *options = head.split()
        held, generated = [], source
        for name, text in files.items():
            if text in generated:
                held.append(name)
                generated = generated.replace(text, "")
        budgets = re.search(r"__launch_bounds__\([^)]*,", source) is not None
        return Kernel(
            path,
            entry,
            path.stem.endswith(".any"),
            int(threads),
            tuple(options),
            len(source),
            frozenset(held),
            generated,
            budgets,
        )

    def types(self) -> set[str]:
        return set(re.findall(r"\b(?:[iufc](?:8|16|32|64)|bf16)\b", self.generated))

    def may_use_f64(self) -> bool:
        """Where its values are `f64`, or a user wrote the code."""
        return self.is_unplanned or "#line" in self.generated or bool(self.types() & {"f64", "c64"})

    def allowed_spill(self) -> int:
        """Nothing for a matrix product of `f32` or halves, whose speed is that of its inner loop."""
        is_float_product = re.search(r"^typedef f32 Sum;", self.generated, re.MULTILINE)
        is_matrix_product = is_float_product and not self.entry.startswith("correlate_")
        return 0 if is_matrix_product else SPILL_BYTES.get(self.entry, OTHER_SPILL_BYTES)

    def family(self) -> str:
        return "" if self.is_unplanned else self.entry

    def families(self) -> set[object]:
        settings = re.findall(r"^constexpr int (?:THREADS|BLOCKS|TILE|NESTED) = .*", self.generated, re.MULTILINE)
        return {*self.files, (self.family(), *(settings if self.budgets_registers else ()))}

    def details(self) -> set[object]:
        floats = [name for name in self.types() if name[0] in "fcb"] or [""]
        calls = {(call, name) for call in re.findall(r"\w+::\w+", self.generated) for name in floats}
        settings = re.findall(r"^(?:constexpr|typedef) .*", self.generated, re.MULTILINE)
        return {*calls, *((self.family(), detail) for detail in (*settings, *self.types()))}


def is_for_gpu(path: Path) -> bool:
    """A source is there as `gpu` or `cpu` if it was planned for one, and as `any` if it was compiled."""
    name, made_for, _ = path.name.split(".")
    is_planned = any(path.with_name(f"{name}.{device}.cu").exists() for device in ("gpu", "cpu"))
    return made_for == "gpu" or not is_planned


def cover(
    kernels: list[Kernel], features: Callable[[Kernel], set[object]], done: Iterable[Kernel] = ()
) -> list[Kernel]:
    """Kernels that between them have all the features, each adding the most for its length."""
    covered = set().union(*map(features, done))
    left, chosen = {kernel: features(kernel) - covered for kernel in kernels}, []
    while left := {kernel: new for kernel, new in left.items() if new}:
        chosen.append(max(left, key=lambda kernel: len(left[kernel]) / (len(kernel.generated) + 2000)))
        covered = left[chosen[-1]]
        left = {kernel: new - covered for kernel, new in left.items()}
    return chosen


class Nvrtc:
    def __init__(self, folder: Path) -> None:
        for builtins in folder.glob("libnvrtc-builtins.so.*"):
            ctypes.CDLL(str(builtins))
        self.library = ctypes.CDLL(str(next(folder.glob("libnvrtc.so.*"))))
        major, minor, count = ctypes.c_int(), ctypes.c_int(), ctypes.c_int()
        self.library.nvrtcVersion(ctypes.byref(major), ctypes.byref(minor))
        self.library.nvrtcGetNumSupportedArchs(ctypes.byref(count))
        self.architectures = (ctypes.c_int * count.value)()
        self.library.nvrtcGetSupportedArchs(self.architectures)
        # Where the runtime's wheel lies, for CUDA 13 and 12.
        self.includes = [f"-I{folder / '..' / name}" for name in ("include", "../cuda_runtime/include")]
        self.name = f"NVRTC {major.value}.{minor.value}"

    def compile(self, source: bytes, options: list[str]) -> tuple[str, str]:
        """The log, and the PTX, which is empty after a failure."""
        program = ctypes.c_void_p()
        self.library.nvrtcCreateProgram(ctypes.byref(program), source, b"kernel.cu", 0, None, None)
        encoded = (ctypes.c_char_p * len(options))(*(option.encode() for option in options))
        failed = self.library.nvrtcCompileProgram(program, len(options), encoded)
        log, ptx = self.output(program, "ProgramLog"), "" if failed else self.output(program, "PTX")
        self.library.nvrtcDestroyProgram(ctypes.byref(program))
        return log, ptx

    def output(self, program: ctypes.c_void_p, what: str) -> str:
        size = ctypes.c_size_t()
        self.library[f"nvrtcGet{what}Size"](program, ctypes.byref(size))
        text = ctypes.create_string_buffer(size.value + 1)
        self.library[f"nvrtcGet{what}"](program, text)
        return text.value.decode()


def faults(kernel: Kernel, architecture: int, log: str, ptx: str) -> list[str]:
    """What is wrong with a kernel, by the assembler's report and the PTX."""
    if not ptx:
        return [f"does not compile:\n{log}"]
    report = log.partition(f"entry function '{kernel.entry}'")[2].partition("Compiling entry")[0]
    registers, shared, spilled = (
        int((re.findall(rf"(\d+) {what}", report) or [0])[0])
        for what in ("registers", "bytes smem", "bytes spill stores")
    )
    blocks = int((re.findall(r"\.minnctapersm (\d+)", ptx) or [1])[0])
    # Registers are given out to whole warps, eight at a time.
    block_registers = -(-registers // 8) * 8 * -(-kernel.threads // 32) * 32
    f64 = None if kernel.may_use_f64() or LARGE_ANGLE in ptx else F64_ARITHMETIC.search(ptx)
    checks = [
        (registers == 0, f"the assembler reported nothing:\n{log}"),
        (block_registers > REGISTERS_A_BLOCK, f"{kernel.threads} threads of {registers} registers do not fit"),
        (shared > STATIC_SHARED_BYTES, f"{shared} bytes of shared memory do not fit"),
        (
            blocks * kernel.threads > RESIDENT_THREADS[architecture],
            f"it asks for {blocks} blocks of {kernel.threads} threads at once",
        ),
        (spilled > kernel.allowed_spill(), f"it spills {spilled} bytes at {registers} registers"),
        (f64 is not None, f"it has no f64 values, yet computes `{f64[0].strip() if f64 else ''}`"),
    ]
    return [message for is_wrong, message in checks if is_wrong]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("harvest", type=Path, help="the folder that CUDA_SAFE_HARVEST_DIR named")
    parser.add_argument("nvrtc", type=Path, nargs="+", help="folders that each hold an NVRTC")
    parser.add_argument(
        "--architectures", type=int, nargs="+", choices=RESIDENT_THREADS, default=list(RESIDENT_THREADS)
    )
    parser.add_argument("--others", type=int, default=600, help="the most kernels that take the targets in turn")
    parser.add_argument("--every", metavar="PATTERN", help="instead, every kernel whose file's name matches")
    arguments, start = parser.parse_args(), time.monotonic()

    # The longest first, since one file may hold another's text.
    paths = [path for folder in DEVICE_CODE for path in (ROOT / folder).rglob("*.cuh")]
    texts = {str(path.relative_to(ROOT)): path.read_text() for path in paths}
    files = dict(sorted(texts.items(), key=lambda file: -len(file[1])))
    kernels = [Kernel.read(path, files) for path in sorted(arguments.harvest.glob(f"{arguments.every or '*'}.cu"))]
    for_gpu = [kernel for kernel in kernels if is_for_gpu(kernel.path)]
    everywhere = for_gpu if arguments.every else cover(for_gpu, Kernel.families)
    in_turn = [] if arguments.every else cover(for_gpu, Kernel.details, everywhere)
    missed = [] if arguments.every else sorted(set(files).difference(*(kernel.files for kernel in kernels)))
    problems = [f"{name}: no test makes a kernel of it, or its kernel is not harvested" for name in missed]

    compilers = map(Nvrtc, arguments.nvrtc)
    targets = [(nvrtc, name) for nvrtc in compilers for name in arguments.architectures if name in nvrtc.architectures]
    jobs = [(kernel, *target) for kernel in everywhere for target in targets]
    jobs += [(kernel, *targets[turn % len(targets)]) for turn, kernel in enumerate(in_turn[: arguments.others])]

    def run(job: tuple[Kernel, Nvrtc, int]) -> list[str]:
        kernel, nvrtc, architecture = job
        options = [
            *kernel.options,
            *nvrtc.includes,
            f"--gpu-architecture=sm_{architecture}",
            "--ptxas-options=-v",
            "--no-cache",
        ]
        found = faults(kernel, architecture, *nvrtc.compile(kernel.path.read_bytes(), options))
        return [f"{kernel.path.name}, sm_{architecture}, {nvrtc.name}: {fault}" for fault in found]

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        problems += [problem for found in pool.map(run, jobs) for problem in found]
    print(*problems, sep="\n")
    print(
        f"{len(problems)} faults. Of {len(for_gpu)} kernels, {len(everywhere)} were compiled for all {len(targets)} "
        f"targets and {min(len(in_turn), arguments.others)} of {len(in_turn)} others for one, "
        f"in {time.monotonic() - start:.0f} s."
    )
    return bool(problems) or not jobs


if __name__ == "__main__":
    sys.exit(main())
