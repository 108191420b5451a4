package onnx

import (
	"errors"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// What is computed on loading may take this much, and so many times the size of the
// weights, temporaries included. Each tensor counts as at least a page.
const baseAllowance, allowancePerByte, leastCharge = 256 << 20, 32, 4 << 10

// An allowance is the bytes that loading may still spend on nodes that depend only on weights, of
// which a file of a hundred bytes can ask for terabytes. It is the [tensor.Recorder] of a rehearsal,
// in which work is charged and not done.
type allowance struct{ left int }

var errSpent = errors.New("the allowance is spent")

// compute is [under] for an f that reads in, if the allowance covers it.
func (a *allowance) compute(host tensor.Exec, in list, f func(*ops.Scope) list) (list, error) {
	rehearsal := host
	rehearsal.Recorder = a
	promises, err := under(rehearsal, f)
	if releaseAll(promises); errors.Is(err, tensor.ErrTracing) {
		// The elements decide the result's size, which is at most that of an index for each.
		for _, t := range in {
			a.charge(t.Len(), 8*(1+t.Rank()))
		}
	} else if err != nil {
		return nil, err
	}
	if a.left < 0 {
		return nil, errSpent
	}
	return under(host, f)
}

func (a *allowance) charge(count, size int) {
	if count > a.left/size {
		a.left = -1
	} else {
		a.left -= count * size
	}
}

func (a *allowance) Traces() bool { return true }

func (a *allowance) Promise(s *tensor.Storage) tensor.Promise {
	a.charge(max(s.Size(), leastCharge), 1)
	return rehearsed{a}
}

// Record charges a byte for each element read, since an expanded view may take years to add up.
func (a *allowance) Record(_ *tensor.Exec, w tensor.Work) error {
	for _, t := range w.In {
		a.charge(t.Len(), 1)
	}
	if a.left < 0 {
		return errSpent
	}
	return nil
}

// rehearsed stands for elements that are never computed.
type rehearsed struct{ by *allowance }

func (p rehearsed) Recorder() tensor.Recorder { return p.by }
func (rehearsed) Free()                       {}

func (rehearsed) Settle(*tensor.Exec, *tensor.Storage) error {
	return driver.Errorf(tensor.ErrValue, "a value is read in a rehearsal").Because(tensor.ErrTracing)
}

// mostEntries bounds a table that the host makes. A rehearsal makes them too, and so has a lower bound.
func (c *call) mostEntries() int {
	if _, rehearses := c.Exec().Recorder.(*allowance); rehearses {
		return maxList
	}
	return maxTable
}
