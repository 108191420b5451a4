package llama_test

import (
	"fmt"

	"github.com/ingot/ingot/models/llama"
)

func ExampleParseConfig() {
	config, _ := llama.ParseConfig([]byte(`{"model_type": "qwen2", "num_hidden_layers": 4, "use_sliding_window": true, "max_window_layers": 2}`))
	fmt.Println(config.HeadSize, config.QKVBias, config.Windows)

	_, err := llama.ParseConfig([]byte(`{"model_type": "llama", "partial_rotary_factor": 0.5}`))
	fmt.Println(err)
	// Output:
	// 128 true [0 0 4096 4096]
	// config.json: format: partial_rotary_factor = 0.5 is not supported; use a model that has 1
}
