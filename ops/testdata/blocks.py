"""Converts standard input with the gguf package: blocks.py quantize|dequantize FORMAT."""

import sys

import numpy as np
from gguf import GGMLQuantizationType, quants

direction, name = sys.argv[1:]
kind = GGMLQuantizationType[name.upper()]
data = sys.stdin.buffer.read()
if direction == "quantize":
    result = quants.quantize(np.frombuffer(data, np.float32), kind)
else:
    result = quants.dequantize(np.frombuffer(data, np.uint8), kind)
sys.stdout.buffer.write(result.tobytes())
