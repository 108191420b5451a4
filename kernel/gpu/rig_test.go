package gpu_test

import (
	"cmp"
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ingot/ingot/kernel"
	"github.com/ingot/ingot/kernel/emulator"
	"github.com/ingot/ingot/kernel/gpu"
	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/tensor/driver"
)

// A setup describes a device for a test. By default it has every feature, keeps
// nothing on disk, and submits nothing by the clock.
type setup struct {
	caps    driver.Capabilities
	options gpu.Options
	unified bool
	memory  int64
	wrap    func(hal.Device) hal.Device
}

// A rig is an open emulated device and one of its streams. Its cleanup fails
// the test if the runtime leaked or broke the driver's contract.
type rig struct {
	*testing.T
	emulator *emulator.Emulator
	backend  driver.Backend
	device   driver.Device
	stream   driver.Stream
	spy      *spy
}

func (s setup) open(t *testing.T) rig {
	t.Helper()
	caps := cmp.Or(s.caps, emulator.Subgroup32())
	e := emulator.New(caps, caps)
	e.Unified, e.Memory = s.unified, cmp.Or(s.memory, e.Memory)
	s.options.CacheDir, s.options.Linger = cmp.Or(s.options.CacheDir, "off"), cmp.Or(s.options.Linger, -1)
	s.options.StagingBytes = cmp.Or(s.options.StagingBytes, 1<<20)
	r := rig{T: t, emulator: e, spy: &spy{Driver: e, wrap: s.wrap}}
	r.backend = gpu.NewBackend(r.spy, s.options)
	t.Cleanup(func() {
		if n := e.Allocations(); n != 0 {
			t.Errorf("%d of the driver's allocations outlive the devices", n)
		}
	})
	return r.reopen(0)
}

// reopen returns a rig for a new opening of one of the backend's devices.
func (r rig) reopen(index int) rig {
	r.Helper()
	var err error
	r.device, err = r.backend.Open(index)
	r.ok(err)
	r.Cleanup(func() { r.ok(r.device.Close()) })
	return r.fork()
}

// fork returns a rig with a new stream of the same device.
func (r rig) fork() rig {
	r.Helper()
	var err error
	r.stream, err = r.device.NewStream()
	r.ok(err)
	return r
}

// eachMemory runs a test on a discrete device and on one whose memory the host maps.
func eachMemory(t *testing.T, s setup, test func(r rig)) {
	t.Run("discrete", func(t *testing.T) { test(s.open(t)) })
	s.unified = true
	t.Run("unified", func(t *testing.T) { test(s.open(t)) })
}

