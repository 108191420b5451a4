package driver

import (
	"encoding/binary"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"weak"
)

// An Instr computes one value from earlier ones.
type Instr struct {
	Op    Op
	DType DType  // Of the result.
	Args  [3]int // Positions in Program.Code; Op.Arity of them are used.
	Value uint64 // See OpInput, OpParam and OpConst.
}

// CanFault reports whether in raises [FaultDivide] when its second operand is 0.
func (in Instr) CanFault() bool { return (in.Op == OpDiv || in.Op == OpRem) && in.DType.IsInteger() }

// A Program is a list of expressions in straight-line form, with each distinct
// subexpression computed once. Programs are immutable and interned: equal ones
// are the same pointer, which a backend may use as a cache key.
type Program struct {
	Code    []Instr
	Outputs []int // Positions in Code.
	// The dtypes of the inputs and parameters by number; 0 for one that is not
	// read. Unread ones past the last that is read are not listed.
	Inputs, Params []DType
	Indexed        bool // It reads [Index].

	text string
}

// maxOperands bounds the numbers given to Input and Param.
const maxOperands = 1 << 12

// programs finds each by its compiler's key, for as long as something else holds it.
var programs = struct {
	sync.RWMutex
	byKey map[string]weak.Pointer[Program]
}{byKey: map[string]weak.Pointer[Program]{}}

// Compile returns the program that computes outputs, or the first mistake made in building them.
func Compile(outputs ...Expr) (*Program, error) {
	if len(outputs) == 0 {
		return nil, Errorf(ErrValue, "a program has no outputs").Check("give at least one expression")
	}
	c := compilers.Get().(*compiler)
	defer c.finish()
	for _, x := range outputs {
		if err := x.check(); err != nil {
			return nil, err
		}
		c.outputs = append(c.outputs, c.emit(x.node))
	}
	c.identify()
	programs.RLock()
	known := programs.byKey[string(c.key)].Value()
	if programs.RUnlock(); known != nil {
		return known, nil
	}
	p, err := c.program()
	if err != nil {
		return nil, err
	}
	return intern(string(c.key), p), nil
}

// intern returns p, or an equal program that another goroutine has just compiled.
func intern(key string, p *Program) *Program {
	programs.Lock()
	defer programs.Unlock()
	if known := programs.byKey[key].Value(); known != nil {
		return known
	}
	programs.byKey[key] = weak.Make(p)
	runtime.AddCleanup(p, forget, key)
	return p
}

// forget removes a program that was collected, unless it has been compiled again since.
func forget(key string) {
	programs.Lock()
	defer programs.Unlock()
	if programs.byKey[key].Value() == nil {
		delete(programs.byKey, key)
	}
}

// A compiler is reused, so that compiling a known program allocates nothing.
type compiler struct {
	code    []Instr
	outputs []int
	key     []byte
	byNode  map[*exprNode]int
	byInstr map[Instr]int
}

var compilers = sync.Pool{New: func() any { return &compiler{byNode: map[*exprNode]int{}, byInstr: map[Instr]int{}} }}

func (c *compiler) finish() {
	clear(c.byNode)
	clear(c.byInstr)
	c.code, c.outputs = c.code[:0], c.outputs[:0]
	compilers.Put(c)
}

func (c *compiler) identify() {
	c.key = binary.AppendUvarint(c.key[:0], uint64(len(c.code)))
	for _, in := range c.code {
		for _, n := range [...]uint64{uint64(in.Op), uint64(in.DType), uint64(in.Args[0]), uint64(in.Args[1]), uint64(in.Args[2]), in.Value} {
			c.key = binary.AppendUvarint(c.key, n)
		}
	}
	for _, at := range c.outputs {
		c.key = binary.AppendUvarint(c.key, uint64(at))
	}
}

func (c *compiler) program() (p *Program, err error) {
	p = &Program{Code: slices.Clone(c.code), Outputs: slices.Clone(c.outputs)}
	for _, in := range p.Code {
		switch in.Op {
		case OpInput:
			p.Inputs, err = declare(p.Inputs, in)
		case OpIndex:
			p.Indexed = true
		case OpParam:
			p.Params, err = declare(p.Params, in)
		}
		if err != nil {
			return nil, err
		}
	}
	p.text = p.format()
	return p, nil
}

func (c *compiler) emit(n *exprNode) int {
	if at, ok := c.byNode[n]; ok {
		return at
	}
	in := n.Instr
	for i, arg := range n.args {
		in.Args[i] = c.emit(arg.node)
	}
	at, ok := c.byInstr[in]
	if !ok {
		at = len(c.code)
		c.code = append(c.code, in)
		c.byInstr[in] = at
	}
	c.byNode[n] = at
	return at
}

func declare(list []DType, in Instr) ([]DType, error) {
	if in.Value >= maxOperands {
		return nil, Errorf(ErrValue, "%v number %d", in.Op, int(in.Value)).Check("number them from 0 to %d", maxOperands-1)
	}
	for len(list) <= int(in.Value) {
		list = append(list, 0)
	}
	if list[in.Value] != 0 {
		return nil, Errorf(ErrDType, "%v %d is read as both %v and %v", in.Op, in.Value, list[in.Value], in.DType).
			Check("read it once and cast it")
	}
	list[in.Value] = in.DType
	return list, nil
}

// Apply returns p's outputs with the given expressions, of the same dtypes, in place of its inputs and parameters.
func (p *Program) Apply(inputs, params []Expr) []Expr {
	values := make([]Expr, len(p.Code))
	for i, in := range p.Code {
		switch {
		case in.Op == OpInput && in.Value < uint64(len(inputs)):
			values[i] = inputs[in.Value]
		case in.Op == OpParam && in.Value < uint64(len(params)):
			values[i] = params[in.Value]
		default:
			n := &exprNode{Instr: Instr{Op: in.Op, DType: in.DType, Value: in.Value}, args: make([]Expr, in.Op.Arity())}
			for k := range n.args {
				if n.args[k] = values[in.Args[k]]; n.err == nil {
					n.err = n.args[k].check()
				}
			}
			values[i] = Expr{n}
		}
	}
	outputs := make([]Expr, len(p.Outputs))
	for o, at := range p.Outputs {
		outputs[o] = values[at]
	}
	return outputs
}

// CanFault reports whether any step of p can.
func (p *Program) CanFault() bool { return slices.ContainsFunc(p.Code, Instr.CanFault) }

// String returns a listing that identifies p across processes.
func (p *Program) String() string { return p.text }

func (p *Program) format() string {
	var b strings.Builder
	for i, in := range p.Code {
		fmt.Fprintf(&b, "v%d %v = %v", i, in.DType, in.Op)
		for _, arg := range in.Args[:in.Op.Arity()] {
			fmt.Fprintf(&b, " v%d", arg)
		}
		switch in.Op {
		case OpInput, OpParam:
			fmt.Fprintf(&b, " %d", in.Value)
		case OpConst:
			fmt.Fprintf(&b, " %#x (%g)", in.Value, Scalar{in.DType, in.Value}.Float())
		}
		b.WriteByte('\n')
	}
	b.WriteString("return")
	for _, at := range p.Outputs {
		fmt.Fprintf(&b, " v%d", at)
	}
	return b.String()
}
