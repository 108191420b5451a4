package server

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ingot/ingot/models"
)

func TestEmbeddingsAreTheModelsInEveryForm(t *testing.T) {
	m := encoder(t)
	r := start(t, named{"encoder": m}, Options{})
	for params, dimensions := range map[string]int{
		`"input": "hello"`: 0, `"input": [101, 7592, 102]`: 0, `"input": ["hello"], "encoding_format": "base64"`: 0, `"input": "hello", "dimensions": 5`: 5,
	} {
		var got struct {
			Data  []struct{ Embedding json.RawMessage }
			Usage struct {
				Total int `json:"total_tokens"`
			}
		}
		must(0, json.Unmarshal([]byte(text(r.send(embeddings, "{"+params+"}"))), &got))
		want := must(m.Embed(t.Context(), []string{"hello"}, models.EmbedOptions{Dimensions: dimensions}))[0].Vector
		vector := make([]float32, len(want))
		if strings.Contains(params, "base64") {
			var raw []byte
			must(0, json.Unmarshal(got.Data[0].Embedding, &raw))
			must(binary.Decode(raw, binary.LittleEndian, vector))
		} else {
			must(0, json.Unmarshal(got.Data[0].Embedding, &vector))
		}
		if !slices.Equal(vector, want) || got.Usage.Total != 3 {
			t.Errorf("%s: %d tokens and %v, want 3 and %v", params, got.Usage.Total, vector[:3], want[:3])
		}
	}
	for params, param := range map[string]string{
		`"input": ""`: "input", `"input": [99999]`: "input", fmt.Sprintf(`"input": %q`, strings.Repeat("word ", m.ContextLength())): "input",
		`"input": "x", "dimensions": 385`: "dimensions", `"input": "x", "encoding_format": "hex"`: "encoding_format", `"input": "x", "stream": true`: "stream",
	} {
		if got := r.ask(embeddings, "{%s}", params); got.status != 400 || got.Error.Param != param {
			t.Errorf("%.50s: %+v", params, got)
		}
	}
	if got := r.ask(completions, `{"model": "encoder", "prompt": "x"}`); got.status != 400 || got.Error.Param != "model" {
		t.Errorf("a completion: %+v", got)
	}
}

func TestEmbeddingsHaveABoundedQueueToo(t *testing.T) {
	r, release := startHeld(t, named{"encoder": encoder(t)}, Options{Engine: models.EngineOptions{Slots: 1, Queue: 1}})
	statuses := make(chan int, 3)
	ask := func() { statuses <- r.ask(embeddings, `{"input": "x"}`).status }
	go ask()
	go ask()
	r.await(1, 1)
	ask()
	release()
	if got := []int{<-statuses, <-statuses, <-statuses}; !slices.Equal(got, []int{429, 200, 200}) {
		t.Errorf("statuses %v", got)
	}
}
