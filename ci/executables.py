"""Reads cargo's JSON messages and prints `part name path` for each test, example and benchmark that was built.

The example that Python loads is the part `python`.
"""

import json
import sys
from pathlib import Path

for line in sys.stdin:
    message = json.loads(line)
    if message.get("target", {}).get("kind") == ["example"] and message["target"]["crate_types"] == ["cdylib"]:
        print("python", "library.so", message["filenames"][0])
    if not message.get("executable"):
        continue
    kind, name = message["target"]["kind"][0], message["target"]["name"]
    # Its tests use no GPU, and link to the toolchain's own libraries.
    if kind == "proc-macro":
        continue
    if kind in ("example", "bench"):
        print("examples" if kind == "example" else "bench", name, message["executable"])
    else:
        # Several packages have a test of the same name.
        folder = Path(message["manifest_path"]).parent
        package = "root" if (folder / "Cargo.lock").exists() else folder.name
        print("test", f"{package}-{name if kind == 'test' else 'unit'}", message["executable"])
