"""One of the benchmark's peers, PyTorch, NumPy, llama.cpp or ONNX Runtime, in a process of its own.

Each line of standard input is a JSON object whose "do" names a method of the
peer and whose other members are its arguments. Each is answered by one line.
"""

import ctypes
import importlib
import json
import os
import re
import sys
import time
import timeit
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

Reply = dict[str, Any]


class Peer:
    """Does the work it was last given, as often as it is asked to."""

    run: Callable[[int], float]  # The seconds that so many repetitions take.
    names: dict[str, Any]  # What an expression may use besides its operands.

    def operand(self, array: Any) -> Any:
        return array.copy()

    def kernel(self, expression: str, operands: str, result: str, answer: str = "", setup: str = "") -> Reply:
        """Takes on an expression over the tensors in one file, and writes its value, or answer's, to another."""
        import numpy
        from safetensors.numpy import load_file, save_file

        names = self.names | {name: self.operand(array) for name, array in load_file(operands).items()}
        exec(setup, names)
        save_file({"result": numpy.asarray(eval(answer or expression, names), order="C")}, result)
        timer = timeit.Timer(expression, globals=names)  # Compiles it into the loop: no call is timed but its own.

        def run(repetitions: int) -> float:
            timer.timeit(1)  # Wakes the threads and fills the caches.
            return timer.timeit(repetitions)

        self.run = run
        return {}

    def script(self, source: str, **arguments: Any) -> Reply:
        """Takes on the work that a script's function take_on returns for the arguments."""
        names: dict[str, Any] = {"__name__": "script"}
        exec(source, names)
        self.run = names["take_on"](**arguments)
        return {}

    def time(self, repetitions: int) -> Reply:
        return {"seconds": self.run(repetitions)}

    def settle(self) -> Reply:
        """Replies once no thread of this process is spinning, which would slow the next contender."""
        window = 0.012  # Longer than a scheduler tick, at which other threads' time is counted.
        for _ in range(400):
            before = time.process_time()
            time.sleep(window)
            if time.process_time() - before < window / 10:
                return {}
        raise RuntimeError("its threads never stop spinning; unset OMP_WAIT_POLICY, GOMP_SPINCOUNT and KMP_BLOCKTIME")


class NumPy(Peer):
    def __init__(self) -> None:
        import numpy

        self.names = {"np": numpy}

    def describe(self) -> Reply:
        from threadpoolctl import threadpool_info

        version = self.names["np"].__version__
        for blas in threadpool_info():
            if blas["user_api"] == "blas":
                version += f", {blas['internal_api']} {blas['version']} with {blas.get('architecture')} kernels"
                return {"version": version, "threads": blas["num_threads"]}
        return {"version": version + ", a BLAS that does not report its threads"}


class PyTorch(Peer):
    def __init__(self) -> None:
        import torch

        torch.set_num_threads(int(os.environ["OMP_NUM_THREADS"]))
        self.mode = torch.inference_mode()
        self.mode.__enter__()
        self.names = {"torch": torch, "F": torch.nn.functional}

    def describe(self) -> Reply:
        from importlib.metadata import version

        import torch

        blas = torch.__config__.show().partition("BLAS_INFO=")[2].partition(",")[0]
        vectors = torch.backends.cpu.get_cpu_capability()
        return {
            "version": f"{torch.__version__}, {blas}, {vectors}; transformers {version('transformers')}",
            "threads": torch.get_num_threads(),
        }

    def operand(self, array: Any) -> Any:
        import torch

        return torch.from_numpy(array).clone()  # Aligned as PyTorch's own tensors are.

    def generate(self, model: str, prompt: list[int], steps: int, compared: int) -> Reply:
        """Takes on the prefill of a prompt or, given steps, the decoding that follows it.

        Replies with the first greedy tokens. The loop is written out because
        transformers' own generate() adds bookkeeping to every step.
        """
        import torch
        from transformers import AutoModelForCausalLM

        network = AutoModelForCausalLM.from_pretrained(model, dtype=torch.float32, attn_implementation="sdpa")
        for weight in network.parameters():
            weight.data = weight.data.clone()  # Out of the mapped file, where it may be unaligned.

        def greedy(steps: int) -> tuple[list[int], float]:
            start, ids, cache, tokens = time.perf_counter(), torch.tensor([prompt]), None, []
            for step in range(1 + steps):
                if step == 1:
                    start = time.perf_counter()
                output = network(ids, past_key_values=cache, use_cache=True, logits_to_keep=1)
                ids, cache = output.logits.argmax(-1), output.past_key_values
                tokens.append(int(ids))
            return tokens, time.perf_counter() - start

        self.run = lambda repetitions: sum(greedy(steps)[1] for _ in range(repetitions))
        return {"tokens": greedy(compared - 1)[0]}

    def embed(self, model: str, texts: list[str], result: str) -> Reply:
        """Takes on sentence-transformers' encode(), with its defaults, and writes the embeddings to a file."""
        from safetensors.numpy import save_file
        from sentence_transformers import SentenceTransformer

        encoder: Any = SentenceTransformer(model, device="cpu")
        save_file({"result": encoder.encode(texts)}, result)
        self.run = timeit.Timer(lambda: encoder.encode(texts)).timeit
        return {}


