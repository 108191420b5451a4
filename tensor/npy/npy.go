// Package npy reads and writes one tensor in NumPy's .npy format.
package npy

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ingot/ingot/internal/atomicfile"
	"github.com/ingot/ingot/internal/textfile"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

const (
	magic     = "\x93NUMPY"
	maxHeader = 1 << 20
)

// dtypes are by NumPy's names, without the byte order.
var dtypes = map[string]tensor.DType{
	"b1": tensor.Bool, "f2": tensor.F16, "f4": tensor.F32, "f8": tensor.F64,
	"i1": tensor.I8, "i2": tensor.I16, "i4": tensor.I32, "i8": tensor.I64,
	"u1": tensor.U8, "u2": tensor.U16, "u4": tensor.U32, "u8": tensor.U64,
}

// The header is a Python dictionary.
var (
	descrEntry = regexp.MustCompile(`['"]descr['"]\s*:\s*(?:['"]([<>|=]?)([^'"]*)['"]|\[)`)
	orderEntry = regexp.MustCompile(`['"]fortran_order['"]\s*:\s*(True|False)\b`)
	shapeEntry = regexp.MustCompile(`['"]shape['"]\s*:\s*\(([^)]*)\)`)
)

// Load is [Read] for a file, which must hold nothing more.
func Load(path string) (*tensor.Tensor, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, driver.InOp("npy.Load", err)
	}
	defer f.Close()
	t, err := read(f)
	if n, _ := f.Read(make([]byte, 1)); err == nil && n > 0 {
		t.Release()
		t, err = nil, damaged("more follows the array").Check("save each array in a file of its own")
	}
	return t, driver.InOp("npy.Load", driver.Within(path, err))
}

// Read returns the next array as a tensor on the CPU. It takes every version of the format, both
// byte orders, and Fortran's order, which gives a transposed view. It never unpickles.
// If r has no more bytes, the error matches [io.EOF].
func Read(r io.Reader) (*tensor.Tensor, error) {
	if r == nil {
		return nil, driver.InOp("npy.Read", driver.Errorf(tensor.ErrValue, "the reader is nil").Check("use Load for a path"))
	}
	t, err := read(r)
	return t, driver.InOp("npy.Read", err)
}

func damaged(format string, args ...any) *tensor.Error {
	return driver.Errorf(tensor.ErrFormat, format, args...).Check("write it again with numpy.save")
}

// take returns the next n bytes. Its memory grows with those that arrive, and not with n.
func take(r io.Reader, n int, what string) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, int64(n)))
	if err == nil && len(data) < n {
		err = damaged("it is truncated: its %s has %d of %d bytes", what, len(data), n)
	}
	return data, err
}

func readHeader(r io.Reader) (string, error) {
	start, err := take(r, len(magic)+2, "start")
	switch {
	case len(start) == 0 && errors.Is(err, tensor.ErrFormat):
		return "", damaged("it is empty or truncated: no array follows").Because(io.EOF)
	case bytes.HasPrefix(start, []byte("PK")):
		return "", damaged("it is a zip archive, such as an .npz file or a PyTorch checkpoint")
	case len(start) > 0 && start[0] != magic[0] || err == nil && string(start[:len(magic)]) != magic:
		rest, _ := io.ReadAll(io.LimitReader(r, 64))
		start = append(start, rest...)
		if what := textfile.Pickled(start); what != "" {
			return "", damaged("it is %s", what)
		}
		if what, next := textfile.NotWeights(start); what != "" {
			return "", damaged("it is %s", what).Check("%s", next)
		}
		return "", damaged("it is not an .npy file")
	case err != nil:
		return "", err
	}
	major, minor := start[len(magic)], start[len(magic)+1]
	width, known := map[byte]int{1: 2, 2: 4, 3: 4}[major]
	if !known || minor != 0 {
		return "", damaged("it is version %d.%d of the format", major, minor)
	}
	field, err := take(r, width, "header's length")
	if err != nil {
		return "", err
	}
	length := binary.LittleEndian.Uint32(append(field, 0, 0))
	if length > maxHeader {
		return "", damaged("its header takes %d bytes, over the limit of %d", length, maxHeader)
	}
	header, err := take(r, int(length), "header")
	return string(header), err
}

