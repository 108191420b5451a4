package workloads_test

import (
	"context"
	"fmt"
	"log"

	"github.com/ingot/ingot/qualification"
	"github.com/ingot/ingot/qualification/workloads"
	"github.com/ingot/ingot/tensor"
)

func ExampleAll() {
	r, err := qualification.Run(context.Background(), tensor.CPU, workloads.All(), qualification.Options{Case: "views", InProcess: true})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(r.Status)
	// Output: pass
}
