package main

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/types"
	"math"
	"slices"
	"strings"
)

// A register is a general one.
type register int

func (r register) String() string { return fmt.Sprint("R", int(r)) }

// pool holds the address of the file's constants. The registers after it are Go's, and R18 is the system's.
const pool register = 26

// A file is one package's assembly.
type file struct {
	text, stubs strings.Builder
	constants   [][4]uint32

	// Of the function being written:
	offsets map[string]int // Those of its arguments and results.
	taken   register       // How many registers are in use.
	labels  int
}

func (f *file) line(format string, operands ...any) {
	fmt.Fprintf(&f.text, "\t"+format+"\n", operands...)
}

// function writes one that has so many bytes of [file.local] memory.
func (f *file) function(name, signature string, locals int, body func()) {
	parsed, err := parser.ParseExpr("func" + signature)
	if err != nil {
		panic(err)
	}
	f.offsets, f.taken, f.labels = map[string]int{}, 0, 0
	end, declared := 0, parsed.(*ast.FuncType)
	for _, list := range []*ast.FieldList{declared.Params, declared.Results} {
		if list == nil {
			continue
		}
		end = (end + 7) &^ 7
		for _, group := range list.List {
			for _, id := range group.Names {
				switch kind := types.ExprString(group.Type); {
				case kind == "float32":
					f.offsets[id.Name], end = end, end+4
				case strings.HasPrefix(kind, "[]"):
					f.offsets[id.Name+"_base"], f.offsets[id.Name+"_len"], end = end, end+8, end+24
				default:
					f.offsets[id.Name], end = end, end+8
				}
			}
		}
	}
	fmt.Fprintf(&f.stubs, "\n//go:noescape\nfunc %s%s\n", name, signature)
	flags := "NOSPLIT, "
	if locals > 0 {
		flags = ""
	}
	fmt.Fprintf(&f.text, "\n// func %s%s\nTEXT ·%[1]s(SB), %[3]s$%d-%d\n", name, signature, flags, locals, end)
	f.line("MOVD $constants<>(SB), %v", pool)
	body()
	f.line("RET")
}

func (f *file) assembly() string {
	var data strings.Builder
	for i, c := range f.constants {
		for j, word := range c {
			fmt.Fprintf(&data, "DATA constants<>+%d(SB)/4, $0x%08x\n", 16*i+4*j, word)
		}
	}
	return fmt.Sprintf("#include \"textflag.h\"\n\n%sGLOBL constants<>(SB), RODATA|NOPTR, $%d\n%s", &data, 16*len(f.constants), &f.text)
}

// take returns a register that is not in use.
func (f *file) take() register {
	if f.taken == 18 {
		f.taken++
	}
	if f.taken++; f.taken > pool {
		panic("out of registers")
	}
	return f.taken - 1
}

// scoped runs body, and then frees the registers that it took.
func (f *file) scoped(body func()) {
	defer func(taken register) { f.taken = taken }(f.taken)
	body()
}

// slot returns where an argument or a result lies.
func (f *file) slot(name string) string {
	offset, ok := f.offsets[name]
	if !ok {
		panic("no argument " + name)
	}
	return fmt.Sprintf("%s+%d(FP)", name, offset)
}

// set returns a new register that holds an operand of MOVD.
func (f *file) set(operand any) register {
	r := f.take()
	f.line("MOVD %v, %v", operand, r)
	return r
}

func (f *file) argument(name string) register { return f.set(f.slot(name)) }

// single puts an F32 argument into every lane.
func (f *file) single(name string, d vector) {
	f.line("FMOVS %s, F%d", f.slot(name), d)
	f.emit(repeatFirst, d, d)
}

// local returns the address of the last so many bytes of the frame.
func (f *file) local(bytes int) register { return f.set(fmt.Sprintf("$local-%d(SP)", bytes)) }

// spaced returns first and more registers, each step past the one before.
func (f *file) spaced(first, step register, count int) []register {
	list := []register{first}
	for len(list) < count {
		r := f.take()
		f.line("ADD %v, %v, %v", step, list[len(list)-1], r)
		list = append(list, r)
	}
	return list
}

func (f *file) label() string {
	f.labels++
	return fmt.Sprint("l", f.labels)
}

func (f *file) mark(label string) { fmt.Fprintf(&f.text, "%s:\n", label) }

// loop runs body while it can take step from count, which is left with the remainder.
func (f *file) loop(count register, step int, body func()) {
	again, done := f.label(), f.label()
	f.line("SUBS $%d, %v", step, count)
	f.line("BLT %s", done)
	f.mark(again)
	f.scoped(body)
	f.line("SUBS $%d, %v", step, count)
	f.line("BGE %s", again)
	f.mark(done)
	f.line("ADD $%d, %v", step, count)
}

// unlessZero runs body if r is not 0.
func (f *file) unlessZero(r register, body func()) {
	done := f.label()
	f.line("CBZ %v, %s", r, done)
	f.scoped(body)
	f.mark(done)
}

// cases runs body for the one of the values that r has.
func (f *file) cases(r register, values []int, body func(value int)) {
	done := f.label()
	for _, value := range values {
		other := f.label()
		f.line("CMP $%d, %v", value, r)
		f.line("BNE %s", other)
		f.scoped(func() { body(value) })
		f.line("B %s", done)
		f.mark(other)
	}
	f.mark(done)
}

// constant returns where four words lie.
func (f *file) constant(words [4]uint32) address {
	if !slices.Contains(f.constants, words) {
		f.constants = append(f.constants, words)
	}
	return at(pool, 16*slices.Index(f.constants, words))
}

func repeated(word uint32) [4]uint32 { return [4]uint32{word, word, word, word} }
func singles(x float64) [4]uint32    { return repeated(math.Float32bits(float32(x))) }
