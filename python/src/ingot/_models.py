"""Language models: generation and embeddings."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, TypedDict, Unpack

from . import _arguments as _a
from . import _devices, _library
from ._library import Handle, call

if TYPE_CHECKING:
    from ._devices import Device
    from ._dtypes import DType
    from ._tensor import Tensor

__all__ = ["Generation", "Model", "Sampling", "Token"]

FinishReason = Literal["stop", "length"]
Prompt = str | Sequence[int] | Sequence[Mapping[str, str]]


class Sampling(TypedDict, total=False):
    """The keywords of a generation. Without any, it picks the likeliest token until the text or the context ends."""

    max_tokens: int
    temperature: float
    top_k: int
    top_p: float
    seed: int
    ignore_eos: bool
    presence_penalty: float
    frequency_penalty: float
    repetition_penalty: float
    stop: str | Sequence[str]


def _texts(values: Any, name: str) -> list[bytes]:
    return [_a.text(value, f"each of {name}").encode() for value in ([values] if isinstance(values, str) else values)]


# Each keyword's field in models.GenerateOptions, and its check.
_FIELDS = {
    "max_tokens": ("MaxTokens", _a.integer),
    "temperature": ("Temperature", _a.real),
    "top_k": ("TopK", _a.integer),
    "top_p": ("TopP", _a.real),
    "seed": ("Seed", _a.integer),
    "ignore_eos": ("IgnoreEOS", _a.boolean),
    "presence_penalty": ("PresencePenalty", _a.real),
    "frequency_penalty": ("FrequencyPenalty", _a.real),
    "repetition_penalty": ("RepetitionPenalty", _a.real),
    "stop": ("Stop", _texts),
}


def _options(sampling: Sampling) -> dict[str, object]:
    options: dict[str, object] = {"Seed": int.from_bytes(os.urandom(8))}
    for name, value in sampling.items():
        if name not in _FIELDS:
            raise TypeError(f"there is no keyword {name!r}; choose among {', '.join(_FIELDS)}")
        field, check = _FIELDS[name]
        if value is not None:
            options[field] = check(value, name)
    if options.get("MaxTokens") == 0:  # To Go that is no limit.
        raise ValueError("max_tokens must be at least 1; leave it out for as many as fit")
    return options


def _message(message: object) -> dict[str, bytes]:
    if not isinstance(message, Mapping) or message.keys() != {"role", "content"}:
        raise TypeError('each message must be a dictionary of a "role" and a "content", and nothing else')
    return {key.title(): _a.text(value, key).encode() for key, value in message.items()}


def _prompt(prompt: Prompt) -> dict[str, object]:
    if isinstance(prompt, str):
        return {"Text": prompt.encode()}
    if isinstance(prompt, bytes):
        raise _a.wrong_type(prompt, "prompt", "a string, token ids or messages")
    if isinstance(prompt, Sequence) and any(isinstance(item, Mapping) for item in prompt):
        return {"Messages": list(map(_message, prompt))}
    return {"IDs": _a.integers(prompt, "prompt")}


@dataclass(frozen=True, slots=True)
class Token:
    """One step of a generation."""

    id: int
    text: str
    """What the token completes, which is empty while a character or a possible stop string is in parts."""
    finish_reason: FinishReason | None
    """Set on the last token."""


@dataclass(frozen=True, slots=True)
class Generation:
    """A prompt's continuation."""

    text: str
    token_ids: list[int]
    finish_reason: FinishReason | None

    def __str__(self) -> str:
        return self.text


class Model:
    """A model and its tokenizer, which any number of threads may use at once."""

    __slots__ = ("_handle", "context_length", "device", "name")

    def __init__(
        self, name: str | os.PathLike[str], device: Device | str = "cpu", *, quantize: DType | None = None
    ) -> None:
        """Loads a model by its Hugging Face name, or from a folder or a GGUF file. quantize is q8_0 or q4_0."""
        options = {"Device": _a.device(device, "device"), "Quantize": _a.optional(_a.dtype, quantize, "quantize")}
        (self._handle,) = map(Handle, _library.stream("model.Load", os.fsencode(name), options))
        self.name: str = os.fspath(name)
        self.device: Device = _devices.named(_a.device(device, "device"))
        self.context_length: int = call("model.ContextLength", self._handle)

    def stream(self, prompt: Prompt, **sampling: Unpack[Sampling]) -> Iterator[Token]:
        """Continues a text or token ids, or answers messages, a token at a time. Dropping the iterator stops it."""
        return self._tokens(_prompt(prompt), _options(sampling), _library.mode.get())

    def _tokens(self, *request: object) -> Iterator[Token]:
        """Holds self, and so the weights, for as long as it runs."""
        for token, text, reason in _library.stream("model.Generate", self._handle, *request):
            yield Token(token, text, reason or None)

    def generate(self, prompt: Prompt, **sampling: Unpack[Sampling]) -> Generation:
        """Returns all that `stream` yields."""
        tokens = list(self.stream(prompt, **sampling))
        reason = tokens[-1].finish_reason if tokens else None
        return Generation("".join(token.text for token in tokens), [token.id for token in tokens], reason)

    def embed(self, texts: str | Sequence[str]) -> Tensor:
        """Returns an encoder's vector for a text, or a row for each of several, on the CPU."""
        if isinstance(texts, str):
            return self.embed([texts])[0]
        encoded = _texts(texts, "texts")
        (rows,) = map(_a.new_tensor, _library.stream("model.Embed", self._handle, encoded, _library.mode.get()))
        return rows

    def encode(self, text: str, *, add_special_tokens: bool = False) -> list[int]:
        """Returns a text's token ids."""
        options = {"AddSpecial": _a.boolean(add_special_tokens, "add_special_tokens")}
        return list(call("model.Encode", self._handle, _a.text(text, "text").encode(), options))

    def decode(self, ids: Sequence[int]) -> str:
        """Returns the text of token ids."""
        return str(call("model.Decode", self._handle, _a.integers(ids, "ids")))

    def __repr__(self) -> str:
        return f"ingot.Model({self.name!r}, device={str(self.device)!r})"
