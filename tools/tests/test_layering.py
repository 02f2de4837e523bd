import tempfile
import unittest
from pathlib import Path

from tools.layering import violations


def check(file, text):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, file)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"#pragma once\n{text}\n")
        return list(violations(Path(folder)))


class LayeringTest(unittest.TestCase):
    def test_allowed(self):
        for file, text in [
            ("core/a.hpp", "#include <reel/base/error.hpp>"),
            ("core/a.hpp", "#include <reel/core/b.hpp>"),
            ("core/a.hpp", "#include <reel/cuda/b.hpp>"),
            ("base/a.hpp", "#include <xtensor/io/xio.hpp>"),
            ("base/a.hpp", "// #include <reel/nn/dense.hpp>"),
            ("reel.hpp", "#include <reel/distributed/a.hpp>"),
        ]:
            with self.subTest(file=file, text=text):
                self.assertEqual(check(file, text), [])

    def test_refused_with_its_line(self):
        for file, text in [
            ("base/a.hpp", "#include <reel/core/tensor.hpp>"),
            ("base/deep/a.hpp", "  #  include<reel/runtime/a.hpp>"),
            ("cpu/a.hpp", "#include <reel/cuda/a.hpp>"),
            ("distributed/a.hpp", "#include <reel/reel.hpp>"),
            ("base/a.hpp", '#include "../core/tensor.hpp"'),
            ("base/a.hpp", "#include <reel/base/../core/tensor.hpp>"),
        ]:
            with self.subTest(file=file, text=text):
                (problem,) = check(file, text)
                self.assertIn(f"{file}:2:", problem)

    def test_a_new_folder_must_be_given_a_place(self):
        (problem,) = check("misc/a.hpp", "")
        self.assertIn("not a layer", problem)
