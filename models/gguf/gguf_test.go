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
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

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

// allocated returns the bytes that f takes from the Go heap.
func allocated(f func()) u64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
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
		"it is not GGUF":                    []byte("PK\x03\x04"),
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
		if size := allocated(func() { err = readAll(data) }); err == nil || !strings.Contains(err.Error(), want) || size > 1<<20 {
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
