package atomicfile

import (
	"os"
	"strings"
	"sync"
	"time"
)

// A file has these around a random name until it is complete.
const prefix, suffix = ".ingot-", ".tmp"

// patience is how long an incomplete file may go unwritten before its process is taken for dead.
// One that was only suspended then fails its Write, and the old file stays.
const patience = time.Hour

// swept has the time of each folder's last sweep, so that filling a folder does not list it for every file.
var swept struct {
	sync.Mutex
	at map[string]time.Time
}

func due(dir string) bool {
	swept.Lock()
	defer swept.Unlock()
	if time.Since(swept.at[dir]) < patience {
		return false
	}
	if swept.at == nil || len(swept.at) >= 4096 {
		swept.at = map[string]time.Time{}
	}
	swept.at[dir] = time.Now()
	return true
}

// sweep removes the files in dir that Write was filling when its process was killed.
// Dir is empty or ends in a separator.
func sweep(dir string) {
	if !due(dir) {
		return
	}
	entries, _ := os.ReadDir(dir + ".")
	for _, entry := range entries {
		if name := entry.Name(); strings.HasPrefix(name, prefix) && strings.HasSuffix(name, suffix) && entry.Type().IsRegular() {
			if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > patience {
				os.Remove(dir + name)
			}
		}
	}
}
