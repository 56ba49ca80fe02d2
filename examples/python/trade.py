#!/usr/bin/env python3
"""Trades arrays between Rust and PyTorch, CuPy or NumPy, and files with NumPy. Each check prints its own verdict."""

import argparse
import contextlib
import faulthandler
import gc
import itertools
import subprocess
import sys
import tempfile
import traceback
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from partners import PARTNERS, Partner
from rust_array import Library

Checks = Iterator[tuple[str, Callable[[], None]]]

SHAPE = (48, 80)
COUNTING = np.arange(SHAPE[0] * SHAPE[1], dtype=np.float32).reshape(SHAPE)
DTYPES = {"bool": "bool", "complex64": "Complex<f32>", "complex128": "Complex<f64>"}
DTYPES |= {f"{kind}{bits}": f"{kind[0]}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)}
DTYPES |= {f"float{bits}": f"f{bits}" for bits in (16, 32, 64)}
SECONDS_FOR_A_CHECK = 60


def expect(what: str, got: Any, wanted: Any) -> None:
    if got != wanted:
        raise AssertionError(f"{what}: got {got!r:.200}, wanted {wanted!r:.200}")


def they_take_ours(rust: Library, partner: Partner, transposed: bool, versioned: bool) -> None:
    start = COUNTING.T if transposed else COUNTING
    ours = rust.counting(*SHAPE, transposed)
    ours.versioned = versioned
    rust.stall()
    ours.add(1)
    theirs = partner.module.from_dlpack(ours)
    expect("they see our write before the export", theirs.tolist(), (start + 1).tolist())
    take_turns(rust, partner, ours, theirs, start + 1)


def we_take_theirs(rust: Library, partner: Partner, transposed: bool, versioned: bool) -> None:
    start, theirs = COUNTING, partner.counting(*SHAPE)
    if transposed:
        start, theirs = start.T, theirs.T
    partner.stall()
    partner.add(theirs, 1)
    capsule = rust.capsule_of(theirs, versioned)
    expect("the capsule is versioned", "dltensor_versioned" in repr(capsule), versioned)
    ours = rust.from_capsule(capsule)
    expect("we see their write before the import", ours.values(), (start + 1).ravel().tolist())
    take_turns(rust, partner, ours, theirs, start + 1)


def take_turns(rust: Library, partner: Partner, ours: Any, theirs: Any, start: Any) -> None:
    expect("the address", partner.address(theirs), ours.describe()["address"])
    expect("our strides", ours.describe()["strides"], [stride // start.itemsize for stride in start.strides])
    rust.stall()
    ours.add(10)
    ours.hand_to(partner.stream())
    expect("they see our later write", theirs.tolist(), (start + 10).tolist())
    partner.stall()
    partner.add(theirs, 100)
    ours.hand_to(partner.stream())
    expect("we see their later write", ours.values(), (start + 110).ravel().tolist())


def on_side_stream(partner: Partner, check: Callable[[], None]) -> None:
    with partner.side_stream():
        check()


def freed_once(rust: Library, partner: Partner, we_allocate: bool, we_let_go_last: bool, versioned: bool) -> None:
    def in_use() -> int:
        gc.collect()
        ours = rust.bytes_in_use()
        return ours if we_allocate else partner.bytes_in_use()

    before = in_use()
    if we_allocate:
        ours = rust.counting(*SHAPE)
        ours.versioned = versioned
        theirs = partner.module.from_dlpack(ours)
    else:
        theirs = partner.counting(*SHAPE)
        ours = rust.from_capsule(rust.capsule_of(theirs, versioned))
    shared = in_use()
    expect("the memory is counted", shared - before >= COUNTING.nbytes, True)
    if we_let_go_last:
        del theirs
        expect("bytes in use after they let go", in_use(), shared)
        expect("our values", ours.values(), COUNTING.ravel().tolist())
        del ours
    else:
        del ours
        expect("bytes in use after we let go", in_use(), shared)
        expect("their values", theirs.tolist(), COUNTING.tolist())
        del theirs
    expect("bytes in use after both let go", in_use(), before)


def unconsumed_capsule(rust: Library, max_version: tuple[int, int] | None) -> None:
    before = rust.bytes_in_use()
    capsule = rust.counting(*SHAPE).__dlpack__(max_version=max_version)
    expect("the capsule holds the memory", rust.bytes_in_use() > before, True)
    del capsule
    expect("bytes in use after it is dropped", rust.bytes_in_use(), before)


def there_and_back(rust: Library, partner: Partner, make: Callable[[], Any], dtype: str = "f32") -> None:
    theirs = make()
    ours = rust.from_dlpack(theirs)
    expect("our dtype", ours.describe()["dtype"], dtype)
    expect("our values", ours.values(), np.array(theirs.tolist()).real.ravel().tolist())
    back = partner.module.from_dlpack(ours)
    expect("their array", (back.dtype, back.shape, back.tolist()), (theirs.dtype, theirs.shape, theirs.tolist()))


def broadcast_is_read_only(rust: Library, partner: Partner) -> None:
    ours = rust.from_dlpack(partner.module.broadcast_to(partner.counting(1, 3), (2, 3)))
    expect("our values", ours.values(), [0, 1, 2] * 2)
    with contextlib.suppress(RuntimeError):
        ours.add(1)
        raise AssertionError("the write was accepted")
    expect("our values afterwards", ours.values(), [0, 1, 2] * 2)


def trades(rust: Library, partner: Partner) -> Checks:
    forms = {"versioned": True, "legacy": False}
    for trade, layout, form in itertools.product((they_take_ours, we_take_theirs), ("dense", "transposed"), forms):
        name = f"{trade.__name__.replace('_', ' ')}, {layout}, {form}"
        check = partial(trade, rust, partner, layout == "transposed", forms[form])
        yield name, check
        if partner.on_gpu:
            yield f"{name}, side stream", partial(on_side_stream, partner, check)
    for owner, last, form in itertools.product(("our", "their"), ("we", "they"), forms):
        check = partial(freed_once, rust, partner, owner == "our", last == "we", forms[form])
        yield f"{owner} memory is freed once, {last} let go last, {form}", check
    for form, versioned in forms.items():
        yield (
            f"an unconsumed capsule is freed, {form}",
            partial(unconsumed_capsule, rust, (1, 0) if versioned else None),
        )

    round_trip = partial(there_and_back, rust, partner)
    for name, dtype in DTYPES.items():
        yield name, partial(round_trip, partial(partner.from_numpy, np.arange(5).astype(name)), dtype)
    if partner.has_bfloat16:
        yield "bfloat16", partial(round_trip, lambda: partner.counting(2, 3).bfloat16(), "bf16")
    yield "a strided part", partial(round_trip, lambda: partner.counting(*SHAPE)[1::3, 5:-2:2])
    yield "no axes", partial(round_trip, lambda: partner.counting(2, 3)[1, 2, ...])
    yield "no elements", partial(round_trip, lambda: partner.from_numpy(np.zeros((0, 2), np.float32)))
    yield "a broadcast is read-only", partial(broadcast_is_read_only, rust, partner)
    if partner.takes_negative_strides:
        yield "negative strides", partial(round_trip, lambda: partner.counting(2, 5)[:, ::-1])


def expect_same(what: str, got: Any, wanted: Any) -> None:
    expect(f"{what}: dtype and shape", (got.dtype, got.shape), (wanted.dtype.newbyteorder("="), wanted.shape))
    expect(f"{what}: the values are equal", np.array_equal(got, wanted), True)


def samples(dtype: str) -> dict[str, Any]:
    values = np.arange(-3, 21).reshape(2, 3, 4)
    cube = (values * (1 - 2j) if dtype.startswith("complex") else values).astype(dtype)
    forms = {"cube": cube, "fortran": np.asfortranarray(cube), "vector": cube[0, 0], "empty": cube[0, :0, :2]}
    forms |= {"scalar": cube[1, 1, 1, ...], "swapped": cube.astype(cube.dtype.newbyteorder(">"))}
    return {f"{dtype} {form}": array for form, array in forms.items()}


def npy_files(rust: Library, folder: Path, arrays: dict[str, Any]) -> None:
    for (name, array), version in itertools.product(arrays.items(), ((1, 0), (2, 0), (3, 0))):
        with open(folder / "theirs.npy", "wb") as file:
            np.lib.format.write_array(file, array, version)
        rust.load(folder / "theirs.npy").save(folder / "ours.npy")
        back = np.load(folder / "ours.npy")
        expect_same(f"{name} {version}", back, array)
        expect(f"{name}: Fortran order", back.flags.f_contiguous, array.flags.f_contiguous)


def npz_files(rust: Library, folder: Path, compressed: bool) -> None:
    arrays = {name: array for dtype in DTYPES for name, array in samples(dtype).items()}
    arrays["größe/层.0"] = np.arange(1_300_000, dtype=np.float32)
    (np.savez_compressed if compressed else np.savez)(folder / "theirs.npz", **arrays)
    rust.copy_npz(folder / "theirs.npz", folder / "ours.npz", compressed)
    with np.load(folder / "ours.npz") as back:
        expect("the names", back.files, list(arrays))
        for name, array in arrays.items():
            expect_same(name, back[name], array)


def saved_from_host(rust: Library, folder: Path, array: Any) -> None:
    rust.from_dlpack(array).save(folder / "ours.npy")
    expect_same("the file", np.load(folder / "ours.npy"), array)


def files(rust: Library, folder: Path) -> Checks:
    for dtype in DTYPES:
        yield f"npy of {dtype}", partial(npy_files, rust, folder, samples(dtype))
    yield "npz", partial(npz_files, rust, folder, False)
    yield "npz, compressed", partial(npz_files, rust, folder, True)
    yield "npy of a host array", partial(saved_from_host, rust, folder, COUNTING[::-2, 3:])


def run(group: str, checks: Checks) -> bool:
    verdicts = []
    for name, check in checks:
        print(f"test {group}: {name} ... ", end="", flush=True)
        faulthandler.dump_traceback_later(SECONDS_FOR_A_CHECK, exit=True)
        try:
            check()
            print("ok", flush=True)
            verdicts.append(True)
        except Exception:  # noqa: BLE001 (the run goes on after any failure)
            print(f"FAILED\n{traceback.format_exc()}", flush=True)
            verdicts.append(False)
    faulthandler.cancel_dump_traceback_later()
    print(f"{group}: {sum(verdicts)} passed; {verdicts.count(False)} failed", flush=True)
    return all(verdicts)


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path, help="from `cargo build --example python`")
    parser.add_argument("groups", nargs="+", choices=[*PARTNERS, "files"])
    arguments = parser.parse_args()
    if len(arguments.groups) > 1:
        # A crash or a lost context then ends only one group.
        codes = [subprocess.call([sys.executable, __file__, arguments.library, group]) for group in arguments.groups]
        return not any(codes)

    faulthandler.enable()
    (group,), rust = arguments.groups, Library(arguments.library.resolve())
    if group == "files":
        print(f"numpy {np.__version__}, DLPack device {rust.device}")
        with tempfile.TemporaryDirectory() as folder:
            return run(group, files(rust, Path(folder)))
    partner = PARTNERS[group](rust)
    print(f"{group} {partner.module.__version__}, DLPack device {rust.device}")
    return run(group, trades(rust, partner))


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
