package models

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/models/gguf"
	"github.com/ingot/ingot/tensor"
)

// miniatureGGUF returns a whole chat model in a few kilobytes, with some of its metadata changed.
func miniatureGGUF(changes map[string]any) (data []byte) {
	metadata := map[string]any{
		"general.architecture": "llama", "llama.context_length": uint32(16), "llama.block_count": uint32(1), "llama.embedding_length": uint32(4),
		"llama.feed_forward_length": uint32(2), "llama.attention.head_count": uint32(2), "llama.attention.head_count_kv": uint32(1),
		"llama.attention.layer_norm_rms_epsilon": float32(1e-5), "tokenizer.ggml.model": "gpt2", "tokenizer.ggml.pre": "llama-bpe",
		"tokenizer.ggml.tokens": []string{"a", "b", "ab", "<s>"}, "tokenizer.ggml.token_type": []int32{1, 1, 1, 3}, "tokenizer.ggml.merges": []string{"a b"},
		"tokenizer.ggml.bos_token_id": uint32(3), "tokenizer.chat_template": "{{ bos_token + messages[0].content }}",
	}
	maps.Copy(metadata, changes)
	sizes := map[string][]uint64{ // From the innermost out.
		"token_embd": {4, 4}, "output_norm": {4}, "rope_freqs": {1}, "blk.0.attn_norm": {4}, "blk.0.ffn_norm": {4},
		"blk.0.attn_q": {4, 4}, "blk.0.attn_k": {4, 2}, "blk.0.attn_v": {4, 2}, "blk.0.attn_output": {4, 4},
		"blk.0.ffn_gate": {4, 2}, "blk.0.ffn_up": {4, 2}, "blk.0.ffn_down": {2, 4},
	}
	put := func(values ...any) {
		for _, value := range values {
			if text, ok := value.(string); ok {
				value = append(binary.LittleEndian.AppendUint64(nil, uint64(len(text))), text...)
			}
			data = must(binary.Append(data, binary.LittleEndian, value))
		}
	}
	put([]byte("GGUF"), uint32(3), uint64(len(sizes)), uint64(len(metadata)))
	for _, key := range slices.Sorted(maps.Keys(metadata)) {
		switch value := metadata[key].(type) {
		case uint32:
			put(key, uint32(4), value)
		case float32:
			put(key, uint32(6), value)
		case string:
			put(key, uint32(8), value)
		case []int32:
			put(key, uint32(9), uint32(5), uint64(len(value)), value)
		case []string:
			put(key, uint32(9), uint32(8), uint64(len(value)))
			for _, text := range value {
				put(text)
			}
		}
	}
	const room = 16 // F32 values for each tensor.
	for i, name := range slices.Sorted(maps.Keys(sizes)) {
		put(name+".weight", uint32(len(sizes[name])), sizes[name], uint32(0), uint64(4*room*i))
	}
	put(make([]byte, -len(data)&31))
	random := rand.New(rand.NewPCG(1, 2))
	for range room * len(sizes) {
		put(random.Float32())
	}
	return data
}

func fromGGUF(ctx context.Context, data []byte) func() (*Model, error) {
	return func() (*Model, error) {
		file, err := gguf.OpenFS(fstest.MapFS{"m": {Data: data}}, "m")
		if err != nil {
			return nil, err
		}
		defer file.Close()
		m := new(Model)
		return m, m.loadGGUF(ctx, file, LoadOptions{})
	}
}

func TestAHugeSizeInGGUFMetadataCostsLittle(t *testing.T) {
	for _, key := range []string{
		"context_length", "vocab_size", "block_count", "embedding_length", "feed_forward_length", "attention.head_count", "attention.head_count_kv", "attention.key_length",
	} {
		for _, huge := range []uint32{1 << 14, 1 << 24, 1<<32 - 1} {
			var err error
			load := fromGGUF(t.Context(), miniatureGGUF(map[string]any{"llama." + key: huge}))
			size := testenv.Allocated(func() { _, err = behaviour(t, t.Context(), load) })
			if works := key == "context_length" && huge <= 1<<24; size > 32<<20 || works && err != nil || !works && !errors.Is(err, tensor.ErrFormat) {
				t.Errorf("%s = %d: error = %v; %d bytes were allocated", key, huge, err, size)
			}
		}
	}
}

func FuzzAnyGGUFGivesAWorkingModelOrAnError(f *testing.F) {
	f.Add(miniatureGGUF(nil))
	f.Add(miniatureGGUF(map[string]any{"llama.rope.scaling.type": "yarn", "llama.rope.scaling.factor": float32(4), "llama.attention.sliding_window": uint32(2)}))
	f.Add(miniatureGGUF(map[string]any{"tokenizer.ggml.pre": "default", "tokenizer.ggml.eos_token_id": uint32(2), "general.alignment": uint32(32)}))
	pieces := []string{"a", "b", "▁", "<s>"}
	for b := range 256 {
		pieces = append(pieces, fmt.Sprintf("<0x%02X>", b))
	}
	f.Add(miniatureGGUF(map[string]any{"tokenizer.ggml.model": "llama", "tokenizer.ggml.tokens": pieces, "tokenizer.ggml.token_type": append([]int32{1, 1, 1, 3}, make([]int32, 256)...)}))
	f.Fuzz(func(t *testing.T, data []byte) { behaviour(t, t.Context(), fromGGUF(t.Context(), data)) })
}
