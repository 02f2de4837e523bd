"""What a plain `meson setup` would install. `./dev check-all install` builds and runs it."""

import json
import subprocess
import tempfile
import unittest
from pathlib import Path

from tools.process import ROOT


class PlainSetup(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        with tempfile.TemporaryDirectory() as build:
            subprocess.run(["meson", "setup", "--prefix=/opt/reel", "--libdir=lib", build], cwd=ROOT, check=True)
            cls.targets = json.loads(Path(build, "meson-info/intro-targets.json").read_text())
            cls.installed = set(json.loads(Path(build, "meson-info/intro-installed.json").read_text()).values())

    def test_nothing_of_the_library_or_the_command_is_compiled_for_this_processor(self):
        ours = [target for target in self.targets if ROOT / "src" in Path(target["defined_in"]).resolve().parents]
        flags = {flag for target in ours for part in target["target_sources"] for flag in part["parameters"]}
        self.assertIn("-DREEL_COMPILED", flags)
        self.assertEqual(flags & {"-march=native", "-mtune=native"}, set())

    def test_it_installs_headers_libraries_and_packages(self):
        files = ["include/reel", "lib/pkgconfig/reel.pc", "lib/cmake/reel/reel-config.cmake", "lib/libreel_c.so.1"]
        self.assertEqual({f"/opt/reel/{file}" for file in files} - self.installed, set())
