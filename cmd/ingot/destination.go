package main

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ingot/ingot/internal/textfile"
	"github.com/ingot/ingot/onnx"
)

// A destination is a file that a flag says to write. Its path is empty if the flag is not given.
type destination struct{ flag, path string }

func (f *profileFlags) destinations() []destination {
	return []destination{{"--trace", f.tracePath}, {"--pprof", f.pprofPath}}
}

// checkApart refuses a destination that is, by any name, one of the sources or another destination.
func checkApart(destinations []destination, sources []string) error {
	var taken []string
	for _, path := range sources {
		taken = append(append(taken, path), shardsOf(path)...)
	}
	for _, d := range destinations {
		if d.path == "" {
			continue
		}
		for _, other := range taken {
			if sameFile(d.path, other) {
				return wrongCallf("%s is %q, which is an input or another output too; give it a file of its own", d.flag, d.path)
			}
		}
		taken = append(taken, d.path)
	}
	return nil
}

// sameFile also holds for two names of a file that has yet to be made.
func sameFile(a, b string) bool {
	same := func(a, b string) bool {
		first, _ := os.Stat(a)
		second, _ := os.Stat(b)
		return os.SameFile(first, second)
	}
	return same(a, b) || filepath.Base(a) == filepath.Base(b) && same(filepath.Dir(a), filepath.Dir(b))
}

// beside returns the paths of files that the one at path names.
func beside(path string, names ...string) (paths []string) {
	folder, _ := filepath.Split(path)
	for _, name := range names {
		paths = append(paths, folder+filepath.FromSlash(name))
	}
	return paths
}

// shardsOf returns the files that an index of safetensors files lists. Any fault is for its reader to report.
func shardsOf(path string) (shards []string) {
	if !strings.HasSuffix(path, ".json") {
		return nil
	}
	f, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer f.Close()
	var index struct {
		WeightMap map[string]string `json:"weight_map"`
	}
	text, _ := textfile.Read(f)
	textfile.Unmarshal(text, &index)
	for _, name := range index.WeightMap {
		shards = append(shards, beside(path, name)...)
	}
	return shards
}

// checkSourcesSpared refuses an --out or a --trace that names a file which is to be read.
func (q *qualifier) checkSourcesSpared() error {
	written := append(q.profiling.destinations(), destination{"--out", q.out})
	read := slices.Clone(q.model.Inputs)
	for _, word := range q.workloads {
		if _, err := os.Stat(word); err == nil {
			read = append(read, word)
		}
	}
	if q.model.Model != "" {
		info, err := onnx.Inspect(q.model.Model)
		if err != nil {
			return err
		}
		read = append(append(read, q.model.Model), beside(q.model.Model, info.Files...)...)
	}
	for _, d := range written {
		if q.cases != "" && strings.EqualFold(filepath.Ext(d.path), ".safetensors") { // It may be a case.
			read = append(read, d.path)
		}
	}
	return checkApart(written, read)
}

// checkDestination finds a wrong --out or --receipts before the work, which may take an hour, rather than after it.
func (q *qualifier) checkDestination() error {
	switch {
	case q.out == "" && q.folder == "":
		return nil
	case q.out == "":
		if err := os.MkdirAll(q.folder, 0o777); err != nil {
			return wrongCallf("--receipts: %w", err)
		}
		return checkWritable("--receipts", q.folder)
	}
	if info, err := os.Stat(q.out); err == nil && !info.Mode().IsRegular() {
		return wrongCallf("--out: %s is not a plain file; name one, or use --receipts for a folder", q.out)
	}
	if info, err := os.Stat(filepath.Dir(q.out)); err != nil || !info.IsDir() {
		return wrongCallf("--out: there is no folder %s; create it first", filepath.Dir(q.out))
	}
	return checkWritable("--out", filepath.Dir(q.out))
}

func checkWritable(flag, folder string) error {
	probe, err := os.CreateTemp(folder, ".ingot")
	if err != nil {
		return wrongCallf("%s: no file can be made in %s: %w", flag, folder, errors.Unwrap(err))
	}
	return errors.Join(probe.Close(), os.Remove(probe.Name()))
}
