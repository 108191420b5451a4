package selection

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/ingot/ingot/qualification/internal/child"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// An Inventory is what the backends found.
type Inventory struct {
	// Isolated says that drivers were loaded only in child processes.
	Isolated bool
	// Devices has the CPU first.
	Devices []tensor.DeviceInfo
	// Backends has each that found nothing, or left a device out.
	Backends []Absence
}

// An Absence says why a backend lists fewer devices than it might.
type Absence struct {
	Backend string `json:"backend"`
	Problem
}

// A driver's first load after a boot may take seconds for each card.
const defaultListTime = 20 * time.Second

// List is [tensor.Devices] with each driver in a process of its own. Of the options it uses only ListTimeout.
func List(ctx context.Context, o Options) (*Inventory, error) {
	switches, err := tensor.ActiveSwitches()
	if err = cmp.Or(err, o.check()); err != nil {
		return nil, driver.InOp("selection.List", err)
	}
	host, err := tensor.CPU.Info()
	if err != nil {
		return nil, err
	}
	backends := tensor.Backends()
	listings := make([]listing, len(backends))
	var group sync.WaitGroup
	for i, backend := range backends {
		if driver.Lookup(backend) == nil || slices.Contains(switches.Disable, backend) {
			listings[i] = listHere(ctx, backend) // This loads nothing.
			continue
		}
		group.Go(func() {
			l, death := listJob.run(ctx, backend, cmp.Or(o.ListTimeout, defaultListTime))
			if death.Cause != "" {
				l.Problem = death
				l.Problem.Reason = fmt.Sprintf("loading the driver: %s; update or reinstall it, or set INGOT_DISABLE=%s", death.Reason, backend)
			}
			listings[i] = l
		})
	}
	if group.Wait(); ctx.Err() != nil {
		return nil, driver.InOp("selection.List", ctx.Err())
	}
	v := &Inventory{Isolated: child.Available(), Devices: []tensor.DeviceInfo{host}}
	for i, l := range listings {
		for j, d := range l.Devices {
			d.Card = l.Cards[j]
			v.Devices = append(v.Devices, d)
		}
		if l.Problem.Cause != "" {
			v.Backends = append(v.Backends, Absence{backends[i], l.Problem})
		}
	}
	return v, nil
}

// A listing is one backend's answer.
type listing struct {
	Devices []tensor.DeviceInfo
	Cards   []driver.Card // The devices' JSON leaves them out.
	Problem Problem
}

var listJob = define("list", listHere)

func listHere(_ context.Context, backend string) (l listing) {
	devices, err := tensor.DevicesOf(backend)
	for _, d := range devices {
		l.Devices, l.Cards = append(l.Devices, d), append(l.Cards, d.Card)
	}
	switch {
	case errors.Is(err, tensor.ErrFeatureDisabled):
		l.Problem = Problem{Cause: Disabled, Reason: explain(err)}
	case err != nil:
		l.Problem = Problem{Cause: Unavailable, Reason: explain(err)}
	}
	return l
}

// explain returns an error without its operation and boundary.
func explain(err error) string {
	if e, ok := err.(*tensor.Error); ok {
		return strings.TrimSuffix(e.Detail+"; "+e.Next, "; ")
	}
	return err.Error()
}
