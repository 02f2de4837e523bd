"""Has ONNX check the exported models, and ONNX Runtime run them: check.py ONNX-CASES [SAMPLES FOR EACH OP]"""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

WORKLOADS = Path(__file__).parents[2] / "benchmarks" / "peers" / "workloads.json"
DTYPES = {"BOOL": "?", "U8": "u1", "I32": "i4", "I64": "i8", "F16": "f2", "F32": "f4", "F64": "f8"}


def read_runs(path: Path) -> list[dict[str, list[np.ndarray]]]:
    data = path.read_bytes()
    start = 8 + int.from_bytes(data[:8], "little")
    header = json.loads(data[8:start])
    del header["__metadata__"]
    runs: dict[str, dict[str, list[np.ndarray]]] = defaultdict(lambda: {"input": [], "output": []})
    for key in sorted(header, key=lambda key: int(key.split()[2])):
        run, role, _ = key.split()
        first, end = header[key]["data_offsets"]
        elements = np.frombuffer(data[start + first : start + end], DTYPES[header[key]["dtype"]])
        runs[run][role].append(elements.reshape(header[key]["shape"]))
    return list(runs.values())


def compare(name: str, actual: np.ndarray, expected: np.ndarray) -> None:
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), f"{actual.dtype} {actual.shape}"
    if expected.dtype.kind != "f":
        np.testing.assert_array_equal(actual, expected)
        return
    tolerance = 1e-10 if expected.dtype == np.float64 and name != "model narrowed" else 5e-5
    scale = np.abs(expected[np.isfinite(expected)]).max(initial=1)
    np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance * scale)


def check_workload(model: onnx.ModelProto) -> None:
    """One graph serves every batch size, and the weights have the module's names."""
    assert all(node.op_type != "If" for node in model.graph.node)
    assert model.graph.input[0].type.tensor_type.shape.dim[0].dim_param == "batch"
    assert model.graph.output[0].type.tensor_type.shape.dim[0].dim_param.endswith("batch")
    assert any(tensor.name.endswith(".weight") for tensor in model.graph.initializer)


def check_least_batch(session: onnxruntime.InferenceSession) -> None:
    options = onnxruntime.RunOptions()
    options.log_severity_level = 4
    with np.testing.assert_raises_regex(Exception, "the batch must be at least 3"):
        session.run(None, {"input0": np.ones((2, 2), np.float32)}, options)


def check(path: Path) -> None:
    model = onnx.load(path)
    onnx.checker.check_model(model, full_check=True)
    if path.stem.startswith("workload"):
        check_workload(model)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4 if path.stem.startswith("row") else 2
    session = onnxruntime.InferenceSession(path, options)
    if path.stem == "model least batch":
        check_least_batch(session)
    names = [port.name for port in model.graph.input]
    for run in read_runs(path.with_suffix(".safetensors")):
        outputs = session.run(None, dict(zip(names, run["input"], strict=True)))
        for actual, expected in zip(outputs, run["output"], strict=True):
            compare(path.stem, actual, expected)


def main(program: str, samples: str = "12") -> int:
    memory = Path("/dev/shm")  # each file is synced
    with tempfile.TemporaryDirectory(dir=memory if memory.is_dir() else None) as folder:
        subprocess.run([program, folder, WORKLOADS, samples], check=True)
        paths = sorted(Path(folder).glob("*.onnx"))
        failures = 0
        for path in paths:
            try:
                check(path)
            except Exception as error:  # ONNX Runtime's have no common base
                failures += 1
                print(f"{path.stem}: {' '.join(str(error).split())[:400]}")
    print(f"{len(paths) - failures} models agree, {failures} do not")
    return 1 if failures or len(paths) < 100 * int(samples) else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
