// Goclient calls a server through OpenAI's client: goclient BASE_URL KEY. It is
// a module of its own so that ingot's users do not inherit that client.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Panic(err)
	}
	return value
}

func describe(reply *openai.ChatCompletion) string {
	c := reply.Choices[0]
	return fmt.Sprintf("%s|%s|%s|%d+%d", c.Message.Role, c.Message.Content, c.FinishReason, reply.Usage.PromptTokens, reply.Usage.CompletionTokens)
}

func failure(_ any, err error) string {
	if e, ok := errors.AsType[*openai.Error](err); ok {
		return fmt.Sprintf("%d|%s|%s", e.StatusCode, e.Code, e.Param)
	}
	return fmt.Sprint(err)
}

func main() {
	ctx := context.Background()
	client := openai.NewClient(option.WithBaseURL(os.Args[1]), option.WithAPIKey(os.Args[2]), option.WithMaxRetries(0))
	var lines, names []string
	note := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }

	for _, model := range must(client.Models.List(ctx)).Data {
		names = append(names, model.ID)
	}
	note("models: %s", strings.Join(names, " "))
	note("model: %s", must(client.Models.Get(ctx, "org/encoder")).ID)

	prompt := openai.CompletionNewParamsPromptUnion{OfString: openai.String("x")}
	text := must(client.Completions.New(ctx, openai.CompletionNewParams{
		Model: "mini", Prompt: prompt, Seed: openai.Int(1), Stop: openai.CompletionNewParamsStopUnion{OfString: openai.String("END")},
	}))
	note("completion: %s|%s|%d+%d", text.Choices[0].Text, text.Choices[0].FinishReason, text.Usage.PromptTokens, text.Usage.CompletionTokens)

	var joined, finish string
	parts := client.Completions.NewStreaming(ctx, openai.CompletionNewParams{Model: "mini", Prompt: prompt, MaxTokens: openai.Int(4)})
	for parts.Next() {
		part := parts.Current().Choices[0]
		joined, finish = joined+part.Text, string(part.FinishReason)
	}
	note("streamed completion: %s|%s", must(joined, parts.Err()), finish)

	hello := []openai.ChatCompletionMessageParamUnion{openai.UserMessage("hi")}
	reply := must(client.Chat.Completions.New(ctx, openai.ChatCompletionNewParams{Model: "mini", Messages: hello, Temperature: openai.Float(0)}))
	note("chat: %s", describe(reply))

	again := must(client.Chat.Completions.New(ctx, openai.ChatCompletionNewParams{
		Model: "mini", Messages: append(hello, reply.Choices[0].Message.ToParam(), hello[0]), MaxCompletionTokens: openai.Int(1),
	})).Choices[0]
	note("next turn: %s|%s", again.Message.Content, again.FinishReason)

	var whole openai.ChatCompletionAccumulator
	chunks := client.Chat.Completions.NewStreaming(ctx, openai.ChatCompletionNewParams{
		Model: "mini", Messages: hello, StreamOptions: openai.ChatCompletionStreamOptionsParam{IncludeUsage: openai.Bool(true)},
	})
	for chunks.Next() {
		whole.AddChunk(chunks.Current())
	}
	note("streamed chat: %s", describe(must(&whole.ChatCompletion, chunks.Err())))

	note("unknown model: %s", failure(client.Completions.New(ctx, openai.CompletionNewParams{Model: "absent", Prompt: prompt})))
	note("wrong key: %s", failure(client.Models.List(ctx, option.WithAPIKey("wrong"))))

	vector := must(client.Embeddings.New(ctx, openai.EmbeddingNewParams{
		Model: "org/encoder", Input: openai.EmbeddingNewParamsInputUnion{OfArrayOfStrings: []string{"a", "hello"}},
	})).Data[1].Embedding
	must(0, json.NewEncoder(os.Stdout).Encode(map[string]any{"lines": lines, "vector": vector}))
}
