package interp_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/ingot/ingot/kernel/interp"
	"github.com/ingot/ingot/kernel/ir"
)

// A stage is a kernel of 64 invocations in subgroups of 16, to be run as two workgroups.
type stage struct {
	*ir.Builder
	out, zeros, fresh ir.Ptr // 128 words each: for results, initialised, and not
	shared            ir.Ptr // 64 words
	local, global     ir.Value
}

func perform(t *testing.T, script func(s stage)) error {
	t.Helper()
	d, b := newDevice(t), ir.NewBuilder("staged", 64)
	b.SetSubgroupSize(16)
	script(stage{b, b.Output("out", ir.U32), b.Output("zeros", ir.U32), b.Output("fresh", ir.U32), b.Shared(ir.U32, 64), b.LocalID(), b.GlobalID()})
	_, err := d.tryGrid(b, [3]uint32{2, 1, 1}, d.alloc(512), d.upload(make([]uint32, 128)), d.alloc(512))
	return err
}

func (s stage) keep(x ir.Value)       { s.out.Store(s.global, x.Bitcast(ir.U32)) }
func (s stage) only(id int, f func()) { s.If(s.global.Eq(id), f) }

// pick returns the planted mistake or its repair.
func pick[T any](wrong bool, mistake, repair T) T {
	if wrong {
		return mistake
	}
	return repair
}

func (s stage) barrierUnless(wrong bool) {
	if !wrong {
		s.Barrier()
	}
}

