package main

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/ingot/ingot/models/hub"
)

// modelFlags are the flags that say which model to use.
type modelFlags struct{ name, revision string }

func (m *modelFlags) register(c *cobra.Command) {
	c.Flags().StringVar(&m.name, "model", "", "a Hugging Face name, such as openai-community/gpt2, a folder, or a GGUF file")
	c.Flags().StringVar(&m.revision, "revision", "", "the branch, tag or commit of a Hugging Face model (default main)")
	c.MarkFlagRequired("model")
}

// hubOptions shows each download on w: as a bar on a terminal, and otherwise as a line now and then.
func (m *modelFlags) hubOptions(w io.Writer) hub.Options {
	if !isTerminal(w) {
		var file string
		var last time.Time
		return hub.Options{Revision: m.revision, Progress: func(p hub.Progress) {
			if p.File != file || time.Since(last) > 5*time.Second {
				file, last = p.File, time.Now()
				fmt.Fprintln(w, progressLine(p))
			}
		}}
	}
	bars := map[string]*progressbar.ProgressBar{}
	return hub.Options{Revision: m.revision, Progress: func(p hub.Progress) {
		if bars[p.File] == nil {
			bars[p.File] = progressbar.NewOptions64(p.Total,
				progressbar.OptionSetWriter(w), progressbar.OptionSetDescription(p.File), progressbar.OptionShowBytes(true),
				progressbar.OptionShowCount(), progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())
		}
		bars[p.File].Set64(p.Done)
	}}
}

func progressLine(p hub.Progress) string {
	done, total := float64(p.Done)/1e6, float64(p.Total)/1e6
	switch {
	case p.Total < 0:
		return fmt.Sprintf("downloading %s: %.1f MB so far", p.File, done)
	case total < 1:
		return "downloading " + p.File
	}
	return fmt.Sprintf("downloading %s: %.1f of %.1f MB", p.File, done, total)
}

func isTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}
