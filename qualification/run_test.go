package qualification_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/profile"
	"github.com/ingot/ingot/qualification"
	"github.com/ingot/ingot/qualification/parity"
	"github.com/ingot/ingot/qualification/receipt"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/tensortest"
)

type trial = qualification.Trial

func passes(t *trial) error { return t.Require(t.Device == tensor.CPU, "ran on %v", t.Device) }

func run(t *testing.T, o qualification.Options, cases ...qualification.Case) (*receipt.Receipt, error) {
	return qualification.Run(t.Context(), tensor.CPU, []qualification.Workload{qualification.NewWorkload("test", cases...)}, o)
}

func TestOnlyACaseThatRanAndCheckedPasses(t *testing.T) {
	for reason, body := range map[string]func(*trial) error{
		"skipped: no weights":      func(*trial) error { return fmt.Errorf("%w: no weights", qualification.ErrSkip) },
		"unsupported: Einsum":      func(*trial) error { return fmt.Errorf("%w: Einsum", qualification.ErrUnsupported) },
		"the case checked nothing": func(*trial) error { return nil },
		"panic: a kernel crashed":  func(*trial) error { panic("a kernel crashed") },
		"a dropped error": func(t *trial) error {
			t.Require(false, "a dropped error")
			return passes(t)
		},
		"0 layout copies, want 1": func(t *trial) error {
			t.ExpectCopies(1)
			return passes(t)
		},
	} {
		r, err := run(t, qualification.Options{}, qualification.Case{Name: "a/b/bad", Run: body}, qualification.Case{Name: "a/b/good", Run: passes})
		if err != nil {
			t.Fatal(err)
		}
		o := r.Workloads[0].Summary()
		if g := o.Groups[0]; r.Status != receipt.Fail || g.Failed != 1 || g.Cases != 2 || len(o.Failures) != 1 || o.Failures[0].Reason != reason {
			t.Errorf("got %s with %+v, want one of two cases to fail with %q", r.Status, o, reason)
		}
	}
}

func TestAnEmptyRunIsNeverAPass(t *testing.T) {
	if r, err := run(t, qualification.Options{}); err != nil || r.Status != receipt.Fail {
		t.Errorf("a workload without cases gave %+v and %v, want a failed receipt", r, err)
	}
	for _, pattern := range []string{"Ad", "Add/f16", "Add/f32/x", "[", "/"} {
		if _, err := run(t, qualification.Options{Case: pattern}, qualification.Case{Name: "Add/f32", Run: passes}); !errors.Is(err, qualification.ErrNoCases) {
			t.Errorf("the pattern %q gave %v, want ErrNoCases", pattern, err)
		}
	}
	if _, err := qualification.Run(t.Context(), tensor.CPU, nil, qualification.Options{}); !errors.Is(err, qualification.ErrNoCases) {
		t.Errorf("no workloads gave %v, want ErrNoCases", err)
	}
}

func TestAnInterruptedRunHasNoReceipt(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	o := qualification.Options{Case: "Add", Progress: func(string, int, int) { cancel() }}
	if r, err := qualification.Run(ctx, tensor.CPU, []qualification.Workload{parity.Workload()}, o); r != nil || !errors.Is(err, context.Canceled) {
		t.Errorf("got %v and %v, want only the context's error", r, err)
	}
}

func TestAReceiptIsSmallAnonymousAndReadsBack(t *testing.T) {
	before := len(profile.HostFallbacks())
	r, err := qualification.Run(t.Context(), tensor.CPU, []qualification.Workload{parity.Workload()}, qualification.Options{Case: "[A-D]*"})
	if err != nil {
		t.Fatal(err)
	}
	if len(profile.HostFallbacks()) != before {
		t.Error("running the reference was counted as a fallback")
	}
	path := filepath.Join(t.TempDir(), "receipt.json")
	if err := r.Save(path); err != nil {
		t.Fatal(err)
	}
	text, err := os.ReadFile(path)
	if err != nil || len(text) > 160*r.Workloads[0].Planned {
		t.Fatalf("the receipt has %d bytes for %d cases (error: %v), want under 160 each", len(text), r.Workloads[0].Planned, err)
	}
	conforms(t, r)
	if r.Workloads[0].Isolated {
		t.Error("a suite that Main was not given is said to be isolated")
	}
	if read, err := receipt.Load(path); err != nil || !reflect.DeepEqual(read, r) {
		t.Errorf("the receipt changed on its way through JSON (error: %v)", err)
	}
	folder, _ := os.Getwd()
	host, _ := os.Hostname()
	for _, private := range []string{folder, os.TempDir(), `"` + host + `"`} {
		if strings.Contains(string(text), private) {
			t.Errorf("the receipt names %s", private)
		}
	}
	if s := r.Source; s.Bound || !strings.HasPrefix(s.Executable, "sha256:") {
		t.Errorf("a test binary's source is %+v, want it unbound, with the executable's hash", s)
	}
}

// conforms holds a receipt to the published schema, and to the reader.
func conforms(t *testing.T, r *receipt.Receipt) {
	t.Helper()
	var schema jsonschema.Schema
	var generic any
	text, err := r.JSON()
	if err := errors.Join(err, json.Unmarshal([]byte(receipt.Schema), &schema), json.Unmarshal(text, &generic)); err != nil {
		t.Fatal(err)
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	_, err = receipt.Read(strings.NewReader(string(text)))
	if err := errors.Join(err, resolved.Validate(generic)); err != nil {
		t.Error(err)
	}
}

func TestThePublicPackagesPullInNeitherModelsNorStandIns(t *testing.T) {
	for packages, unwanted := range map[string][]string{
		". ./source ./parity ./contract ./internal/transfer ./internal/soak ./internal/concurrency ./internal/roofline": {"ingot/models", "/standin", "/testdevice", "\ntesting\n"},
		"./receipt ./source": {"ingot/ops", "ingot/kernel", "ingot/backend-"},
	} {
		list, err := exec.CommandContext(t.Context(), "go", append([]string{"list", "-deps"}, strings.Fields(packages)...)...).Output()
		if err != nil || !strings.Contains(string(list), "ingot/tensor/driver") {
			t.Fatalf("go list: %v\n%s", err, list)
		}
		for _, name := range unwanted {
			if strings.Contains(string(list), name) {
				t.Errorf("%s depend on %q", packages, name)
			}
		}
	}
}

// A program can put cases of its own on a receipt.
func ExampleRun() {
	doubling := qualification.Case{Name: "doubling", Run: func(t *qualification.Trial) error {
		return t.Run(func(s *ops.Scope) error {
			x := s.Own(tensor.FromSliceOn(t.Device, []float32{1, 2}, 2))
			return t.Compare(s.Add(x, x), s.Own(tensor.FromSlice([]float32{2, 4}, 2)), tensortest.Tolerance{})
		})
	}}
	r, err := qualification.Run(context.Background(), tensor.CPU, []qualification.Workload{qualification.NewWorkload("mine", doubling)}, qualification.Options{})
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(r.Device.ID, r.Status)
	// Output: cpu pass
}
