package parity

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// An op is a row of the table.
type op struct {
	Name string
	// Torch is the same operation as a Python expression. The inputs are a, b, c
	// and so on, a sample's arguments go by their names, and dtype is the case's.
	// It may call the functions in testdata/adapters_*.py.
	Torch     string
	DTypes    ops.DTypes // Those of the first input, or of the result if there is none. Any other must be refused.
	Tolerance tolerance
	// Call returns the result, or the destination if it writes into one.
	Call    func(*ops.Scope, operands) *tensor.Tensor
	Samples func(tensor.DType) []sample

	// Effect says how the result stands to the first input. Nil means [fresh].
	Effect func(operands) effect
	// Needs says which capability a device must have to run a case natively. Nil means [arithmetic].
	Needs func(tensor.DType, args) capability
	// Primitive marks a row that stands for a family of kernels: the covering
	// cases try it in each dtype with each layout.
	Primitive bool
	// Mixes says that the inputs after the first may have any dtype.
	Mixes bool

	// Gradient says that the result has one for each float input but the Constants. See [differentiable].
	Gradient  bool
	Constants []int

	// Oracle says how PyTorch is asked, and NumPy is an expression on arrays that
	// answers for U16, U32 and U64 where no oracle does.
	Oracle oracle
	NumPy  string
}

// An oracle says how a row is put to PyTorch. Usually floats are widened to F64
// and the result is rounded once. U16, U32 and U64, with which PyTorch hardly
// computes, go through I64 and back.
type oracle uint8

const (
	asGiven oracle = 1 << iota // The inputs and the result keep their dtypes.
	ordered                    // The result depends on order, so U64 has its top bit flipped on the way.
	counts                     // An I64 result is an index or a count, and stays I64.
	widens                     // An I64 result stays I64 unless the input is U64.
)

// A sample is one set of shapes and arguments.
type sample struct {
	Note   string // Tells apart samples that differ only in their values.
	Inputs []input
	Args   args
	Err    error // What the operation must be refused with, if anything.
	Weight weight
}

// A weight says how often the covering cases try a sample.
type weight uint8

const (
	ordinary  weight = iota // In one dtype at least.
	essential               // In every dtype.
	large                   // In one dtype, and only for a Primitive: it is there to be split among threads and workgroups.
)

// An input describes a tensor. The zero value is an optional input that is left out.
type input struct {
	Shape []int
	Fill  fill
	DType tensor.DType // 0 for the case's own.
	// Distinct says that the elements must stay as Fill gave them, so the input is never broadcast.
	Distinct bool
}

// in describes an input of the case's dtype.
func in(f fill, shape ...int) input { return input{Shape: shape, Fill: f} }

func (i input) as(d tensor.DType) input {
	i.DType = d
	return i
}

func of(inputs ...input) sample { return sample{Inputs: inputs} }

func (s sample) with(a args) sample {
	s.Args = a
	return s
}

func (s sample) noted(note string) sample {
	s.Note = note
	return s
}

func (s sample) weighing(w weight) sample {
	s.Weight = w
	return s
}

func (s sample) refused(err error) sample {
	s.Err = err
	return s
}

// String gives a name such as 3x17,5:i64,dim=1.
func (s sample) String() string {
	var parts []string
	if s.Note != "" {
		parts = append(parts, s.Note)
	}
	last := len(s.Inputs)
	for last > 0 && s.Inputs[last-1].Fill == nil {
		last--
	}
	for _, i := range s.Inputs[:last] {
		parts = append(parts, i.String())
	}
	for _, name := range slices.Sorted(maps.Keys(s.Args)) {
		parts = append(parts, name+"="+strings.NewReplacer("[", "(", "]", ")", " ", ",").Replace(fmt.Sprint(s.Args[name])))
	}
	return strings.Join(parts, ",")
}

func (i input) String() string {
	if i.Fill == nil {
		return "nil"
	}
	name := "0d"
	for d, size := range i.Shape {
		if name += "x"; d == 0 {
			name = ""
		}
		name += strconv.Itoa(size)
	}
	if i.DType != 0 {
		name += ":" + i.DType.String()
	}
	return name
}

// args are the arguments of a call that are not tensors.
type args map[string]any

// arg returns the named argument, or the zero value if it was left out.
func arg[T any](a args, name string) T {
	if a[name] == nil {
		return *new(T)
	}
	return a[name].(T)
}

// operands are a sample made real. Those past the sample's inputs are nil.
type operands struct {
	in [8]*tensor.Tensor
	args
	// Those of the case, for an operation without inputs.
	device tensor.Device
	dtype  tensor.DType
}

func (a args) int(name string) int       { return arg[int](a, name) }
func (a args) bool(name string) bool     { return arg[bool](a, name) }
func (a args) float(name string) float64 { return arg[float64](a, name) }
func (a args) string(name string) string { return arg[string](a, name) }
func (a args) ints(name string) []int    { return arg[[]int](a, name) }

// An effect says how a result stands to the first input.
type effect uint8

const (
	fresh   effect = 0         // It is contiguous, in storage of its own.
	inPlace effect = 1 << iota // It is that input, and the version has risen by one.
	view                       // It has that input's storage and a new ID.
	shared                     // It has that input's storage and ID.
	strided                    // It is fresh, but has strides of its own choosing.
	repacks                    // With any of the others: it took one counted layout copy.
)

func always(e effect) func(operands) effect { return func(operands) effect { return e } }

// A capability is an optional feature of devices, by its name in a receipt. The
// table states what each case needs, apart from any backend, so that a kernel
// that is merely missing cannot excuse its own fallback.
type capability string

const (
	needsI64 capability = "i64"
	needsF64 capability = "f64"
)

func (c capability) absentFrom(caps driver.Capabilities) bool {
	return c == needsI64 && !caps.I64 || c == needsF64 && !(caps.F64 && caps.I64)
}

// arithmetic is the need of an operation that computes in its operands' dtype.
func arithmetic(d tensor.DType, _ args) capability {
	switch d {
	case tensor.F64:
		return needsF64
	case tensor.I64, tensor.U64:
		return needsI64
	}
	return ""
}

// nothing is the need of an operation that only moves bits.
func nothing(tensor.DType, args) capability { return "" }

// each returns the dtypes in a set, in order.
func each(set ops.DTypes) (list []tensor.DType) {
	for d := tensor.Bool; d.Valid(); d++ {
		if set.Has(d) {
			list = append(list, d)
		}
	}
	return list
}

// unpacked is the dtypes with one stored value an element.
const unpacked = ops.Bools | ops.Numbers | 1<<tensor.F8E4M3 | 1<<tensor.F8E5M2
