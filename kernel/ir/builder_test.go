package ir_test

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/ingot/ingot/kernel/ir"
)

func build(t *testing.T, b *ir.Builder) *ir.Kernel {
	t.Helper()
	k, err := b.Build()
	if err != nil {
		t.Fatal(err)
	}
	return k
}

func count(k *ir.Kernel, op ir.Op) (n int) {
	for s := range k.All() {
		if s.Op == op {
			n++
		}
	}
	return n
}

func TestMisuseIsAnErrorWithItsSourceLine(t *testing.T) {
	var (
		b   *ir.Builder
		out ir.Ptr
		id  ir.Value
	)
	for want, misuse := range map[string]func(){
		"use Convert":           func() { id.Add(b.F32(1)) },
		"-1 (a Go int)":         func() { id.Add(-1) },
		"4294967296 (a Go int)": func() { id.Add(1 << 32) },
		"0.5 (a Go float64)":    func() { id.Mul(0.5) },
		"a Go string":           func() { id.Add("1") },
		"needs a float":         func() { id.Sqrt() },
		"of one size":           func() { id.Bitcast(ir.F64) },
		"needs a bool":          func() { b.If(id, func() {}) },
		"cannot tell the type":  func() { id.Eq(0).Select(1, 2) },
		"read-only":             func() { b.Input("in", ir.U32).As(ir.U8).Offset(1).Store(0, 1) },
		"element's type":        func() { out.Store(0, b.F32(1)) },
		"integer index":         func() { out.Load(b.F32(1)) },
		"not 3":                 func() { _ = out.LoadVec(0, 3)[2] },
		"i32 or u32 memory":     func() { out.As(ir.U8).AtomicAdd(0, 1) },
		"a global pointer":      func() { b.Shared(ir.U32, 4).As(ir.F32) },
		"0 × u32":               func() { b.Shared(ir.U32, 0) },
		"U8 for booleans":       func() { b.Input("mask", ir.Bool) },
		"outside any loop":      func() { b.Break() },
		"positive step":         func() { b.For(b.I32(8), 0, -1, func(ir.Value) {}) },
		"nil body":              func() { b.Loop(nil) },
		"axes 0, 1 and 2":       func() { b.GroupID(3) },
		"call SetSubgroupSize":  func() { id.SubgroupAdd() },
		"divides the workgroup": func() { b.SetSubgroupSize(64) },
		"outside a subgroup":    func() { b.SetSubgroupSize(8); id.ShuffleXor(8) },
		"where a u32 is wanted": func() { b.Var(id).Set(b.I32(1)) },
		"zero Value":            func() { out.Store(0, ir.Value{}.Add(1).Neg()) },
		"Var or Ptr":            func() { ir.Var{}.Set(id) },
		"assign it before use":  func() { ir.Ptr{}.Store(id, 1) },
		"between builders":      func() { id.Add(ir.NewBuilder("other", 1).U32(1)) },
		"inside an If":          func() { b.Loop(func() { _, _ = b.Build() }) },
		"my own reason":         func() { b.Fail(errors.New("my own reason")) },
		"carry it out in a Var": func() {
			var x ir.Value
			b.If(id.Eq(0), func() { x = out.Load(0).Add(1) })
			out.Store(0, x)
		},
		"result of for": func() {
			var last ir.Value
			b.For(0, 4, 1, func(i ir.Value) { last = i })
			out.Store(0, last)
		},
	} {
		b = ir.NewBuilder("misused", 32)
		out, id = b.Output("out", ir.U32), b.LocalID()
		misuse()
		if _, err := b.Build(); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "builder_test.go:") {
			t.Errorf("got %v, want %q and a line of this file", err, want)
		}
	}
}

func TestBadNamesAndSizesAreErrors(t *testing.T) {
	badArg := ir.NewBuilder("k", 1)
	badArg.Arg("n; x", ir.U32)
	for i, b := range []*ir.Builder{
		ir.NewBuilder("", 1), ir.NewBuilder("2d", 1), ir.NewBuilder("k", 0), ir.NewBuilder("k", 1025),
		badArg, new(ir.Builder), ir.Value{}.Builder(),
	} {
		if _, err := b.Build(); err == nil {
			t.Errorf("case %d was built", i)
		}
	}
}

