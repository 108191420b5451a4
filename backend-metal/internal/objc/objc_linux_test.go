package objc

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ingot/ingot/internal/dynlib"
	"github.com/ingot/ingot/internal/testenv"
)

// load builds testdata/runtime.c. For structs of three words, macOS and Linux have
// the same calling conventions, so with $CC and an emulator this tests arm64's too.
func load(t *testing.T) *Runtime {
	path := filepath.Join(t.TempDir(), "runtime.so")
	compiler := testenv.Program(t, cmp.Or(os.Getenv("CC"), "gcc"))
	if output, err := exec.Command(compiler, "-shared", "-fPIC", "-Wl,-Bsymbolic", "-o", path, "testdata/runtime.c").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	library, err := dynlib.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	r, err := Load(library)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestSizesArePassedAndReturnedAsCDoesIt(t *testing.T) {
	var table struct {
		Any struct {
			Keep   TakesSizes  `objc:"keep"`
			First  ReturnsSize `objc:"0"`
			Second ReturnsSize `objc:"1"`
		} `objc:"Any"`
	}
	r := load(t)
	if err := r.Bind(&table); err != nil {
		t.Fatal(err)
	}
	pool := r.NewPool()
	defer pool.Drain()
	const receiver = 77
	want := [2]Size{{1, 2, 3}, {4 << 40, 5, 6}}
	sent := want
	table.Any.Keep.Send(&pool, receiver, &sent)
	if got := [2]Size{table.Any.First.Send(receiver), table.Any.Second.Send(receiver)}; got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAMissingClassIsNamed(t *testing.T) {
	var table struct {
		Absent struct{ Class ID } `objc:"NSAbsent"`
	}
	if err := load(t).Bind(&table); err == nil || !strings.Contains(err.Error(), "NSAbsent") {
		t.Errorf("got %v", err)
	}
}