func (r rig) ok(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// fails checks that err matches target and mentions each phrase.
func (r rig) fails(err, target error, phrases ...string) {
	r.Helper()
	if !errors.Is(err, target) {
		r.Fatalf("got %v, want an error that matches %q", err, target)
	}
	for _, phrase := range phrases {
		if !strings.Contains(err.Error(), phrase) {
			r.Errorf("%q does not mention %q", err, phrase)
		}
	}
}

func equal[T comparable](r rig, what string, got, want T) {
	r.Helper()
	if got != want {
		r.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// eventually waits for something that another goroutine is bound to do.
func (r rig) eventually(what string, done func() bool) {
	r.Helper()
	for start := time.Now(); !done(); time.Sleep(time.Millisecond) {
		if time.Since(start) > time.Minute {
			r.Fatalf("still waiting until %s", what)
		}
	}
}

func (r rig) alloc(size int) driver.Buffer {
	r.Helper()
	b, err := r.device.Alloc(size)
	r.ok(err)
	return b
}

func (r rig) empty(d driver.DType, shape ...int) driver.Operand {
	r.Helper()
	l := driver.RowMajor(shape...)
	return driver.Operand{Buffer: r.alloc(d.Bytes(l.Len())), DType: d, Layout: l}
}

func encode(values any) []byte {
	data, _ := binary.Append(nil, binary.LittleEndian, values)
	return data
}

func (r rig) words(values ...uint32) driver.Operand {
	r.Helper()
	x := r.empty(driver.U32, len(values))
	r.ok(r.stream.Upload(r.Context(), x.Buffer, 0, encode(values)))
	return x
}

func download[T uint32 | float32](r rig, x driver.Operand) ([]T, error) {
	data, values := make([]byte, 4*x.Len()), make([]T, x.Len())
	err := r.stream.Download(r.Context(), data, x.Buffer, 4*x.Offset)
	binary.Decode(data, binary.LittleEndian, values)
	return values, err
}

func (r rig) holds(x driver.Operand, want ...uint32) {
	r.Helper()
	got, err := download[uint32](r, x)
	r.ok(err)
	if !slices.Equal(got, want) {
		r.Errorf("got %v, want %v", got, want)
	}
}

func (r rig) sync() {
	r.Helper()
	r.ok(r.stream.Sync(r.Context()))
}

func operands(x ...driver.Operand) []driver.Operand { return x }

func build(name string, workgroup int, body func(b *ir.Builder)) *kernel.Kernel {
	b := ir.NewBuilder(name, workgroup)
	body(b)
	program, err := b.Build()
	if err != nil {
		panic(err)
	}
	k, err := kernel.New(program)
	if err != nil {
		panic(err)
	}
	return k
}

// adder is y[i] = x[i] + c for i < n.
var adder = build("add", 4, func(b *ir.Builder) {
	y, x, c, n := b.Output("y", ir.U32), b.Input("x", ir.U32), b.Arg("c", ir.U32), b.Arg("n", ir.U32)
	i := b.GlobalID()
	b.If(i.Lt(n), func() { y.Store(i, x.Load(i).Add(c)) })
})

func adding(c uint32, n int) *kernel.Launch {
	return &kernel.Launch{Kernel: adder, Grid: adder.Cover(n), Args: []any{kernel.Out(0), kernel.In(0), c, n}}
}

func (r rig) tryAdd(y, x driver.Operand, c uint32) error {
	return r.stream.Launch(r.Context(), adding(c, y.Len()), operands(y), operands(x))
}

// add launches y = x + c, and returns y.
func (r rig) add(y, x driver.Operand, c uint32) driver.Operand {
	r.Helper()
	r.ok(r.tryAdd(y, x, c))
	return y
}

// A spy stands between the runtime and the emulator, and notes what is submitted.
type spy struct {
	hal.Driver
	wrap func(hal.Device) hal.Device

	mu       sync.Mutex
	launches []hal.Launch
	batches  [][]hal.Launch
	afters   int
}

func (s *spy) Open(index int) (hal.Device, error) {
	d, err := s.Driver.Open(index)
	if err != nil {
		return nil, err
	}
	if s.wrap != nil {
		return s.wrap(spiedDevice{d, s}), nil
	}
	return spiedDevice{d, s}, nil
}

func (s *spy) barriers() (list []bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, l := range s.launches {
		list = append(list, l.Barrier)
	}
	return list
}

type spiedDevice struct {
	hal.Device
	spy *spy
}

func (d spiedDevice) NewQueue() (hal.Queue, error) {
	q, err := d.Device.NewQueue()
	if err != nil {
		return nil, err
	}
	return &spiedQueue{Queue: q, Waiter: q.(hal.Waiter), spy: d.spy}, nil
}

type spiedQueue struct {
	hal.Queue
	hal.Waiter
	spy  *spy
	open []hal.Launch
}

func (q *spiedQueue) Launch(l *hal.Launch) error {
	q.spy.mu.Lock()
	defer q.spy.mu.Unlock()
	seen := hal.Launch{Grid: l.Grid, Barrier: l.Barrier, Arguments: slices.Clone(l.Arguments)}
	q.spy.launches, q.open = append(q.spy.launches, seen), append(q.open, seen)
	return q.Queue.Launch(l)
}

func (q *spiedQueue) After(other hal.Queue, batch uint64) error {
	q.spy.mu.Lock()
	defer q.spy.mu.Unlock()
	q.spy.afters++
	return q.Queue.After(other.(interface{ inner() hal.Queue }).inner(), batch)
}

// sequencing is a wrap that lets the runtime see the emulator's sequences.
var sequencing = withQueues(func(q *spiedQueue) hal.Queue {
	return struct {
		*spiedQueue
		hal.Sequencer
	}{q, q.Queue.(hal.Sequencer)}
})

func (q *spiedQueue) inner() hal.Queue { return q.Queue }

func (q *spiedQueue) Submit() error {
	q.spy.mu.Lock()
	defer q.spy.mu.Unlock()
	q.spy.batches, q.open = append(q.spy.batches, q.open), nil
	return q.Queue.Submit()
}

func (q *spiedQueue) CopyFromPeer(peer hal.Device, c *hal.Copy) error {
	return q.Queue.(hal.PeerCopier).CopyFromPeer(peer.(spiedDevice).Device, c)
}

// withQueues returns a wrap that replaces each of a device's queues.
func withQueues(replace func(*spiedQueue) hal.Queue) func(hal.Device) hal.Device {
	return func(d hal.Device) hal.Device { return queueReplacer{d, replace} }
}

type queueReplacer struct {
	hal.Device
	replace func(*spiedQueue) hal.Queue
}

func (d queueReplacer) NewQueue() (hal.Queue, error) {
	q, err := d.Device.NewQueue()
	if err != nil {
		return nil, err
	}
	return d.replace(q.(*spiedQueue)), nil
}
