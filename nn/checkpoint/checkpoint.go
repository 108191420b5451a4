// Package checkpoint saves a training run in one file, from which it resumes as
// if it had never stopped.
//
// The file is safetensors. Each tensor's name starts with that of its part:
//
//	model        PART.NAME for its state dict, a weight tied within it once, and as for a generator for each that it holds
//	optimizer    PART.step, and PART.PARAMETER.step, .exp_avg, .exp_avg_sq or .momentum_buffer
//	generator    PART: U64 [seed, draws]
//	loader       PART: U64 [seed, epoch, offset, examples]
//	*int         PART: I64, 0-d
//	*float64     PART: F64, 0-d
//
// The metadata has the format's version under "ingot.checkpoint", and each
// tensor's CRC-32C under "crc32c.NAME". Every release reads all earlier versions.
package checkpoint

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strconv"

	"github.com/ingot/ingot/nn/internal/fail"
	"github.com/ingot/ingot/nn/internal/restore"
	"github.com/ingot/ingot/nn/internal/runstate"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
	"github.com/ingot/ingot/tensor/safetensors"
)

const (
	version     = 1
	versionKey  = "ingot.checkpoint"
	checksumKey = "crc32c."
)

// Parts are what a run consists of, under names without dots. Each is a model, an
// *optim.Optimizer, a *data.Loader, an *ops.Generator, an *int or a *float64.
//
// Settings, such as an optimizer's rule and schedule, belong to the program and
// are not saved; the place in the schedule is. Nor are gradients, so save after a step.
type Parts map[string]any

// Save writes a checkpoint. Whenever the process ends, path has the old one or the new one.
func Save(s *ops.Scope, path string, parts Parts) {
	const op = "checkpoint.Save"
	s.Block(func() *tensor.Tensor {
		live := runstate.Gather(s, op, parts).Tensors
		tensors, metadata := map[string]*tensor.Tensor{}, map[string]string{versionKey: strconv.Itoa(version)}
		for _, names := range restore.Names(live) {
			// Parts that share a tensor each have it, so that any one can be loaded alone.
			for _, name := range slices.CompactFunc(names, func(a, b string) bool { return runstate.PartOf(a) == runstate.PartOf(b) }) {
				tensors[name], metadata[checksumKey+name] = live[name], checksum(s, op, live[name])
			}
		}
		fail.On(s, op, safetensors.Save(path, tensors, metadata))
		return nil
	})
}

// Load puts the parts back as they were saved, on whichever devices they now
// are. It may be given fewer than the file has, such as the model alone.
//
// If the file is damaged or does not fit them, the error names every fault and
// matches [tensor.ErrFormat], and nothing has changed.
func Load(s *ops.Scope, path string, parts Parts) { load(s, "checkpoint.Load", path, parts) }

// Resume is [Load] if there is a file at path, and reports whether there was.
func Resume(s *ops.Scope, path string, parts Parts) bool {
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return false
	}
	load(s, "checkpoint.Resume", path, parts)
	return true
}

func load(s *ops.Scope, op, path string, parts Parts) {
	s.Block(func() *tensor.Tensor {
		run, saved := runstate.Gather(s, op, parts), read(s, op, path)
		maps.DeleteFunc(saved, func(name string, _ *tensor.Tensor) bool { return parts[runstate.PartOf(name)] == nil })
		run.Check(saved)
		restore.Into(s, op, run.Tensors, saved, path)
		run.Apply()
		return nil
	})
}

// read returns the tensors of a checkpoint that it has found to be whole.
func read(s *ops.Scope, op, path string) map[string]*tensor.Tensor {
	refuse := func(next, format string, args ...any) {
		fail.On(s, op, driver.Errorf(tensor.ErrFormat, "%s: %s", path, fmt.Sprintf(format, args...)).Check("%s", next))
	}
	file, err := safetensors.Open(path)
	fail.On(s, op, err)
	defer file.Close()
	metadata := file.Metadata()
	switch n, err := strconv.Atoi(metadata[versionKey]); {
	case metadata[versionKey] == "":
		refuse("for weights alone, use nn.Load", "it has no %s in its metadata, so it is not a checkpoint", versionKey)
	case err != nil || n < 1:
		refuse("use an earlier checkpoint", "it is damaged: its version is %q", metadata[versionKey])
	case n > version:
		refuse("use a newer release of ingot", "it is in version %d of the format, and this release reads up to %d", n, version)
	}
	saved := restore.Read(s, op, file)
	var damaged []string
	for name, t := range saved {
		if checksum(s, op, t) != metadata[checksumKey+name] {
			damaged = append(damaged, name)
		}
	}
	if slices.Sort(damaged); damaged != nil {
		refuse("copy it again, or use an earlier checkpoint", "it is damaged: the checksum is wrong for %q", damaged)
	}
	return saved
}

func checksum(s *ops.Scope, op string, t *tensor.Tensor) string {
	data, err := t.Bytes()
	fail.On(s, op, err)
	return fmt.Sprintf("%08x", crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)))
}
