package onnx

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

func TestAFileCutAnywhereIsSaidToBeTruncated(t *testing.T) {
	file := proto(1, 8, 7, graphOf(t, affine), 8, proto(2, 17))
	for n := range len(file) {
		if _, err := loadFile(t, file[:n], Options{}); !errors.Is(err, tensor.ErrFormat) || !strings.Contains(err.Error(), "truncated") {
			t.Fatalf("%d of %d bytes: %v", n, len(file), err)
		}
	}
}

func TestNoChangedByteCausesAPanic(t *testing.T) {
	body := graphOf(t, "in i i64[]; in go bool[]; in v f32[4]; next = Add v y; out go next v")
	file := fileOf(graphOf(t, affine+"; last all = Loop two - y body=@0; out last all", body))
	for i := range len(file) {
		for _, b := range []byte{0, file[i] + 1, file[i] ^ 0x08, 0xff} {
			m, err := loadFile(t, file[:i]+string([]byte{b})+file[i+1:], Options{})
			if err == nil && len(m.Info().Inputs) == 1 && file[i] != 0 { // A 0 may be a high byte of the count of turns.
				err = ops.Run(t.Context(), func(s *ops.Scope) error { m.Run(s, inputsFor(m, parse(s, "f32[2 2] 1 2 3 4"))); return nil })
			}
			if _, typed := errors.AsType[*tensor.Error](err); err != nil && !typed {
				t.Errorf("byte %d as %d: %v", i, b, err)
			}
		}
	}
}