func read(r io.Reader) (*tensor.Tensor, error) {
	header, err := readHeader(r)
	if err != nil {
		return nil, err
	}
	descr, order, sizes := descrEntry.FindStringSubmatch(header), orderEntry.FindStringSubmatch(header), shapeEntry.FindStringSubmatch(header)
	if descr == nil || order == nil || sizes == nil {
		return nil, damaged("its header is not that of a plain array: %.200q", strings.TrimSpace(header))
	}
	dtype, known := dtypes[descr[2]]
	if !known {
		return nil, driver.Errorf(tensor.ErrDType, "it holds %s", describe(descr[2])).Check("save an array of bools, integers or floats, one for each field")
	}
	shape, n, err := parseShape(sizes[1])
	if err != nil {
		return nil, err
	}
	data, err := take(r, dtype.Bytes(n), "data")
	if err != nil {
		return nil, err
	}
	if descr[1] == ">" {
		for element := range slices.Chunk(data, dtype.Size()) {
			slices.Reverse(element)
		}
	}
	if order[1] == "False" {
		return tensor.FromBytes(tensor.CPU, data, dtype, shape...)
	}
	slices.Reverse(shape)
	transposed, err := tensor.FromBytes(tensor.CPU, data, dtype, shape...)
	if err != nil {
		return nil, err
	}
	defer transposed.Release()
	dims := make([]int, len(shape))
	for i := range dims {
		dims[i] = len(dims) - 1 - i
	}
	return transposed.Permute(dims...)
}

// describe names a dtype that NumPy has and ingot does not.
func describe(code string) string {
	if code == "" {
		return "records with named fields"
	}
	kinds := map[byte]string{'O': "pickled Python objects", 'U': "strings", 'S': "strings", 'c': "complex numbers", 'M': "dates", 'm': "durations"}
	return cmp.Or(kinds[code[0]], fmt.Sprintf("elements of the type %.20q", code))
}

// parseShape reads the inside of a tuple, and also returns the number of elements.
func parseShape(text string) (shape []int, n int, err error) {
	if sizes := strings.TrimSuffix(strings.TrimSpace(text), ","); sizes != "" {
		for word := range strings.SplitSeq(sizes, ",") {
			size, err := strconv.Atoi(strings.TrimSuffix(strings.TrimSpace(word), "L")) // As Python 2 wrote them.
			if shape = append(shape, size); err != nil {
				return nil, 0, damaged("its shape is (%.200q)", text)
			}
		}
	}
	if n, err = driver.CheckShape(shape); err != nil {
		return nil, 0, damaged("its header gives an impossible shape: %s", err.(*tensor.Error).Detail)
	}
	return shape, n, nil
}

// Save is [Write] to a file, atomically: after a failure or a crash, the path has the old contents or the new.
func Save(path string, t *tensor.Tensor) error {
	return driver.InOp("npy.Save", atomicfile.Write(path, func(w io.Writer) error { return write(w, t) }))
}

// Write encodes a tensor of any layout, on any device.
func Write(w io.Writer, t *tensor.Tensor) error {
	if w == nil {
		return driver.InOp("npy.Write", driver.Errorf(tensor.ErrValue, "the writer is nil").Check("use Save for a path"))
	}
	return driver.InOp("npy.Write", write(w, t))
}

func write(w io.Writer, t *tensor.Tensor) error {
	data, err := t.Bytes()
	if err != nil {
		return err
	}
	var descr string
	for name, dtype := range dtypes {
		if dtype == t.DType() && dtype.Size() == 1 {
			descr = "|" + name
		} else if dtype == t.DType() {
			descr = "<" + name
		}
	}
	if descr == "" {
		return driver.Errorf(tensor.ErrDType, "NumPy has no dtype %v", t.DType()).Check("cast it to f32, or use safetensors")
	}
	sizes := strings.ReplaceAll(strings.Trim(fmt.Sprint(t.Shape()), "[]"), " ", ", ")
	if t.Rank() == 1 {
		sizes += ","
	}
	header := fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': (%s), }", descr, sizes)
	start := []byte(magic + "\x01\x00")
	header += strings.Repeat(" ", -(len(start)+2+len(header)+1)&63) + "\n" // The data starts on a cache line.
	if _, err := w.Write(append(binary.LittleEndian.AppendUint16(start, uint16(len(header))), header...)); err != nil {
		return err
	}
	_, err = w.Write(data)
	return err
}
