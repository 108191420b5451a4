package rocm

import (
	"errors"
	"io/fs"
	"strings"
	"testing"
)

func TestWhatKeepsAProcessFromTheDriverIsNamed(t *testing.T) {
	const kfd, first, second = "/dev/kfd", "/dev/dri/renderD128", "/dev/dri/renderD129"
	both := []string{first, second}
	for name, c := range map[string]struct {
		refusals      map[string]error
		nodes         []string
		finding, next string
	}{
		"no driver":       {map[string]error{kfd: fs.ErrNotExist}, nil, "there is no /dev/kfd", "modprobe amdgpu"},
		"no permission":   {map[string]error{kfd: fs.ErrPermission}, both, "this user may not open /dev/kfd", "render and video"},
		"a broken driver": {map[string]error{kfd: errors.New("invalid argument")}, both, "invalid argument", "dmesg"},
		"half passed in":  {nil, nil, "there is no render node in /dev/dri", "--device=/dev/dri"},
		"closed nodes":    {map[string]error{first: fs.ErrPermission, second: fs.ErrPermission}, both, "this user may not open " + first, "render and video"},
		"one open node":   {map[string]error{first: fs.ErrPermission}, both, "", ""},
	} {
		finding, next := examineDeviceFiles(func(name string) error { return c.refusals[name] }, c.nodes)
		if finding != c.finding || !strings.Contains(next, c.next) {
			t.Errorf("%s: got %q and %q", name, finding, next)
		}
	}
}
