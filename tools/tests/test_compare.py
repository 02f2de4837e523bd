import unittest

from benchmarks.compare import mean_ratios, parse_options, row


class CompareTest(unittest.TestCase):
    def test_the_ratio_is_against_the_fastest_peer(self):
        times = {"reel-eager": [100, 110, 90], "slow": [20_000] * 3, "fast": [200, 330, 180]}
        self.assertEqual(
            row("mlp", times),
            ["mlp", "100.0 us (20%)", "20.0 ms (0%)", "200.0 us (75%)", "fast", "2.00x", "2.00-3.00x"],
        )

    def test_the_mean_ratio_is_geometric_and_takes_each_workloads_fastest_peer(self):
        results = {
            "a": {"reel-traced": [10], "jax": [20], "torch": [90]},
            "b": {"reel-traced": [10], "jax": [500], "torch": [80]},
        }
        self.assertAlmostEqual(mean_ratios(results)["reel-traced"], 4)

    def test_the_default_is_every_workload(self):
        self.assertEqual(parse_options([]).names, ["tiny", "mlp", "wide", "lenet", "resnet", "lstm", "gpt"])

    def test_bad_options_are_refused(self):
        for arguments in (["nothing"], ["--rounds", "0"], ["--workloads", "missing.json"], ["--workloads", __file__]):
            with self.subTest(arguments), self.assertRaises(SystemExit):
                parse_options(arguments)
