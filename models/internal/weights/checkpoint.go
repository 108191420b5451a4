package weights

import (
	"fmt"
	"slices"

	"github.com/ingot/ingot/models/internal/config"
	"github.com/ingot/ingot/tensor"
)

// A File is a safetensors or GGUF checkpoint.
type File interface {
	Names() []string
	Map(name string) (*tensor.Tensor, error)
}

// A Checkpoint is a file that knows which of its tensors nobody has taken.
type Checkpoint struct {
	file  File
	taken map[string]bool // It has every name.
}

// NewCheckpoint returns file with none of its tensors taken.
func NewCheckpoint(file File) *Checkpoint {
	c := &Checkpoint{file, map[string]bool{}}
	for _, name := range file.Names() {
		c.taken[name] = false
	}
	return c
}

// Has reports whether there is a tensor of that name.
func (c *Checkpoint) Has(name string) bool {
	_, ok := c.taken[name]
	return ok
}

// Take maps the first of the names that the file has.
func (c *Checkpoint) Take(names ...string) (*tensor.Tensor, error) {
	i := slices.IndexFunc(names, c.Has)
	if i < 0 {
		return nil, Mismatch("the checkpoint has no tensor %q", names[0])
	}
	c.taken[names[i]] = true
	return c.file.Map(names[i])
}

// CheckAllTaken refuses a tensor that was left out, unless it matches one of the patterns.
func (c *Checkpoint) CheckAllTaken(spare ...string) error {
	for _, name := range c.file.Names() {
		if !c.taken[name] && !config.Matches(spare, name) {
			return Mismatch("the checkpoint has a tensor %q, for which the config has no place", name)
		}
	}
	return nil
}

// Mismatch returns the error for weights that are not what a config describes.
func Mismatch(format string, args ...any) error {
	return &tensor.Error{Boundary: tensor.ErrFormat, Detail: fmt.Sprintf(format, args...), Next: "check that the config and the weights belong to one model"}
}
