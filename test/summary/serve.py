"""The tensorboard command, as it runs for a user who has no TensorFlow. That also starts much sooner."""

import importlib.metadata
import importlib.util
import sys
from types import SimpleNamespace

import packaging.version

sys.modules["tensorflow"] = None
# TensorBoard 2.19 and 2.20 use two functions of a module that newer setuptools lack.
if importlib.util.find_spec("pkg_resources") is None:
    sys.modules["pkg_resources"] = SimpleNamespace(
        iter_entry_points=lambda group: [
            SimpleNamespace(resolve=point.load) for point in importlib.metadata.entry_points(group=group)
        ],
        parse_version=packaging.version.parse,
    )
importlib.import_module("tensorboard.main").run_main()
