"""The report on a made-up run, in which every peer takes twice as long as we do unless a test says otherwise."""

import json
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from results import PEERS, PROGRAM_PEERS, SETS, program_names, sweep_cases

HERE = Path(__file__).parent
ROOT = HERE.parent.parent
PAGES = ["README.md", "docs/performance.md", "docs/sweep.md", "docs/performance.svg", "docs/programs.svg"]
WORKLOADS = re.findall(r'^    \("(\w+)", ', (ROOT / "benches/arrays/workloads.rs").read_text(), re.MULTILINE)


def made_up_run():
    def file(workloads, **more):
        return {"device": "Card", "workloads": workloads, **more}

    def times(*names, **more):
        return {name: {"us": 2000.0, **more} for name in names}

    def programs(row):
        return {"device": "Card"} | {group: {name: row() for name in program_names(group)} for group in SETS}

    copies = [f"{way}_{size}" for way in ("from_slice", "to_vec") for size in ("64kib", "1mib", "16mib", "512mib")]
    calls = ["launch", "allocate_launch_free", "graph_kernel", "in_out_400", "four_streams"]
    calls += ["first_kernel_cold", "first_kernel_cached"]
    ours = ("ours", "ours_pushed", "ours_runtime", "ours_buffers", "ours_slices")
    host = times("plain", "plain_page_kept", "cudarc", *ours, gb_per_s=7.0)
    return {
        "run": {
            "build": "abc, release profile",
            "driver": "1",
            "cuda": "2.0",
            "processor": "EPYC",
            "cores": 3,
            "failed": 0,
        },
        "ours": file({name: {"ours": {"us": 1000.0, "first_ms": 50.0}} for name in WORKLOADS}),
        "cached": file({"chain": {"ours": {"first_ms": 0.75}}}),
        "peers": file(
            {name: {"floor_us": 900.0} | times(*PEERS) for name in WORKLOADS},
            copy_gb_per_s=4000.0,
            versions={"cupy": "1.2.3", "torch": "4.5.6+cu130", "jax": "7.8.9"},
        ),
        "sweep": {"device": "Card", "cases": {case: {"us": 10.0, "temporary_bytes": 1} for case in sweep_cases()}},
        "sweep_peers": {"cases": {case: {"samples": []} | dict.fromkeys(PEERS, 20.0) for case in sweep_cases()}},
        "programs": programs(lambda: {"us": 1000.0, "first_ms": 70.0}),
        "programs_peers": programs(lambda: times(*PROGRAM_PEERS)),
        "batch": file(
            {name: times("plain", "batched") for name in ("evaluations", "launches")},
            conjugate_gradient=times("tested_on_the_host", "while_loop"),
        ),
        "function": file({name: times("eval", "function") for name in ("add_small", "add_large")}),
        "matmul": file({name: times("ours") for name in ("bf16", "f32", "tf32")}, size=8, library="cuBLAS"),
        "rust_kernels": file({"axpy": times("ours", "c")}),
        "matmul_peer": file({name: times("torch") for name in ("bf16", "f32", "tf32")}),
        "host": file(dict.fromkeys(copies + calls, host)),
    }


