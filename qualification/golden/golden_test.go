package golden

import (
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/qualification"
	"github.com/ingot/ingot/qualification/internal/testdevice"
	"github.com/ingot/ingot/qualification/receipt"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
	"github.com/ingot/ingot/tensor/safetensors"
	"github.com/ingot/ingot/tensor/tensortest"
)

func TestDevicesPassONNXsCases(t *testing.T) {
	cases := Workload(testenv.Data(t, "onnx-node"))
	for _, target := range testdevice.All() {
		t.Run(target.Name, func(t *testing.T) {
			outcome := testdevice.Pass(t, target.Open(t), cases, testdevice.Options(t, "Gather*"))
			t.Logf("%d operations fell back for want of a declared capability", outcome.Fallbacks)
		})
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type (
	tensors  = map[string]*tensor.Tensor
	metadata = map[string]string
)

func shaped[T tensor.Element](t *testing.T, shape []int, values ...T) *tensor.Tensor {
	x, err := tensor.FromSlice(values, shape...)
	must(t, err)
	t.Cleanup(x.Release)
	return x
}

func vector[T tensor.Element](t *testing.T, values ...T) *tensor.Tensor {
	return shaped(t, []int{len(values)}, values...)
}

// write saves a case of Neg, with changes to its metadata, of which an empty one removes a key.
func write(t *testing.T, folder, name string, contents tensors, changes metadata) string {
	m := metadata{"op": "Neg", "opset": "13", "attrs": "{}", "rtol": "0.25", "atol": "1"}
	maps.Copy(m, changes)
	maps.DeleteFunc(m, func(_, value string) bool { return value == "" })
	path := filepath.Join(folder, name+extension)
	must(t, os.MkdirAll(filepath.Dir(path), 0o777))
	must(t, safetensors.Save(path, contents, m))
	return path
}

func results(t *testing.T, device tensor.Device, folder string) []receipt.Result {
	r, err := qualification.Run(t.Context(), device, []qualification.Workload{Workload(folder)}, qualification.Options{InProcess: true, Untimed: true})
	must(t, err)
	return r.Workloads[0].Results
}

func TestEachFileGetsItsVerdictAndAReason(t *testing.T) {
	neg := func(in, want float64) tensors { return tensors{"in0": vector(t, in), "out0": vector(t, want)} }
	good, one, inf := neg(1, -1), vector(t, 1.0), math.Inf(1)
	head := func(value float32) *tensor.Tensor { return shaped(t, []int{1, 1, 1, 1}, value) }
	const pass, fail, unsupported = receipt.Pass, receipt.Fail, receipt.Unsupported
	for name, c := range map[string]struct {
		contents tensors
		changes  metadata
		status   receipt.Status
		reason   string
	}{
		"at the bound":        {neg(-11, 8), nil, pass, ""},
		"relative to want":    {neg(-8, 5.5), nil, fail, "output 0"},
		"NaN":                 {neg(math.NaN(), math.NaN()), nil, pass, ""},
		"NaN for a number":    {neg(math.NaN(), 0), nil, fail, "NaN"},
		"infinity":            {neg(inf, -inf), nil, pass, ""},
		"the other infinity":  {neg(inf, inf), nil, fail, "Inf"},
		"finite for infinite": {neg(-1, inf), nil, fail, "Inf"},
		"integers":            {tensors{"in0": vector(t, -100), "out0": vector(t, 101)}, nil, fail, "want 101"},
		"dtype":               {tensors{"in0": one, "out0": vector[float32](t, -1)}, nil, fail, "dtype"},
		"shape":               {tensors{"in0": one, "out0": shaped(t, nil, -1.0)}, nil, fail, "shape"},
		"a gap":               {tensors{"in0": vector(t, 9.0), "in2": one, "out0": one}, metadata{"op": "Clip"}, pass, ""},
		"scores at 3":         {tensors{"in0": head(2), "in1": head(50), "in2": head(7), "out0": head(7), "out3": head(100)}, metadata{"op": "Attention", "opset": "23"}, pass, ""},
		"scores at 1":         {tensors{"in0": head(2), "in1": head(50), "in2": head(7), "out0": head(7), "out1": head(100)}, metadata{"op": "Attention", "opset": "23"}, pass, ""},
		"the largest integer": {tensors{"in0": one, "out0": one}, metadata{"op": "Slice", "attrs": `{"starts": [0], "ends": [9223372036854775807]}`}, pass, ""},
		"a null in a list":    {tensors{"in0": one, "out0": one}, metadata{"op": "Transpose", "attrs": `{"perm": [null]}`}, fail, "list of integers"},
		"no output":           {tensors{"in0": one}, nil, fail, "out0"},
		"no input":            {tensors{"out0": one}, nil, fail, "input 0"},
		"a stray tensor":      {tensors{"in0": one, "out0": one, "out01": one}, nil, fail, `"out01"`},
		"no op":               {good, metadata{"op": ""}, fail, "has no op"},
		"bad opset":           {good, metadata{"opset": "new"}, fail, `opset is "new"`},
		"bad attrs":           {good, metadata{"attrs": "[1]"}, fail, "JSON object"},
		"endless tolerance":   {good, metadata{"atol": "inf"}, fail, "atol"},
		"other operator":      {good, metadata{"op": "Det"}, unsupported, "Det"},
		"other attribute":     {good, metadata{"attrs": `{"mode": [1]}`}, unsupported, `"mode"`},
		"other opset":         {good, metadata{"opset": "99"}, unsupported, "opset 99"},
	} {
		folder := t.TempDir()
		write(t, folder, "case", c.contents, c.changes)
		if r := results(t, tensor.CPU, folder)[0]; r.Status != c.status || !strings.Contains(r.Reason, c.reason) {
			t.Errorf("%s: got %s %q, want %s %q", name, r.Status, r.Reason, c.status, c.reason)
		}
	}
}

func TestADamagedFileFailsAloneAndAForeignDTypeIsUnsupported(t *testing.T) {
	folder := t.TempDir()
	whole, err := os.ReadFile(write(t, folder, "whole", tensors{"in0": vector(t, 1.0), "out0": vector(t, -1.0)}, nil))
	must(t, err)
	for name, contents := range map[string]string{"cut": string(whole[:len(whole)-3]), "empty": "", "foreign": strings.Replace(string(whole), "F64", "C64", 1)} {
		must(t, os.WriteFile(filepath.Join(folder, name+extension), []byte(contents), 0o666))
	}
	var got []string
	for _, r := range results(t, tensor.CPU, folder) {
		if got = append(got, r.Case+" "+string(r.Status)); r.Status != receipt.Pass && !strings.Contains(r.Reason, r.Case+extension) {
			t.Errorf("the reason %q does not name its file", r.Reason)
		}
	}
	if want := []string{"cut fail", "empty fail", "foreign unsupported", "whole pass"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestCasesAreFoundAtAnyDepthAndThroughLinks(t *testing.T) {
	folder, elsewhere := t.TempDir(), t.TempDir()
	if _, err := find(folder); err == nil || !strings.Contains(err.Error(), "there is no .safetensors file") {
		t.Errorf("an empty folder gave %v", err)
	}
	write(t, folder, "a b/c/d é", nil, nil)
	write(t, folder, "._attributes", nil, nil)
	linked := write(t, elsewhere, "far", nil, nil)
	for name, target := range map[string]string{"loop": folder, "other": elsewhere, "one" + extension: linked, "dangling" + extension: "nowhere"} {
		if err := os.Symlink(target, filepath.Join(folder, name)); err != nil {
			testenv.Missing(t, "symbolic links")
		}
	}
	files, err := find(filepath.Join(folder, "loop"))
	must(t, err)
	var got []string
	for _, f := range files {
		got = append(got, f.name)
	}
	if want := []string{"a b/c/d é", "dangling", "one", "other/far"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestOnlyAnAbsentCapabilityExcusesAFallback(t *testing.T) {
	folder := t.TempDir()
	write(t, folder, "f32", tensors{"in0": vector[float32](t, 1), "in1": vector[int64](t, 0), "out0": vector[float32](t, 1)}, metadata{"op": "Gather"})
	write(t, folder, "f64", tensors{"in0": vector(t, 1.0), "out0": vector(t, -1.0)}, nil)
	r := results(t, testdevice.Register(t, "bare", tensortest.BareBackend{HostFallback: true}), folder)
	if r[0].Cause != receipt.Fallback || r[1].Status != receipt.Pass || r[1].Lacks != "f64" {
		t.Errorf("got %+v", r)
	}
	if lacks := (&goldenCase{inputs: []*tensor.Tensor{vector(t, 1.0)}}).lacks(driver.Capabilities{F64: true, I64: true}); lacks != "" {
		t.Errorf("a device that has everything lacks %s", lacks)
	}
}
