package qualification

import (
	"fmt"
	"runtime"
	"strings"
)

func (r *runner) rerun(workload, name string) string {
	if r.Rerun != nil {
		return r.Rerun(workload, name)
	}
	command := fmt.Sprintf("ingot qualify --device %v --workload %s --match %s", r.device, workload, Quote(name))
	if r.Depth != Covering {
		command += " --full"
	}
	return command
}

// Quote returns word as one argument for this system's shell, for use in [Options.Rerun].
func Quote(word string) string {
	if runtime.GOOS == "windows" {
		return `"` + strings.ReplaceAll(word, `"`, `""`) + `"`
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
