package tokenizer_test

import (
	"fmt"
	"log"
	"testing/fstest"

	"github.com/ingot/ingot/models/tokenizer"
)

// folder stands for os.DirFS("path/to/model"), or for a hub.Repo's FS.
var folder = fstest.MapFS{
	"vocab.json": {Data: []byte(`{"g": 0, "o": 1, "Ġ": 2, "go": 3, "Ġgo": 4, "â": 5, "Ĥ": 6, "¬": 7, "<|endoftext|>": 8}`)},
	"merges.txt": {Data: []byte("g o\nĠ go\n")},
}

func Example() {
	t, err := tokenizer.Load(folder)
	if err != nil {
		log.Fatal(err)
	}
	ids, err := t.Encode("go go<|endoftext|>")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(ids)
	fmt.Println(t.Decode(ids))
	// Output:
	// [3 4 8]
	// go go<|endoftext|> <nil>
}

// The euro sign takes three tokens here, and arrives with the last of them.
func ExampleStream() {
	t, err := tokenizer.Load(folder)
	if err != nil {
		log.Fatal(err)
	}
	stream := t.NewStream()
	for _, id := range []int{3, 5, 6, 7} {
		piece, err := stream.Next(id)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%q ", piece)
	}
	fmt.Printf("%q\n", stream.Flush())
	// Output: "go" "" "" "€" ""
}
