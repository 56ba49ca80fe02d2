#!/usr/bin/env python3
"""Time PyTorch's square matrix products as the `matmul` benchmark times ours.

    python3 matmul_peer.py [--size 8192] [--json FILE]

Both use standard normal factors, f32 sums, and the same rests and numbers of calls, since a GPU's
clock depends on its load. A figure is microseconds per call: the median of 7 batches after one to
warm up, result allocation included.
"""

import argparse
import json
import statistics
import time

import torch

REST_SECONDS = 0.2
# The dtype, whether TF32 is allowed, and the calls in a batch.
WORKLOADS = {
    "bf16": (torch.bfloat16, False, 20),
    "f32": (torch.float32, False, 3),
    "tf32": (torch.float32, True, 10),
}


def measure(size: int, dtype: torch.dtype, tf32: bool, calls: int) -> float:
    torch.set_float32_matmul_precision("high" if tf32 else "highest")
    a, b = (torch.randn(size, size, device="cuda").to(dtype) for _ in range(2))
    torch.matmul(a, b)
    torch.cuda.synchronize()

    time.sleep(REST_SECONDS)
    batches = []
    for _ in range(8):
        start = time.perf_counter()
        for _ in range(calls):
            torch.matmul(a, b)
        torch.cuda.synchronize()
        batches.append((time.perf_counter() - start) / calls)
    return statistics.median(batches[1:]) * 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=8192)
    parser.add_argument("--json")
    args = parser.parse_args()

    torch.backends.cuda.matmul.allow_bf16_reduced_precision_reduction = False
    device = torch.cuda.get_device_name()
    print(f"{device}, PyTorch {torch.__version__}, {args.size} x {args.size}\n{'':16}{'us':>10}{'TFLOP/s':>10}")
    results = {}
    for name, workload in WORKLOADS.items():
        us = measure(args.size, *workload)
        results[name] = {"torch": {"us": us}}
        print(f"{name:16}{us:10.1f}{2 * args.size**3 / us / 1e6:10.1f}")
    if args.json:
        with open(args.json, "w") as file:
            json.dump({"device": device, "size": args.size, "workloads": results}, file, indent=1)


if __name__ == "__main__":
    main()
