#!/usr/bin/env python3
"""Time some of the workloads in NumPy, to compare with the emulator on the same machine.

python3 numpy_peer.py
CUDA_SAFE_DEVICE=cpu cargo bench --bench arrays -- --log2-size 24 --only add_f32,chain,sum
"""

from functools import partial
from types import SimpleNamespace

import numpy
from peers import WORKLOADS, measure


def main() -> None:
    random = numpy.random.default_rng(0)
    for name in ("add_f32", "chain", "sum"):
        inputs, _, function = WORKLOADS[name]
        arrays = [random.random(1 << 24, numpy.float32) + 0.5 for _ in inputs]
        _, us = measure(partial(function, SimpleNamespace(exp=numpy.exp), *arrays), lambda _: None, 20)
        print(f"{name:16}{us:10.1f}")


if __name__ == "__main__":
    main()
