package onnx

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/ingot/ingot/graph"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

// affine is y = relu(x·w + b), flattened by way of its shape.
const affine = `in x f32[N 2]; w := f32[2 2] 1 2 3 4; b := f32[2] 0 -9; zero := i64[1] 0; two := i64[1] 2
	p = MatMul x w; q = Add p b; r = Relu q
	size = Shape r; rows = Gather size zero; n = Mul rows two; y = Reshape r n; out y`

func TestShapeArithmeticIsNoPartOfARun(t *testing.T) {
	m := mustLoad(t, fileOf(graphOf(t, affine)), Options{})
	expect(t, m, "f32[1 2] 1 1", "f32[2] 4 0")
	expect(t, m, "f32[2 2] 1 2 0 3", "f32[4] 7 1 9 3")
	expect(t, m, "f32[1 2] 2 2", "f32[2] 8 3")
	if got := launches(m); got != "Matmul" || len(m.Plans()) != 2 {
		t.Errorf("there are %d plans, and the last launches %s", len(m.Plans()), got)
	}
}

func TestManyGoroutinesRunOneModelAtManyShapes(t *testing.T) {
	m := mustLoad(t, fileOf(graphOf(t, affine)), Options{Shapes: 2})
	var group sync.WaitGroup
	for g := range 8 {
		group.Go(func() {
			for i := range 20 {
				err := ops.Run(t.Context(), func(s *ops.Scope) error {
					rows := 1 + (g+i)%3
					y, err := tensor.ToSlice[float32](m.Run(s, inputsFor(m, list{s.Full(tensor.CPU, tensor.F32, g, rows, 2)}))["y"])
					if err == nil && (len(y) != 2*rows || y[2*rows-2] != float32(4*g)) {
						err = fmt.Errorf("got %v for %d rows of %d", y, rows, g)
					}
					return err
				})
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
	group.Wait()
}

func TestAWrongInputIsNamed(t *testing.T) {
	m := mustLoad(t, fileOf(graphOf(t, "in a f32[N 2]; in b f32[N 2]; y = Add a b; out y")), Options{})
	inScope(t, func(s *ops.Scope) {
		x := parse(s, "f32[2 2] 1 2 3 4; f32[3 2] 1 2 3 4 5 6; f32[2 1] 1 2; f32[2] 1 2; i32[1 2] 1 2")
		for _, c := range []struct {
			inputs   map[string]*tensor.Tensor
			boundary error
			want     string
		}{
			{map[string]*tensor.Tensor{"a": x[0], "c": x[0]}, tensor.ErrValue, `no input named "c"; it takes a f32[N 2], b f32[N 2]`},
			{map[string]*tensor.Tensor{"a": x[0]}, tensor.ErrValue, `"b" is missing`},
			{inputsFor(m, list{x[0], x[1]}), tensor.ErrShape, `"N" is 2 in the input "a" and 3 in "b"`},
			{inputsFor(m, list{x[0], x[2]}), tensor.ErrShape, `"b" is [2 1], and the model takes b f32[N 2]`},
			{inputsFor(m, list{x[3], x[0]}), tensor.ErrShape, `"a" is [2]`},
			{inputsFor(m, list{x[4], x[0]}), tensor.ErrDType, `"a" is i32`},
		} {
			err := ops.Run(t.Context(), func(s *ops.Scope) error { m.Run(s, c.inputs); return nil })
			if !errors.Is(err, c.boundary) || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		}
	})
}

func TestAFailureNamesItsNode(t *testing.T) {
	m := mustLoad(t, fileOf(graphOf(t, "in x f32[N]; w := f32[2] 1 2; sum = Add x w; out sum")), Options{})
	run := func() error {
		return ops.Run(t.Context(), func(s *ops.Scope) error { m.Run(s, inputsFor(m, parse(s, "f32[3] 1 2 3"))); return nil })
	}
	if err := run(); !errors.Is(err, tensor.ErrShape) || !strings.Contains(err.Error(), `node "sum" (Add, opset 17)`) {
		t.Error(err)
	}
	expect(t, m, "f32[2] 1 1", "f32[2] 2 3")
	if m.Release(); !errors.Is(run(), tensor.ErrReleased) {
		t.Errorf("after Release: %v", run())
	}
}

func TestWritingAnOutputChangesNoWeightAndNoInput(t *testing.T) {
	for _, eager := range []bool{false, true} {
		m := mustLoad(t, fileOf(graphOf(t, "in x f32[2]; w := f32[2] 1 2; y = Identity x; v = Transpose w; n = Shape x; out y v n")), Options{Eager: eager})
		inScope(t, func(s *ops.Scope) {
			x := parse(s, "f32[2] 5 6")
			for _, y := range m.Run(s, inputsFor(m, x)) {
				s.FillInPlace(y, 0)
			}
			if got, _ := tensor.ToSlice[float32](x[0]); got[0] != 5 {
				t.Errorf("the input became %v", got)
			}
		})
		expect(t, m, "f32[2] 5 6", "f32[2] 5 6; f32[2] 1 2; i64[1] 2")
	}
}

func TestWritingAnOutputChangesNoOther(t *testing.T) {
	m := mustLoad(t, fileOf(graphOf(t, "in x f32[2]; zero := i64[] 0; all = Neg x; first = Gather all zero; out all first")), Options{})
	inScope(t, func(s *ops.Scope) {
		y := m.Run(s, inputsFor(m, parse(s, "f32[2] 5 6")))
		s.FillInPlace(y["first"], 0)
		if got, _ := tensor.ToSlice[float32](y["all"]); fmt.Sprint(got) != "[-5 -6]" {
			t.Errorf("the other became %v", got)
		}
	})
}

// This is how the TorchScript exporter writes a loop that appends to a list.
func TestALoopGathersASequenceWhoseLengthFollowsAShape(t *testing.T) {
	body := graphOf(t, `in i i64[]; in go bool[]; in so f32[]; row = SequenceAt rows i; k = Cast i to=1; scaled = Mul row k
		more = SequenceInsert so scaled; next = Identity more; out go next`)
	file := fileOf(graphOf(t, `in x f32[N 2]; w := f32[2] 7 8; rows = SplitToSequence x keepdims=0; n = SequenceLength rows
		start = SequenceConstruct w; all = Loop n - start body=@0; y = ConcatFromSequence all axis=0 new_axis=1; out y`, body))
	before := tensor.CPU.Stats().InUse
	for eager, plans := range map[bool]int{false: 3, true: 0} {
		m := mustLoad(t, file, Options{Eager: eager})
		expect(t, m, "f32[2 2] 1 2 3 4", "f32[3 2] 7 8 0 0 3 4")
		expect(t, m, "f32[3 2] 1 2 3 4 5 6", "f32[4 2] 7 8 0 0 3 4 10 12")
		expect(t, m, "f32[2 2] 0 0 9 9", "f32[3 2] 7 8 0 0 9 9")
		expect(t, m, "f32[0 2]", "f32[1 2] 7 8")
		if len(m.Plans()) != plans {
			t.Errorf("there are %d plans", len(m.Plans()))
		}
		for _, n := range m.Info().Nodes {
			if isTensor := n.Name == "n" || n.Name == "y"; isTensor != (len(n.Outputs) == 1) {
				t.Errorf("%v offers the outputs %q", n, n.Outputs)
			}
		}
		m.Release()
	}
	if after := tensor.CPU.Stats().InUse; after > before {
		t.Errorf("%d bytes are in use, and before %d", after, before)
	}
}

func TestAMisusedSequenceIsAnError(t *testing.T) {
	for text, want := range map[string]string{
		"y = SequenceAt s two":                             "no position 2 in a sequence of 2",
		"e = SequenceErase none; y = SequenceLength e":     "in a sequence of 0",
		"y = ConcatFromSequence none axis=0":               "is empty",
		"y = SequenceAt x two":                             "input 0 is not a sequence",
		"y = SequenceAt s":                                 "input 1 is not a tensor",
		"y = SequenceLength s s":                           "2 inputs",
		"e = SequenceInsert s s; y = SequenceLength e":     "input 1 is not a tensor",
		"e = SplitToSequence x zero; y = SequenceLength e": "pieces of 0",
		"y = Clip x s":                                     "where a tensor belongs",
	} {
		m := mustLoad(t, fileOf(graphOf(t, "in x f32[2]; zero := i64[] 0; two := i64[] 2; s = SplitToSequence x; none = SequenceEmpty; out y;"+text)), Options{})
		err := ops.Run(t.Context(), func(s *ops.Scope) error { m.Run(s, inputsFor(m, parse(s, "f32[2] 1 2"))); return nil })
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestABranchOnAShapeIsTracedAndOneOnElementsIsNot(t *testing.T) {
	bodies := []string{graphOf(t, "a = Neg x; out a"), graphOf(t, "ten := f32[] 10; a = Mul x ten; out a")}
	const choose = "; c = Greater n limit; y = If c then_branch=@0 else_branch=@1; out y"
	for text, plans := range map[string]int{"in x f32[N]; limit := i64[] 1; n = Size x": 2, "in x f32[N]; limit := f32[] 1; n = ReduceSum x": 0} {
		m := mustLoad(t, fileOf(graphOf(t, text+choose, bodies...)), Options{})
		expect(t, m, "f32[1] 1", "f32[1] 10")
		expect(t, m, "f32[2] 1 2", "f32[2] -1 -2")
		if len(m.Plans()) != plans {
			t.Errorf("%s: there are %d plans", text, len(m.Plans()))
		}
	}
}

func TestAShapeMayFollowFromElements(t *testing.T) {
	m := mustLoad(t, fileOf(graphOf(t, "in x f32[N]; in to i64[2]; y = Reshape x to; where = NonZero x; n = Size where; out y n")), Options{})
	expect(t, m, "f32[2] 1 2; i64[2] 1 2", "f32[1 2] 1 2; i64[] 2")
	expect(t, m, "f32[2] 0 2; i64[2] 2 1", "f32[2 1] 0 2; i64[] 1")
}

func TestALoopCarriesStacksAndCanBeCancelled(t *testing.T) {
	body := graphOf(t, "in i i64[]; in go bool[]; in v f32[]; next = Add v x; more = Less next limit; out more next v")
	const start = "in x f32[]; limit := f32[] 5; yes := bool[] 1; four := i64[] 4;"
	counted := mustLoad(t, fileOf(graphOf(t, start+"last all = Loop four - x body=@0; out last all", body)), Options{})
	expect(t, counted, "f32[] 2", "f32[] 10; f32[4] 2 4 6 8")
	if len(counted.Plans()) != 1 {
		t.Error("a loop with a known count was not traced")
	}
	while := mustLoad(t, fileOf(graphOf(t, start+"last = Loop - yes x body=@0; out last", body)), Options{})
	expect(t, while, "f32[] 2", "f32[] 6")

	ctx, cancel := context.WithCancel(t.Context())
	err := ops.Run(ctx, func(s *ops.Scope) error {
		inputs := inputsFor(while, parse(s, "f32[] 0"))
		go cancel()
		while.Run(s, inputs)
		return nil
	})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("a loop without end gave %v", err)
	}
}

func TestARegisteredOperatorGetsItsNodeAndIsFused(t *testing.T) {
	scale := func(s *ops.Scope, n Node, in ...*tensor.Tensor) list {
		return list{s.MulScalar(in[0], n.Attributes["by"].(float64)*float64(n.Opset))}
	}
	none := func(*ops.Scope, Node, ...*tensor.Tensor) list { return nil }
	file := fileOf(graphOf(t, "in x f32[2]; a = my::Scale x by=0.5; y = Relu a; out y"))
	m := mustLoad(t, file, Options{Operators: map[string]Operator{"my::Scale": scale}})
	if expect(t, m, "f32[2] 4 -4", "f32[2] 2 0"); launches(m) != "Map" {
		t.Errorf("it launches %s", launches(m))
	}
	m = mustLoad(t, file, Options{Operators: map[string]Operator{"my::Scale": scale, "Relu": none}})
	err := ops.Run(t.Context(), func(s *ops.Scope) error { m.Run(s, inputsFor(m, parse(s, "f32[2] 1 2"))); return nil })
	if err == nil || !strings.Contains(err.Error(), "(Relu, opset 17): the registered operator returned 0") {
		t.Error(err)
	}
}

func TestAFunctionIsInlinedWithItsAttributes(t *testing.T) {
	leak := proto(25, proto(1, "Leak", 10, "my", 4, "a", 4, "top", 5, "c", 11, proto(1, "slope", 20, 1, 2, float32(0.25)),
		7, nodeOf("b = LeakyRelu a alpha=$slope", nil), 7, nodeOf("c = Clip b - top", nil)))
	m := mustLoad(t, fileOf(graphOf(t, "in x f32[2]; top := f32[] 3; b = my::Leak x slope=0.5; y = my::Leak b top; out b y"))+leak, Options{})
	expect(t, m, "f32[2] -8 8", "f32[2] -4 8; f32[2] -1 3")
}

func TestAnyValueCanBeAnOutputAndWhatItDoesNotNeedIsLeftOut(t *testing.T) {
	file := fileOf(graphOf(t, affine+"; z = my::Unknown y; out z"))
	expect(t, mustLoad(t, file, Options{Outputs: []string{"q", "n"}}), "f32[1 2] 1 1", "f32[1 2] 4 -3; i64[1] 2")
	if _, err := loadFile(t, file, Options{Outputs: []string{"absent"}}); err == nil || !strings.Contains(err.Error(), `"absent"`) {
		t.Error(err)
	}
}

func TestAModelIsPartOfAFunctionThatIsTraced(t *testing.T) {
	m := mustLoad(t, fileOf(graphOf(t, affine)), Options{})
	inScope(t, func(s *ops.Scope) {
		x := parse(s, "f32[1 2] 0 0; f32[1 2] 1 2")
		k := graph.Trace(s, func(s *ops.Scope, in ...*tensor.Tensor) list { return list{s.Neg(m.Run(s, inputsFor(m, in))["y"])} }, x[0])
		defer k.Release()
		if got, _ := tensor.ToSlice[float32](k.Run(s, x[1])[0]); fmt.Sprint(got) != "[-7 -1]" {
			t.Errorf("got %v", got)
		}
	})
}
