"""One of the benchmark's peers, PyTorch, NumPy, llama.cpp or ONNX Runtime, in a process of its own.

Each line of standard input is a JSON object whose "do" names a method of the
peer and whose other members are its arguments. Each is answered by one line.
"""

import ctypes
import importlib
import json
import os
import re
import subprocess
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

    def fetch(self, value: Any) -> Any:
        """Returns a result on the host."""
        return value

    def wait(self) -> None:
        """Returns when the device has done all that it was given."""

    def kernel(self, expression: str, operands: str, result: str, answer: str = "", setup: str = "") -> Reply:
        """Takes on an expression over the tensors in one file, and writes its value, or answer's, to another."""
        import numpy
        from safetensors.numpy import load_file, save_file

        names = self.names | {name: self.operand(array) for name, array in load_file(operands).items()}
        exec(setup, names)
        save_file({"result": numpy.asarray(self.fetch(eval(answer or expression, names)), order="C")}, result)
        timer = timeit.Timer(expression, globals=names)  # Compiles it into the loop: no call is timed but its own.

        def run(repetitions: int) -> float:
            timer.timeit(1)  # Wakes the threads and fills the caches.
            self.wait()
            start = time.perf_counter()
            timer.timeit(repetitions)
            self.wait()
            return time.perf_counter() - start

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
        self.device = torch.device(sys.argv[2])
        try:
            torch.zeros(1, device=self.device)
        except (AssertionError, RuntimeError) as error:
            sys.exit(f"PyTorch cannot use {self.device}: {error}; set INGOT_PYTHON to one that can, or pass --alone")
        # Tensors are placed one by one, because a default device would send every call through a hook in Python.
        torch.backends.cudnn.allow_tf32 = False  # ingot never rounds F32 so.
        self.mode = torch.inference_mode()
        self.mode.__enter__()
        self.names = {"torch": torch, "F": torch.nn.functional}

    def describe(self) -> Reply:
        from importlib.metadata import version

        import torch

        blas = torch.__config__.show().partition("BLAS_INFO=")[2].partition(",")[0]
        vectors, transformers = torch.backends.cpu.get_cpu_capability(), version("transformers")
        return {
            "version": f"{torch.__version__}, {blas}, {vectors}, on {self.device}; transformers {transformers}",
            "threads": torch.get_num_threads(),
        }

    def operand(self, array: Any) -> Any:
        import torch

        return torch.from_numpy(array).to(self.device, copy=True)  # Aligned as PyTorch's own tensors are.

    def fetch(self, value: Any) -> Any:
        return value.cpu()

    def wait(self) -> None:
        import torch

        if self.device.type != "cpu":
            torch.accelerator.synchronize(self.device)

    def generate(self, model: str, prompt: list[int], steps: int, tokens: list[int]) -> Reply:
        """Takes on the prefill of a prompt or, given steps, the decoding that follows it.

        Replies with as many greedy tokens as were given. The loop is written out because
        transformers' own generate() adds bookkeeping to every step.
        """
        import torch
        from transformers import AutoModelForCausalLM

        network: Any = AutoModelForCausalLM.from_pretrained(model, dtype=torch.float32, attn_implementation="sdpa")
        for weight in network.parameters():
            weight.data = weight.data.to(self.device, copy=True)  # Out of the mapped file, where it may be unaligned.
        network.to(self.device)  # Its buffers.

        def greedy(steps: int) -> tuple[list[int], float]:
            start, ids, cache, tokens = time.perf_counter(), torch.tensor([prompt], device=self.device), None, []
            for step in range(1 + steps):
                if step == 1:
                    start = time.perf_counter()
                output = network(ids, past_key_values=cache, use_cache=True, logits_to_keep=1)
                ids, cache = output.logits.argmax(-1), output.past_key_values
                tokens.append(int(ids))
            return tokens, time.perf_counter() - start

        self.run = lambda repetitions: sum(greedy(steps)[1] for _ in range(repetitions))
        return {"tokens": greedy(len(tokens) - 1)[0]}

    def embed(self, model: str, texts: list[str], result: str) -> Reply:
        """Takes on sentence-transformers' encode(), with its defaults, and writes the embeddings to a file."""
        from safetensors.numpy import save_file
        from sentence_transformers import SentenceTransformer

        encoder: Any = SentenceTransformer(model, device=str(self.device))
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

    def convert(self, converter: str, folder: str, file: str, kind: str = "", quantized: str = "") -> Reply:
        """Writes a checkpoint as GGUF and then, given a kind such as Q4_0, through llama.cpp's own quantizer."""
        if not Path(file).exists():
            names: dict[str, Any] = {"__name__": "script"}
            exec(converter, names)
            names["convert"](folder, file)
        if kind:
            settings = self.library.llama_model_quantize_default_params()
            settings.ftype, settings.nthread = getattr(self.library, f"LLAMA_FTYPE_MOSTLY_{kind}"), self.threads
            if self.library.llama_model_quantize(file.encode(), quantized.encode(), ctypes.byref(settings)):
                raise RuntimeError(f"llama.cpp could not quantize {file}")
        return {}

    def compile(self, source: str, program: str) -> Reply:
        """Builds a C program on the library."""
        folder = os.environ["INGOT_LLAMA_CPP_PYTHON"]
        linking = [f"-L{folder}/llama_cpp/lib", f"-Wl,-rpath,{folder}/llama_cpp/lib", "-lllama"]
        command = ["cc", "-O2", f"-I{folder}/include", "-o", program, "-xc", "-", *linking]
        subprocess.run(command, input=source, text=True, check=True)
        return {}

    def generate(self, model: str, prompt: list[int], steps: int, tokens: list[int]) -> Reply:
        """Takes on the prefill of a prompt or, given steps, the decoding that follows it.

        It finds its own likeliest token at each step but goes on with the given one. It replies with its own,
        and with the furthest that a given one's logit fell short. Flash attention is on if that is faster.
        """
        import numpy

        def feed(network: Any, ids: list[int]) -> Any:
            array = (ctypes.c_int32 * len(ids))(*ids)  # A batch only points to it.
            if self.library.llama_decode(network.ctx, self.library.llama_batch_get_one(array, len(ids))):
                raise RuntimeError("llama_decode failed")
            return numpy.ctypeslib.as_array(self.library.llama_get_logits_ith(network.ctx, -1), (network.n_vocab(),))

        def follow(network: Any, steps: int, cached: int = 0) -> tuple[float, Reply]:
            self.library.llama_memory_seq_rm(self.library.llama_get_memory(network.ctx), 0, cached, -1)
            start, own, shortfall = time.perf_counter(), [], 0.0
            for step, token in enumerate(tokens[: 1 + steps]):
                if step == 1:
                    start = time.perf_counter()
                logits = feed(network, [tokens[step - 1]] if step else prompt[cached:])
                own.append(int(logits.argmax()))
                shortfall = max(shortfall, float(logits[own[-1]] - logits[token]))
            return time.perf_counter() - start, {"tokens": own, "shortfall": shortfall}

        sizes = {"n_ctx": len(prompt) + len(tokens), "n_batch": 2048, "n_ubatch": 512}
        threads = {"n_threads": self.threads, "n_threads_batch": self.threads}
        networks = [self.library.Llama(model, flash_attn=on, verbose=False, **sizes, **threads) for on in (True, False)]
        replies = [follow(network, len(tokens) - 1)[1] for network in networks]
        cached = len(prompt) - 1 if steps else 0  # A prompt that is not timed need not be read again.
        best = min(networks, key=lambda network: follow(network, steps, cached)[0])
        self.run = lambda repetitions: sum(follow(best, steps, cached)[0] for _ in range(repetitions))
        return replies[networks.index(best)]


class OnnxRuntime(Peer):
    def describe(self) -> Reply:
        import onnxruntime

        return {"version": onnxruntime.__version__}

    def embed(self, model: str, graph: str, texts: list[str], result: str) -> Reply:
        """Takes on tokenizing one padded batch, running it and pooling by the mean. Writes the embeddings to a file."""
        import numpy
        import onnxruntime
        from safetensors.numpy import save_file
        from tokenizers import Tokenizer

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = int(os.environ["OMP_NUM_THREADS"])
        session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        tokenizer = Tokenizer.from_pretrained(model)
        tokenizer.no_truncation()
        tokenizer.enable_padding()

        def encode() -> Any:
            batch = tokenizer.encode_batch_fast(texts)
            ids, mask = numpy.array([text.ids for text in batch]), numpy.array([text.attention_mask for text in batch])
            hidden = session.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids})[0]
            sums = (mask[:, None].astype(numpy.float32) @ hidden)[:, 0]
            return sums / numpy.linalg.norm(sums, axis=1, keepdims=True)

        save_file({"result": encode()}, result)
        self.run = timeit.Timer(encode).timeit
        return {}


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
