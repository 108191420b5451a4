// Host is an application that qualifies its own model with ingot's runner: at
// start-up, as a subcommand, and in its tests.
//
//	go run ./examples/host                           # checks the model, and then would serve
//	go run ./examples/host qualify --out receipt.json
//
// To bind the receipts to the application's source, build it in its module's root with
//
//	go build -ldflags "$(go run github.com/ingot/ingot/qualification/source/stamp)"
package main

import (
	"context"
	"embed"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/qualification"
	"github.com/ingot/ingot/qualification/contract"
	"github.com/ingot/ingot/qualification/receipt"
	"github.com/ingot/ingot/tensor"
)

func main() {
	qualification.Main(workloads) // A child process stops here.

	log.SetFlags(0)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	command, args := serve, os.Args[1:]
	if len(args) > 0 && args[0] == "qualify" {
		command, args = qualify, args[1:]
	}
	var device tensor.Device
	flag.TextVar(&device, "device", tensor.CPU, "the device to run on")
	flag.CommandLine.Parse(args)
	err := command(ctx, device)
	if stop(); err != nil {
		log.Fatal(err)
	}
}

var (
	out     = flag.String("out", "", "with qualify, write the receipt to this `file`")
	pattern = flag.String("case", "", "with qualify, run only the cases that match this `pattern`")
)

// classifier is the application's model.
func classifier(s *ops.Scope, in qualification.Tensors) qualification.Tensors {
	hidden := s.Gelu(s.Linear(in["x"], in["hidden.weight"], in["hidden.bias"]))
	logits := s.Linear(hidden, in["head.weight"], in["head.bias"])
	return qualification.Tensors{"logits": logits, "probabilities": s.Softmax(logits, -1)}
}

var (
	//go:embed workload.toml
	declaration string
	//go:embed testdata/classifier.safetensors
	goldens embed.FS
)

func model() qualification.Workload {
	golden := qualification.Golden("classifier/f32", goldens, "testdata/classifier.safetensors", classifier)
	return qualification.MustParse(declaration, qualification.List("model", golden))
}

func workloads() []qualification.Workload {
	return []qualification.Workload{model(), contract.Workload()}
}

func options(device tensor.Device) qualification.Options {
	return qualification.Options{Case: *pattern, Rerun: func(_, name string) string {
		return fmt.Sprintf("host qualify --device %v --case %s", device, qualification.Quote(name))
	}}
}

// serve refuses to start on a device that gets the model wrong.
func serve(ctx context.Context, device tensor.Device) error {
	once := options(device)
	once.Untimed = true
	r, err := qualification.Run(ctx, device, []qualification.Workload{model()}, once)
	if err != nil {
		return err
	}
	if err := r.Err(); err != nil {
		return err
	}
	fmt.Println("the model is right on", device)
	return nil
}

func qualify(ctx context.Context, device tensor.Device) error {
	r, err := qualification.Run(ctx, device, workloads(), options(device))
	if err != nil {
		return err
	}
	if err = receipt.Print(os.Stdout, r); *out != "" {
		err = errors.Join(err, r.WriteFile(*out))
	}
	if r.Status != qualification.Pass {
		err = errors.Join(err, fmt.Errorf("%v did not qualify", device))
	}
	return err
}