func TestADamagedModelIsRefusedWithItsCause(t *testing.T) {
	model := func(text string) string { return fileOf(graphOf(t, text)) }
	weight := func(fields ...any) string {
		return fileOf(graphOf(t, "out w") + proto(5, proto(8, "w")+proto(fields...)))
	}
	deep := graphOf(t, "out x")
	for range 40 {
		deep = graphOf(t, "y = If x then_branch=@0; out y", deep)
	}
	// Each function calls the next twice, and the last has a constant.
	doubling := func(last string) string {
		file := model("y = my::F0; out y")
		for i := range 12 {
			call := fmt.Sprintf("= my::F%d", i+1)
			file += proto(25, proto(1, fmt.Sprint("F", i), 10, "my", 5, "b", 7, nodeOf("a "+call, nil), 7, nodeOf("b "+call, nil)))
		}
		return file + proto(25, proto(1, "F12", 10, "my", 5, "b", 7, nodeOf("b = Constant", nil)+proto(5, last)))
	}
	for want, file := range map[string]string{
		`constants, at node "y/`:              doubling(proto(1, "value", 20, 4, 5, proto(2, 2, 1, 1<<20, 9, strings.Repeat("a", 1<<20)))),
		`output "y" is a sequence`:            model("in x f32[1]; s = SequenceConstruct x; y = Identity s; out y"),
		`cycle: node "a" needs "b" needs "a"`: model("in x f32[1]; a = Add x b; b = Relu a; out b"),
		`cycle: node "y" needs "y"`:           fileOf(graphOf(t, "in x bool[]; y = If x then_branch=@0 else_branch=@0; out y", graphOf(t, "out y"))),
		`(Relu, opset 17) reads "z"`:          model("y = Relu z; out y"),
		`"y" is defined twice`:                model("in x f32[1]; y = Relu x; y = Neg x; out y"),
		`no node makes the output "y"`:        model("in x f32[1]; out y"),
		`the input "x" is not a tensor of`:    model("in x string[1]; out x"),
		"graphs do not fit":                   fileOf(graphOf(t, "in x bool[]; y z = If x then_branch=@0 else_branch=@0; out y", graphOf(t, "out x"))),
		"takes 4000000000000 bytes":           weight(2, 1, 1, 1_000_000_000_000, 9, "abcd"),
		"takes 8 bytes but the data has 4":    weight(2, 1, 1, 2, 4, float32(1)),
		"negative size":                       weight(2, 1, 1, -1),
		"the type 22":                         weight(2, 22),
		"nested more than":                    fileOf(deep),
		"recursive":                           model("in x f32[1]; y = my::F x; out y") + proto(25, proto(1, "F", 10, "my", 4, "a", 5, "b", 7, nodeOf("b = my::F a", nil))),
		"Git LFS pointer":                     "version https://git-lfs.github.com/spec/v1\n",
		"torch.save":                          "PK\x03\x04",
		"Python pickle":                       "\x80\x02\x8a\x0a",
		"limit of 4194304 nodes":              strings.Repeat(proto(7, strings.Repeat(proto(11, proto(2, strings.Repeat(proto(1, ""), 1<<10))), 1<<10)), 4),
		"not an ONNX model":                   `{"a": 1}`,
	} {
		_, err := loadFile(t, file, Options{})
		if e, typed := errors.AsType[*tensor.Error](err); !typed || e.Next == "" || !strings.Contains(e.Detail, want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestNodesMayBeInAnyOrderAndWeightsInLists(t *testing.T) {
	weights := proto(5, proto(8, "w", 2, 1, 1, 2, 4, float32(1), 4, float32(2)), 5, proto(8, "i", 2, 3, 1, 2, 5, -1, 5, 3))
	m := mustLoad(t, fileOf(graphOf(t, "in x f32[2]; in w f32[2]; y = Mul a f; f = Cast i to=1; a = Add x w; out y")+weights), Options{})
	expect(t, m, "f32[2] 1 1", "f32[2] -2 9")
}

func TestEveryUnsupportedNodeIsListedAtOnce(t *testing.T) {
	text := "in x f32[1]; in c bool[]; a = Det x; b = my::Op a; r = Relu b; e = Elu r beta=1; y = If c then_branch=@0 else_branch=@1; out y"
	_, err := loadFile(t, fileOf(graphOf(t, text, graphOf(t, "inner = DFT e; out inner"), graphOf(t, "out e"))), Options{})
	for _, want := range []string{"4 of its nodes", `"a" (Det, opset 17)`, `"b" (my::Op, opset 1)`, `"e" (Elu, opset 17): there is no attribute "beta"`, `"inner" (DFT, opset 17)`} {
		if !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestExternalWeightsComeOnlyFromTheModelsFolder(t *testing.T) {
	root := t.TempDir()
	write := func(name, content string) string {
		path := filepath.Join(root, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(content), 0o666)); err != nil {
			t.Fatal(err)
		}
		return path
	}
	const n = mapFrom / 4
	ones := strings.Repeat("\x00\x00\x80\x3f", n)
	model := func(location, offset string) string {
		stored := proto(8, "w", 2, 1, 1, n, 14, 1, 13, proto(1, "location", 2, location), 13, proto(1, "offset", 2, offset))
		return fileOf(graphOf(t, "in x f32[]; p = Mul x w; y = ReduceSum p keepdims=0; out y") + proto(5, stored))
	}
	outside := write("outside.bin", ones)
	write("model/data/w.bin", "abcd"+ones+"a"+ones)
	write("model/lfs.bin", "version https://git-lfs.github.com/spec/v1\n")
	write("blobs/1", ones)
	write("blobs/2", model("linked.bin", "0"))
	for link, target := range map[string]string{"escape.bin": outside, "linked.bin": "../blobs/1", "linked.onnx": "../blobs/2"} {
		if err := os.Symlink(target, filepath.Join(root, "model", link)); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []struct{ location, offset, want string }{
		{"data/w.bin", "4", ""},
		{"./data/w.bin", "65541", ""}, // It is not aligned.
		{"data/w.bin", "65542", "is truncated"},
		{"data/w.bin", "9223372036854775807", "is truncated"},
		{"data/w.bin", "-4", `offset "-4"`},
		{"absent.bin", "0", `"absent.bin" is missing`},
		{"lfs.bin", "0", "is a Git LFS pointer; fetch"},
		{"data", "0", "is a folder"},
		{"../outside.bin", "0", "outside the model's folder"},
		{outside, "0", "outside the model's folder"},
		{"escape.bin", "0", "outside the model's folder"},
		{"linked.bin", "0", "outside the model's folder"},
	} {
		m, err := Load(t.Context(), write("model/m.onnx", model(c.location, c.offset)), Options{})
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) || errors.Is(err, fs.ErrNotExist) != (c.location == "absent.bin") {
			t.Errorf("%v: %v", c, err)
		} else if err == nil {
			expect(t, m, "f32[] 2", "f32[] 32768")
			m.Release()
		}
	}

	m, err := Load(t.Context(), filepath.Join(root, "model/linked.onnx"), Options{})
	if m.Release(); err != nil || !slices.Equal(m.Info().Files, []string{"linked.bin"}) {
		t.Errorf("in a hub's cache: %v, with the files %q", err, m.Info().Files)
	}
	for location, want := range map[string]bool{"data/w.bin": true, "../outside.bin": false} {
		write("model/m.onnx", model(location, "4"))
		m, err := LoadFS(t.Context(), os.DirFS(root), "model/m.onnx", Options{})
		if m.Release(); (err == nil) != want {
			t.Errorf("%s in a file system: %v", location, err)
		}
	}
}

func TestReleaseLeavesNoMemory(t *testing.T) {
	file := fileOf(graphOf(t, "in x f32[N 16]; w := "+counting(16, 16)+"; v = Transpose w; u = Neg v; y = MatMul x u; out y"))
	before := tensor.CPU.Stats().InUse
	for _, eager := range []bool{false, true} {
		m := mustLoad(t, file, Options{Eager: eager})
		inScope(t, func(s *ops.Scope) { m.Run(s, inputsFor(m, parse(s, counting(3, 16)))) })
		m.Release()
	}
	if after := tensor.CPU.Stats().InUse; after > before {
		t.Errorf("%d bytes are in use, and before %d", after, before)
	}
}
