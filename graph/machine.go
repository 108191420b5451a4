package graph

import (
	"slices"
	"sync"

	"github.com/ingot/ingot/graph/internal/plan"
	"github.com/ingot/ingot/profile"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// A machine runs a plan, any number of times and from any number of goroutines.
type machine struct {
	plan     *plan.Plan
	reusable bool
	foreign  []*plan.Buffer // Those that tensors own.
	// firstEffect is the first step that writes one of them. From there on a run cannot be cancelled.
	firstEffect    int
	writesCaptured bool

	constants map[*plan.Buffer]driver.Buffer
	kept      []*tensor.Storage // The constants that the function made itself.

	mu       sync.Mutex
	idle     []*workspace
	running  int
	released bool
}

func newMachine(p *plan.Plan, reusable bool) *machine {
	m := &machine{plan: p, reusable: reusable, firstEffect: len(p.Steps), constants: map[*plan.Buffer]driver.Buffer{}}
	for _, b := range p.Buffers {
		if b.Role == plan.Foreign && b.Home.Buffer == nil {
			m.foreign, m.writesCaptured = append(m.foreign, b), m.writesCaptured || b.Written && b.Home.Storage != nil
			if b.Home.Constant {
				m.keep(b.Home.Storage)
			}
		}
	}
	for at, s := range slices.Backward(p.Steps) {
		if slices.ContainsFunc(s.Out, func(a plan.Access) bool { return a.Value.Buffer.Role == plan.Foreign }) {
			m.firstEffect = at
		}
	}
	return m
}

// hasEffects reports whether a run writes an input or a captured tensor.
func (m *machine) hasEffects() bool { return m.firstEffect < len(m.plan.Steps) }

func (m *machine) keep(s *tensor.Storage) {
	if s.Retain() {
		m.kept = append(m.kept, s)
	}
}

// setUp computes the constants.
func (m *machine) setUp(x *tensor.Exec) error {
	w := workspace{places: make([]place, len(m.plan.Buffers))}
	for _, b := range m.plan.Buffers {
		switch {
		case b.Role == plan.Constant:
			buffer, err := allocate(b.Device, b.Size)
			if err != nil {
				return err
			}
			m.constants[b], w.places[b.ID].buffer = buffer, buffer
		case b.Role == plan.Foreign && b.Home.Constant:
			w.places[b.ID].buffer = b.Home.Storage.Buffer()
		}
	}
	r := run{x: *x, workspace: &w}
	defer r.end()
	for _, s := range m.plan.Setup {
		if err := r.step(s); err != nil {
			return err
		}
	}
	return nil
}

func allocate(d tensor.Device, size int) (driver.Buffer, error) {
	device, err := d.Driver()
	if err != nil {
		return nil, err
	}
	return device.Alloc(size)
}

// run returns a new buffer for each of the plan's results.
func (m *machine) run(x *tensor.Exec, in []*tensor.Tensor) (results []driver.Buffer, err error) {
	if x.Context != nil && x.Context.Err() != nil {
		return nil, x.Context.Err()
	}
	w, err := m.take()
	if err != nil {
		return nil, err
	}
	defer m.put(w)
	if err := m.checkStrict(x); err != nil {
		return nil, err
	}
	defer w.unbind(m)
	if err := w.bind(m, x, in); err != nil {
		return nil, err
	}
	for _, v := range m.plan.Results {
		var buffer driver.Buffer
		if buffer, err = allocate(v.Device, v.Size); err != nil {
			break
		}
		results, w.places[v.Buffer.ID].buffer = append(results, buffer), buffer
		x.Counters.Add(profile.Reading{Allocations: 1, AllocatedBytes: uint64(v.Size)})
	}
	if err == nil {
		r := run{x: *x, workspace: w}
		err = r.all(m)
	}
	if err != nil {
		freeAll(results)
		return nil, err
	}
	return results, nil
}

func freeAll(buffers []driver.Buffer) {
	for _, b := range buffers {
		b.Free()
	}
}

// checkStrict refuses a layout copy that was recorded in a scope which allowed it.
func (m *machine) checkStrict(x *tensor.Exec) error {
	if x.Strict && slices.ContainsFunc(m.plan.Steps, func(s *plan.Step) bool { return s.LayoutCopy }) {
		return driver.Errorf(tensor.ErrLayout, "the plan makes a layout copy, in a strict scope at %s", profile.CallSite()).Because(tensor.ErrStrict).
			Check("record it in a strict scope, which names the line that needs the copy")
	}
	return nil
}

// take returns a workspace that no other run is using.
func (m *machine) take() (*workspace, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.released {
		return nil, driver.Errorf(tensor.ErrMemory, "the skeleton is used after release").Because(tensor.ErrReleased).Check("release it after its last run")
	}
	m.running++
	if last := len(m.idle) - 1; last >= 0 {
		w := m.idle[last]
		m.idle = m.idle[:last]
		return w, nil
	}
	return &workspace{places: make([]place, len(m.plan.Buffers))}, nil
}

func (m *machine) put(w *workspace) {
	m.mu.Lock()
	m.idle, m.running = append(m.idle, w), m.running-1
	m.tidy()
}

func (m *machine) release() {
	m.mu.Lock()
	m.released = true
	m.tidy()
}

// tidy unlocks m, and frees its memory if it has been released and its last run has ended.
func (m *machine) tidy() {
	if !m.released || m.running > 0 {
		m.mu.Unlock()
		return
	}
	idle, constants, kept := m.idle, m.constants, m.kept
	m.idle, m.constants, m.kept = nil, nil, nil
	m.mu.Unlock()
	for _, w := range idle {
		w.free()
	}
	for _, buffer := range constants {
		buffer.Free()
	}
	for _, s := range kept {
		s.Release()
	}
}
