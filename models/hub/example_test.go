package hub_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"

	"github.com/ingot/ingot/models/hub"
)

func Example() {
	ctx := context.Background()
	repo, err := hub.Open(ctx, "openai-community/gpt2", hub.Options{
		Progress: func(p hub.Progress) { fmt.Fprintf(os.Stderr, "\r%s: %d of %d bytes", p.File, p.Done, p.Total) },
	})
	if err != nil {
		log.Fatal(err)
	}
	weights, err := repo.Path(ctx, "model.safetensors")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(weights, "from commit", repo.Commit())
}

// A local folder and a hub name are probed for optional files in the same way.
func ExampleRepo_Path() {
	ctx := context.Background()
	repo, err := hub.Open(ctx, "./testdata", hub.Options{})
	if err != nil {
		log.Fatal(err)
	}
	if _, err := repo.Path(ctx, "generation_config.json"); errors.Is(err, fs.ErrNotExist) {
		fmt.Println("using the default settings")
	}
	// Output: using the default settings
}
