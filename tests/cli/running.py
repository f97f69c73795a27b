"""Running the real command in a folder of its own, with a cache of its own."""

import json
import os
import subprocess
import sys

MOD3 = "uint16_t mod3(secret uint16_t x)"
FLIP = "uint8_t flip(secret uint8_t x)"

SOURCE = """#include <stdint.h>
uint16_t mod3(uint16_t x) {
    return x % 3;
}
uint8_t flip(uint8_t x) { return x ^ 0x5a; }
uint8_t shift(uint8_t x) { return 1 << (x & 7); }
"""

SUITE = f"""version = 1
sources = ["code.c"]

[matrix]
mcu = ["attiny45", "atmega1284p"]
opt = ["O2", "Os"]

[[call]]
name = "flip"
prototype = "{FLIP}"
expect = "proven"

[[call]]
name = "shift"
prototype = "uint8_t shift(secret uint8_t x)"
expect = "leak"

[[profile.quick]]
only = ["flip"]
opt = ["Os"]
"""


class Project:
    def __init__(self, folder):
        self.folder = folder
        self.command = [sys.executable, "-m", "avrleak"]
        self.environment = {**os.environ, "AVRLEAK_CACHE": str(folder / "cache"), "NO_COLOR": "1"}
        self.write("code.c", SOURCE)
        self.write("suite.toml", SUITE)

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)

    def start(self, *arguments, **settings):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(
            [*self.command, *arguments], cwd=self.folder, env=self.environment, **pipes | settings
        )

    def run(self, *arguments, status=0):
        """Standard output and standard error, joined."""
        with self.start(*arguments, stderr=subprocess.STDOUT) as process:
            try:
                output = process.communicate(timeout=300)[0]
            finally:
                process.kill()
        assert "Traceback" not in output and "internal error" not in output, output
        assert process.returncode == status, output
        return output

    def check(self, *arguments, status=0, report="report.json"):
        self.run("check", "--jobs", "1", "--json", report, *arguments, status=status)
        return self.read(report)

    def read(self, report):
        return json.loads((self.folder / report).read_text())


def verdicts(report):
    return {(r["name"], r["mcu"], r["opt"]): r["verdict"] for r in report["results"]}
