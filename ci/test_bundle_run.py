"""The bundle's run.sh, on stand-ins that record how they were called."""

import json
import os
import shutil
import subprocess
import tarfile
import tempfile
import unittest
from pathlib import Path

TESTS = ["cuda-safe-stress", "cuda-sys-unit", "gpuarray-numpy", "gpuarray-suite", "gpuarray-unit", "root-soak"]
PROGRAMS = [*(f"test/{name}" for name in TESTS), "examples/data_parallel", "bench/arrays"]
LARGE = ["large::", "sizes::", "2_to_the_31", "past_four_billion"]
STAND_IN = """#!/usr/bin/env bash
call="${0##*/}${RANK:-}${CUDA_SAFE_POSE_AS:+ as $CUDA_SAFE_POSE_AS}${CUDA_NVRTC_LIBRARY:+ on 12} $*"
echo "$call" >>"$CALLS"
[[ $call != $FAILING ]] || { echo 'test a::b ... FAILED'; exit 1; }
"""


class BundleRun(unittest.TestCase):
    def setUp(self):
        self.folder = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.folder)
        stand_in = self.folder / "compute-sanitizer"
        stand_in.write_text(STAND_IN)
        stand_in.chmod(0o755)
        with tarfile.open(self.folder / "programs.tar.xz", "w:xz") as archive:
            for program in PROGRAMS:
                archive.add(stand_in, program)
        shutil.copy(Path(__file__).with_name("bundle-run.sh"), self.folder / "run.sh")
        (self.folder / "BUILD").write_text("abc\n")

    def run_sh(self, *arguments, failing=""):
        calls = self.folder / "calls"
        calls.write_text("")
        path = f"{self.folder}:{os.environ['PATH']}"
        environment = os.environ | {"CALLS": str(calls), "FAILING": failing, "PATH": path, "RANK": ""}
        environment.pop("CUDA_NVRTC_LIBRARY", None)
        command = ["bash", self.folder / "run.sh", *arguments]
        done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
        return done.returncode, done.stdout.partition("=== summary")[2], calls.read_text().splitlines()

    def test_release_runs_the_memory_tests_first_and_everything_once(self):
        status, summary, calls = self.run_sh("release")
        self.assertEqual(status, 0, summary)
        self.assertEqual(calls[:2], ["cuda-safe-stress --include-ignored", "root-soak --seconds 180"])
        sanitized = [call for call in calls if call.startswith("compute-sanitizer")]
        self.assertEqual([sum(tool in call for call in sanitized) for tool in ("racecheck", "memcheck")], [2, 3])
        self.assertCountEqual(
            [call.strip() for call in calls[2:] if call not in sanitized],
            [
                *(f"{name} --include-ignored" for name in ("cuda-sys-unit", "gpuarray-numpy", "gpuarray-unit")),
                " --skip=".join(["gpuarray-suite --include-ignored", "collective", *LARGE]),
                "gpuarray-suite --include-ignored collective",
                " ".join(["gpuarray-suite --include-ignored --test-threads 1", *LARGE]),
                *("data_parallel", "data_parallel0", "data_parallel1"),
            ],
        )

    def test_a_failure_in_any_lane_fails_the_release(self):
        for failing in ["root-soak*", "*--skip*", "gpuarray-unit*", "data_parallel0*", "data_parallel1*"]:
            with self.subTest(failing):
                status, summary, _ = self.run_sh("release", failing=failing)
                self.assertEqual(status, 1)
                self.assertIn("\n           a::b\n", summary)
                self.assertTrue(summary.endswith("\n1 failed\n"), summary)

    def test_older_runs_the_libraries_tests_in_three_settings(self):
        self.assertEqual(self.run_sh("older"), (2, "", []))
        tarfile.open(self.folder / "cuda-12.tar.xz", "w:xz").close()
        status, summary, calls = self.run_sh("older", failing="gpuarray-unit as sm_75*")
        self.assertEqual((status, len(calls)), (1, 15), summary)
        self.assertIn("FAILED   sm_75 gpuarray-unit", summary)
        posing = "--include-ignored --skip=tiles_move_through_two_maps"
        self.assertCountEqual(
            [call.removeprefix("gpuarray-numpy ") for call in calls if "numpy" in call],
            [f"as sm_61 on 12 {posing}", f"as sm_75 {posing}", "on 12 --include-ignored"],
        )

    def test_results_record_the_failures_of_the_benchmarks_alone(self):
        for failing, expected in [("root-soak*", 0), ("arrays --only*", 1)]:
            results = self.folder / f"results{expected}"
            status, _, _ = self.run_sh("test", "bench", "--skip", "peers", "--json", results, failing=failing)
            run = json.loads((results / "run.json").read_text())
            self.assertEqual((status, run["build"], run["failed"]), (1, "abc", expected))

    def test_earlier_results_are_neither_replaced_nor_added_to(self):
        (self.folder / "sweep.json").write_text("{}")
        self.assertEqual(self.run_sh("bench", "--json", self.folder), (2, "", []))

    def test_it_ends_while_its_input_is_open(self):
        command = ["bash", self.folder / "run.sh", "list"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as process:
            self.assertEqual(process.wait(timeout=60), 0)

    def test_a_name_that_matches_nothing_fails_the_run(self):
        status, summary, calls = self.run_sh("test", "--programs", "root-*,typo")
        self.assertEqual((status, calls), (1, ["root-soak --include-ignored"]))
        self.assertIn("--programs typo matched nothing", summary)

    def test_bad_options_run_nothing(self):
        for line in ["test --bogus", "test --programs", "test --timeout abc", "release -- name", "bench -- name"]:
            with self.subTest(line):
                self.assertEqual(self.run_sh(*line.split()), (2, "", []))
