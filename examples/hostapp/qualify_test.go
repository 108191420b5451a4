package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/qualification"
	"github.com/ingot/ingot/qualification/receipt"
	"github.com/ingot/ingot/tensor"
)

func TestMain(m *testing.M) {
	qualification.Main(workloads)
	os.Exit(m.Run())
}

func TestTheModelQualifies(t *testing.T) {
	// A test has just been built from its module, so those files are its source.
	r, err := qualification.Run(t.Context(), tensor.CPU, []qualification.Workload{model()}, qualification.Options{Source: os.DirFS("..")})
	if err != nil {
		t.Fatal(err)
	}
	if err := r.Err(); err != nil {
		t.Error(err)
	}
	if r.Source.Binding != receipt.Files || !r.Workloads[0].Isolated {
		t.Errorf("the binding is %q, and isolation %t", r.Source.Binding, r.Workloads[0].Isolated)
	}
}

func TestAnotherModelOrAMissingGoldenDoesNot(t *testing.T) {
	unbiased := func(s *ops.Scope, in qualification.Tensors) qualification.Tensors {
		in["head.bias"] = nil
		return classifier(s, in)
	}
	for path, want := range map[string]string{"testdata/classifier.safetensors": "elements differ", "absent.safetensors": "skipped"} {
		w := qualification.MustParse(declaration, qualification.List("model", qualification.Golden("classifier/f32", goldens, path, unbiased)))
		r, err := qualification.Run(t.Context(), tensor.CPU, []qualification.Workload{w}, qualification.Options{InProcess: true})
		if err != nil {
			t.Fatal(err)
		}
		if !strings.Contains(fmt.Sprint(r.Err()), want) {
			t.Errorf("with %s: got %v, want %q", path, r.Err(), want)
		}
	}
}
