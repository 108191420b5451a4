package gguf_test

import (
	"fmt"
	"log"

	"github.com/ingot/ingot/models/gguf"
)

func ExampleOpen() {
	file, err := gguf.Open("smollm2-q8_0.gguf")
	if err != nil {
		log.Fatal(err)
	}
	defer file.Close()
	fmt.Println(file.Metadata()["general.architecture"])
	for _, name := range file.Names() {
		spec, _ := file.Spec(name)
		fmt.Println(name, spec.DType, spec.Shape)
	}
}
