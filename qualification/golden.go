package qualification

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/safetensors"
)

// Tensors are a model's inputs or outputs, by name.
type Tensors map[string]*tensor.Tensor

// Golden returns a case that holds a whole model to results that were saved
// elsewhere, as from PyTorch, at the workload's tolerance.
//
// In the safetensors file, a tensor called "output.NAME" is what the model must
// return under NAME. All the others are moved to the device and given to it,
// under their own names. A file that is absent skips the case.
func Golden(name string, files fs.FS, path string, model func(*ops.Scope, Tensors) Tensors) Case {
	return Case{Name: name, Run: func(t *Trial) error {
		file, err := safetensors.OpenFS(files, path)
		if errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("%w: %w", ErrSkip, err)
		} else if err != nil {
			return err
		}
		defer file.Close()
		return t.Run(func(s *ops.Scope) error {
			inputs, wanted := Tensors{}, []string{}
			for _, name := range file.Names() {
				if output, is := strings.CutPrefix(name, "output."); is {
					wanted = append(wanted, output)
				} else {
					inputs[name] = s.To(s.Own(file.Load(name)), t.Device)
				}
			}
			if len(wanted) == 0 {
				return fmt.Errorf(`%s has no tensor whose name begins with "output."`, path)
			}
			outputs := model(s, inputs)
			for _, name := range wanted {
				if outputs[name] == nil {
					return fmt.Errorf("the model returned no %q", name)
				}
				if err := t.Compare(outputs[name], s.Own(file.Load("output."+name)), t.Tolerance); err != nil {
					return fmt.Errorf("%s: %w", name, err)
				}
			}
			return nil
		})
	}}
}
