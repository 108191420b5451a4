"""Calls a server through OpenAI's client: client.py BASE_URL KEY."""

import json
import sys
from collections.abc import Callable
from typing import Any

import openai
from openai.types.chat import ChatCompletion

# Strict validation holds every answer to the client's own schema.
client = openai.OpenAI(base_url=sys.argv[1], api_key=sys.argv[2], max_retries=0, _strict_response_validation=True)
lenient = openai.OpenAI(base_url=sys.argv[1], api_key=sys.argv[2], max_retries=0)
hello: list[Any] = [{"role": "user", "content": [{"type": "text", "text": "hi"}]}]
lines = []


def describe(reply: ChatCompletion) -> str:
    choice, usage = reply.choices[0], reply.usage
    assert usage
    counts = f"{usage.prompt_tokens}+{usage.completion_tokens}"
    return f"{choice.message.role}|{choice.message.content}|{choice.finish_reason}|{counts}"


def failure(call: Callable[[], object]) -> str:
    try:
        call()
    except openai.APIStatusError as error:
        return f"{error.status_code}|{error.code}|{error.param or ''}"
    return "none"


lines.append("models: " + " ".join(model.id for model in client.models.list()))
lines.append("model: " + client.models.retrieve("org/encoder").id)

text = client.completions.create(model="mini", prompt="x", stop="END", seed=1)
assert text.usage
counts = f"{text.usage.prompt_tokens}+{text.usage.completion_tokens}"
lines.append(f"completion: {text.choices[0].text}|{text.choices[0].finish_reason}|{counts}")

# The schema has no null for the finish_reason of a completion's chunk, which OpenAI sends too.
parts = [chunk.choices[0] for chunk in lenient.completions.create(model="mini", prompt="x", max_tokens=4, stream=True)]
lines.append(f"streamed completion: {''.join(part.text for part in parts)}|{parts[-1].finish_reason}")

reply = client.chat.completions.create(model="mini", messages=hello, temperature=0)
lines.append("chat: " + describe(reply))

turns: list[Any] = [*hello, reply.choices[0].message, *hello]
again = client.chat.completions.create(model="mini", messages=turns, max_completion_tokens=1).choices[0]
lines.append(f"next turn: {again.message.content}|{again.finish_reason}")

with client.chat.completions.stream(model="mini", messages=hello, stream_options={"include_usage": True}) as stream:
    lines.append("streamed chat: " + describe(stream.get_final_completion()))

lines.append("unknown model: " + failure(lambda: client.completions.create(model="absent", prompt="x")))
lines.append("wrong key: " + failure(lambda: client.with_options(api_key="wrong").models.list()))

# The client asks for base64, which it decodes after the point where it would validate.
vector = lenient.embeddings.create(model="org/encoder", input=["a", "hello"]).data[1].embedding
print(json.dumps({"lines": lines, "vector": vector}))
