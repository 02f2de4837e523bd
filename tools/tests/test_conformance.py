import contextlib
import io
import os
import tempfile
import unittest
from pathlib import Path
from unittest import mock

from tools.conformance import coverage, launch

OPS_HEADER = """
#pragma once
namespace reel {
struct Options { Tensor member(int); int size = int(3); };
enum class Mode : std::uint8_t { a, b };
/// Tensor in_comment(int) {
[[nodiscard]] Tensor plain(const Tensor& x, const Axes& axes = {}, int64_t stop = limit(), Options options = {});
[[nodiscard]] inline Tensor operator-(const Tensor& x) { return called(x, '}', "{"); }
Tensor& operator+=(Tensor& x, const Operand& y);
template <std::convertible_to<Tensor> T, class U = int>
[[nodiscard]] std::vector<Tensor> generic(const std::vector<T>& xs) { return called(xs); }
bool predicate(const Tensor& x);
void setting(int seed);
inline constexpr Mode constant = choose(1);
namespace detail { Tensor hidden(int); }
#if REEL_DEFINITIONS
REEL_DEFINE Tensor detail::hidden(int) { return {}; }
REEL_DEFINE Tensor Options::member(int) { return {}; }
#endif
}
namespace reel::detail { Tensor also_hidden(int); }
"""
CORE_HEADER = "namespace reel { Tensor maker(int); bool no_tensor(const Tensor& x); std::vector<Tensor> grad(int); }"


class CoverageTest(unittest.TestCase):
    def test_finds_the_public_ops(self):
        with tempfile.TemporaryDirectory() as library:
            for folder, text in (("ops", OPS_HEADER), ("core", CORE_HEADER)):
                Path(library, folder).mkdir()
                Path(library, folder, "a.hpp").write_text(text)
            found = set(coverage.public_ops(Path(library)))
        self.assertEqual(found, {"plain", "operator-", "operator+=", "generic", "predicate", "maker"})

    def test_a_row_covers_its_first_word_and_its_operators(self):
        ops = dict.fromkeys(["add", "operator+", "operator+=", "all"], Path("a.hpp"))
        problems = coverage.without_row(ops, ["add operator+", "argmax of all"])
        self.assertEqual([problem.split()[1] for problem in problems], ["operator+=", "all"])

    def test_the_page_names_an_op_in_backticks(self):
        ops = dict.fromkeys(["exp", "exp2", "log", "sin", "operator|", "operator|=", "operator~"], Path("a.hpp"))
        page = "| `exp2(x)`; `a \\| b`, `~x` | the log |\n```cpp\nsin(x);\n```"
        problems = coverage.undocumented(ops, page)
        self.assertEqual([problem.split()[1] for problem in problems], ["exp", "log", "sin", "operator|="])


class LaunchTest(unittest.TestCase):
    def without_pytorch(self, required):
        with mock.patch.dict(os.environ, REEL_REQUIRE_PEERS=required), contextlib.redirect_stdout(io.StringIO()) as out:
            return launch.launch([], Path("missing")), out.getvalue()

    def test_skips_and_says_why(self):
        status, output = self.without_pytorch("")
        self.assertEqual(status, 0)
        self.assertIn("SKIP PyTorch is not in", output)

    def test_fails_where_pytorch_is_required(self):
        status, output = self.without_pytorch("1")
        self.assertEqual(status, 1)
        self.assertIn("not ok - PyTorch is not in", output)