var mistakes = []struct {
	name   string
	kind   interp.Kind
	script func(s stage, wrong bool)
}{
	{"store one past the end", interp.OutOfBounds, func(s stage, wrong bool) {
		s.out.Store(s.global.Add(pick(wrong, 1, 0)), 1)
	}},
	{"load before the start", interp.OutOfBounds, func(s stage, wrong bool) {
		s.keep(s.zeros.Load(s.global.Convert(ir.I32).Sub(pick(wrong, 1, 0))))
	}},
	{"unsigned index that wrapped", interp.OutOfBounds, func(s stage, wrong bool) {
		s.keep(s.zeros.Offset(1).Load(s.global.Convert(pick(wrong, ir.U32, ir.I32)).Sub(1)))
	}},
	{"index that reaches the next allocation", interp.OutOfBounds, func(s stage, wrong bool) {
		s.out.Offset(s.I64(pick[int64](wrong, 1<<35, 0))).Store(s.global, 1)
	}},
	{"shared overrun", interp.OutOfBounds, func(s stage, wrong bool) {
		s.shared.Offset(pick(wrong, 1, 0)).Store(s.local, 1)
	}},
	{"vector longer than its array", interp.OutOfBounds, func(s stage, wrong bool) {
		s.Shared(ir.U32, pick(wrong, 3, 4)).StoreVec(0, s.U32(1), s.U32(2), s.U32(3), s.U32(4))
	}},
	{"global vector off its boundary", interp.Misaligned, func(s stage, wrong bool) {
		s.keep(s.zeros.LoadVec(s.Lane().Mul(pick(wrong, 2, 4)), 4)[0])
	}},
	{"shared vector off its boundary", interp.Misaligned, func(s stage, wrong bool) {
		s.shared.StoreVec(pick(wrong, 1, 2), s.U32(1), s.U32(2))
	}},
	{"word at an odd byte", interp.Misaligned, func(s stage, wrong bool) {
		s.keep(s.zeros.As(ir.U8).Offset(pick(wrong, 3, 4)).As(ir.U32).Load(0))
	}},
	{"fresh global memory", interp.Uninitialised, func(s stage, wrong bool) {
		s.keep(pick(wrong, s.fresh, s.zeros).Load(s.global))
	}},
	{"word with no byte written", interp.Uninitialised, func(s stage, wrong bool) {
		if !wrong {
			s.fresh.As(ir.U8).Store(s.global.Mul(4).Add(2), 1)
		}
		s.keep(s.fresh.Load(s.global))
	}},
	{"atomic sum that was never zeroed", interp.Uninitialised, func(s stage, wrong bool) {
		pick(wrong, s.fresh, s.zeros).AtomicAdd(0, 1)
	}},
	{"byte set by or without and", interp.Uninitialised, func(s stage, wrong bool) {
		word, shift := s.global.Div(4), s.global.Rem(4).Mul(8)
		if !wrong {
			s.fresh.AtomicAnd(word, s.U32(0xff).Shl(shift).Not())
		}
		s.fresh.AtomicOr(word, s.U32(7).Shl(shift))
	}},
	{"shared memory left by another workgroup", interp.Uninitialised, func(s stage, wrong bool) {
		s.If(s.GroupID(0).Eq(1).Or(!wrong), func() { s.shared.Store(s.local, 1) })
		s.keep(s.shared.Load(s.local))
	}},
	{"variable set on one path", interp.Uninitialised, func(s stage, wrong bool) {
		v := s.Declare(ir.U32)
		s.If(s.global.Ne(5), func() { v.Set(1) })
		s.only(pick(wrong, 69, 5), func() { v.Set(2) })
		s.keep(v.Get())
	}},
	{"missing barrier after a write", interp.Race, func(s stage, wrong bool) {
		s.shared.Store(s.local, s.local)
		s.barrierUnless(wrong)
		s.keep(s.shared.Load(s.local.Xor(1)))
	}},
	{"missing barrier before a broadcast", interp.Race, func(s stage, wrong bool) {
		s.If(s.local.Eq(63), func() { s.shared.Store(0, 1) })
		s.barrierUnless(wrong)
		s.keep(s.shared.Load(0))
	}},
	{"missing barrier after a broadcast", interp.Race, func(s stage, wrong bool) {
		s.shared.Store(s.local, 0)
		s.Barrier()
		s.keep(s.shared.Load(63))
		s.barrierUnless(wrong)
		s.shared.Store(s.local, 1)
	}},
	{"missing barrier over global memory", interp.Race, func(s stage, wrong bool) {
		x := s.zeros.Load(s.global.Xor(32))
		s.barrierUnless(wrong)
		s.zeros.Store(s.global, x.Add(1))
	}},
	{"different values stored to one place", interp.Race, func(s stage, wrong bool) {
		s.shared.Store(0, pick(wrong, s.local, s.U32(1)))
	}},
	{"workgroups store different values", interp.Race, func(s stage, wrong bool) {
		s.out.Store(s.local, pick(wrong, s.global, s.local))
	}},
	{"equal stores and then another", interp.Race, func(s stage, wrong bool) {
		s.shared.Store(0, 1)
		s.barrierUnless(wrong)
		s.only(0, func() { s.shared.Store(0, 2) })
	}},
	{"a barrier does not order a workgroup's write", interp.Race, func(s stage, wrong bool) {
		s.only(pick(wrong, 64, 1), func() { s.zeros.Store(0, 1) })
		s.Barrier()
		s.only(0, func() { s.keep(s.zeros.Load(0)) })
	}},
	{"a barrier does not order a workgroup's read", interp.Race, func(s stage, wrong bool) {
		s.If(s.GroupID(0).Eq(0).Or(wrong), func() { s.keep(s.zeros.Load(s.local)) })
		s.Barrier()
		s.only(0, func() { s.zeros.Store(0, 1) })
	}},
	{"word over a neighbour's byte", interp.Race, func(s stage, wrong bool) {
		bytes := s.zeros.As(ir.U8)
		bytes.Store(s.global, 1)
		s.keep(pick(wrong, s.zeros.Load(s.global.Div(4)), bytes.Load(s.global)))
	}},
	{"plain load beside atomics", interp.Race, func(s stage, wrong bool) {
		s.zeros.AtomicAdd(0, 1)
		s.keep(pick(wrong, s.zeros.Load, s.zeros.AtomicLoad)(0))
	}},
	{"atomics beside the store that zeroes", interp.Race, func(s stage, wrong bool) {
		s.If(s.local.Eq(63), func() { s.shared.Store(0, 0) })
		s.barrierUnless(wrong)
		s.shared.AtomicAdd(0, 1)
	}},
	{"collision that is not declared", interp.Race, func(s stage, wrong bool) {
		pick(wrong, s.out.StoreVec, s.out.StoreColliding)(s.Lane(), s.global)
	}},
	{"barrier under a condition", interp.DivergentBarrier, func(s stage, wrong bool) {
		s.If(s.global.Lt(pick(wrong, 63, 64)), s.Barrier)
	}},
	{"barrier after a return", interp.DivergentBarrier, func(s stage, wrong bool) {
		s.If(s.global.Ge(pick(wrong, 100, 64)), s.Return)
		s.Barrier()
	}},
	{"barrier in a loop of uneven length", interp.DivergentBarrier, func(s stage, wrong bool) {
		s.For(s.local, pick(wrong, 100, 128), 64, func(ir.Value) { s.Barrier() })
	}},
	{"shuffle by part of a subgroup", interp.DivergentSubgroup, func(s stage, wrong bool) {
		s.If(s.local.Lt(pick(wrong, 40, 48)), func() { s.keep(s.local.ShuffleXor(1)) })
	}},
	{"sum by halves of two subgroups", interp.DivergentSubgroup, func(s stage, wrong bool) {
		s.If(s.local.Sub(pick(wrong, 8, 16)).Lt(16), func() { s.keep(s.local.SubgroupAdd()) })
	}},
	{"broadcast from no lane", interp.Undefined, func(s stage, wrong bool) {
		s.keep(s.local.Broadcast(pick(wrong, 16, 15)))
	}},
	{"division by zero", interp.Undefined, func(s stage, wrong bool) {
		divisor := s.local.Xor(9)
		s.If(divisor.Ne(0).Or(wrong), func() { s.keep(s.global.Div(divisor)) })
	}},
	{"quotient that overflows", interp.Undefined, func(s stage, wrong bool) {
		s.keep(s.local.Convert(ir.I32).Add(pick(wrong, -1<<31, 1-1<<31)).Div(-1))
	}},
	{"shift by the width", interp.Undefined, func(s stage, wrong bool) {
		s.keep(s.global.Shl(s.local.Min(pick(wrong, 32, 31))))
	}},
	{"float too large for an integer", interp.Undefined, func(s stage, wrong bool) {
		s.keep(s.local.Convert(ir.F32).Mul(1 << 26).Convert(pick(wrong, ir.I32, ir.U32)))
	}},
}

