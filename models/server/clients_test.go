package server

import (
	"encoding/json"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/models"
)

// Each client makes the same calls, and prints what it understood of the answers.
func TestOpenAIsOwnClientsWorkUnchanged(t *testing.T) {
	all := scripted(t)
	all["org/encoder"] = encoder(t)
	r := start(t, all, Options{APIKey: "secret"})
	vector := must(all["org/encoder"].Embed(t.Context(), []string{"a", "hello"}, models.EmbedOptions{}))[1].Vector
	want := []string{
		"models: mini org/encoder",
		"model: org/encoder",
		"completion: ok a€b |stop|1+5",
		"streamed completion: ok a€b E|length",
		"chat: assistant|ok a€b END|stop|20+6",
		"next turn: ok|length",
		"streamed chat: assistant|ok a€b END|stop|20+6",
		"unknown model: 404|model_not_found|model",
		"wrong key: 401|invalid_api_key|",
	}
	for name, command := range map[string]func(*testing.T) []string{
		"Go": func(t *testing.T) []string {
			return []string{testenv.Variable(t, "INGOT_TEST_OPENAI_GO", "OpenAI's Go client")}
		},
		"Python": func(t *testing.T) []string { return []string{testenv.Python(t), "testdata/client.py"} },
	} {
		t.Run(name, func(t *testing.T) {
			args := append(command(t), r.url+"/v1", "secret")
			client := exec.CommandContext(t.Context(), args[0], args[1:]...)
			var stderr strings.Builder
			client.Env, client.Stderr = append(os.Environ(), "NO_PROXY=127.0.0.1", "no_proxy=127.0.0.1"), &stderr
			output, err := client.Output()
			var got struct {
				Lines  []string
				Vector []float32
			}
			if err != nil || json.Unmarshal(output, &got) != nil {
				t.Fatalf("%v\n%s%s", err, output, &stderr)
			}
			if !slices.Equal(got.Lines, want) {
				t.Errorf("got\n%s\nwant\n%s", strings.Join(got.Lines, "\n"), strings.Join(want, "\n"))
			}
			if !slices.Equal(got.Vector, vector) {
				t.Errorf("the embedding is %v, want %v", got.Vector, vector)
			}
		})
	}
}
