package standin

import (
	"embed"
	"os"
	"path/filepath"
	"testing"

	"github.com/ingot/ingot/internal/dynlib"
	"github.com/ingot/ingot/internal/testenv"
)

//go:embed nccl
var ncclSources embed.FS

// Collectives is a stand-in for NCCL or RCCL. Its ranks are processes
// of one machine, which leave their messages in the temporary folder.
type Collectives struct {
	Path   string
	Driver *Library // That of the devices which it works on.

	control struct {
		Communicators dynlib.Func `c:"standin_communicators"`
		BreakLink     dynlib.Func `c:"standin_break_link"`
		CutOff        dynlib.Func `c:"standin_cut_off"`
		Stuck         dynlib.Func `c:"standin_stuck"`
	}
}

// NCCL returns the stand-in for it, on that of [CUDA]. It is built against the header that scripts/install/python-nccl locates.
func NCCL(t testing.TB) *Collectives { return collectivesOn(t, CUDA(t)) }

// RCCL is [NCCL] on the stand-in of [ROCm]. It too is built against NVIDIA's header, whose declarations RCCL shares.
func RCCL(t testing.TB) *Collectives { return collectivesOn(t, ROCm(t), "-DSTANDIN_RCCL") }

func collectivesOn(t testing.TB, driver *Library, flags ...string) *Collectives {
	t.Helper()
	flags = append(flags, "-std=c++17", "-Wall", "-shared", "-fPIC", "-fvisibility=hidden", "-Wl,-z,defs", "-x", "none", driver.Path,
		"-isystem", filepath.Join(testenv.Variable(t, "INGOT_TEST_NCCL", "NCCL's header"), "include"),
		"-isystem", filepath.Join(testenv.Variable(t, "INGOT_TEST_CUDA12", "the headers of CUDA 12"), "include"))
	check := func(err error) {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
	}
	sources := files{}
	check(sources.add(ncclSources))
	c := &Collectives{Path: filepath.Join(filepath.Dir(driver.Path), "nccl-"+sources.hash(flags...)+".so"), Driver: driver}
	if _, err := os.Stat(c.Path); err != nil {
		check(sources.compile(c.Path, flags))
	}
	library, err := dynlib.Open(c.Path)
	check(err)
	check(dynlib.Bind(&c.control, "", library.Lookup))
	return c
}

// Communicators returns how many have been made and not freed.
func (c *Collectives) Communicators() int { return int(c.control.Communicators.Call()) }

// BreakLink gives every communicator of the process an asynchronous error, for good.
func (c *Collectives) BreakLink() { c.control.BreakLink.Call() }

// CutOff makes the process wait for ever when it joins a communicator, and returns a function that reports whether it does so now.
func (c *Collectives) CutOff() (stuck func() bool) {
	c.control.CutOff.Call()
	return func() bool { return c.control.Stuck.Call() != 0 }
}
