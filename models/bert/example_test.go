package bert_test

import (
	"fmt"

	"github.com/ingot/ingot/models/bert"
)

// RoBERTa's positions start after its padding token's id, so a text has two fewer than their table.
func ExampleConfig_MaxLength() {
	config, _ := bert.ParseConfig([]byte(`{"model_type": "roberta", "max_position_embeddings": 514}`))
	fmt.Println(config.MaxLength())
	// Output: 512
}
