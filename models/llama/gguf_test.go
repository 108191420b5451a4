package llama

import (
	"maps"
	"math"
	"strings"
	"testing"
)

func TestGGUFSettingsAreUsedOrRefusedByName(t *testing.T) {
	for want, changes := range map[string]map[string]any{
		"llama.block_count is missing":       {"llama.block_count": nil},
		"expert_count = 8 is not supported":  {"llama.expert_count": uint32(8)},
		"logit_scale is not supported":       {"llama.logit_scale": float32(2)},
		"head_count_kv has a JSON array":     {"llama.attention.head_count_kv": []int32{1, 2}},
		"rope.freq_base is not a finite":     {"llama.rope.freq_base": float32(math.NaN())},
		"context_length has a JSON number 1": {"llama.context_length": uint64(math.MaxUint64)},
	} {
		metadata := map[string]any{
			"llama.context_length": uint32(8), "llama.block_count": uint32(1), "llama.embedding_length": uint64(2), "llama.feed_forward_length": int32(4),
			"llama.attention.head_count": uint32(1), "llama.attention.layer_norm_rms_epsilon": float32(1e-5), "llama.expert_count": uint32(0), "general.name": "toy",
		}
		must(readGGUFKeys(metadata, "llama"))
		maps.Copy(metadata, changes)
		maps.DeleteFunc(metadata, func(_ string, value any) bool { return value == nil })
		if _, err := readGGUFKeys(metadata, "llama"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error = %v, want %q", err, want)
		}
	}
}
