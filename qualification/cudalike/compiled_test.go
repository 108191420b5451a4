package cudalike

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/ingot/ingot/internal/atomicfile"
	"github.com/ingot/ingot/kernel/hal"
)

// A memo has what a vendor's compiler made of each source so far. It is kept
// beside the compiler between runs, which have most of their kernels in common.
type memo[T any] struct {
	known map[string]T
	file  string
}

// recall returns the memo of a device, whose identity covers its compiler, options and target.
func recall[T any](t *testing.T, folder string, d hal.Device) memo[T] {
	m := memo[T]{map[string]T{}, filepath.Join(folder, "compiled-"+hash([]byte(d.Identity()))+".json")}
	if text, err := os.ReadFile(m.file); err == nil {
		check(t, json.Unmarshal(text, &m.known))
	}
	return m
}

func (m memo[T]) save(t *testing.T) {
	check(t, atomicfile.WriteBytes(m.file, must(json.Marshal(m.known))(t)))
}

// fresh returns the sources that m lacks, each once.
func (m memo[T]) fresh(sources []hal.Source) (fresh []hal.Source) {
	seen := map[string]bool{}
	for _, s := range sources {
		key := hash(s.Code)
		if _, ok := m.known[key]; !ok && !seen[key] {
			fresh, seen[key] = append(fresh, s), true
		}
	}
	return fresh
}

func hash(text []byte) string { return fmt.Sprintf("%.12x", sha256.Sum256(text)) }
