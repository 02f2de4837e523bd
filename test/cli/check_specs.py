"""Reading specs: includes, YAML, expressions, loops, overrides, limits, and the errors of each."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from command import Case, main

IMAGES = "model:\n  - {input: {shape: [8, 8, 1]}, name: x}\n"


class Specs(Case):
    def dump(self, *options: str) -> Any:
        return json.loads(self.reel("dump", *options).stdout)

    def test_the_includer_wins_and_then_the_earlier_include(self) -> None:
        self.write("include: [parts/a.yml, parts/b.yml]\nsettings: {x: 0, gone: null}")
        self.write("include: c.yml\nsettings: {x: 1, y: 1, gone: 1}\ntraining: {epochs: 1}", "parts/a.yml")
        self.write("include: c.yml\nsettings: {x: 2, y: 2, z: 2}\ntrain: {log: b}", "parts/b.yml")
        self.write("settings: {c: 3}", "parts/c.yml")
        assert self.dump() == {
            "settings": {"x": 0, "y": 1, "z": 2, "c": 3, "gone": None},
            "train": {"epochs": 1, "log": "b"},
        }
        assert "parsing parts/c.yml, included by parts/a.yml:1" in self.reel("dump", "-v").stderr

    def test_methods_of_merging_lists(self) -> None:
        self.write("settings: {x: [{a: 1}, 2, 3]}", "a.yml")
        for method, merged in {
            "blend": [{"a": 1, "b": 4}, 5, 3],
            "merge": [{"b": 4}, 5],
            "concat": [{"a": 1}, 2, 3, {"b": 4}, 5],
        }.items():
            self.write({"include": [{"source": "a.yml", "method": method}], "settings": {"x": [{"b": 4}, 5]}})
            assert self.dump()["settings"]["x"] == merged

    def test_includes_by_pattern_and_by_expression(self) -> None:
        self.write("include: ['*.yml', '{{ folder }}/**/*.yml']\nsettings: {folder: parts}")
        self.write("settings: {a: 1}", "parts/a.yml")
        self.write("settings: {b: 2}", "parts/deep/er/b.yml")
        self.write("", "empty.yml")
        assert self.dump()["settings"] == {"folder": "parts", "a": 1, "b": 2}

    def test_yaml(self) -> None:
        self.write("""
            settings:
              a: &a {x: 1, y: 1}
              b: &b {y: 2, z: 2}
              c: {x: 0, <<: [*a, *b]}
              scalars: [yes, Off, "no", 1e-3, 60_000, ~, 007, n, !!str 5, 99999999999999999999]
            """)
        settings = self.dump()["settings"]
        assert settings["c"] == {"x": 0, "y": 1, "z": 2}
        assert settings["scalars"] == [True, False, "no", 0.001, 60000, None, "007", "n", "5", "9" * 20]

    def test_as_windows_saves_it(self) -> None:
        for encoding in ("utf-8-sig", "utf-16"):
            Path("spec.yml").write_bytes("settings:\r\n  name: Zoë\r\n  size: 3\r\n".encode(encoding))
            assert self.dump() == {"settings": {"name": "Zoë", "size": 3}}

    def test_expressions(self) -> None:
        self.write("[4, 5]", "more.json")
        expected = {
            "cnn.kernels|length": 2,
            "cnn['kernels'][n-2]": 32,
            "cnn.kernels[-1] + 1": 33,
            "cnn": {"kernels": [64, 32]},
            "1 + 2 * n ** 2": 19,
            "n / 2": 1.5,
            "-7 // 2": -4,
            "-7 % n": 2,
            "10 - n - 1": 6,
            "2e-1 * 10": 2.0,
            "settings.twice + 1": 7,
            "train.epochs": 3,
            "[n] * 2 + [1]": [3, 3, 1],
            "(n, 'a' ~ n)": [3, "a3"],
            "missing if n < 2 else 'b'": "b",
            "missing|default(4)": 4,
            "cnn.x is not defined and n": 3,
            "not n in [1, 2]": True,
            "(n > 2)|ternary(1, 0)": 1,
            "range(1, n)|join('-')": "1-2",
            "{'a': 1}|combine(2|as_dict('b'))": {"a": 1, "b": 2},
            "('a/b.c'|basename|splitext)[0]": "b",
            "load_json('more.json')|max": 5,
            "filename": "spec.yml",
        }
        cases = {f"case{i}": "{{ " + text + " }}" for i, text in enumerate(expected)}
        names = {"n": 3, "twice": "{{ n * 2 }}", "cnn": {"kernels": [64, 32]}, "text": "{{n}}x{{ twice }}.w"}
        self.write({"settings": {**names, **cases}, "train": {"epochs": "{{ n }}"}})
        settings = self.dump()["settings"]
        assert {text: settings[key] for text, key in zip(expected, cases)} == expected
        assert settings["text"] == "3x6.w"
        assert self.dump("--pre-parse")["settings"]["twice"] == "{{ n * 2 }}"

    def test_loops_templates_and_tags(self) -> None:
        self.write("""
            templates:
              stack:
                - for:
                    range: "{{ depth }}"
                    with_index: i
                    iterate: [{dense: "{{ item + i }}", oldest: first, tag: last}]
            model:
              - input: x
              - for_each: {items: [10, 20], iterate: [stack: {depth: 2}], }
                freeze: yes
              - {dense: "{{ missing }}", when: no}
              - assert: "{{ layers|length == 5 }}"
              - {merge: concat, inputs: ["{{ oldest.first }}", last]}
            """)
        model = self.dump()["model"]
        assert [(layer["dense"], layer["freeze"]) for layer in model[1:5]] == [
            (size, True) for size in (10, 11, 20, 21)
        ]
        assert model[5] == {"merge": "concat", "name": "merge_0", "inputs": ["dense_0", "dense_3"]}

    def test_set(self) -> None:
        self.write("""
            settings: {size: 1, files: &files {path: old}}
            train: {epochs: "{{ size }}", data: [{cifar: {<<: *files, parts: [1]}}, {csv: "{{ no }}", when: no}]}
            """)
        changes = [
            "settings.size=2",
            "settings.files.path=new",
            "training.data[0].cifar.parts.1=5",
            "train.provider={batch_size: 8}",
        ]
        train = self.dump(*(word for change in changes for word in ("--set", change)))["train"]
        assert train == {
            "epochs": 2,
            "data": [{"cifar": {"path": "new", "parts": [1, 5]}}],
            "provider": {"batch_size": 8},
        }
        for change, cause in {
            "train.epoch=1": 'mean "epochs"',
            "trian.epochs=1": 'mean "train"',
            "size=2": "settings.size=2",
            "train.data.7=1": "a list of 2",
            "train": "write it as",
        }.items():
            self.refused("dump", "--set ", cause, options=("--set", change))
        assert "no such setting" in self.reel("dump", "--set", "settings.szie=2").stderr

    def test_mistakes_in_files(self) -> None:
        self.write("#\ninclude: spec.yml", "other.yml")
        for text, *parts in [
            ("#\ninclude: othr.yml", "spec.yml:2", "no file othr.yml", '"other.yml"'),
            ("include: other.yml", "other.yml:2", "spec.yml -> other.yml -> spec.yml"),
            ("train:\n  epochs: 1\n  epochs: 2", "spec.yml:3", "also at spec.yml:2"),
            ("train:\n  optimiser: adam", "spec.yml:2", 'did you mean "optimizer"'),
            ("trian: {}", "spec.yml:1", 'did you mean "train"'),
            ("train:\n  epochs: [1", "spec.yml:2", "not valid YAML"),
            ("train:\n  epochs: {{ n }}", "spec.yml:2", "needs quotes"),
            ("train: {}\n---\ntest: {}", "spec.yml:3", "second document"),
            ("train:\n  log: a\n\tepochs: 1", "line 3 has a tab"),
            ("{train: {}},\n{test: {}}", "spec.yml:1", "stray"),
            ("- 1", "map of sections"),
            ("settings: &a [*a]", "inside the value"),
            ("model:\n- dense: 3\n  flatten:", "spec.yml:2", "dash"),
            ("model:\n- convolution:\n  kernels: 3", "spec.yml:3", "indent"),
            ("model:\n- dence: 3", 'did you mean "dense"'),
            ("model:\n- assert: '{{ 1 > 2 }}'", "spec.yml:2", "does not hold"),
        ]:
            self.write(text)
            self.refused("dump", *parts)
        assert "absent.yml" in self.reel("dump", spec="absent.yml", status=1).stderr
        self.reel("dump", "--unknown", status=2)

    def test_mistakes_in_expressions(self) -> None:
        for text, cause in {
            "{{ sise }}": '"sise" is undefined; did you mean "size"',
            "{{ size[2] }}": "out of range",
            "{{ 1 % 0 }}": "by zero",
            '{{ range(9999) | join(range(9999) | join("")) }}': "too long",
            "{{ size|lenght }}": 'did you mean "length"',
            "{{ size + 1 }}": "does not take a list, 1",
            "{{ 1 +": "expected",
            "{{ 9 ** 99 }}": "too large",
            "{{ []|max }}": "an empty list",
            "{% if a %}": "Kur's",
            "{{ x }}": "defined by itself",
        }.items():
            self.write(f"settings:\n  size: [3, 3]\n  x: '{text}'")
            self.refused("dump", "spec.yml:3: x:", cause)

    def test_an_expression_on_bytes_that_are_no_utf8(self) -> None:
        Path("spec.yml").write_bytes(b'settings:\n  a: "\xff"\n  b: "{{ [[a]] | join(\',\') }}"\n')
        self.refused("dump", "spec.yml:3", "UTF-8")

    def test_mistakes_in_models(self) -> None:
        for layer, cause in {
            "convolution: {kernels: 2, size: 3}": "but it is [batch, 8, 8, 1]",
            "convolution: {kernels: 2, size: [9, 9], border: valid}": "does not fit",
            "convolution: {kernels: 2, size: [3, 3], stride: 2}": 'did you mean "strides"',
            "convolution: {kernels: 2, size: [3, 3], highway: yes}": "Kur's that reel lacks",
            "dense: 0": "at least 1",
            "dense: 2.5": "whole number",
            "activation: rleu": 'did you mean "relu"',
            "recurrent: {size: 4}": "[batch, steps, features]",
            "squeeze: 0": "other than 1",
            "transpose: [0, 0, 1]": "once",
            "{dense: 2, name: x}": "also the name",
            "{dense: 2, inputs: y}": 'no layer named "y"',
            "dropout: 1": "below 1",
        }.items():
            self.write(f"{IMAGES}  - {layer}")
            self.refused("build", "spec.yml:3", cause)

    def test_limits(self) -> None:
        def doubling(pattern: str) -> str:
            return "settings:\n  a0: &a0 x\n" + "".join(
                f"  a{i + 1}: &a{i + 1} {pattern.replace('N', str(i))}\n" for i in range(60)
            )

        for text, cause in {
            doubling("[*aN, *aN]"): "aliases expanded",
            doubling("'{{ aN ~ aN }}'"): "steps",
            "settings: " + "[" * 10_000: "nested more than 64",
            "settings: {a: '{{ " + "(" * 100 + "'}": "nested more than 64",
            "templates: {again: [again]}\nmodel: [again]": "use itself",
            "model: [for: {range: 1000000, iterate: []}]": "at most 10000",
            "model: [for: {range: 9000, iterate: [for: {range: 9000, iterate: []}]}]": "10,000 passes",
            "model: [for: {range: 9000, iterate: [flatten]}]": "2,000 layers",
        }.items():
            self.write(text)
            self.refused("dump", "spec.yml:", cause)

    def test_the_table_of_layers(self) -> None:
        convolution = "  - convolution: {kernels: 4, size: [3, 3], strides: 2}\n"
        self.write(IMAGES + convolution + "  - flatten\n  - {dense: 2, freeze: yes, name: a.b}")
        lines = [" ".join(line.split()) for line in self.reel("build", "--bare").stdout.splitlines()]
        assert "convolution_0 convolution [1, 4, 4, 4] 40 576" in lines, lines
        assert lines[-1].startswith("40 trainable and 130 frozen")


if __name__ == "__main__":
    main()
