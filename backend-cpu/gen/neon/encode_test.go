package main

import (
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestEveryWordIsWhatGNUAsMakesOfItsText(t *testing.T) {
	const prefix = "aarch64-linux-gnu-"
	if _, err := exec.LookPath(prefix + "as"); err != nil {
		t.Skip("needs " + prefix + "as")
	}
	var words [][]string
	for _, write := range packages {
		f := new(file)
		write(f)
		words = append(words, regexp.MustCompile(`WORD \$0x(\w+) // (.*)`).FindAllStringSubmatch(f.assembly(), -1)...)
	}
	var source strings.Builder
	for _, word := range words {
		source.WriteString(word[2] + "\n")
	}
	object := filepath.Join(t.TempDir(), "words.o")
	assemble := exec.Command(prefix+"as", "-march=armv8.2-a+dotprod", "-o", object)
	assemble.Stdin = strings.NewReader(source.String())
	for _, command := range []*exec.Cmd{assemble, exec.Command(prefix+"objcopy", "-O", "binary", object)} {
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("%v: %v\n%.2000s", command, err, output)
		}
	}
	code, err := os.ReadFile(object)
	if err != nil || len(code) != 4*len(words) || len(words) == 0 {
		t.Fatalf("%d instructions took %d bytes; the error is %v", len(words), len(code), err)
	}
	for i, word := range words {
		if want := fmt.Sprintf("%08x", binary.LittleEndian.Uint32(code[4*i:])); word[1] != want {
			t.Fatalf("%s is %s, want %s", word[2], word[1], want)
		}
	}
}
