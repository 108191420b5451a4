package vulkan

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/kernel"
	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/tensor/driver"
)

// tally compiles testdata/tally.comp as a user would.
func tally(t *testing.T, flags ...string) kernel.Code {
	t.Helper()
	path := filepath.Join(t.TempDir(), "tally.spv")
	flags = append([]string{"--target-env", "vulkan1.2", "-o", path, "testdata/tally.comp"}, flags...)
	if output, err := exec.Command(testenv.Program(t, "glslangValidator"), flags...).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	text, err := os.ReadFile(path)
	ok(t, err)
	return kernel.Code{Format: kernel.SPIRV, Text: text, Entry: "main", Workgroup: [3]int{32, 2}}
}

func TestAUsersOwnSPIRVRunsOrIsRefusedWithTheReason(t *testing.T) {
	r, good := newRig(t, validated(t)), tally(t, "-DSHARED=64")
	x := r.words(1, 100)
	run := func(code kernel.Code, args ...any) error {
		k, err := kernel.FromCode(code)
		ok(t, err)
		return r.launch(k, x, args...)
	}
	changed := func(change func(*kernel.Code)) kernel.Code {
		code := good
		change(&code)
		return code
	}
	amount := []any{uint32(3)}
	for _, c := range []struct {
		code kernel.Code
		args []any
		is   error
		says string
	}{
		{changed(func(c *kernel.Code) { c.Text = c.Text[:len(c.Text)-4] }), amount, driver.ErrFormat, "incomplete"},
		{changed(func(c *kernel.Code) { c.Entry = "tally" }), amount, driver.ErrFormat, `named "tally"`},
		{changed(func(c *kernel.Code) { c.Workgroup = [3]int{64} }), amount, driver.ErrValue, "[32 2 1]"},
		{changed(func(c *kernel.Code) { c.Format, c.Text = kernel.CUDA, []byte("void") }), amount, errors.ErrUnsupported, "not CUDA"},
		{good, nil, driver.ErrValue, "12 bytes of push constants"},
		{tally(t, "-DSHARED=64", "-DDESCRIPTOR"), amount, driver.ErrFormat, "descriptor binding"},
		{tally(t, "-DSHARED=1000000"), amount, errors.ErrUnsupported, "4000000 bytes of shared memory"},
	} {
		if err := run(c.code, c.args...); !errors.Is(err, c.is) {
			t.Errorf("got %v, want %v that says %q", err, c.is, c.says)
		} else {
			says(t, err.Error(), c.says)
		}
	}
	ok(t, run(good, amount...))
	r.wantWord(x, 0, 100+3*64)
}

func TestValidationRefusesAModuleWithAWrongInstruction(t *testing.T) {
	r, code := newRig(t, validated(t)), tally(t, "-DSHARED=64")
	atomicIAdd, atomicFAdd := []byte{234, 0, 7, 0}, []byte{0x93, 0x17, 7, 0}
	code.Text = bytes.Replace(code.Text, atomicIAdd, atomicFAdd, 1)
	k, err := kernel.FromCode(code)
	ok(t, err)
	if err := r.launch(k, r.words(1, 0), uint32(3)); !errors.Is(err, errValidation) {
		t.Errorf("got %v", err)
	}
}

func TestEveryModuleIsDumpedAndValid(t *testing.T) {
	validator, folder := testenv.Program(t, "spirv-val"), filepath.Join(t.TempDir(), "modules")
	r := newRig(t, connect(t, settings{dump: folder}))
	ok(t, r.launch(counter(t), r.words(1, 0), 0, 1))
	paths, _ := filepath.Glob(filepath.Join(folder, "counter-*.spv"))
	if len(paths) != 1 {
		t.Fatalf("the dump has %v", paths)
	}
	if output, err := exec.Command(validator, "--target-env", "vulkan1.2", paths[0]).CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}

func TestAKernelBuildsFromWhatWasSavedAndFromAnotherDevicesData(t *testing.T) {
	d, source := openDevice(t, validated(t)), counter(t).Source()
	rendered, err := d.Render(source.IR, false)
	ok(t, err)
	source.Format, source.Code, source.Entry, source.ArgumentBytes = hal.SPIRV, rendered.Code, rendered.Entry, source.IR.ArgBytes()
	first, saved, err := d.Build(&source, nil)
	ok(t, err)
	first.Free()
	foreign := append([]byte{32, 0, 0, 0, 1, 0, 0, 0}, bytes.Repeat([]byte{0xa5}, 200)...)
	for _, cached := range [][]byte{saved, foreign} {
		k, _, err := d.Build(&source, cached)
		ok(t, err)
		k.Free()
	}
}
