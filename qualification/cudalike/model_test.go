package cudalike

import (
	"slices"
	"testing"

	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/models"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

func greedyTokens(t *testing.T, d tensor.Device, n int) (ids []int) {
	m := must(models.Load(t.Context(), "distilbert/distilgpt2", models.LoadOptions{Device: d}))(t)
	defer m.Release()
	options := models.GenerateOptions{MaxTokens: n, Scope: []ops.Option{ops.Strict()}}
	for token, err := range m.Generate(t.Context(), "The old lighthouse keeper climbed the stairs every night to", options) {
		check(t, err)
		ids = append(ids, token.ID)
	}
	return ids
}

func TestDistilGPT2GivesTheCPUsFirstTokens(t *testing.T) {
	onBoth(t, func(t *testing.T, v *vendor) {
		testenv.Models(t)
		n, libraries := 2, []string{"BLAS"}
		if testenv.Full() {
			n, libraries = 8, append(libraries, "portable")
		}
		for _, library := range libraries {
			t.Run(library, func(t *testing.T) {
				r := v.rig(t)
				if library == "portable" {
					r.libraries.blas = "off"
				}
				got, want := greedyTokens(t, register(t, r.driver(), strictOnRoutines(t)), n), greedyTokens(t, tensor.CPU, n)
				if len(got) != n || !slices.Equal(got, want) {
					t.Errorf("got the tokens %v, want the CPU's %v", got, want)
				}
			})
		}
	})
}
