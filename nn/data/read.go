package data

import (
	"bufio"
	"bytes"
	"compress/flate"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"slices"

	"github.com/ingot/ingot/internal/textfile"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// Load is [Read] of a file.
func Load(path string) (*tensor.Tensor, error) {
	const op = "data.Load"
	f, err := os.Open(path)
	if err != nil {
		return nil, driver.InOp(op, err)
	}
	defer f.Close()
	t, err := read(f)
	if e, ok := err.(*tensor.Error); ok {
		e.Detail = path + ": " + e.Detail
	}
	return t, driver.InOp(op, err)
}

// Read returns, on the CPU, the array in an IDX file (MNIST's format) or a NumPy
// .npy file, either of which may be gzipped. It tells them apart by their
// contents. The tensor has the file's dtype and shape, and is contiguous unless
// the file is in Fortran order. A damaged file gives an error that matches
// [tensor.ErrFormat] and names the fault.
func Read(r io.Reader) (*tensor.Tensor, error) {
	if r == nil {
		return nil, driver.InOp("data.Read", driver.Errorf(tensor.ErrValue, "the reader is nil").Check("use Load for a path"))
	}
	t, err := read(r)
	return t, driver.InOp("data.Read", err)
}

// An array is what a header says of the bytes that follow it.
type array struct {
	dtype              tensor.DType
	shape              []int
	bigEndian, fortran bool
}

func read(source io.Reader) (*tensor.Tensor, error) {
	r := bufio.NewReader(source)
	// A server that compresses what it sends leaves a .gz file gzipped twice.
	for range 2 {
		if start, _ := r.Peek(2); string(start) == "\x1f\x8b" {
			inner, err := gzip.NewReader(r)
			if err != nil {
				return nil, explain(err, "its gzip header")
			}
			r = bufio.NewReader(inner)
		}
	}
	a, err := readHeader(r)
	if err != nil {
		return nil, err
	}
	return a.read(r)
}

func readHeader(r *bufio.Reader) (array, error) {
	start, err := r.Peek(64)
	is := func(what, next string) (array, error) {
		return array{}, driver.Errorf(tensor.ErrFormat, "it is %s", what).Check("%s", next)
	}
	switch what, next := textfile.Placeholder(start); {
	case err != nil && err != io.EOF:
		return array{}, explain(err, "its start")
	case len(start) == 0:
		return array{}, damaged("it is empty")
	case bytes.HasPrefix(start, []byte(npyMagic)):
		return readNPYHeader(r)
	case bytes.HasPrefix(start, []byte{0, 0}):
		return readIDXHeader(r)
	case what != "":
		return is(what+", not the data", next)
	case bytes.HasPrefix(start, []byte("PK\x03\x04")):
		return is("a zip archive, such as .npz, and not one array", "open it with archive/zip, and pass a member to Read")
	}
	return array{}, driver.Errorf(tensor.ErrFormat, "it starts with %q, which is neither IDX nor .npy", start[:min(len(start), 8)]).
		Check("check that it is the right file, and that it was not saved as text")
}

func (a array) read(r io.Reader) (*tensor.Tensor, error) {
	n, err := driver.CheckShape(a.shape)
	if err != nil {
		return nil, damaged("its header gives an impossible shape: %s", err.(*tensor.Error).Detail)
	}
	// The buffer grows with what arrives, since a damaged header may promise any size.
	size := a.dtype.Bytes(n)
	data, err := io.ReadAll(io.LimitReader(r, int64(size)+1))
	switch {
	case len(data) < size && (err == nil || errors.Is(err, io.ErrUnexpectedEOF)):
		return nil, damaged("it is truncated: %v %v takes %d bytes and only %d follow the header", a.dtype, a.shape, size, len(data))
	case err != nil:
		return nil, explain(err, "its gzip checksum")
	case len(data) > size:
		return nil, damaged("more follows the %d bytes of its %v %v", size, a.dtype, a.shape)
	}
	if width := a.dtype.Size(); a.bigEndian && width > 1 {
		for element := range slices.Chunk(data, width) {
			slices.Reverse(element)
		}
	}
	if !a.fortran {
		return tensor.FromBytes(tensor.CPU, data, a.dtype, a.shape...)
	}
	var shape, dims []int
	for d, size := range slices.Backward(a.shape) {
		shape, dims = append(shape, size), append(dims, d)
	}
	reversed, err := tensor.FromBytes(tensor.CPU, data, a.dtype, shape...)
	if err != nil {
		return nil, err
	}
	defer reversed.Release()
	return reversed.Permute(dims...)
}

func damaged(format string, args ...any) error {
	return driver.Errorf(tensor.ErrFormat, format, args...).Check("download or save the file again")
}

// explain puts an error from reading that part of a file in the file's terms. One from the system stays as it is.
func explain(err error, part string) error {
	_, corrupt := errors.AsType[flate.CorruptInputError](err)
	switch {
	case err == io.EOF || errors.Is(err, io.ErrUnexpectedEOF):
		return damaged("it is truncated: it ends within %s", part)
	case corrupt || errors.Is(err, gzip.ErrChecksum) || errors.Is(err, gzip.ErrHeader):
		return damaged("its compressed data is damaged (%v)", err)
	}
	return err
}
