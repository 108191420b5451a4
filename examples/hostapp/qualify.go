package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/ingot/ingot/qualification"
	"github.com/ingot/ingot/qualification/contract"
	"github.com/ingot/ingot/qualification/receipt"
	"github.com/ingot/ingot/qualification/selection"
	"github.com/ingot/ingot/tensor"
)

//go:embed workload.toml
var declaration string

// golden holds the classifier to PyTorch's results.
func golden() qualification.Workload {
	return qualification.MustParse(declaration, qualification.NewWorkload("model", qualification.Golden("classifier/f32", files, checkpoint, classifier)))
}

func workloads() []qualification.Workload {
	return []qualification.Workload{golden(), contract.Workload()}
}

func options(device tensor.Device) qualification.Options {
	return qualification.Options{Rerun: func(_, name string) string {
		return fmt.Sprintf("hostapp qualify --device %v --match %s", device, qualification.Quote(name))
	}}
}

// rank returns the named device, or for "auto" all that are sound, the fastest first.
func rank(ctx context.Context, name string) ([]tensor.Device, error) {
	if name != "auto" {
		device, err := tensor.ParseDevice(name)
		return []tensor.Device{device}, err
	}
	_, report, err := selection.Choose(ctx, selection.Options{})
	if err != nil {
		return nil, err
	}
	return report.Ranked, nil
}

// choose returns the first of the devices that gets the model right, or else the CPU.
// That must get it right in any case, since it takes over from a device that is lost.
func choose(ctx context.Context, log *slog.Logger, devices []tensor.Device) (tensor.Device, error) {
	if err := check(ctx, tensor.CPU); err != nil {
		return tensor.CPU, err
	}
	for _, device := range devices {
		if device == tensor.CPU {
			break
		}
		err := check(ctx, device)
		if err == nil || ctx.Err() != nil {
			return device, err
		}
		log.Warn("a device does not qualify", "device", device, "error", err)
	}
	return tensor.CPU, nil
}

// check runs the model in a child process, where a driver's crash or hang is only a failure.
func check(ctx context.Context, device tensor.Device) error {
	once := options(device)
	once.Untimed = true
	r, err := qualification.Run(ctx, device, []qualification.Workload{golden()}, once)
	if err != nil {
		return err
	}
	return r.Err()
}

// qualify is the thorough check, with a receipt.
func qualify(ctx context.Context, device tensor.Device, pattern, out string) error {
	o := options(device)
	o.Case = pattern
	r, err := qualification.Run(ctx, device, workloads(), o)
	if err != nil {
		return err
	}
	if err = receipt.WriteText(os.Stdout, r); out != "" {
		err = errors.Join(err, r.Save(out))
	}
	if r.Status != receipt.Pass {
		err = errors.Join(err, fmt.Errorf("%v did not qualify", device))
	}
	return err
}
