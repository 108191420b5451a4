package main

import (
	"context"
	"errors"
	"io"
	"testing"

	"github.com/spf13/cobra"
)

func TestAnInterruptEndsTheWaitForStandardInput(t *testing.T) {
	for _, command := range []*cobra.Command{tokenizeCommand(), embedCommand()} {
		ctx, interrupt := context.WithCancel(t.Context())
		input, keyboard := io.Pipe()
		go func() {
			keyboard.Write([]byte("half a li"))
			interrupt()
		}()
		command.SetArgs([]string{"--model", t.TempDir(), "--file", "-"})
		command.SetIn(input)
		command.SetOut(io.Discard)
		command.SetErr(io.Discard)
		if failed, _ := errors.AsType[failure](command.ExecuteContext(ctx)); !errors.Is(failed.error, context.Canceled) {
			t.Errorf("%s: error = %v", command.Name(), failed.error)
		}
		keyboard.Close()
	}
}