// A monkey calls every exported method of the builder and of what that returns, with whatever is at hand.
type monkey struct {
	*rand.Rand
	things []any
}

func (m *monkey) call() {
	receiver := reflect.ValueOf(m.things[m.IntN(len(m.things))*m.IntN(2)])
	if receiver.NumMethod() == 0 {
		return
	}
	method := receiver.Method(m.IntN(receiver.NumMethod()))
	args := make([]reflect.Value, method.Type().NumIn())
	for i := range args {
		args[i] = m.argument(method.Type().In(i))
	}
	call := method.Call
	if method.Type().IsVariadic() {
		call = method.CallSlice
	}
	for _, result := range call(args) {
		switch result := result.Interface().(type) {
		case ir.Value, ir.Var, ir.Ptr:
			m.things = append(m.things, result)
		}
	}
}

func (m *monkey) argument(t reflect.Type) reflect.Value {
	switch v := reflect.New(t).Elem(); {
	case m.IntN(20) == 0:
		return v
	case t.Kind() == reflect.Func:
		return reflect.MakeFunc(t, func([]reflect.Value) (results []reflect.Value) {
			m.call()
			for out := range t.Outs() {
				results = append(results, m.argument(out))
			}
			return results
		})
	case t.Kind() == reflect.Slice:
		return reflect.Append(v, m.argument(t.Elem()))
	case v.CanInt():
		return reflect.ValueOf(m.IntN(6) - 1).Convert(t)
	case v.CanUint():
		return reflect.ValueOf(m.IntN(13)).Convert(t)
	}
	for range 20 {
		if thing := reflect.ValueOf(m.things[m.IntN(len(m.things))]); thing.Type().AssignableTo(t) {
			return thing
		}
	}
	return reflect.Zero(t)
}

func TestNoSequenceOfCallsPanics(t *testing.T) {
	for seed := range uint64(500) {
		b := ir.NewBuilder("monkey", 8)
		m := monkey{rand.New(rand.NewPCG(seed, 0)), []any{b, b.LocalID(), b.Output("out", ir.U32), 1, -2.5, "name", ir.Value{}, ir.Var{}, ir.Ptr{}}}
		for range 200 {
			m.call()
		}
		if k, err := b.Build(); (k == nil) == (err == nil) {
			t.Fatalf("seed %d: Build returned %v and %v", seed, k, err)
		}
	}
}

func TestArithmeticIsSharedOnlyWhereItDominates(t *testing.T) {
	b := ir.NewBuilder("scopes", 8)
	out, id := b.Output("out", ir.U32), b.LocalID()
	square := id.Mul(id)
	var inverse ir.Value
	b.If(id.Ne(0), func() {
		inverse = id.Mul(id).Div(id)
		out.Store(0, inverse)
	})
	b.If(id.Gt(3), func() { out.Store(square, inverse) })
	k := build(t, b)
	if count(k, ir.OpMul) != 1 || count(k, ir.OpDiv) != 2 {
		t.Errorf("want one product, and a division under each guard:\n%v", k)
	}
}

func TestReadsAreNeverShared(t *testing.T) {
	b := ir.NewBuilder("reads", 1)
	out, v := b.Output("out", ir.U32), b.Var(b.U32(1))
	distinct := map[any]bool{}
	for range 2 {
		distinct[out.Load(0)], distinct[v.Get()], distinct[b.Shared(ir.U32, 1)] = true, true, true
	}
	if len(distinct) != 6 {
		t.Errorf("six effects gave %d results", len(distinct))
	}
}

