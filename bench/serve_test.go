package main

import (
	"testing"
	"time"

	"github.com/ingot/ingot/internal/testenv"
)

func TestACrowdOfClientsIsMeasuredAgainstOne(t *testing.T) {
	testenv.Models(t)
	got := open(t, options{rounds: 1, turn: time.Millisecond, model: "distilbert/distilgpt2"}).measure(t.Context(), row{target: 3, work: serving(2, 2, 2)})
	if got.Error != "" || got.Ratio.Name != "one client" || got.AtLeast != 3 {
		t.Errorf("got %+v", got)
	}
}
