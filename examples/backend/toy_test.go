package toy_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"testing"

	_ "example.com/toy"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/qualification"
	"github.com/ingot/ingot/qualification/contract"
	"github.com/ingot/ingot/qualification/parity"
	"github.com/ingot/ingot/tensor"
)

func workloads() []qualification.Workload {
	return []qualification.Workload{contract.Workload(), parity.Workload()}
}

func TestMain(m *testing.M) {
	qualification.Main(workloads) // So that a crash in the driver is only a failed case.
	os.Exit(m.Run())
}

// Without Case, each workload runs whole.
func TestTheToyQualifies(t *testing.T) {
	device, err := tensor.ParseDevice("toy:0")
	if err != nil {
		t.Fatal(err)
	}
	for _, cases := range []string{"views", "Add/f32", "Sum/f16", "Gather/i64", "Matmul/bf16", "KLDiv"} {
		r, err := qualification.Run(t.Context(), device, workloads(), qualification.Options{Case: cases})
		if err == nil {
			err = r.Err()
		}
		if err != nil {
			t.Errorf("%s: %v", cases, err)
		}
	}
}

func Example() {
	device, err := tensor.ParseDevice("toy:0")
	if err != nil {
		log.Fatal(err)
	}
	err = ops.Run(context.Background(), func(s *ops.Scope) error {
		x := s.Leaf(s.To(s.Own(tensor.FromSlice([]float32{1, 2, 3, 4}, 2, 2)), device))
		y := s.Matmul(x, x)
		s.Backward(s.Sum(y, ops.AllDims))
		product, err := tensor.ToSlice[float32](s.To(y, tensor.CPU))
		s.Check(err)
		gradient, err := tensor.ToSlice[float32](s.To(s.Grad(x), tensor.CPU))
		fmt.Println(y.Device(), product, gradient)
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: toy:0 [7 10 15 22] [7 11 9 13]
}