func TestBuildKeepsOnlyWhatAffectsMemory(t *testing.T) {
	b := ir.NewBuilder("dead", 8)
	b.SetSubgroupSize(4)
	out, n := b.Output("out", ir.U32), b.Arg("n", ir.U32)
	unread, carried := b.Var(b.GridSize(1).SubgroupAdd()), b.Var(n)
	b.For(0, n, 1, func(i ir.Value) { b.If(i.Lt(3), func() { unread.Set(b.Shared(ir.U32, 4).Load(i)) }) })
	b.If(b.LocalID().Ge(8), func() { out.Store(1, 1) })
	b.Loop(func() {
		b.IfElse(n.Eq(0), b.Break, func() { out.StoreColliding(0, carried.Get()) })
		carried.Set(n.Add(1))
	})
	b.If(b.LocalID().Lt(8), b.Return)
	out.Store(2, 2)
	const want = `kernel dead(out *u32, n u32) workgroup 8 {
	set var0, n
	loop {
		v5 bool = eq n, 0
		if v5 {
			break
		} else {
			v6 u32 = get var0
			store out[0], v6 colliding
		}
		v7 u32 = add n, 1
		set var0, v7
	}
	return
}`
	if got := build(t, b).String(); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestArgumentsAreLaidOutAsACStruct(t *testing.T) {
	b := ir.NewBuilder("layout", 1)
	group, flag := b.GroupID(1), b.Arg("flag", ir.Bool)
	out := b.Output("out", ir.U32)
	b.Arg("unused", ir.F32)
	b.If(flag, func() { out.Store(group, b.GridSize(2)) })
	k := build(t, b)
	got, err := k.AppendArgs([]byte{0xee}, []uint64{1, 0x0807060504030201, 0xaa_0000_0009}, [3]uint32{10, 11, 12}, [3]uint32{13, 14, 15})
	want := []byte{0xee, 1, 0, 0, 0, 0, 0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 0, 0, 0, 11, 0, 0, 0, 15, 0, 0, 0, 0, 0, 0, 0}
	if err != nil || !bytes.Equal(got, want) {
		t.Errorf("got %v, %v\nwant %v", got, err, want)
	}
	if _, err := k.AppendArgs(nil, []uint64{1}, [3]uint32{}, [3]uint32{}); err == nil {
		t.Error("one argument passed for three")
	}
}

func TestFeaturesAreWhatTheKernelUses(t *testing.T) {
	for want, use := range map[ir.Features]func(b *ir.Builder, out ir.Ptr){
		{}:                   func(b *ir.Builder, out ir.Ptr) { out.Offset(b.Lane()).Store(-1, 1) },
		{I64: true}:          func(b *ir.Builder, out ir.Ptr) { out.Store(b.I64(1), 1) },
		{F64: true}:          func(b *ir.Builder, out ir.Ptr) { out.As(ir.F64).Store(0, 1) },
		{Storage8: true}:     func(b *ir.Builder, out ir.Ptr) { out.As(ir.I8).Store(0, 1) },
		{Storage16: true}:    func(b *ir.Builder, out ir.Ptr) { out.As(ir.U16).Store(0, 1) },
		{FloatAtomics: true}: func(b *ir.Builder, out ir.Ptr) { out.AtomicAdd(0, 1) },
		{SharedBytes: 32}:    func(b *ir.Builder, out ir.Ptr) { b.Shared(ir.U32, 5).AtomicAdd(0, 1) },
		{Subgroups: true, SubgroupSize: 4}: func(b *ir.Builder, out ir.Ptr) {
			out.Store(0, b.F32(1).SubgroupAdd())
		},
	} {
		b := ir.NewBuilder("features", 8)
		b.SetSubgroupSize(4)
		use(b, b.Output("out", ir.F32))
		want.WorkgroupSize, want.ArgBytes = 8, 8
		if got := build(t, b).Features(); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func TestHashFollowsContent(t *testing.T) {
	hash := func(name string, threads int, elem ir.Type, c float64, inside bool) string {
		b := ir.NewBuilder(name, threads)
		out := b.Output("out", elem)
		store := func() { out.Store(1, c) }
		b.If(b.LocalID().Eq(0), func() {
			out.Store(0, c)
			b.If(b.Bool(inside), store)
		})
		b.If(b.Bool(!inside), store)
		return build(t, b).Hash()
	}
	distinct := map[string]bool{}
	for _, h := range []string{
		hash("a", 8, ir.F32, 0, true), hash("a", 8, ir.F32, 0, true),
		hash("b", 8, ir.F32, 0, true), hash("a", 16, ir.F32, 0, true), hash("a", 8, ir.U32, 0, true),
		hash("a", 8, ir.F32, minusZero, true), hash("a", 8, ir.F32, 0, false),
	} {
		distinct[h] = true
	}
	if len(distinct) != 6 {
		t.Errorf("six kernels have %d hashes", len(distinct))
	}
}
