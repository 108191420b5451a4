package main

import (
	"github.com/ingot/ingot/backend-cpu/roofline"
	"github.com/ingot/ingot/tensor"
)

var (
	gpt2      = languageModel{}
	smolLM2Q8 = languageModel{smolLM2, tensor.Q8_0}
	smolLM2Q4 = languageModel{smolLM2, tensor.Q4_0}
)

var modelRows = []row{
	{"gpt2/decode", 1.5, gpt2.decode(torch, 16, 32)},
	{"gpt2/decode-vs-llama.cpp", 1.1, gpt2.decode(llamaCpp, 16, 32)},
	{"gpt2/decode-vs-bandwidth", 0.9, underLimit(gpt2.decode("", 16, 32), "bandwidth", roofline.ReadBandwidth, bytesInSteps(32))},
	{"gpt2/prefill-128", 1.1, gpt2.prefill(torch, 128)},
	{"gpt2/prefill-1000", 1.1, gpt2.prefill(torch, 1000)},
	{"gpt2/peak-rss", 1.3, peakMemory(1000)},
	{"serve/8-clients", 3, serving(8, 16, 64)},

	{"smollm2/decode-q8_0", 1.1, smolLM2Q8.decode(llamaCpp, 16, 64)},
	{"smollm2/decode-q4_0", 1.1, smolLM2Q4.decode(llamaCpp, 16, 64)},
	{"smollm2/decode-at-1000-q8_0", 1.1, smolLM2Q8.decode(llamaCpp, 1000, 64)},
	{"smollm2/decode-at-1000-q4_0", 1.1, smolLM2Q4.decode(llamaCpp, 1000, 64)},
	{"smollm2/prefill-128-q8_0", 1, smolLM2Q8.prefill(llamaCpp, 128)},
	{"smollm2/prefill-128-q4_0", 1, smolLM2Q4.prefill(llamaCpp, 128)},
	{"smollm2/prefill-1000-q8_0", 1, smolLM2Q8.prefill(llamaCpp, 1000)},
	{"smollm2/prefill-1000-q4_0", 1, smolLM2Q4.prefill(llamaCpp, 1000)},
	{"smollm2/first-token-q8_0", 1, smolLM2Q8.firstToken()},
	{"smollm2/first-token-q4_0", 1, smolLM2Q4.firstToken()},
	{"smollm2/peak-rss-q8_0", 1.2, quantizedMemory(smolLM2Q8, 1000)},
	{"smollm2/peak-rss-q4_0", 1.2, quantizedMemory(smolLM2Q4, 1000)},

	{"minilm/embed-1", 1.2, textEmbedding(torch, 1, 12, 12)},
	{"minilm/embed-32", 1.2, textEmbedding(torch, 32, 5, 40)},
	{"minilm/embed-32-passages", 1.2, textEmbedding(torch, 32, 100, 100)},
	{"minilm/embed-1-vs-onnxruntime", 1, textEmbedding(onnxRuntime, 1, 12, 12)},
	{"minilm/embed-32-vs-onnxruntime", 1, textEmbedding(onnxRuntime, 32, 5, 40)},
	{"minilm/embed-32-passages-vs-onnxruntime", 1, textEmbedding(onnxRuntime, 32, 100, 100)},
}
