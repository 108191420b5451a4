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
			engine, err := m.NewEngine(models.EngineOptions{Slots: 1, Context: length, Eager: steps.eager, Scope: steps.scope()})
			if err != nil {
				return err
			}
			defer engine.Close()
			talk := conversation{engine: engine, options: options, out: c.OutOrStdout(), notes: c.ErrOrStderr()}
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

// ask forgets the oldest exchanges until the conversation fits. If the question alone does not, it forgets nothing.
func (c *conversation) ask(ctx context.Context, question string) error {
	turns := append(slices.Clone(c.turns), models.Message{Role: "user", Content: question})
	for forgotten := 0; ; forgotten++ {
		reply, err := c.reply(ctx, turns)
		if errors.Is(err, models.ErrPromptTooLong) && len(turns) > 1 {
			turns = turns[2:]
			continue
		}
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

func (c *conversation) reply(ctx context.Context, turns []models.Message) (string, error) {
	var text strings.Builder
	var finish models.FinishReason
	before := c.engine.Stats()
	for token, err := range c.engine.Chat(ctx, slices.Concat(c.opening, turns), c.options) {
		if err == nil {
			_, err = io.WriteString(io.MultiWriter(&text, c.out), token.Text)
		}
		if err != nil {
			return "", err
		}
		finish = token.Finish
	}
	c.options.Seed++
	after := c.engine.Stats()
	fmt.Fprintln(c.out)
	fmt.Fprintf(c.notes, "[%d tokens, ended by %s; %d of the prompt's %d were cached]\n",
		after.GeneratedTokens-before.GeneratedTokens, finish, after.CachedTokens-before.CachedTokens, after.PromptTokens-before.PromptTokens)
	return text.String(), nil
}
