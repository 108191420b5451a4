package parity

import (
	"context"
	"errors"
	"regexp"
	"testing"

	"github.com/ingot/ingot/kernel/emulator"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/qualification"
	"github.com/ingot/ingot/qualification/internal/testdevice"
	"github.com/ingot/ingot/qualification/receipt"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// A tamper stands between a stream and its kernels. It may change p and the operands before it calls launch.
type tamper func(p driver.Primitive, out, in []driver.Operand, launch func() error) error

type (
	tamperedBackend struct {
		driver.Backend
		tamper
	}
	tamperedDevice struct {
		driver.Device
		tamper
	}
	tamperedStream struct {
		driver.Stream
		tamper
	}
)

func (b tamperedBackend) Open(index int) (driver.Device, error) {
	d, err := b.Backend.Open(index)
	return tamperedDevice{d, b.tamper}, err
}

func (d tamperedDevice) NewStream() (driver.Stream, error) {
	s, err := d.Device.NewStream()
	return tamperedStream{s, d.tamper}, err
}

func (s tamperedStream) Launch(ctx context.Context, p driver.Primitive, out, in []driver.Operand) error {
	return s.tamper(p, out, in, func() error { return s.Stream.Launch(ctx, p, out, in) })
}

func tampered(t *testing.T, f tamper) tensor.Device {
	return testdevice.Register(t, "tampered", tamperedBackend{emulator.New(emulator.Subgroup32()).Backend(), f})
}

func qualify(t *testing.T, device tensor.Device, pattern string, rows ...op) *receipt.Receipt {
	t.Helper()
	if rows == nil {
		rows = table()
	}
	r, err := qualification.Run(t.Context(), device, []qualification.Workload{workload("operations", rows)}, qualification.Options{Case: pattern, Untimed: true})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func wantFailure(t *testing.T, r *receipt.Receipt, reason string) receipt.Result {
	t.Helper()
	failures := r.Workloads[0].Summary().Failures
	for _, f := range failures {
		if r.Status == receipt.Fail && regexp.MustCompile(reason).MatchString(f.Reason) {
			return f
		}
	}
	t.Fatalf("the receipt says %s, want a failure that matches %q; it has %v", r.Status, reason, failures)
	return receipt.Result{}
}

func TestAPlantedKernelFaultFailsTheReceipt(t *testing.T) {
	for _, planted := range []struct {
		name, pattern, reason string
		tamper
	}{
		{"slightly wrong", "Matmul/f32/5x7*", `the first is \[\d \d\]: got .+, want .+; the inputs are .*f32 \[5 7\] with strides`,
			func(p driver.Primitive, _, _ []driver.Operand, launch func() error) error {
				p.(*driver.Matmul).Alpha = 1.0001
				return launch()
			}},
		{"drops the offset", "Add/f32/*/offset", `got NaN`, func(_ driver.Primitive, _, in []driver.Operand, launch func() error) error {
			in[0].Offset &^= 3
			return launch()
		}},
		{"writes a guard", "CopyInto/f32", `input 0: element \d+ of its storage was overwritten`, func(_ driver.Primitive, out, _ []driver.Operand, launch func() error) error {
			out[0].Offset--
			err := launch()
			out[0].Offset++
			return errors.Join(err, launch())
		}},
		{"hidden fallback", "Softmax/f32", `1 host fallbacks, where the device's capabilities excuse 0: ops.Softmax`,
			func(driver.Primitive, []driver.Operand, []driver.Operand, func() error) error {
				return errors.ErrUnsupported
			}},
		{"swallows a fault", "Gather/f32/past-the-end*", `got the error <nil>, want one that matches "index out of range"`,
			func(driver.Primitive, []driver.Operand, []driver.Operand, func() error) error { return nil }},
	} {
		t.Run(planted.name, func(t *testing.T) {
			device := tampered(t, planted.tamper)
			failure := wantFailure(t, qualify(t, device, planted.pattern), planted.reason)
			if want := "ingot qualify --device " + device.String() + " --workload operations --match " + qualification.Quote(failure.Case); failure.Rerun != want {
				t.Errorf("the command is %q, want %q", failure.Rerun, want)
			}
			if again := qualify(t, device, failure.Case).Workloads[0].Summary(); again.Cases != 1 || again.Failures[0].Reason != failure.Reason {
				t.Errorf("run alone, %s gives %+v", failure.Case, again)
			}
		})
	}
}

func TestAPlantedBreachOfTheContractFailsTheReceipt(t *testing.T) {
	onDevice := func(tested, reference caller) caller {
		return func(s scope, x operands) *tensor.Tensor {
			if s.Exec().Reference {
				return reference(s, x)
			}
			return tested(s, x)
		}
	}
	for reason, call := range map[string]caller{
		"1 layout copies, want 0":               func(s scope, x operands) *tensor.Tensor { return s.Neg(s.Contiguous(x.in[0])) },
		"got 0, want -0":                        onDevice(func(s scope, x operands) *tensor.Tensor { return s.AddScalar(s.Neg(x.in[0]), 0) }, unary(scope.Neg)),
		"got f64, want f32":                     onDevice(func(s scope, x operands) *tensor.Tensor { return s.Cast(x.in[0], tensor.F64) }, unary(scope.Neg)),
		"shares storage with input 0: got true": func(s scope, x operands) *tensor.Tensor { return s.Expand(x.in[0], x.in[0].Shape()...) },
		"input 0 was only read, but has version 1": func(s scope, x operands) *tensor.Tensor {
			y := s.Copy(x.in[0])
			s.CopyInto(x.in[0], y)
			return y
		},
		"with input 0 bool: got the error <nil>": unary(scope.Copy),
	} {
		t.Run(reason, func(t *testing.T) {
			row := op{Name: "Planted", DTypes: ops.DTypes(1 << tensor.F32), Call: call, Samples: singles(wide), Primitive: true}
			wantFailure(t, qualify(t, tensor.CPU, "", row), reason)
		})
	}
}

func TestTheWorkloadsSeedChoosesTheInputs(t *testing.T) {
	sum := func(seed uint32) (total float64) {
		w := workload("planted", []op{{Name: "Planted", DTypes: ops.DTypes(1 << tensor.F32), Samples: singles(wide), Call: func(s scope, x operands) *tensor.Tensor {
			values, err := tensor.ToSlice[float32](x.in[0])
			s.Check(err)
			total += float64(values[0])
			return s.Neg(x.in[0])
		}}})
		w.Rules.Seed = seed
		testdevice.Pass(t, tensor.CPU, w, qualification.Options{Case: "Planted/f32/3x17"})
		return total
	}
	if first, again, other := sum(1), sum(1), sum(2); first != again || first == other {
		t.Errorf("the seeds 1, 1 and 2 gave %v, %v and %v", first, again, other)
	}
}
