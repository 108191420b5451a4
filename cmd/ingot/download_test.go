package main

import (
	"strings"
	"testing"

	"github.com/ingot/ingot/models/hub"
)

func TestALoggedDownloadGivesALineForEachFileAndOnlySizesThatAreKnown(t *testing.T) {
	var log strings.Builder
	show := new(modelFlags).hubOptions(&log).Progress
	show(hub.Progress{File: "config.json", Total: 665})
	show(hub.Progress{File: "weights", Done: 2e6, Total: 548e6})
	show(hub.Progress{File: "unsized", Done: 3e6, Total: -1})
	if want := "downloading config.json\ndownloading weights: 2.0 of 548.0 MB\ndownloading unsized: 3.0 MB so far\n"; log.String() != want {
		t.Errorf("logged %q, want %q", log.String(), want)
	}
}
