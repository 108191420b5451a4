"""ONNX Runtime's side of the rows in rows_onnx.go."""

import time
from collections.abc import Callable

import onnxruntime
from safetensors.numpy import load_file


def take_on(model: str, operands: str, threads: int) -> Callable[[int], float]:
    """Returns what times a session that has all of its optimizations, as by default."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    arrays = load_file(operands)
    inputs = {port.name: arrays[port.name] for port in session.get_inputs()}

    def run(repetitions: int) -> float:
        session.run(None, inputs)  # Wakes the threads and fills the caches.
        start = time.perf_counter()
        for _ in range(repetitions):
            session.run(None, inputs)
        return time.perf_counter() - start

    return run
