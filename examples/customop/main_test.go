package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ingot/ingot/graph"
	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/kernel/emulator"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/profile"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

func report(fallbacks ...int) (text string) {
	for i, way := range ways {
		text += fmt.Sprintf("%-18s [-0.750 0.000 0.500 0.875]  host fallbacks: %d\n", way.name, fallbacks[i])
	}
	return text
}

var registered = driver.Register("emulator", emulator.New(emulator.Minimal()).Backend())

func TestOnlyWaysWithoutAKernelForTheDeviceFallBack(t *testing.T) {
	emulated, err := tensor.ParseDevice("emulator")
	if err != nil {
		t.Fatal(registered, err)
	}
	for device, want := range map[tensor.Device]string{tensor.CPU: report(0, 0, 0, 0), emulated: report(1, 0, 0, 1)} {
		var got strings.Builder
		if err := run(t.Context(), device, &got); err != nil || got.String() != want {
			t.Errorf("on %v: error %v, printed\n%swant\n%s", device, err, &got, want)
		}
	}
}

func TestEveryWayIsReplayedFromASkeleton(t *testing.T) {
	emulated, _ := tensor.ParseDevice("emulator")
	for i, way := range ways {
		var counters profile.Counters
		err := ops.Run(t.Context(), func(s *ops.Scope) error {
			k := graph.Trace(s, func(s *ops.Scope, in ...*tensor.Tensor) []*tensor.Tensor {
				x := s.Transpose(s.MulScalar(s.To(in[0], emulated), 2), 0, 1)
				return []*tensor.Tensor{s.To(s.Neg(way.apply(s, x)), tensor.CPU)}
			}, graph.Placeholder(s, tensor.CPU, tensor.F32, 2, 2))
			defer k.Release()
			for _, sign := range []float32{1, -1} {
				got, err := tensor.ToSlice[float32](k.Run(s, s.MulScalar(s.Own(tensor.FromSlice([]float32{-1.5, 0.5, 0, 3.5}, 2, 2)), sign))[0])
				if want := []float32{0.75 * sign, 0, -0.5 * sign, -0.875 * sign}; err != nil || !slices.Equal(got, want) {
					t.Errorf("%s: got %v, %v, want %v", way.name, got, err, want)
				}
			}
			return nil
		}, ops.Count(&counters))
		if got, want := counters.Read().HostFallbacks, []uint64{2, 0, 0, 2}[i]; err != nil || got != want {
			t.Errorf("%s: %v, and %d fallbacks for %d", way.name, err, got, want)
		}
	}
}

// The program is copied into a module of its own, where nothing internal can be imported.
func TestAnOutsideModuleRunsEveryKernelOnVulkan(t *testing.T) {
	testenv.Variable(t, "INGOT_LAVAPIPE", "Vulkan with its validation layer")
	module := t.TempDir()
	examples, err := filepath.Abs("..")
	if err != nil {
		t.Fatal(err)
	}
	localize := strings.NewReplacer("module github.com/ingot/ingot/examples", "module example.com/outside", "=> ..", "=> "+filepath.Dir(examples))
	for _, name := range []string{"../go.mod", "../go.sum", "main.go", "softsign.go", "softsign.spv"} {
		data, err := os.ReadFile(name)
		if name == "../go.mod" {
			data = []byte(localize.Replace(string(data)))
		}
		if err != nil || os.WriteFile(filepath.Join(module, filepath.Base(name)), data, 0o666) != nil {
			t.Fatalf("copying %s: %v", name, err)
		}
	}
	command := exec.CommandContext(t.Context(), "go", "run", "-tags", "vulkan", ".")
	command.Dir, command.Env = module, append(os.Environ(), "GOWORK=off", "INGOT_VULKAN_VALIDATE=1")
	var stderr strings.Builder
	command.Stderr = &stderr
	if got, err := command.Output(); err != nil || string(got) != report(1, 0, 0, 0) {
		t.Errorf("error %v, printed\n%s%s", err, got, &stderr)
	}
}
