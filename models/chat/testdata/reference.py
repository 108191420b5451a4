"""Answers the Go tests with transformers' apply_chat_template.

Standard input is a list of sources, each a folder and perhaps a template to use
in place of its own, with the requests to render. It prints each one's result.
"""

import json
import sys
from datetime import datetime
from typing import Any
from unittest import mock

from jinja2 import TemplateError
from transformers import AutoTokenizer

NOW = datetime(2024, 7, 6, 15, 4, 9)


def answer(tokenizer: Any, template: str, request: dict[str, Any]) -> dict[str, Any]:
    """Renders and encodes one request, or says how it failed."""
    options = {
        "chat_template": template or request["name"] or None,
        "add_generation_prompt": request["prompt"],
        **(request["variables"] or {}),
    }
    try:
        text = tokenizer.apply_chat_template(request["messages"], tokenize=False, **options)
    except Exception as error:  # A template can raise nearly any of Python's.
        return {"error": str(error) or repr(error), "raised": type(error) is TemplateError}
    ids = tokenizer.apply_chat_template(request["messages"], return_dict=False, **options)
    return {"text": text, "ids": ids}


def main() -> None:
    sources = json.load(sys.stdin)
    tokenizers = {folder: AutoTokenizer.from_pretrained(folder) for folder in {s["folder"] for s in sources}}
    with mock.patch("transformers.utils.chat_template_utils.datetime", now=lambda: NOW):
        answers = [[answer(tokenizers[s["folder"]], s["template"], r) for r in s["requests"]] for s in sources]
    json.dump(answers, sys.stdout)


if __name__ == "__main__":
    main()
