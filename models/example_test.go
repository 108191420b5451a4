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
