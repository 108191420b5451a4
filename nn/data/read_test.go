package data

import (
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/nn/internal/nntest"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/npy"
)

func zipped(plain string) string {
	var b strings.Builder
	w := gzip.NewWriter(&b)
	io.WriteString(w, plain)
	w.Close()
	return b.String()
}

// sample returns a file that NumPy wrote, by ../testdata/goldens.py.
func sample(t testing.TB, name string) string {
	content, err := os.ReadFile("testdata/" + name + ".npy")
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func npyFile(header, data string) string {
	return "\x93NUMPY\x01\x00" + string([]byte{byte(len(header)), 0}) + header + data
}

func TestNumPysFilesAreReadAndWrittenToTheByte(t *testing.T) {
	for name, want := range map[string]string{
		"u1": "u8 [2 3]", "i1": "i8 [2 3]", "i2": "i16 [2 3]", "i4": "i32 [2 3]", "i8": "i64 [2 3]", "u8": "u64 [2 3]", "f2": "f16 [2 3]", "f4": "f32 [2 3]", "bool": "bool [2]",
		"big-u2": "u16 [2 3]", "big-u4": "u32 [2 3]", "big-f8": "f64 [2 3]", "fortran": "f32 [2 3 4]", "scalar": "f64 []", "empty": "i32 [0 3]",
	} {
		nntest.Run(t, func(s *ops.Scope) {
			x := s.Own(Load("testdata/" + name + ".npy"))
			if got := fmt.Sprint(x.DType(), x.Shape()); got != want || !slices.Equal(nntest.Floats(s, x), nntest.Floats(s, count(s, x.Len()))) {
				t.Errorf("%s: got %v, want %s counting from 0", name, x, want)
			}
			var written strings.Builder
			s.Check(npy.Write(&written, x))
			nntest.Agree(t, nntest.Tensors{name: s.Own(Read(strings.NewReader(zipped(written.String()))))}, nntest.Tensors{name: x}, 0)
			if usual := len(name) == 2 || name == "bool"; usual && written.String() != sample(t, name) {
				t.Errorf("wrote %q, and NumPy %q", &written, sample(t, name))
			}
		})
	}
}

const idx = "\x00\x00\x08\x02\x00\x00\x00\x02\x00\x00\x00\x03\x01\x02\x03\x04\x05\xff"

func TestEveryFormOfAFileGivesItsValues(t *testing.T) {
	const pixels = "u8 [2 3] [1 2 3 4 5 255]"
	for _, c := range [][2]string{
		{idx, pixels}, {zipped(idx), pixels}, {zipped(zipped(idx)), pixels}, {zipped(idx[:9]) + zipped(idx[9:]), pixels},
		{"\x00\x00\x09\x01\x00\x00\x00\x01\xfe", "i8 [1] [-2]"},
		{"\x00\x00\x0b\x01\x00\x00\x00\x01\xfe\x00", "i16 [1] [-512]"},
		{"\x00\x00\x0c\x00\x00\x01\x00\x02", "i32 [] [65538]"},
		{"\x00\x00\x0d\x00\x3f\xc0\x00\x00", "f32 [] [1.5]"},
		{"\x00\x00\x0e\x00\xc0\x04\x00\x00\x00\x00\x00\x00", "f64 [] [-2.5]"},
		{npyFile(`{"shape":(1L,2L),"descr":"u1","fortran_order":False}`, "\x07\x08"), "u8 [1 2] [7 8]"},
	} {
		nntest.Run(t, func(s *ops.Scope) {
			x := s.Own(Read(strings.NewReader(c[0])))
			if got := fmt.Sprint(x.DType(), x.Shape(), nntest.Floats(s, x)); got != c[1] {
				t.Errorf("%q: got %s, want %s", c[0], got, c[1])
			}
		})
	}
}

func TestADamagedFileNamesItsFault(t *testing.T) {
	with := func(descr, shape string) string {
		return npyFile("{'descr': "+descr+", 'fortran_order': False, 'shape': "+shape+"}", "\x02")
	}
	flipped := []byte(zipped(idx))
	flipped[len(flipped)-6]++
	for content, want := range map[string]string{
		"":                 "it is empty",
		idx[:7]:            "ends within its IDX header",
		idx[:15]:           "u8 [2 3] takes 6 bytes and only 3 follow",
		idx + "\n":         "more follows the 6 bytes",
		"\x00\x00\x07\x00": "unknown element type 0x07",
		string(flipped):    "compressed data is damaged",
		"<!DOCTYPE html>":  "an HTML web page",
		"PK\x03\x04":       "such as .npz",
		"\ufeff" + idx:     "was not saved as text",
		strings.ReplaceAll(sample(t, "f4"), "\n", "\r\n"): "more follows the 24 bytes",
		"1,2,3":                "neither IDX nor .npy",
		"\x93NUMPY\x04\x00":    "version 4.0",
		sample(t, "f4")[:40]:   "its header has 30 of",
		npyFile("{}", ""):      "not that of a plain array",
		"\x80\x02}q\x01":       "Python pickle",
		with("'|u1'", "(x,)"):  `shape is ("x,")`,
		with("'|u1'", "(-1,)"): "negative size",
		with("'|b1'", "()"):    "bool element 0 is 2",

		"\x00\x00\x0e\x02\x00\xff\xff\xff\x00\x00\xff\xff": "only 0 follow",
		"\x00\x00\x08\x03" + strings.Repeat("\x7f\xff", 6): "impossible shape",
		"\x93NUMPY\x02\x00\xff\xff\xff\xff":                "takes 4294967295 bytes",
	} {
		path := filepath.Join(t.TempDir(), "array")
		nntest.Fails(t, tensor.ErrFormat, func(s *ops.Scope) {
			s.Check(os.WriteFile(path, []byte(content), 0o666))
			s.Own(Load(path))
		}, "data.Load: format: "+path, want)
	}
}

func TestAFileCutAnywhereIsRefused(t *testing.T) {
	for _, whole := range []string{idx, zipped(idx), sample(t, "f4"), zipped(sample(t, "fortran"))} {
		for n := range len(whole) {
			if _, err := Read(strings.NewReader(whole[:n])); !errors.Is(err, tensor.ErrFormat) {
				t.Errorf("%q: got %v", whole[:n], err)
			}
		}
	}
}

func TestAFileThatUnpacksBeyondReasonIsRefusedEarly(t *testing.T) {
	megabyte := zipped(strings.Repeat("\x00", 1<<20))
	once := zipped("\x00\x00\x08\x01\x00\x20\x00\x00") + megabyte + megabyte
	x, err := Read(strings.NewReader(once))
	if x.Release(); err != nil {
		t.Errorf("zeros, gzipped once: %v", err)
	}
	twice := zipped(zipped("\x00\x00\x08\x01\x40\x00\x00\x00") + strings.Repeat(megabyte, 1<<10))
	took := testenv.Allocated(func() { _, err = Read(strings.NewReader(twice)) })
	if !errors.Is(err, tensor.ErrFormat) || !strings.Contains(err.Error(), "2048 times its size") || took > 128<<20 {
		t.Errorf("a gigabyte in %d bytes took %d, and gave %v", len(twice), took, err)
	}
}

func FuzzAFileIsTheSameGzippedAndIDXIsWhatItsBytesSay(f *testing.F) {
	for _, seed := range []string{idx, idx[:15], zipped(idx), "\x00\x00\x0b\x01\x00\x00\x00\x01\xfe\x00", sample(f, "fortran"), sample(f, "empty")} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, content string) {
		x, err := Read(strings.NewReader(content))
		defer x.Release()
		if err != nil && !errors.Is(err, tensor.ErrFormat) && !errors.Is(err, tensor.ErrDType) {
			t.Fatal(err)
		}
		if strings.HasPrefix(content, "\x1f\x8b") {
			return
		}
		y, zippedErr := Read(strings.NewReader(zipped(content)))
		defer y.Release()
		data, _ := x.Bytes()
		if again, _ := y.Bytes(); (err == nil) != (zippedErr == nil) || !slices.Equal(again, data) {
			t.Fatalf("plain it gives %v and %v, and gzipped %v and %v", x, err, y, zippedErr)
		}
		if err != nil || content[0] != 0 {
			return
		}
		encoded := []byte{0, 0, content[2], byte(x.Rank())}
		for _, size := range x.Shape() {
			encoded = binary.BigEndian.AppendUint32(encoded, uint32(size))
		}
		for element := range slices.Chunk(data, x.DType().Size()) {
			slices.Reverse(element)
		}
		if string(encoded)+string(data) != content {
			t.Errorf("%v is not what the file holds", x)
		}
	})
}