class Report(unittest.TestCase):
    def setUp(self):
        self.files = made_up_run()

    def report(self):
        """Returns the message and the pages, each on one line."""
        with tempfile.TemporaryDirectory() as name:
            root = Path(name)
            (root / "docs").mkdir()
            for page in PAGES:
                shutil.copy(ROOT / page, root / page)
            for file, content in self.files.items():
                (root / f"{file}.json").write_text(json.dumps(content))
            command = [sys.executable, "-B", HERE, root, "--root", root]
            done = subprocess.run(command, capture_output=True, text=True, check=False)
            unchanged = [(root / page).read_bytes() == (ROOT / page).read_bytes() for page in PAGES]
            self.assertEqual(unchanged, [done.returncode != 0] * len(PAGES), done.stderr)
            return done.stderr, [" ".join((root / page).read_text(encoding="utf-8").split()) for page in PAGES]

    def test_a_lost_row_shows_in_the_table_and_in_the_headline(self):
        self.files["peers"]["workloads"]["stencil"]["jax"]["us"] = 500.0
        del self.files["sweep_peers"]["cases"]["add f32 1000"]["cupy"]
        _, (readme, performance, sweep, *_) = self.report()
        self.assertIn("| stencil | 1,000 | 2,000 | 2,000 | 2,000 | **500** | 2.00 | 900 |", performance)
        self.assertIn("fastest in 23 of 24 rows", performance)
        self.assertIn(f"gpuarray is {2 ** (22 / 24):.2f} times as fast", readme)
        self.assertIn("worst rows take 2.00 and 0.50 times", readme)
        self.assertIn("| add f32 1000 | **10.0** | | 20.0 | 20.0 | 20.0 | 0.50 | 1 |", sweep)
        self.assertIn("a peer failed to run the case: 1.", sweep)

    def test_programs_are_set_beside_their_peers(self):
        self.files["programs_peers"]["apps"]["adi"]["torch"]["us"] = 250.0
        _, (_, performance, *_) = self.report()
        self.assertIn("| adi | 1,000 | 2,000 | **250** | 2,000 | 4.00 | 70 |", performance)
        self.assertIn("fastest in 15 of 16 rows", performance)
        self.assertIn("fastest in 20 of 20 rows", performance)

    def test_the_chart_shows_a_lost_program(self):
        self.files["programs_peers"]["science"]["median"]["jax"]["us"] = 250.0
        _, (*_, chart) = self.report()
        self.assertRegex(chart, r'>median</text> <path [^>]* stroke="#d55e00"[^>]*> <text[^>]*>0.25<')
        self.assertRegex(chart, r'>adi</text> <path [^>]* stroke="#0072b2"[^>]*> <text[^>]*>2.00<')

    def test_a_later_form_is_set_beside_the_first_and_its_peers(self):
        self.files["programs"]["apps"]["hdiff:other"] = {"us": 500.0, "first_ms": 9.0}
        self.files["programs_peers"]["apps"]["hdiff"]["jax"]["us"] = 1250.0
        _, (_, performance, *_) = self.report()
        self.assertIn("| hdiff:other | 500 | 1,000 | 1,250 | 0.40 | 9 |", performance)
        self.assertIn("fastest in 16 of 16 rows", performance)

    def test_a_missing_program_is_refused(self):
        del self.files["programs"]["pipelines"]["bmm_4x4"]
        self.assertIn("bmm_4x4", self.report()[0])

    def test_the_steepest_steps_are_named(self):
        self.files["sweep"]["cases"]["sum f32 1000000007 0"]["us"] = 125.0
        self.files["sweep"]["cases"]["add f32 10007"]["us"] = 30.0
        _, (_, performance, *_) = self.report()
        self.assertIn(
            "12.5 times as long (`sum f32` from 10^8) and 3.0 times as long (`add f32` from 10^3)", performance
        )

    def test_a_failed_run_is_refused(self):
        self.files["run"]["failed"] = 1
        self.assertIn("1 of the run's benchmarks failed", self.report()[0])

    def test_a_missing_file_is_refused(self):
        del self.files["host"]
        self.assertIn("host.json", self.report()[0])

    def test_a_sweep_that_was_cut_short_is_refused(self):
        case, _ = self.files["sweep"]["cases"].popitem()
        self.assertIn(case, self.report()[0])

    def test_files_from_two_cards_are_refused(self):
        self.files["matmul"]["device"] = "Other"
        self.assertIn("Card, Other", self.report()[0])

    def test_a_missing_workload_is_refused(self):
        del self.files["ours"]["workloads"]["add_transposed"]
        self.assertIn("add_transposed", self.report()[0])

    def test_a_sweep_without_one_of_the_peers_is_refused(self):
        for row in self.files["sweep_peers"]["cases"].values():
            del row["jax"]
        self.assertIn("JAX has no figure", self.report()[0])

    def test_a_dev_build_is_refused(self):
        self.files["run"]["build"] = "abc, dev profile"
        self.assertIn("not built for speed", self.report()[0])
