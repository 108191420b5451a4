package bridge

import (
	"context"
	"runtime"

	cpu "github.com/ingot/ingot/backend-cpu"
	"github.com/ingot/ingot/internal/reclaim"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/profile"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/safetensors"
)

// services are the functions that are not operations.
var services = map[string]any{
	"tensor.Borrow":       borrow,
	"tensor.Lend":         lend,
	"tensor.Item":         item,
	"tensor.ReadOnly":     func(_ *ops.Scope, t *tensor.Tensor) bool { return isReadOnly(t) },
	"tensor.RequiresGrad": func(_ *ops.Scope, t *tensor.Tensor) bool { return ops.RequiresGrad(t) },
	"tensor.String":       func(_ *ops.Scope, t *tensor.Tensor) string { return t.String() },
	"tensor.Layout": func(_ *ops.Scope, t *tensor.Tensor) (strides []int, offset int, contiguous bool) {
		return t.Strides(), t.Offset(), t.IsContiguous()
	},
	"tensor.ResultType": func(s *ops.Scope, operands []*tensor.Tensor) tensor.DType {
		return must(ops.ResultType(operands...))(s)
	},

	"device.Parse":          func(_ *ops.Scope, d tensor.Device) string { return d.String() },
	"device.List":           devices,
	"device.Info":           func(s *ops.Scope, d tensor.Device) any { return must(d.Info())(s) },
	"device.Stats":          func(_ *ops.Scope, d tensor.Device) any { return d.Stats() },
	"device.Trim":           func(_ *ops.Scope, d tensor.Device) { d.Trim() },
	"device.Sync":           func(s *ops.Scope, d tensor.Device) { s.Check(d.Sync(context.Background())) },
	"device.SetMemoryLimit": func(s *ops.Scope, d tensor.Device, bytes int64) { s.Check(d.SetMemoryLimit(bytes)) },
	"device.Threads":        func(*ops.Scope) int { return cpu.Threads() },
	"device.SetThreads":     func(_ *ops.Scope, n int) { cpu.SetThreads(n) },

	"generator.New":      func(_ *ops.Scope, seed uint64) object { return object{ops.NewGenerator(seed)} },
	"generator.State":    func(s *ops.Scope, g *ops.Generator) any { return must(g.State())(s) },
	"generator.SetState": func(s *ops.Scope, g *ops.Generator, state ops.GeneratorState) { s.Check(g.SetState(state)) },

	"counters.New":     func(*ops.Scope) object { return object{new(profile.Counters)} },
	"counters.Read":    func(_ *ops.Scope, c *profile.Counters) any { return c.Read() },
	"counters.Process": processCounts,

	"safetensors.Load": loadTensors,
	"safetensors.Save": saveTensors,

	"stream.Next": next,

	"model.Load":          loadModel,
	"model.ContextLength": contextLength,
	"model.Generate":      generate,
	"model.Embed":         embed,
	"model.Encode":        encode,
	"model.Decode":        decode,

	"library.Census": census,
}

// must(f())(s) is f's result, unless its error ends the scope.
func must[T any](value T, err error) func(*ops.Scope) T {
	return func(s *ops.Scope) T {
		s.Check(err)
		return value
	}
}

// item returns t's only element, widened to the type that Python has for it.
func item(s *ops.Scope, t *tensor.Tensor) any {
	switch d := t.DType(); {
	case d == tensor.Bool:
		return read[bool](s, t)
	case d == tensor.F32:
		return float64(read[float32](s, t))
	case d == tensor.U64:
		return read[uint64](s, t)
	case d.IsInteger():
		return read[int64](s, t)
	}
	return read[float64](s, t)
}

// read converts on the host, since a GPU may lack the wider dtype.
func read[T tensor.Element](s *ops.Scope, t *tensor.Tensor) T {
	if d := tensor.DTypeOf[T](); t.DType() != d {
		t = s.Cast(s.To(s.Detach(t), tensor.CPU), d)
	}
	var value [1]T
	s.Check(tensor.Download(s.Exec(), value[:], t))
	return value[0]
}

func devices(*ops.Scope) (found any, missing map[string]string) {
	found, reasons := tensor.Devices()
	missing = map[string]string{}
	for backend, err := range reasons {
		missing[backend] = err.Error()
	}
	return found, missing
}

func processCounts(*ops.Scope) (copies uint64, fallbacks []any) {
	for f, n := range profile.HostFallbacks() {
		fallbacks = append(fallbacks, []any{f.Backend, f.Arity, f.Op, n})
	}
	return profile.ContiguousCopyCount(), fallbacks
}

func loadTensors(s *ops.Scope, path string) (names []string, tensors []*tensor.Tensor) {
	f := must(safetensors.Open(path))(s)
	defer f.Close()
	names = f.Names()
	for _, name := range names {
		tensors = append(tensors, s.Own(f.Load(name)))
	}
	return names, tensors
}

type entry[T any] struct {
	Name  string
	Value T
}

func byName[T any](entries []entry[T]) map[string]T {
	all := map[string]T{}
	for _, e := range entries {
		all[e.Name] = e.Value
	}
	return all
}

func saveTensors(s *ops.Scope, path string, tensors []entry[*tensor.Tensor], metadata []entry[string]) {
	s.Check(safetensors.Save(path, byName(tensors), byName(metadata)))
}

// census counts all that a leak could be in.
func census(*ops.Scope) map[string]int64 {
	reclaim.Garbage()
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	return map[string]int64{
		"handles":      int64(handleCount()),
		"streams":      running.Load(),
		"heap_bytes":   int64(memory.HeapAlloc),
		"tensor_bytes": tensor.CPU.Stats().InUse,
	}
}
