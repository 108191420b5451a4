package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ingot/ingot/models"
)

func chatCommand() *cobra.Command {
	var (
		model    loadFlags
		steps    stepFlags
		sampling samplingFlags
		system   string
		length   int
	)
	command := &cobra.Command{
		Use:   "chat --model M",
		Short: "Talk with a language model",
		Long: `Talk with a language model. Each line of standard input is a message, and one that ends
in a backslash goes on to the next. /clear starts again, and /exit or the end of input leaves.`,
		Example: "  ingot chat --model HuggingFaceTB/SmolLM2-135M-Instruct",
		Args:    cobra.NoArgs,
		RunE: work(func(c *cobra.Command, _ []string) error {
			options, err := sampling.resolve(c)
			if err != nil {
				return err
			}
			if length < 0 {
				return wrongCallf("--context is %d; it must be a number of tokens", length)
			}
			m, err := model.load(c)
			if err != nil {
				return err
			}
			defer m.Release()
			if !m.CanChat() {
				_, err := m.ChatPrompt(nil, nil)
				return fmt.Errorf("cannot chat with %s: %w", m.Name(), err)
			}
			engine, err := m.NewEngine(models.EngineOptions{Slots: 1, ContextLength: length, Eager: steps.eager, Scope: steps.scope()})
			if err != nil {
				return err
			}
			defer engine.Close()
			talk := conversation{model: m, engine: engine, options: options, out: c.OutOrStdout(), notes: c.ErrOrStderr()}
			if system != "" {
				talk.opening = []models.Message{{Role: "system", Content: system}}
			}
			return talk.run(c.Context(), c.InOrStdin())
		}),
	}
	model.register(command)
	steps.register(command)
	sampling.register(command, 1024)
	command.Flags().StringVar(&system, "system", "", "the system message (default the template's own)")
	command.Flags().IntVar(&length, "context", 0, "the most tokens in the conversation (default the model's, up to 4096)")
	return command
}

// A conversation sends all its turns each time. The engine reads only the new ones.
type conversation struct {
	model          *models.Model
	engine         *models.Engine
	options        models.GenerateOptions
	opening, turns []models.Message
	out, notes     io.Writer
}

func (c *conversation) run(ctx context.Context, input io.Reader) error {
	reader := bufio.NewReader(input)
	for {
		if isTerminal(c.notes) {
			fmt.Fprint(c.notes, "> ")
		}
		text, err := readMessage(ctx, reader)
		if err != nil && err != io.EOF {
			return err
		}
		text = strings.TrimPrefix(text, "\ufeff") // Input may come from a file.
		switch strings.TrimSpace(text) {
		case "":
		case "/exit":
			return nil
		case "/clear":
			c.turns = nil
		default:
			if err := c.ask(ctx, text); errors.Is(err, models.ErrPromptTooLong) {
				fmt.Fprintf(c.notes, "ingot: %v\n", err)
			} else if err != nil {
				return err
			}
		}
		if err == io.EOF {
			return nil
		}
	}
}

// readMessage returns when ctx ends, though the read itself cannot be interrupted.
func readMessage(ctx context.Context, reader *bufio.Reader) (string, error) {
	var text string
	done := make(chan error, 1)
	go func() {
		for {
			line, err := reader.ReadString('\n')
			line, more := strings.CutSuffix(strings.TrimRight(line, "\r\n"), `\`)
			if text += line; err != nil || !more {
				done <- err
				return
			}
			text += "\n"
		}
	}()
	select {
	case err := <-done:
		return text, err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

// ask forgets the oldest exchanges until there is room for a reply. If the question alone does not fit, it forgets nothing.
func (c *conversation) ask(ctx context.Context, question string) error {
	length := c.engine.Options().ContextLength
	longest := length - min(c.options.MaxTokens, length/2)
	turns := append(slices.Clone(c.turns), models.Message{Role: "user", Content: question})
	for forgotten := 0; ; forgotten++ {
		prompt, err := c.model.ChatPrompt(slices.Concat(c.opening, turns), nil)
		if err != nil {
			return err
		}
		if len(prompt.Tokens) > longest && len(turns) > 1 {
			turns = turns[2:]
			continue
		}
		reply, err := c.reply(ctx, prompt)
		if err != nil {
			return err
		}
		if forgotten > 0 {
			fmt.Fprintf(c.notes, "[the context was full, so the oldest %d of the exchanges are forgotten; see --context]\n", forgotten)
		}
		c.turns = append(turns, models.Message{Role: "assistant", Content: reply})
		return nil
	}
}

func (c *conversation) reply(ctx context.Context, prompt models.Prompt) (string, error) {
	generation, err := c.engine.Submit(ctx, prompt, c.options)
	if err != nil {
		return "", err
	}
	var text strings.Builder
	var finish models.FinishReason
	var tokens int
	for token, err := range generation.Tokens() {
		if err == nil {
			_, err = io.WriteString(io.MultiWriter(&text, c.out), token.Text)
		}
		if err != nil {
			return "", err
		}
		tokens, finish = tokens+1, token.Finish
	}
	c.options.Seed++
	fmt.Fprintln(c.out)
	fmt.Fprintf(c.notes, "[%d tokens, ended by %s; %d of the prompt's %d were cached]\n", tokens, finish, generation.CachedTokens(), len(prompt.Tokens))
	return text.String(), nil
}
