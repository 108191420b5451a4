// Vec writes the assembly of package vec, and the Go file that declares it, for
// one instruction set. Each kernel is described once, in terms of a [machine]
// that hides the width of a vector and how its lanes are masked.
package main

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"go/format"
	"log"
	"os"
	"regexp"
	"strings"

	"github.com/mmcloughlin/avo/build"
)

func main() {
	level := flag.String("level", "", "AVX2 or AVX512")
	flag.Parse()
	m := &machine{level: *level, lanes: map[string]int{"AVX2": 8, "AVX512": 16}[*level]}
	if m.lanes == 0 {
		log.Fatalf("-level is %q; give AVX2 or AVX512", *level)
	}

	build.ConstraintExpr("!noasm")
	table := m.elementwise() + m.routines() + m.moves() + m.thin() + m.moveRows() + m.lines() + m.transpose() + m.prefetch()
	m.emitConstants()
	build.Generate()

	path := flag.Lookup("out").Value.String()
	assembly, err := os.ReadFile(path)
	if err != nil {
		log.Fatal(err)
	}
	// The allocator would hand these out, and the assembler encode them, without a word.
	if high := regexp.MustCompile(`\b[XY](1[6-9]|[23]\d)\b`).Find(assembly); high != nil && !m.masked() {
		log.Fatalf("a kernel needs register %s, which AVX2 lacks", high)
	}
	header, _, _ := bytes.Cut(assembly, []byte("\n"))
	source, err := format.Source(fmt.Appendf(nil, goFile, header, strings.ToLower(m.level), table, &m.declarations))
	err = errors.Join(err,
		os.WriteFile(path, withLocalHandlers(withoutIdleMoves(assembly)), 0o666),
		os.WriteFile(strings.TrimSuffix(path, ".s")+".go", source, 0o666))
	if err != nil {
		log.Fatal(err)
	}
}

// withoutIdleMoves drops the copies that [machine.own] made of values that were not needed again.
func withoutIdleMoves(assembly []byte) []byte {
	move := regexp.MustCompile(`\tVMOVAPS +(\w+), (\w+)\n`)
	return move.ReplaceAllFunc(assembly, func(line []byte) []byte {
		if registers := move.FindSubmatch(line); bytes.Equal(registers[1], registers[2]) {
			return nil
		}
		return line
	})
}

// withLocalHandlers hides the handlers from Go, which must never call one.
func withLocalHandlers(assembly []byte) []byte {
	return regexp.MustCompile(`// func handle.*\n(?:// .*\n)*TEXT ·(\w+)`).ReplaceAll(assembly, []byte("TEXT $1<>"))
}

const goFile = `%s

//go:build !noasm

package vec

import "github.com/ingot/ingot/tensor/driver"

var %s = set{
%s}
%s`

// function starts a kernel and returns its full name.
func (m *machine) function(name, signature string) string {
	name += m.level
	build.TEXT(name, build.NOSPLIT, "func"+strings.NewReplacer("pointer", "uintptr", "Scalars", "uint", "*Handler", "*byte", "*Instruction", "*byte", "*Place", "*byte").Replace(signature))
	fmt.Fprintf(&m.declarations, "\n//go:noescape\nfunc %s%s\n", name, signature)
	m.labels, m.bounce = 0, nil
	return name
}

func (m *machine) leave() {
	build.VZEROUPPER()
	build.RET()
}
