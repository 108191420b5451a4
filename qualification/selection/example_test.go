package selection_test

import (
	"context"
	"fmt"
	"log"

	"github.com/ingot/ingot/qualification"
	"github.com/ingot/ingot/qualification/selection"
	"github.com/ingot/ingot/tensor/driver"
)

func ExampleChoose() {
	qualification.Main(nil) // First in main.

	device, report, err := selection.Choose(context.Background(), selection.Options{
		Require:   []driver.Feature{driver.FeatureI64},
		MinMemory: 4 << 30,
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("running on %v, because\n%v\n", device, report)
}
