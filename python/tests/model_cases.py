"""Real models, against transformers."""

import json
import os
import signal
import sys
import threading
import time
import unittest
from typing import Any

import ingot
import torch
import transformers
from ingot._library import call
from torch.utils import dlpack

DECODER, ENCODER = "distilbert/distilgpt2", "sentence-transformers/all-MiniLM-L6-v2"
CHAT = "HuggingFaceTB/SmolLM2-135M-Instruct"
PROMPT = "The café on the corner"


def load_reference(kind: Any, name: str) -> tuple[Any, Any]:
    tokenizers: Any = transformers.AutoTokenizer
    return tokenizers.from_pretrained(name), kind.from_pretrained(name)


def streams() -> int:
    return int(json.loads(call("library.Census"))["streams"])


class Decoder(unittest.TestCase):
    model: ingot.Model

    @classmethod
    def setUpClass(cls) -> None:
        cls.model = ingot.Model(DECODER)

    def test_greedy_text_is_the_references(self) -> None:
        tokenizer, reference = load_reference(transformers.AutoModelForCausalLM, DECODER)
        ids = tokenizer.encode(PROMPT)
        want = reference.generate(torch.tensor([ids]), max_new_tokens=12, do_sample=False)[0, len(ids) :].tolist()
        with ingot.count() as counted:
            got = self.model.generate(PROMPT, max_tokens=12)
        self.assertEqual(got, ingot.Generation(tokenizer.decode(want), want, "length"))
        self.assertGreater(counted.operations, 0)
        self.assertEqual((self.model.encode(PROMPT), self.model.decode(ids)), (ids, PROMPT))
        self.assertEqual([token.id for token in self.model.stream(ids, max_tokens=3)], want[:3])
        stopped = self.model.generate(PROMPT, stop=tokenizer.decode(want[2:4]))
        self.assertEqual((stopped.text, stopped.finish_reason), (tokenizer.decode(want[:2]), "stop"))
        varied = reference.generate(torch.tensor([ids]), max_new_tokens=12, do_sample=False, repetition_penalty=2.0)
        got = self.model.generate(PROMPT, max_tokens=12, repetition_penalty=2)
        self.assertEqual(got.token_ids, varied[0, len(ids) :].tolist())
        self.assertNotEqual(got.token_ids, want)

    def test_messages_are_laid_out_by_the_models_template(self) -> None:
        tokenizers: Any = transformers.AutoTokenizer
        messages, model = [{"role": "user", "content": "Name a colour."}], ingot.Model(CHAT)
        ids = tokenizers.from_pretrained(CHAT).apply_chat_template(messages, add_generation_prompt=True)["input_ids"]
        self.assertEqual(model.generate(messages, max_tokens=6).token_ids, model.generate(ids, max_tokens=6).token_ids)
        self.assertRaisesRegex(ValueError, "template", self.model.generate, messages)
        self.assertRaisesRegex(TypeError, "content", model.generate, [{"role": "user"}])

    def test_only_a_seed_repeats_a_sample(self) -> None:
        def sample(**seed: Any) -> list[int]:
            return self.model.generate(PROMPT, max_tokens=6, temperature=3, top_k=1000, **seed).token_ids

        self.assertEqual(sample(seed=1), sample(seed=1))
        self.assertNotEqual(sample(), sample())

    def assert_work_stops(self) -> None:
        deadline = time.monotonic() + 30
        while streams() > 0:
            self.assertLess(time.monotonic(), deadline, "a generation is still running")
            time.sleep(0.02)

    def test_dropping_a_stream_stops_it(self) -> None:
        tokens = self.model.stream(PROMPT, ignore_eos=True)
        next(tokens)
        self.assertEqual(streams(), 1)
        del tokens
        self.assert_work_stops()

    if sys.platform != "win32":

        def test_an_interrupt_stops_a_generation(self) -> None:
            signal.signal(signal.SIGINT, signal.default_int_handler)
            with self.assertRaises(KeyboardInterrupt):
                threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
                self.model.generate(PROMPT, ignore_eos=True)
            self.assert_work_stops()

    def test_wrong_calls_say_why(self) -> None:
        self.assertRaisesRegex(ValueError, "too long", self.model.generate, [0] * (self.model.context_length + 1))
        self.assertRaisesRegex(ValueError, "max_tokens", self.model.generate, PROMPT, max_tokens=0)
        self.assertRaisesRegex(TypeError, "max_tokens", self.model.stream, PROMPT, max_new_tokens=3)
        self.assertRaisesRegex(ValueError, "(?i)temperature", self.model.generate, PROMPT, temperature=-1)
        self.assertRaisesRegex(RuntimeError, "embed", self.model.embed, "a")
        self.assertRaisesRegex(FileNotFoundError, "absent", ingot.Model, "./absent")


class Encoder(unittest.TestCase):
    def test_embeddings_are_the_references(self) -> None:
        tokenizer, reference = load_reference(transformers.AutoModel, ENCODER)
        texts, model = [PROMPT, "Tensors"], ingot.Model(ENCODER)
        with torch.no_grad():
            means = [reference(**tokenizer(text, return_tensors="pt")).last_hidden_state.mean(1) for text in texts]
        want = torch.nn.functional.normalize(torch.cat(means))
        torch.testing.assert_close(dlpack.from_dlpack(model.embed(texts)), want)
        torch.testing.assert_close(dlpack.from_dlpack(model.embed(texts[1])), want[1])
