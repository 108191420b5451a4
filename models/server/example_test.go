package server_test

import (
	"context"
	"log"
	"net/http"

	"github.com/ingot/ingot/models"
	"github.com/ingot/ingot/models/server"
)

// A service mounts the API and the chat page beside its own routes.
func Example() {
	m, err := models.Load(context.Background(), "HuggingFaceTB/SmolLM2-135M-Instruct", models.LoadOptions{})
	if err != nil {
		log.Fatal(err)
	}
	defer m.Release()
	s, err := server.New(map[string]*models.Model{"smol": m}, server.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer s.Close()
	http.Handle("/llm/", http.StripPrefix("/llm", s))
	log.Print(http.ListenAndServe("127.0.0.1:8080", nil))
}
