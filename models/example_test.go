package models_test

import (
	"context"
	"fmt"
	"log"

	"github.com/ingot/ingot/models"
)

func Example() {
	ctx := context.Background()
	m, err := models.Load(ctx, "openai-community/gpt2", models.LoadOptions{})
	if err != nil {
		log.Fatal(err)
	}
	defer m.Release()
	for token, err := range m.Generate(ctx, "The capital of France is", models.GenerateOptions{MaxTokens: 20}) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Print(token.Text)
	}
}

// An engine keeps a chat's cache between its turns, and serves many goroutines at once.
func ExampleEngine() {
	ctx := context.Background()
	m, err := models.Load(ctx, "HuggingFaceTB/SmolLM2-135M-Instruct", models.LoadOptions{})
	if err != nil {
		log.Fatal(err)
	}
	defer m.Release()
	engine, err := m.NewEngine(models.EngineOptions{})
	if err != nil {
		log.Fatal(err)
	}
	defer engine.Close()

	var messages []models.Message
	for _, question := range []string{"Name three metals.", "Which is the heaviest?"} {
		messages = append(messages, models.Message{Role: "user", Content: question})
		reply := models.Message{Role: "assistant"}
		for token, err := range engine.Chat(ctx, messages, models.GenerateOptions{MaxTokens: 100}) {
			if err != nil {
				log.Fatal(err)
			}
			reply.Content += token.Text
		}
		fmt.Println(reply.Content)
		messages = append(messages, reply)
	}
}
