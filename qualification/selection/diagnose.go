package selection

import (
	"context"
	"errors"
	"os"
	"regexp"
	"runtime"
	"strings"
	"time"

	"github.com/ingot/ingot/qualification/internal/scrub"
	"github.com/ingot/ingot/qualification/internal/switches"
	"github.com/ingot/ingot/qualification/receipt"
	"github.com/ingot/ingot/qualification/source"
)

// A Diagnosis is what a bug report needs to say of a machine. It has no host or
// user name, folder, card's identity or secret from the environment.
type Diagnosis struct {
	Version  int               `json:"version"` // Of this format: 1. It rises only if a field changes its meaning.
	Time     time.Time         `json:"time"`
	OS       string            `json:"os"`
	Arch     string            `json:"arch"`
	Kernel   map[string]string `json:"kernel,omitempty"` // Versions of Linux and its GPU modules.
	Build    receipt.Source    `json:"build"`
	Switches map[string]string `json:"switches"`
	// Memory is what Linux has to spare. Each device's own is in the selection.
	Memory    map[string]string `json:"memory,omitempty"`
	Selection *Report           `json:"selection"`
}

// Diagnose makes a choice afresh, and returns all that it learned. That no device will do is no error.
func Diagnose(ctx context.Context, o Options) (*Diagnosis, error) {
	o.Refresh = true
	_, r, err := Choose(ctx, o)
	if err != nil && !errors.Is(err, ErrNoDevice) {
		return nil, err
	}
	d := &Diagnosis{
		Version: 1, Time: time.Now().UTC().Truncate(time.Second), OS: runtime.GOOS, Arch: runtime.GOARCH,
		Kernel: kernelVersions(), Memory: spareMemory(), Selection: r,
	}
	if d.Build, err = source.Describe(nil); err != nil {
		return nil, err
	}
	if d.Switches, err = switches.Record(); err != nil {
		return nil, err
	}
	for name, version := range d.Kernel { // A kernel built at home may be named for its maker.
		d.Kernel[name] = scrub.Text(version)
	}
	texts := []*string{&r.CacheError}
	for i := range r.Candidates {
		c := &r.Candidates[i]
		texts = append(texts, &c.Driver, &c.Reason, &c.Log)
	}
	for i := range r.Backends {
		texts = append(texts, &r.Backends[i].Reason, &r.Backends[i].Log)
	}
	for _, text := range texts {
		*text = scrub.Text(*text)
	}
	return d, nil
}

func spareMemory() map[string]string {
	memory := map[string]string{}
	text, _ := os.ReadFile("/proc/meminfo")
	for _, match := range regexp.MustCompile(`(?m)^(MemAvailable|SwapFree):\s*(.*)$`).FindAllStringSubmatch(string(text), -1) {
		memory[match[1]] = match[2]
	}
	if limit, err := os.ReadFile("/sys/fs/cgroup/memory.max"); err == nil {
		memory["cgroup memory.max"] = strings.TrimSpace(string(limit))
	}
	return memory
}
