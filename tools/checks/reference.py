"""The API reference is made without a warning, and has every op with its comments."""

from tools import reference

CHECKS = {"reference": reference.check}
