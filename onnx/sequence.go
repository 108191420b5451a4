package onnx

import (
	"slices"
	"strings"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

// A sequence is a list that the host keeps, so a model runs these itself, and none but ConcatFromSequence launches anything.
var sequences = family{
	"SequenceEmpty":      {since: 11, listing: true, attributes: defaults{"dtype": typeCode(tensor.F32)}},
	"SequenceConstruct":  {since: 11, listing: true, inputs: "inputs..."},
	"SequenceInsert":     {since: 11, listing: true, inputs: aSequence + " tensor #position?"},
	"SequenceErase":      {since: 11, listing: true, inputs: aSequence + " #position?"},
	"SplitToSequence":    {since: 11, listing: true, inputs: "input #split?", attributes: defaults{"axis": 0, "keepdims": true}},
	"SequenceAt":         {since: 11, inputs: aSequence + " #position"},
	"SequenceLength":     {since: 11, inputs: aSequence},
	"ConcatFromSequence": {since: 11, inputs: aSequence, attributes: defaults{"axis": required{0}, "new_axis": false}},
}

// aSequence is the name of any input that is one.
const aSequence = "input_sequence"

// givesSequence reports whether output i is one. Within a Loop's body it may not know.
func (s *step) givesSequence(i int) bool {
	carries := func(input int) bool { return s.input(input) != nil && s.in[input].sequence }
	switch {
	case s.call == nil || s.info.Err != nil:
		return false
	case s.is("Identity"):
		return carries(0)
	case s.is("Loop"):
		return carries(2 + i)
	case s.is("If"):
		return slices.ContainsFunc(s.bodies, func(b *block) bool { return b.out[i].sequence })
	}
	return s.call.operator.listing
}

// checkSequences returns how s's inputs do not fit one of the operators of sequences.
func (f *frame) checkSequences(s *step) error {
	signature := s.call.operator.signature()
	names := namesOf(signature, len(s.in))
	if len(s.in) > len(names) {
		return malformed("there are %d inputs", len(s.in)).Check("export the model again")
	}
	for i, name := range names {
		switch v := f.get(s.input(i)); {
		case name == aSequence && v.items == nil:
			return malformed("input %d is not a sequence", i).Check("give %s", signature)
		case name != aSequence && v.tensor == nil && (v.items != nil || !strings.HasSuffix(name, "?")):
			return malformed("input %d is not a tensor", i).Check("give %s", signature)
		}
	}
	return nil
}

func (f *frame) sequence(s *step) error {
	if err := f.checkSequences(s); err != nil {
		return err
	}
	items, y := f.get(s.input(0)).items, s.out[0]
	switch s.call.node.Op {
	case "SequenceLength":
		n, err := tensor.FromSlice([]int64{int64(len(items))})
		f.set(y, n, true)
		return err
	case "SequenceAt":
		i, err := f.position(s.input(1), len(items), len(items)-1)
		if err != nil {
			return err
		}
		return f.share(y, *items[i])
	case "SequenceErase":
		i, err := f.position(s.input(1), len(items), len(items)-1)
		if err != nil {
			return err
		}
		return f.share(y, value{items: slices.Delete(slices.Clone(items), i, i+1)})
	case "SequenceInsert":
		i, err := f.position(s.input(2), len(items), len(items))
		if err != nil {
			return err
		}
		return f.insert(y, items, i, f.get(s.in[1]))
	case "SplitToSequence":
		return f.splitToSequence(s)
	case "ConcatFromSequence":
		return f.concatFromSequence(s, items)
	}
	given := make([]value, len(s.in))
	for i, v := range s.in {
		given[i] = f.get(v)
	}
	return f.insert(y, nil, 0, given...)
}

// position reads a place among n items, of which last is the highest and the default.
func (f *frame) position(v *symbol, n, last int) (int, error) {
	i, err := f.decide(f.get(v), last)
	switch {
	case err != nil:
		return 0, err
	case i < -n || i > last:
		return 0, malformed("there is no position %d in a sequence of %d", i, n).Check("check the inputs that decide its length")
	case i < 0:
		i += n
	}
	return i, nil
}

// insert makes y the items with more at position i.
func (f *frame) insert(y *symbol, items []*value, i int, more ...value) error {
	joined := append(make([]*value, 0, len(items)+len(more)), items[:i]...)
	for _, v := range more {
		item, err := v.share()
		if err != nil {
			return err
		}
		f.items, joined = append(f.items, &item), append(joined, &item)
	}
	return f.share(y, value{items: append(joined, items[i:]...)})
}

// splitToSequence takes views, wherever the tensor is.
func (f *frame) splitToSequence(s *step) error {
	x, whole, split := f.exec, f.get(s.in[0]), f.get(s.input(1))
	known := whole.known && split.known
	if known {
		x = onHost(&x)
	}
	pieces, err := under(x, func(scope *ops.Scope) list {
		c := *s.call
		c.Scope, c.fixed = scope, []bool{whole.known, split.known}
		c.bind(list{whole.tensor, split.tensor})
		axis, sizes := c.axis(c.int("axis"), c.in[0].Rank()), c.readInts(1)
		switch {
		case c.in[1].Rank() == 1:
			return c.SplitWithSizes(c.in[0], sizes, axis)
		case sizes == nil:
			sizes = []int{1}
		}
		c.require(sizes[0] > 0 && c.in[0].Dim(axis)/sizes[0] <= maxList, "%v cannot be split into pieces of %d", c.in[0].Shape(), sizes[0])
		switch {
		case c.in[0].Dim(axis) == 0:
			return nil
		case c.in[1] == nil && !c.flag("keepdims"):
			return c.Unbind(c.in[0], axis)
		}
		return c.Split(c.in[0], sizes[0], axis)
	})
	if err != nil {
		return err
	}
	defer releaseAll(pieces)
	values := make([]value, len(pieces))
	for i, t := range pieces {
		values[i] = value{tensor: t, known: known}
	}
	return f.insert(s.out[0], nil, 0, values...)
}

func (f *frame) concatFromSequence(s *step, items []*value) (err error) {
	if len(items) == 0 {
		return malformed("the sequence is empty, so the result has no shape").Check("check the inputs that decide its length")
	}
	x, parts := f.exec, make(list, len(items))
	known := !slices.ContainsFunc(items, func(item *value) bool { return !item.known })
	if known {
		x = onHost(&x)
	}
	for i, item := range items {
		if parts[i] = item.tensor; !known {
			if parts[i], err = f.place(item); err != nil {
				return err
			}
		}
	}
	joined, err := under(x, func(scope *ops.Scope) list {
		if s.call.flag("new_axis") {
			return list{scope.Stack(parts, s.call.int("axis"))}
		}
		return list{scope.Concat(parts, s.call.int("axis"))}
	})
	if err == nil {
		f.set(s.out[0], joined[0], known)
	}
	return err
}
