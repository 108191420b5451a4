package faults

import (
	"encoding/binary"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/ingot/ingot/models/gpt2"
	"github.com/ingot/ingot/models/llama"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
	"github.com/ingot/ingot/tensor/safetensors"
)

func check(t *testing.T, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

// seeded returns values from -1 to 1 that depend only on the name.
func seeded(name string, shape ...int) []float32 {
	r, values := rand.New(rand.NewPCG(1, uint64(crc32.ChecksumIEEE([]byte(name))))), make([]float32, driver.RowMajor(shape...).Len())
	for i := range values {
		values[i] = 2*r.Float32() - 1
	}
	return values
}

type weightSource = func(name string, shape []int) (*tensor.Tensor, error)

// writeModel returns a folder with the weights that build asks for.
func writeModel(t *testing.T, config string, build func(weightSource) (interface{ Release() }, error)) string {
	folder, weights := t.TempDir(), map[string]*tensor.Tensor{}
	m, err := build(func(name string, shape []int) (*tensor.Tensor, error) {
		weight, err := tensor.FromSlice(seeded(name, shape...), shape...)
		check(t, err)
		weights[name] = weight
		return weight.Share()
	})
	check(t, err)
	m.Release()
	check(t, safetensors.Save(filepath.Join(folder, "model.safetensors"), weights, nil))
	for _, weight := range weights {
		weight.Release()
	}
	for name, text := range map[string]string{"config.json": config, "tokenizer.json": `{"model": {"type": "BPE", "vocab": {"a": 0}, "merges": []}}`} {
		check(t, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o666))
	}
	return folder
}

func writeGPT2(t *testing.T) string {
	const text = `{"model_type": "gpt2", "vocab_size": 16, "n_positions": 8, "n_layer": 1, "n_embd": 8, "n_inner": 16, "n_head": 1}`
	config, err := gpt2.ParseConfig([]byte(text))
	check(t, err)
	return writeModel(t, text, func(source weightSource) (interface{ Release() }, error) {
		return gpt2.New(t.Context(), config, source, gpt2.Options{})
	})
}

// writeLlama makes the least that can be quantized.
func writeLlama(t *testing.T) string {
	const text = `{"model_type": "llama", "vocab_size": 16, "max_position_embeddings": 8, "num_hidden_layers": 1,
		"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2, "num_key_value_heads": 1}`
	config, err := llama.ParseConfig([]byte(text))
	check(t, err)
	return writeModel(t, text, func(source weightSource) (interface{ Release() }, error) {
		return llama.New(t.Context(), config, source, llama.Options{})
	})
}

// writeONNX returns the path of a small network, from x of [1 1 4 4] to y, whose batch norm the importer folds.
func writeONNX(t *testing.T) string {
	const float = 1
	number := func(field, n int) []byte { return binary.AppendUvarint([]byte{byte(field << 3)}, uint64(n)) }
	nested := func(field int, parts ...[]byte) []byte {
		body := slices.Concat(parts...)
		return append(binary.AppendUvarint([]byte{byte(field<<3 | 2)}, uint64(len(body))), body...)
	}
	node := func(output, op string, inputs ...string) (fields []byte) {
		for _, name := range inputs {
			fields = append(fields, nested(1, []byte(name))...)
		}
		return nested(1, fields, nested(2, []byte(output)), nested(4, []byte(op)))
	}
	weight := func(name string, least float32, shape ...int) []byte {
		var dims, data []byte
		for _, size := range shape {
			dims = append(dims, number(1, size)...)
		}
		for _, x := range seeded(name, shape...) {
			data = binary.LittleEndian.AppendUint32(data, math.Float32bits(max(x, least)))
		}
		return nested(5, dims, number(2, float), nested(8, []byte(name)), nested(9, data))
	}
	graph := nested(7,
		node("c", "Conv", "x", "filters"), node("n", "BatchNormalization", "c", "scale", "shift", "mean", "variance"),
		node("r", "Relu", "n"), node("f", "Flatten", "r"), node("l", "MatMul", "f", "head"), node("y", "Tanh", "l"),
		weight("filters", -1, 9, 1, 3, 3), weight("head", -1, 36, 10),
		weight("scale", -1, 9), weight("shift", -1, 9), weight("mean", -1, 9), weight("variance", 0.5, 9),
		nested(11, nested(1, []byte("x")), nested(2, nested(1, number(1, float)))), nested(12, nested(1, []byte("y"))))
	path := filepath.Join(t.TempDir(), "model.onnx")
	check(t, os.WriteFile(path, slices.Concat(number(1, 10), graph, nested(8, number(2, 21))), 0o666))
	return path
}
