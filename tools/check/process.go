package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
)

const gib = 1 << 30

type process struct {
	id, parent int
	resident   int64 // bytes
	name       string
}

func (p process) kill() {
	if handle, err := os.FindProcess(p.id); err == nil {
		handle.Kill()
		handle.Release()
	}
}

// family returns a process and its descendants, parents first.
func family(id int) (found []process) {
	all, _ := processes() // the run reports once, at its start, if there is no list
	for _, p := range all {
		if p.id == id {
			found = append(found, p)
		}
	}
	for i := 0; i < len(found); i++ {
		for _, p := range all {
			if p.parent == found[i].id {
				found = append(found, p)
			}
		}
	}
	return found
}

// processes prefers /proc, since small Linux images have no ps.
func processes() ([]process, error) {
	if runtime.GOOS == "linux" {
		return processesFromProc()
	}
	return processesFromPS()
}

func processesFromProc() (all []process, err error) {
	entries, _ := os.ReadDir("/proc") // A glob would list each process's folder too.
	for _, entry := range entries {
		if number(entry.Name()) == 0 {
			continue
		}
		// The line is "id (name) state parent ...", with resident pages as its 24th field.
		text, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
		id, rest, _ := strings.Cut(string(text), " (")
		end := strings.LastIndex(rest, ") ")
		if end < 0 {
			continue // it has just ended
		}
		if fields := strings.Fields(rest[end+2:]); len(fields) > 21 {
			all = append(all, process{number(id), number(fields[1]), int64(number(fields[21])) * int64(os.Getpagesize()), rest[:end]})
		}
	}
	if all == nil {
		return nil, fmt.Errorf("/proc lists no process")
	}
	return all, nil
}

func processesFromPS() (all []process, err error) {
	text, err := exec.Command("ps", "-A", "-o", "pid=", "-o", "ppid=", "-o", "rss=", "-o", "comm=").Output()
	if err != nil {
		return nil, fmt.Errorf("ps: %w", err)
	}
	for line := range strings.Lines(string(text)) {
		if f := strings.Fields(line); len(f) > 3 {
			all = append(all, process{number(f[0]), number(f[1]), int64(number(f[2])) << 10, filepath.Base(f[len(f)-1])})
		}
	}
	return all, nil
}

func number(text string) int {
	n, _ := strconv.Atoi(strings.TrimSpace(text))
	return n
}

// defaultMemory returns the memory bound in GiB: three quarters of the machine's, at most 16.
func defaultMemory() float64 {
	const most = 16
	var installed float64
	if text, err := os.ReadFile("/proc/meminfo"); err == nil {
		fmt.Sscanf(string(text), "MemTotal: %f", &installed)
		installed *= 1024
	} else if text, err := exec.Command("sysctl", "-n", "hw.memsize").Output(); err == nil {
		installed = float64(number(string(text)))
	}
	if installed == 0 {
		return most
	}
	return min(installed/gib*3/4, most)
}
