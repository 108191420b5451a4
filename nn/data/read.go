package data

import (
	"bufio"
	"bytes"
	"compress/flate"
	"compress/gzip"
	"errors"
	"io"
	"os"

	"github.com/ingot/ingot/internal/textfile"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
	"github.com/ingot/ingot/tensor/npy"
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
	return t, driver.InOp(op, driver.Within(path, err))
}

// Read returns, on the CPU, the array in an IDX file (MNIST's format) or a NumPy
// .npy file, either of which may be gzipped. It tells them apart by their
// contents. The tensor has the file's dtype and shape, and is contiguous unless
// the file is in Fortran order. A damaged file gives an error that matches
// [tensor.ErrFormat] and names the fault. [npy.Save] writes .npy files.
func Read(r io.Reader) (*tensor.Tensor, error) {
	if r == nil {
		return nil, driver.InOp("data.Read", driver.Errorf(tensor.ErrValue, "the reader is nil").Check("use Load for a path"))
	}
	t, err := read(r)
	return t, driver.InOp("data.Read", err)
}

func read(source io.Reader) (*tensor.Tensor, error) {
	stored := &countingReader{Reader: source}
	r := bufio.NewReader(stored)
	// A server that compresses what it sends leaves a .gz file gzipped twice.
	for range 2 {
		if start, _ := r.Peek(2); string(start) == "\x1f\x8b" {
			inner, err := gzip.NewReader(r)
			if err != nil {
				return nil, explain(err, "its gzip header")
			}
			r = bufio.NewReader(&countingReader{Reader: inner, source: stored})
		}
	}
	t, err := readArray(r)
	if err != nil {
		return nil, err
	}
	switch _, err = r.ReadByte(); err {
	case io.EOF:
		return t, nil
	case nil:
		err = damaged("more follows the %d bytes of its %v %v", t.DType().Bytes(t.Len()), t.DType(), t.Shape())
	}
	t.Release()
	return nil, explain(err, "its gzip checksum")
}

// One layer of gzip cannot make a file more than 1032 times as large. Two can make a few kilobytes into gigabytes.
const maxExpansion = 2048

// A countingReader fails if it yields far more than its source, if it has one.
type countingReader struct {
	io.Reader
	count  int64
	source *countingReader
}

func (r *countingReader) Read(to []byte) (int, error) {
	if r.source != nil && r.count > r.source.count*maxExpansion+1<<20 {
		return 0, driver.Errorf(tensor.ErrFormat, "it unpacks to more than the limit of %d times its size", maxExpansion).Check("if that is right, run gunzip on it first")
	}
	n, err := r.Reader.Read(to)
	r.count += int64(n)
	return n, err
}

func readArray(r *bufio.Reader) (*tensor.Tensor, error) {
	start, err := r.Peek(64)
	is := func(what, next string) (*tensor.Tensor, error) {
		return nil, driver.Errorf(tensor.ErrFormat, "it is %s", what).Check("%s", next)
	}
	switch what, next := textfile.NotWeights(start); {
	case err != nil && err != io.EOF:
		return nil, explain(err, "its start")
	case len(start) == 0:
		return nil, damaged("it is empty")
	case bytes.HasPrefix(start, []byte("\x93NUMPY")):
		t, err := npy.Read(r)
		return t, explain(err, "its array")
	case bytes.HasPrefix(start, []byte{0, 0}):
		return readIDX(r)
	case bytes.HasPrefix(start, []byte("PK\x03\x04")):
		return is("a zip archive, such as .npz, and not one array", "open it with archive/zip, and pass a member to Read")
	case textfile.Pickled(start) != "":
		return is(what, "save each array in it with numpy.save")
	case what != "":
		return is(what+", not the data", next)
	}
	return nil, driver.Errorf(tensor.ErrFormat, "it starts with %q, which is neither IDX nor .npy", start[:min(len(start), 8)]).
		Check("check that it is the right file, and that it was not saved as text")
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
