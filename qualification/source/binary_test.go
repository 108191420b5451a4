package source

import (
	"runtime/debug"
	"testing"

	"github.com/ingot/ingot/qualification/receipt"
)

func TestABinaryIsBoundOnlyIfItsSourceCanBeIdentified(t *testing.T) {
	built := func(modified string) *debug.BuildInfo {
		return &debug.BuildInfo{Settings: []debug.BuildSetting{{Key: "vcs.revision", Value: "abc"}, {Key: "vcs.modified", Value: modified}}}
	}
	for _, c := range []struct {
		name   string
		build  *debug.BuildInfo
		digest string
		bound  bool
	}{
		{"nothing", nil, "", false},
		{"a clean commit", built("false"), "", true},
		{"a changed commit", built("true"), "", false},
		{"a changed commit and a digest", built("true"), "sha256:00", true},
		{"a published module", &debug.BuildInfo{Main: debug.Module{Path: "example.com/a", Sum: "h1:00"}}, "", true},
		{"a digest", nil, "sha256:00", true},
	} {
		if s := describe(c.build, c.digest); s.Bound != c.bound {
			t.Errorf("with %s: got %+v, want Bound to be %t", c.name, s, c.bound)
		}
	}
}

func TestAReplacedModuleHasTheVersionThatWasBuilt(t *testing.T) {
	build := &debug.BuildInfo{Deps: []*debug.Module{{Path: "example.com/a", Version: "v1.0.0", Replace: &debug.Module{Path: "/home/someone/a", Version: "(devel)"}}}}
	for target, want := range map[string]string{"/home/someone/a": receipt.Outside, "../a": receipt.Outside, "./a": "(devel)"} {
		build.Deps[0].Replace.Path = target
		if got := describe(build, "").Modules; len(got) != 1 || got["example.com/a"] != want {
			t.Errorf("replaced by %s: got %v, want %s", target, got, want)
		}
	}
}
