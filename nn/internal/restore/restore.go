// Package restore copies saved tensors over live ones: all of them, or none.
package restore

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ingot/ingot/nn/internal/fail"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
	"github.com/ingot/ingot/tensor/safetensors"
)

// Read returns all of a file's tensors, which belong to s.
func Read(s *ops.Scope, op string, file *safetensors.File) map[string]*tensor.Tensor {
	saved := map[string]*tensor.Tensor{}
	for _, name := range file.Names() {
		t, err := file.Map(name)
		saved[name] = s.Own(t, driver.InOp(op, err))
	}
	return saved
}

// Names returns, for each distinct tensor, all the names that it has. Both lists are sorted.
func Names(tensors map[string]*tensor.Tensor) (groups [][]string) {
	for _, name := range slices.Sorted(maps.Keys(tensors)) {
		t := tensors[name]
		i := slices.IndexFunc(groups, func(names []string) bool {
			other := tensors[names[0]]
			return t.SharesStorage(other) && t.Offset() == other.Offset() && slices.Equal(t.Shape(), other.Shape()) && slices.Equal(t.Strides(), other.Strides())
		})
		if i < 0 {
			i, groups = len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], name)
	}
	return groups
}

// Into copies saved, which is called source in errors, into live. It writes
// nothing unless the two fit together, and once it has begun is not cancelled.
func Into(s *ops.Scope, op string, live, saved map[string]*tensor.Tensor, source string) {
	copies := match(s, op, live, saved, source)
	for i, c := range copies {
		// Writing one tensor must not change what another is to be given.
		if slices.ContainsFunc(copies, func(other pair) bool { return other.to.SharesStorage(c.from) }) {
			copies[i].from = s.Copy(c.from)
		}
	}
	// If memory runs out, it then does so before anything has been written.
	slices.SortStableFunc(copies, func(a, b pair) int { return b.bytes() - a.bytes() })
	fail.NotMidway(s, op, func() {
		for _, c := range copies {
			s.Block(func() *tensor.Tensor {
				s.CopyInto(c.to, s.Transfer(s.Cast(c.from, c.to.DType()), c.to.Device()))
				return nil
			})
		}
	})
}

type pair struct{ to, from *tensor.Tensor }

func (p pair) bytes() int { return p.to.DType().Bytes(p.to.Len()) }

// match finds the saved value of each live tensor, or fails with every reason why it cannot.
func match(s *ops.Scope, op string, live, saved map[string]*tensor.Tensor, source string) (copies []pair) {
	var missing, extra, misshapen, untied []string
	for _, names := range Names(live) {
		to, first := live[names[0]], ""
		if !slices.ContainsFunc(names, func(name string) bool { return saved[name] != nil }) {
			missing = append(missing, strings.Join(names, " or "))
		}
		for _, name := range names {
			switch from := saved[name]; {
			case from == nil:
			case !slices.Equal(from.Shape(), to.Shape()) || !converts(s, op, from, to.DType()):
				misshapen = append(misshapen, fmt.Sprintf("%s is %v %v, not %v %v", name, from.DType(), from.Shape(), to.DType(), to.Shape()))
			case to.Operand().MayRepeat():
				fail.Value(s, op, "give the model a copy of it", "%s is an expanded view, which cannot be written", name)
			case first == "":
				first, copies = name, append(copies, pair{to, from})
			case !same(s, op, from, saved[first]):
				untied = append(untied, first+" and "+name)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(saved)) {
		if live[name] == nil {
			extra = append(extra, fmt.Sprintf("%q", name))
		}
	}
	var faults []string
	add := func(kind string, list []string) {
		if len(list) > 0 {
			faults = append(faults, "\n\t"+kind+": "+strings.Join(list, ", "))
		}
	}
	add("missing", missing)
	add("extra", extra)
	add("misshapen", misshapen)
	add("tied here, but different there", untied)
	if faults != nil {
		fail.On(s, op, driver.Errorf(tensor.ErrFormat, "%s does not fit, and nothing was loaded:%s", source, strings.Join(faults, "")).
			Check("check that it was saved from the same layers, with the same names and sizes"))
	}
	return copies
}

// converts reports whether t can be loaded as another dtype: any float as a float, and integers that fit.
func converts(s *ops.Scope, op string, t *tensor.Tensor, to tensor.DType) bool {
	if from := t.DType(); from == to || !from.IsInteger() || !to.IsInteger() {
		return from == to || from.IsFloat() && to.IsFloat()
	}
	t = s.Transfer(t, tensor.CPU)
	return same(s, op, t, s.CastSaturating(s.CastSaturating(t, to), t.DType()))
}

func same(s *ops.Scope, op string, a, b *tensor.Tensor) bool {
	first, err := a.Bytes()
	fail.On(s, op, err)
	second, err := b.Bytes()
	fail.On(s, op, err)
	return bytes.Equal(first, second)
}
