package main

import (
	"io"
	"os"

	"github.com/spf13/cobra"
)

// readText returns the bytes of a file, or of standard input if it is "-". It
// returns at an interrupt, though a read from a terminal or a pipe goes on.
func readText(c *cobra.Command, file string) ([]byte, error) {
	var data []byte
	done := make(chan error, 1)
	go func() {
		var err error
		if file == "-" {
			data, err = io.ReadAll(c.InOrStdin())
		} else {
			data, err = os.ReadFile(file)
		}
		done <- err
	}()
	select {
	case err := <-done:
		return data, err
	case <-c.Context().Done():
		return nil, c.Context().Err()
	}
}
