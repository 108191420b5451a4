package qualification_test

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"io"
	"os"
	"reflect"
	"testing"
	"testing/fstest"

	"github.com/ingot/ingot/qualification"
	"github.com/ingot/ingot/qualification/receipt"
	"github.com/ingot/ingot/qualification/receipt/gate"
	"github.com/ingot/ingot/qualification/source"
)

// The files in testdata/v1 use every key of version 1 of each format; their card and
// measurements are made up. Users keep such files, so these are never rewritten. If
// a new field breaks this test, leave it out of the JSON when it is zero.

func stored[T any](t *testing.T, name string, read func(io.Reader) (T, error)) T {
	t.Helper()
	text, err := os.ReadFile("testdata/v1/" + name)
	value, unread := read(bytes.NewReader(text))
	if err := errors.Join(err, unread); err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	return value
}

var (
	sampleSuite = qualification.Workload{Name: "sample", Generate: func(qualification.Settings) ([]qualification.Case, error) {
		return []qualification.Case{{Name: "Exp/f32"}, {Name: "Log/f32"}, {Name: "matmul/f16"}}, nil
	}}
	sampleSource = fstest.MapFS{"go.mod": {Data: []byte("module sample\n")}, "main.go": {Data: []byte("package main\n")}, "README.md": {}}
)

func TestTheFilesOfVersionOneStillOpenAndMeanTheSame(t *testing.T) {
	files, err := receipt.ReadFolder(os.DirFS("testdata/v1"))
	if err != nil || len(files) != 2 || files[0].Err != nil || files[1].Err != nil {
		t.Fatalf("got %+v and %v", files, err)
	}
	failing, passing := files[0].Receipt, files[1].Receipt
	conforms(t, failing)
	conforms(t, passing)

	digest, err := source.Digest(sampleSource)
	build, unnamed := receipt.ForBuild(digest)
	key := stored(t, "lab.pub", receipt.ReadPublicKey)
	want := receipt.Requirements{Source: build, Rung: "hardware", Signers: []ed25519.PublicKey{key}}
	if err := errors.Join(err, unnamed, passing.Verify(want)); err != nil {
		t.Error(err)
	}
	if _, findings := failing.Verdict(); len(findings) != 4 {
		t.Errorf("the failing receipt has the findings %v", findings)
	}

	w, err := qualification.ParseFile("testdata/v1/workload.toml", sampleSuite)
	if err != nil {
		t.Fatal(err)
	}
	if got, err := w.Expect(qualification.Covering); err != nil || got.Hash != passing.Workloads[0].Hash || !reflect.DeepEqual(got.Rules, passing.Workloads[0].Rules) {
		t.Errorf("the workload is now %+v, with %v", got, err)
	}

	policy := stored(t, "policy.toml", gate.ReadPolicy)
	if d, err := policy.Check(files, gate.Options{Build: []string{digest}}); err != nil || !d.Pass || d.Targets[0].MetBy != "passing.json" || len(d.Targets[0].Misses) != 1 {
		t.Errorf("the gate gave %+v and %v", d, err)
	}
}
