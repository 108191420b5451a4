package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/ingot/ingot/internal/textfile"
	"github.com/ingot/ingot/models"
	"github.com/ingot/ingot/ops"
)

func embedCommand() *cobra.Command {
	var (
		model                      modelFlags
		deviceName, file, quantize string
		options                    models.EmbedOptions
		asJSON, strict             bool
	)
	command := &cobra.Command{
		Use:     "embed --model M (TEXT... | --file F)",
		Short:   "Print each text's embedding, as a JSON array of vectors",
		Example: `  ingot embed --model sentence-transformers/all-MiniLM-L6-v2 "A cat sat." "A kitten rested."`,
		RunE: work(func(c *cobra.Command, texts []string) error {
			format, err := models.ParseQuantization(quantize)
			switch fromFile := c.Flags().Changed("file"); {
			case err != nil:
				return wrongCallf("--quantize: %w", err)
			case options.Dimensions < 0:
				return wrongCallf("--dimensions is %d; it must be positive", options.Dimensions)
			case fromFile == (len(texts) > 0):
				return wrongCallf("give some texts, each in quotes, or else --file")
			case fromFile:
				if texts, err = readLines(c, file); err != nil {
					return err
				}
			}
			if strict {
				options.Scope = append(options.Scope, ops.Strict())
			}
			device, err := chooseDevice(c, deviceName)
			if err != nil {
				return err
			}
			m, err := models.Load(c.Context(), model.name, models.LoadOptions{Device: device, Quantize: format, Hub: model.hubOptions(c.ErrOrStderr())})
			if err != nil {
				return err
			}
			defer m.Release()
			embeddings, err := m.Embed(c.Context(), texts, options)
			if err != nil {
				return err
			}
			vectors := make([][]float32, len(embeddings))
			for i, e := range embeddings {
				if vectors[i] = e.Vector; e.Truncated {
					fmt.Fprintf(c.ErrOrStderr(), "ingot: text %d was cut to the model's %d tokens; split it to embed the rest\n", i+1, e.Tokens)
				}
			}
			if asJSON {
				return printJSON(c.OutOrStdout(), vectors)
			}
			return printVectors(c.OutOrStdout(), vectors)
		}),
	}
	model.register(command)
	flags := command.Flags()
	flags.StringVar(&file, "file", "", "embed each line of a file, or of standard input if it is -")
	flags.StringVar(&deviceName, "device", "cpu", "cpu, a device that 'ingot devices' lists, or auto")
	flags.StringVar(&quantize, "quantize", "", "convert the matrices to q8_0 or q4_0 as they are loaded")
	flags.IntVar(&options.Dimensions, "dimensions", 0, "keep only the start of each vector (default all)")
	flags.BoolVar(&strict, "strict", false, "fail on any host fallback or layout copy")
	flags.BoolVar(&asJSON, "json", false, "print the array on one line, rather than a vector to a line")
	return command
}

// readLines keeps empty lines, so that a vector has its line's number.
func readLines(c *cobra.Command, file string) (lines []string, err error) {
	data, err := readText(c, file)
	data = bytes.TrimPrefix(textfile.FromUTF16(data), []byte("\ufeff"))
	for line := range strings.Lines(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))) {
		if lines = append(lines, strings.TrimSuffix(line, "\n")); !utf8.ValidString(line) || strings.ContainsRune(line, 0) {
			return nil, fmt.Errorf("%s: line %d is not UTF-8 text; save the file as UTF-8", file, len(lines))
		}
	}
	return lines, err
}

// printVectors writes a JSON array with each vector on a line of its own.
func printVectors(w io.Writer, vectors [][]float32) error {
	lines := make([]string, len(vectors))
	for i, vector := range vectors {
		text, err := json.Marshal(vector)
		if lines[i] = string(text); err != nil {
			return err
		}
	}
	_, err := fmt.Fprintf(w, "[%s]\n", strings.Join(lines, ",\n "))
	return err
}