class LlamaCpp(Peer):
    """llama.cpp's library, called as directly as its Python binding allows."""

    def __init__(self) -> None:
        folder = os.environ.get("INGOT_LLAMA_CPP_PYTHON")
        if not folder:
            sys.exit("INGOT_LLAMA_CPP_PYTHON is unset; use scripts/bench, which builds llama.cpp")
        sys.path.insert(0, folder)
        self.library = importlib.import_module("llama_cpp")
        self.threads = int(os.environ["OMP_NUM_THREADS"])

    def describe(self) -> Reply:
        features = re.findall(r"(\w+) = 1", self.library.llama_print_system_info().decode())
        return {
            "version": f"llama-cpp-python {self.library.__version__}, {' '.join(features)}",
            "threads": self.threads,
        }

    def quantize(self, converter: str, folder: str, scratch: str, kind: str, file: str) -> Reply:
        """Writes a checkpoint as a GGUF file of a kind such as Q4_0, with llama.cpp's own quantizer."""
        if not Path(scratch).exists():
            names: dict[str, Any] = {"__name__": "script"}
            exec(converter, names)
            names["convert"](folder, scratch)
        settings = self.library.llama_model_quantize_default_params()
        settings.ftype, settings.nthread = getattr(self.library, f"LLAMA_FTYPE_MOSTLY_{kind}"), self.threads
        if self.library.llama_model_quantize(scratch.encode(), file.encode(), ctypes.byref(settings)):
            raise RuntimeError(f"llama.cpp could not quantize {scratch}")
        return {}

    def generate(self, file: str, prompt: list[int], tokens: list[int]) -> Reply:
        """Takes on the decoding of the tokens after the first, which follow a prompt that is not timed.

        It finds its own likeliest token at each step but goes on with the given one,
        and replies with the furthest that a given one's logit fell short of that.
        """
        import numpy

        model = self.library.Llama(
            file, n_ctx=256, n_threads=self.threads, n_threads_batch=self.threads, flash_attn=True, verbose=False
        )

        def follow() -> tuple[float, float]:
            model.reset()
            model.eval(prompt)
            start, shortfall = time.perf_counter(), 0.0
            for step, token in enumerate(tokens):
                if step > 0:
                    ids = (ctypes.c_int32 * 1)(tokens[step - 1])
                    if self.library.llama_decode(model.ctx, self.library.llama_batch_get_one(ids, 1)):
                        raise RuntimeError("llama_decode failed")
                logits = numpy.ctypeslib.as_array(self.library.llama_get_logits_ith(model.ctx, -1), (model.n_vocab(),))
                shortfall = max(shortfall, float(logits[logits.argmax()] - logits[token]))
            return time.perf_counter() - start, shortfall

        self.run = lambda repetitions: sum(follow()[0] for _ in range(repetitions))
        return {"shortfall": follow()[1]}


class OnnxRuntime(Peer):
    def describe(self) -> Reply:
        import onnxruntime

        return {"version": onnxruntime.__version__}


def main() -> None:
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # Whatever a library prints must not pass for a reply.
    peer = {"NumPy": NumPy, "PyTorch": PyTorch, "llama.cpp": LlamaCpp, "ONNX Runtime": OnnxRuntime}[sys.argv[1]]()
    for line in sys.stdin:
        request = json.loads(line)
        try:
            reply = getattr(peer, request.pop("do"))(**request)
        except Exception:
            reply = {"error": traceback.format_exc()}
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    main()