func TestPlantedMistakesAreCaughtAndTheirRepairsPass(t *testing.T) {
	for _, c := range mistakes {
		t.Run(c.name, func(t *testing.T) {
			err := perform(t, func(s stage) { c.script(s, true) })
			var fault *interp.Fault
			if !errors.As(err, &fault) || fault.Kind != c.kind || !strings.HasPrefix(fault.Source, "fault_test.go:") {
				t.Errorf("got %v, want a %v in this file", err, c.kind)
			}
			if err := perform(t, func(s stage) { c.script(s, false) }); err != nil {
				t.Errorf("after the repair: %v", err)
			}
		})
	}
}

func TestFaultNamesTheInvocationInTheWholeGrid(t *testing.T) {
	d, b := newDevice(t), ir.NewBuilder("overrun", 8)
	b.Output("out", ir.U32).Store(b.GlobalID(), 7)
	k, p := d.compile(b)
	args, err := k.AppendArgs(nil, []uint64{d.alloc(4 * 47)}, [3]uint32{4, 0, 0}, [3]uint32{6, 1, 1})
	d.check(err)
	_, err = p.Run(t.Context(), d.Memory, args, [3]uint32{2, 1, 1})
	for _, want := range []string{"kernel overrun", "store out[", "invocation 7 of workgroup [5 0 0]", "byte 188", "size is 188"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v\nshould mention %q", err, want)
		}
	}
}

func copyKernel(shift int) *ir.Builder {
	b := ir.NewBuilder("copy", 4)
	b.Output("out", ir.U32).Store(b.LocalID(), b.Input("in", ir.U32).Load(b.LocalID().Add(shift)))
	return b
}

func TestBadPointerArgumentsAreCaught(t *testing.T) {
	d := newDevice(t)
	words, freed, recycled := d.upload(make([]uint32, 8)), d.upload(make([]uint32, 8)), d.upload(make([]uint32, 8))
	d.check(d.Free(freed))
	d.check(d.Discard(recycled+12, 4))
	for _, c := range []struct {
		name  string
		in    uint64
		shift int
		want  error
	}{
		{"freed", freed, 0, interp.UseAfterFree},
		{"null", 0, 0, interp.OutOfBounds},
		{"odd", words + 17, 0, interp.OutOfBounds},
		{"misaligned", recycled + 2, 0, interp.Misaligned},
		{"discarded", recycled, 0, interp.Uninitialised},
		{"overlapping the output", words, 1, interp.Race},
		{"in place", words, 0, nil},
		{"beside the output", words, 4, nil},
		{"before its allocation, indexed into it", words - 64, 16, nil},
	} {
		if _, err := d.tryGrid(copyKernel(c.shift), [3]uint32{1, 1, 1}, words, c.in); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", c.name, err, c.want)
		}
	}
}

func TestWriteThroughAReadOnlyPointerIsRefused(t *testing.T) {
	k, _ := newDevice(t).compile(copyKernel(0))
	for id, def := range k.Defs {
		if def.Op == ir.OpParam {
			k.Types[id], k.Params[def.Imm].Type = k.Params[1].Type, k.Params[1].Type
		}
	}
	if _, err := interp.Compile(k); err == nil || !strings.Contains(err.Error(), "read-only") {
		t.Errorf("got %v", err)
	}
}

func TestEndlessWorkEndsWithTheContext(t *testing.T) {
	spin := ir.NewBuilder("spin", 4)
	spin.Loop(func() {})
	for _, b := range []*ir.Builder{spin, ir.NewBuilder("idle", 1)} {
		d := newDevice(t)
		_, p := d.compile(b)
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
		defer cancel()
		if _, err := p.Run(ctx, d.Memory, nil, [3]uint32{1 << 31, 1 << 31, 1}); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
	}
}

func TestBadLaunchesAreErrors(t *testing.T) {
	d := newDevice(t)
	_, p := d.compile(copyKernel(0))
	_, short := p.Run(t.Context(), d.Memory, make([]byte, 8), [3]uint32{1, 1, 1})
	_, noMemory := p.Run(t.Context(), nil, make([]byte, 16), [3]uint32{1, 1, 1})
	_, noKernel := interp.Compile(nil)
	if short == nil || noMemory == nil || noKernel == nil {
		t.Errorf("got %v; %v; %v", short, noMemory, noKernel)
	}
}
