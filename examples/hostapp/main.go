// Hostapp is a service with a model of its own. It starts on the fastest device
// that gets the model right, and goes on from the CPU if that device is lost.
//
//	go run -tags gpu ./examples/hostapp
//	curl localhost:8080/classify -d '{"rows": [[1,0,0,0,0,0,0,0,0,0,0,0,0,0,0,1]]}'
//	curl localhost:8080/counters
//
// It also qualifies a device, as ingot qualify does:
//
//	go run -tags gpu ./examples/hostapp qualify --out receipt.json
//
// To bind the receipts to the application's source, build it in its module's root with
//
//	go build -ldflags "$(go run github.com/ingot/ingot/qualification/source/stamp)"
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/ingot/ingot/qualification"
	"github.com/ingot/ingot/tensor"
)

func main() {
	qualification.Main(workloads) // A child process stops here.

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:])
	if stop(); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, args []string) error {
	flags := flag.NewFlagSet("hostapp [qualify]", flag.ExitOnError)
	name := flags.String("device", "auto", "the `device` to try, or auto for each from the fastest on")
	address := flags.String("addr", "127.0.0.1:8080", "listen on this `address`")
	out := flags.String("out", "", "with qualify, write the receipt to this `file`")
	pattern := flags.String("match", "", "with qualify, run only the cases that match this `pattern`")
	qualifies := len(args) > 0 && args[0] == "qualify"
	if qualifies {
		args = args[1:]
	}
	if flags.Parse(args); flags.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q; see --help", flags.Arg(0))
	}

	devices, err := rank(ctx, *name)
	if err != nil {
		return err
	}
	if qualifies {
		return qualify(ctx, devices[0], *pattern, *out)
	}
	listener, err := net.Listen("tcp", *address)
	if err != nil {
		return err
	}
	return serve(ctx, slog.Default(), devices, listener)
}

// serve answers until ctx ends, and then lets the requests under way finish. It closes the listener.
func serve(ctx context.Context, log *slog.Logger, devices []tensor.Device, listener net.Listener) error {
	defer listener.Close()
	device, err := choose(ctx, log, devices)
	if err != nil {
		return err
	}
	m, err := loadModel(ctx)
	if err != nil {
		return err
	}
	defer m.release()

	v := &service{model: m, log: log, device: device}
	server, failed := &http.Server{Handler: v.handler(), ReadTimeout: 30 * time.Second}, make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	log.Info("serving", "address", listener.Addr(), "device", device)
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
		defer cancel()
		return server.Shutdown(grace)
	}
}
