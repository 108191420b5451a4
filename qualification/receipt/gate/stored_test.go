package gate

import (
	"os"
	"reflect"
	"testing"
)

func TestEveryKeyOfAStoredPolicyKeepsItsPlace(t *testing.T) {
	f, err := os.Open("../../testdata/v1/policy.toml")
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	p, err := ReadPolicy(f)
	if err != nil || len(p.file.Targets) != 1 || len(p.file.Targets[0].keys) != 1 {
		t.Fatalf("got %+v and %v", p, err)
	}
	want := policyFile{
		Version: 1,
		Keys:    map[string]string{"lab": "MCowBQYDK2VwAyEAK/RAYDH7Ka+7mt7N8zZ6d0EnjmmgiPWkUedgvRmrjEM="},
		Hashes:  map[string][]string{"release": {"sha256:1ebdc4710576af585196a687a2966d36dff6051c5af69a6735518374976fcc70"}},
		Targets: []target{{
			Label: "lab", OS: "linux", Arch: "amd64", Backend: "cuda", Rung: "hardware", Depth: "covering",
			Workloads: []string{"release"}, Signers: []string{"lab"}, Switches: []string{"CUDA_VISIBLE_DEVICES"},
			Floors: []floor{{Workload: "release", Case: "matmul/f16", Rate: 400, Unit: "GFLOP/s"}},
			keys:   p.file.Targets[0].keys,
		}},
	}
	if !reflect.DeepEqual(p.file, want) {
		t.Errorf("got %+v", p.file)
	}
}
