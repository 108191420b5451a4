package main

import (
	"fmt"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/ingot/ingot/internal/textfile"
	"github.com/ingot/ingot/models"
)

func tokenizeCommand() *cobra.Command {
	var (
		model modelFlags
		file  string
	)
	command := &cobra.Command{
		Use:     "tokenize --model M (TEXT | --file F)",
		Short:   "Print a text's token ids as a JSON array, with no special tokens added",
		Example: `  ingot tokenize --model openai-community/gpt2 "Hello, world"`,
		RunE: work(func(c *cobra.Command, args []string) error {
			text, err := textToTokenize(c, args, file)
			if err != nil {
				return err
			}
			vocabulary, err := models.LoadTokenizer(c.Context(), model.name, model.hubOptions(c.ErrOrStderr()))
			if err != nil {
				return err
			}
			ids, err := vocabulary.Encode(text)
			if err != nil {
				return err
			}
			return printJSON(c.OutOrStdout(), append([]int{}, ids...))
		}),
	}
	model.register(command)
	command.Flags().StringVar(&file, "file", "", "read the text from a file, line ends and all, or from standard input if it is -")
	return command
}

func textToTokenize(c *cobra.Command, args []string, file string) (string, error) {
	switch fromFile := c.Flags().Changed("file"); {
	case !fromFile && len(args) == 1:
		return args[0], nil
	case !fromFile || len(args) > 0:
		return "", wrongCallf("give one text, in quotes, or else --file")
	}
	data, err := readText(c, file)
	if data = textfile.FromUTF16(data); !utf8.Valid(data) {
		fmt.Fprintf(c.ErrOrStderr(), "ingot: %s is not UTF-8, so these are the ids of its raw bytes; if it is text, save it as UTF-8\n", file)
	}
	return string(data), err
}
