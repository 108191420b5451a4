package gguf_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/models/gguf"
	"github.com/ingot/ingot/tensor"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type (
	u32 = uint32
	u64 = uint64
)

// encode writes strings with their lengths, and all else as it is.
func encode(values ...any) (data []byte) {
	for _, value := range values {
		if text, ok := value.(string); ok {
			value = append(binary.LittleEndian.AppendUint64(nil, u64(len(text))), text...)
		}
		data = must(binary.Append(data, binary.LittleEndian, value))
	}
	return data
}

func header(tensors, keys u64, rest ...any) []byte {
	return encode([]byte("GGUF"), u32(3), tensors, keys, encode(rest...))
}

// entry describes a tensor, with its sizes from the innermost out.
func entry(name string, kind u32, offset u64, sizes ...u64) []byte {
	return encode(name, u32(len(sizes)), sizes, kind, offset)
}

// withData pads a header to the default alignment, and adds the data.
func withData(header []byte, data ...any) []byte {
	return encode(header, make([]byte, -len(header)&31), encode(data...))
}

func open(data []byte) (*gguf.File, error) { return gguf.OpenFS(fstest.MapFS{"m": {Data: data}}, "m") }

func TestDataStartsAtTheDeclaredAlignment(t *testing.T) {
	const i8 = 24
	for _, c := range []struct{ alignment, end, start int }{{16, 100, 112}, {64, 90, 128}, {64, 128, 128}, {1, 101, 101}} {
		name := strings.Repeat("w", c.end-89)
		data := header(1, 1, "general.alignment", u32(4), u32(c.alignment), entry(name, i8, 0, 1))
		if len(data) != c.end {
			t.Fatalf("the list ends at %d, not %d", len(data), c.end)
		}
		for len(data) < 200 {
			data = append(data, byte(len(data)))
		}
		if got := must(must(must(open(data)).Map(name)).Bytes()); int(got[0]) != c.start {
			t.Errorf("%+v: the data starts at %d", c, got[0])
		}
	}
}

func everyValue() []byte {
	return withData(header(2, 6,
		"text", u32(8), "é", "flag", u32(7), true, "small", u32(1), int8(-2), "real", u32(12), 0.5,
		"words", u32(9), u32(8), u64(2), "a", "", "ids", u32(9), u32(5), u64(2), []int32{-1, 7},
		entry("matrix", 0, 0, 3, 2), entry("blocks", 8, 32, 32)),
		[]float32{1, 2, 3, 4, 5, 6, 0, 0}, tensor.NewFloat16(0.5), make([]byte, 32))
}

func TestValuesKeepTheirTypesAndShapesAreRowMajor(t *testing.T) {
	f := must(open(everyValue()))
	want := map[string]any{"text": "é", "flag": true, "small": int8(-2), "real": 0.5, "words": []string{"a", ""}, "ids": []int32{-1, 7}}
	if got := f.Metadata(); !reflect.DeepEqual(got, want) {
		t.Errorf("the metadata is %#v", got)
	}
	matrix := must(f.Map("matrix"))
	if got := must(tensor.ToSlice[float32](matrix)); !slices.Equal(matrix.Shape(), []int{2, 3}) || !slices.Equal(got, []float32{1, 2, 3, 4, 5, 6}) {
		t.Errorf("the matrix is %v %v", matrix.Shape(), got)
	}
	if _, err := f.Map("absent"); !errors.Is(err, fs.ErrNotExist) || must(f.Map("blocks")).DType() != tensor.Q8_0 {
		t.Errorf("an absent tensor gives %v, or the blocks are not q8_0", err)
	}
}

func TestALargeTensorIsMappedAndOutlivesItsFile(t *testing.T) {
	values, name := make([]float32, 1<<16), filepath.Join(t.TempDir(), "m.gguf")
	values[len(values)-1] = 7
	must(0, os.WriteFile(name, withData(header(1, 0, entry("w", 0, 0, 1<<16)), values), 0o666))
	f, before := must(gguf.Open(name)), tensor.CPU.Stats().InUse
	w := must(f.Map("w"))
	defer w.Release()
	must(0, f.Close())
	if grown := tensor.CPU.Stats().InUse - before; grown > 0 || !slices.Equal(must(tensor.Data[float32](w)), values) {
		t.Errorf("mapping allocated %d bytes, or the values differ", grown)
	}
}

