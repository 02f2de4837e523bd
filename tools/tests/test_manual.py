import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

from tools import doc_examples, links, reference, speed_chart
from tools.process import DevError


class ManualTest(unittest.TestCase):
    def page(self, name, text):
        if not hasattr(self, "folder"):
            self.folder = tempfile.TemporaryDirectory()
            self.addCleanup(self.folder.cleanup)
        path = Path(self.folder.name, name)
        path.write_text(text)
        return path

    def test_links(self):
        self.page("b.md", "# The `reel` command, again\n## Twice\n## Twice\n```sh\n# no heading\n```\n")
        good = "[a](b.md#the-reel-command-again) [b](b.md#twice-1) [c](#own) [d](https://a.example) `x[0](y)`\n"
        page = self.page("a.md", f"# Own\n{good}```cpp\nf[0](x);\n```\n![e](c.png)\n[f\ng](b.md#no-heading)\n")
        self.assertEqual(
            list(links.broken([page])),
            [f"{page}:6: c.png leads to no file", f"{page}:8: b.md#no-heading leads to no heading"],
        )

    def test_code_in_a_table_goes_on_from_its_block(self):
        table = "| Peer | In reel |\n|---|---|\n| `peer()` | `a \\| b`, `{}` |\n"
        text = "".join(f"```cpp\nint {name};\n```\n\n{table.format(name + '++')}\n" for name in ("one", "two"))
        program = doc_examples.program_of([self.page("a.md", text)])
        first, second = program.split("int two;")
        self.assertIn('#line 7 "a.md"\n{ a | b; }', first)
        self.assertEqual([("one++" in part, "two++" in part) for part in (first, second)], [(1, 0), (0, 1)])
        self.assertNotIn("peer", program)

    def test_bars_are_as_long_as_their_ratios(self):
        head = "| A | B |\n|---|---|\n| 1 | 2 |\n\n| Name | Model | Ratio, eager | Ratio, traced |\n|---|---|---|---|\n"
        chart = ElementTree.fromstring(
            speed_chart.chart_of(f"{head}| `x` | a < b | **2.0** | 8 |\n| y | | 0.5 | 4 |\n")
        )
        widths = [float(bar.get("width")) for bar in chart.findall("{*}rect")[2:]]
        self.assertEqual([2 * width / widths[0] for width in widths], [2, 8, 0.5, 4])
        with self.assertRaisesRegex(DevError, "not a ratio"):
            speed_chart.chart_of(f"{head}| x | | fast | 8 |\n")

    def test_the_reference_gets_only_what_is_public(self):
        hidden = "namespace detail {\nvoid helper() {\n}\nclass Base {\n    int shared;\n};\n} // namespace detail\n"
        definitions = "#if REEL_DEFINITIONS\n#ifdef X\n#endif\nint defined;\n#endif\n"
        self.assertIsNone(reference.public_part(f"// Kernels.\n#pragma once\n{hidden}{definitions}"))
        part = reference.public_part(f"// Layers.\n{hidden}struct Layer : detail::Base {{\n}};\n{definitions}")
        words = ["\\brief Layers.", "struct Layer", "int shared", "helper", "defined"]
        self.assertEqual([word in part for word in words], [True, True, True, False, False])

    def test_the_reference_shows_inherited_constructors(self):
        base = "class Base {\n    /// Why.\n    explicit Base(int size = f()) : size_(size) {}\n};\n"
        self.assertEqual(
            reference.with_constructors("struct Layer : Base {\n    using Base::Base;\n};\n", base),
            "struct Layer : Base {\n    /// Why.\n    explicit Layer(int size = f());\n};\n",
        )
