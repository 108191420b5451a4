"""Shows the Go tests what huggingface_hub makes of a cache.

Usage: reference.py download|inspect, with {"cache", "model", "endpoint", "files"}
on standard input. Both print each file's path, or "absent".
"""

import json
import sys
from typing import Any

from huggingface_hub import hf_hub_download, scan_cache_dir, try_to_load_from_cache
from huggingface_hub.errors import EntryNotFoundError


def download(question: dict[str, Any], name: str) -> str:
    model, cache, endpoint = question["model"], question["cache"], question["endpoint"]
    try:
        return str(hf_hub_download(model, name, cache_dir=cache, endpoint=endpoint))
    except EntryNotFoundError:
        return "absent"


def inspect(question: dict[str, Any], name: str) -> str:
    if warnings := scan_cache_dir(question["cache"]).warnings:
        raise warnings[0]
    found = try_to_load_from_cache(question["model"], name, question["cache"])
    if found is None:
        return "unknown"
    return found if isinstance(found, str) else "absent"


def main() -> None:
    action = {"download": download, "inspect": inspect}[sys.argv[1]]
    question = json.load(sys.stdin.buffer)
    print(json.dumps({name: action(question, name) for name in question["files"]}))


if __name__ == "__main__":
    main()