func readAll(data []byte) error {
	f, err := open(data)
	for _, name := range f.Names() {
		t, failed := f.Map(name)
		t.Release()
		err = errors.Join(err, failed)
	}
	return err
}

func TestADamagedFileNamesItsFaultAndAllocatesLittle(t *testing.T) {
	const huge = u64(math.MaxUint64)
	floats := make([]float32, 32)
	for want, data := range map[string][]byte{
		"it is empty":                       nil,
		"it is not GGUF":                    []byte("\x7fELF"),
		"pickled PyTorch checkpoint":        []byte("PK\x03\x04"),
		"a server's error message":          []byte("Entry not found"),
		"262145 keys, and the limit":        header(0, 1<<18+1),
		"an HTML web page":                  []byte("<!DOCTYPE html>"),
		"its version, 1, is not supported":  encode([]byte("GGUF"), u32(1)),
		"big-endian":                        []byte("GGUF\x00\x00\x00\x03"),
		"18446744073709551615 tensors":      header(huge, 0),
		"100000 keys do not fit":            header(0, 100000),
		"100000000 bytes of text do not":    header(0, 1, u64(1e8), floats),
		`key "k": it is truncated: 8000000`: header(0, 1, "k", u32(9), u32(8), u64(8e6)),
		"2305843009213693952 values":        header(0, 1, "k", u32(9), u32(12), u64(1<<61)),
		"an array of arrays":                header(0, 1, "k", u32(9), u32(9), u64(1)),
		"unknown value type 13":             header(0, 1, "k", u32(13), floats),
		`key "k" appears twice`:             header(0, 2, "k", u32(7), true, "k", u32(7), true),
		"alignment is the uint32 0":         header(0, 1, "general.alignment", u32(4), u32(0)),
		"alignment is the uint32 24":        header(0, 1, "general.alignment", u32(4), u32(24)),
		"alignment is the string x":         header(0, 1, "general.alignment", u32(8), "x"),
		"4000000000 dimensions":             header(1, 0, "w", u32(4e9), floats),
		"makes it too large":                header(1, 0, entry("w", 0, 0, 1<<32, 1<<32)),
		"rows of 16 are not whole blocks":   withData(header(1, 0, entry("w", 8, 0, 16, 2)), floats),
		"no multiple of the alignment":      withData(header(1, 0, entry("w", 0, 4, 1)), floats),
		`"a" and "b" overlap`:               withData(header(2, 0, entry("a", 0, 0, 9), entry("b", 0, 32, 1)), floats),
		`tensor "w" appears twice`:          withData(header(2, 0, entry("w", 0, 0, 1), entry("w", 0, 32, 1)), floats),
		`tensor "w" ends at byte 400000064`: withData(header(1, 0, entry("w", 0, 0, 1e8)), floats),
		`tensor "far" ends at byte`:         withData(header(1, 0, entry("far", 0, huge-31, 8)), floats),
		"its type, Q2_K, is not supported":  withData(header(1, 0, entry("w", 10, 0, 256)), floats),
		"block 0 has the scale NaN":         withData(header(1, 0, entry("w", 8, 0, 32)), uint16(0x7e00), floats),
		"ends in -00001-of-00002.gguf":      header(0, 1, "split.count", u32(2), uint16(2)),
	} {
		var err error
		if size := testenv.Allocated(func() { err = readAll(data) }); err == nil || !strings.Contains(err.Error(), want) || size > 1<<20 {
			t.Errorf("error = %v, want %q; %d bytes were allocated", err, want, size)
		}
	}
}

func TestAFileCutAnywhereIsTruncatedAndNoChangedByteCausesAPanic(t *testing.T) {
	whole := everyValue()
	for i := 4; i < len(whole); i++ {
		if err := readAll(whole[:i]); !errors.Is(err, tensor.ErrFormat) || !strings.Contains(err.Error(), "truncated") {
			t.Errorf("cut at byte %d: error = %v", i, err)
		}
		for _, b := range []byte{0, 1, 0x7f, 0xff} {
			changed := bytes.Clone(whole)
			changed[i] = b
			if err := readAll(changed); err != nil && !errors.As(err, new(*tensor.Error)) {
				t.Errorf("with byte %d as %#x: error = %v", i, b, err)
			}
		}
	}
}

func TestAMissingPartIsNamed(t *testing.T) {
	first := &fstest.MapFile{Data: header(0, 1, "split.count", u32(2), uint16(2))}
	_, err := gguf.OpenFS(fstest.MapFS{"m-00001-of-00002.gguf": first}, "m-00001-of-00002.gguf")
	if !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), "m-00002-of-00002.gguf") {
		t.Errorf("error = %v", err)
	}
}

// sparse is a file of a gibibyte that has only zeros after its start.
type sparse struct {
	fs.File
	fs.FileInfo
	start []byte
}

func (s sparse) Open(string) (fs.File, error) { return s, nil }
func (s sparse) Stat() (fs.FileInfo, error)   { return s, nil }
func (s sparse) Mode() fs.FileMode            { return 0o444 }
func (s sparse) Size() int64                  { return 1 << 30 }
func (s sparse) Close() error                 { return nil }

func (s sparse) ReadAt(data []byte, offset int64) (int, error) {
	clear(data)
	copy(data, s.start[min(offset, int64(len(s.start))):])
	return len(data), nil
}

func TestAHeaderOverTheLimitIsRefusedThoughTheFileHoldsIt(t *testing.T) {
	for _, value := range [][]byte{
		encode(u32(8), u64(128<<20)), encode(u32(9), u32(0), u64(128<<20)), encode(u32(9), u32(12), u64(16<<20)), encode(u32(9), u32(8), u64(16<<20)),
	} {
		var err error
		size := testenv.Allocated(func() { _, err = gguf.OpenFS(sparse{start: header(0, 1, "k", value)}, "m") })
		if !errors.Is(err, tensor.ErrFormat) || !strings.Contains(err.Error(), "limit") || size > 1<<20 {
			t.Errorf("%x: error = %v; %d bytes were allocated", value, err, size)
		}
	}
}

func FuzzWhatOpensHoldsNoMoreThanTheFile(f *testing.F) {
	f.Add(everyValue())
	f.Add(header(0, 2, "none", u32(9), u32(6), u64(0), "flags", u32(9), u32(7), u64(2), true, false))
	f.Add(header(0, 1, "split.count", u32(2), uint16(2)))
	f.Add(withData(header(3, 1, "general.alignment", u32(4), u32(8), entry("none", 1, 0, 0, 5), entry("one", 28, 0), entry("foreign", 10, 8, 256)), make([]byte, 96)))
	f.Add(withData(header(1, 0, entry("w", 12, 0, 256, 1, 1, 1)), make([]byte, 144)))
	f.Fuzz(func(t *testing.T, data []byte) {
		var file *gguf.File
		var err error
		if size := testenv.Allocated(func() { file, err = open(data) }); size > 4<<20+64*len(data) {
			t.Errorf("opening %d bytes allocated %d", len(data), size)
		}
		if err != nil {
			if !errors.Is(err, tensor.ErrFormat) {
				t.Errorf("error = %v, which is not about the format", err)
			}
			return
		}
		defer file.Close()
		held := 0
		for _, name := range file.Names() {
			spec, _ := file.Spec(name)
			x, err := file.Map(name)
			if err != nil {
				continue // A type that ingot lacks, or a block with a bad scale.
			}
			stored := must(x.Bytes())
			if held += len(stored); x.DType() != spec.DType || !slices.Equal(x.Shape(), spec.Shape) || !bytes.Contains(data, stored) {
				t.Errorf("%q is listed as %v and read as %v %v, or its bytes are not the file's", name, spec, x.DType(), x.Shape())
			}
			x.Release()
		}
		if held > len(data) {
			t.Errorf("a file of %d bytes holds tensors of %d", len(data), held)
		}
	})
}
