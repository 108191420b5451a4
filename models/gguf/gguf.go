// Package gguf reads GGUF, llama.cpp's format for a model's weights and
// everything else about it. It reads versions 2 and 3, little-endian, as one file
// or as the numbered parts that llama-gguf-split writes.
//
// A damaged file gives an error, and no count in it is trusted with an allocation.
package gguf

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/ingot/ingot/internal/hostmem"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// mapFrom is the size below which copying a tensor is cheaper than mapping it.
const mapFrom = 32 << 10

// A File is an open model. It is safe for concurrent use.
type File struct {
	metadata map[string]any
	parts    []*part
	tensors  map[string]*part
}

type part struct {
	*header
	name string // For errors.
	file fs.File
}

func (f *File) orEmpty() *File { return cmp.Or(f, new(File)) }

// Open opens a file, or the first of a model's parts, which then finds the
// others. It reads and checks every header, but no tensor.
func Open(name string) (*File, error) {
	return open(name, func(name string) (fs.File, error) { return os.Open(name) })
}

// OpenFS is [Open] in a file system whose files are [io.ReaderAt]s.
func OpenFS(fsys fs.FS, name string) (*File, error) {
	if fsys == nil {
		return nil, driver.InOp("gguf.Open", driver.Errorf(tensor.ErrValue, "the file system is nil").Check("use Open for a path"))
	}
	return open(name, fsys.Open)
}

func open(name string, openFile func(string) (fs.File, error)) (*File, error) {
	f := &File{tensors: map[string]*part{}}
	if err := f.addParts(name, openFile); err != nil {
		f.Close()
		return nil, driver.InOp("gguf.Open", err)
	}
	return f, nil
}

func (f *File) addParts(name string, openFile func(string) (fs.File, error)) error {
	if err := f.add(name, openFile); err != nil {
		return err
	}
	f.metadata = f.parts[0].metadata
	count, _ := f.metadata["split.count"].(uint16)
	if count < 2 {
		return nil
	}
	suffix := func(i int) string { return fmt.Sprintf("-%05d-of-%05d.gguf", i+1, count) }
	stem, named := strings.CutSuffix(name, suffix(0))
	if !named {
		return driver.Errorf(tensor.ErrFormat, "%s is one of %d parts", name, count).Check("open the one whose name ends in %s", suffix(0))
	}
	for i := 1; i < int(count); i++ {
		if err := f.add(stem+suffix(i), openFile); err != nil {
			return fmt.Errorf("part %d of %d: %w", i+1, count, err)
		}
	}
	return nil
}

func (f *File) add(name string, openFile func(string) (fs.File, error)) error {
	file, err := openFile(name)
	if err != nil {
		return err
	}
	p := &part{name: name, file: file}
	f.parts = append(f.parts, p)
	info, err := file.Stat()
	if err != nil {
		return err
	}
	data, seekable := file.(io.ReaderAt)
	if !seekable || !info.Mode().IsRegular() {
		return driver.Errorf(tensor.ErrFormat, "%s is not a plain file", name).Check("name the .gguf file itself")
	}
	if p.header, err = readHeader(data, info.Size()); err != nil {
		return driver.Within(name, err)
	}
	for tensor := range p.entries {
		if f.tensors[tensor] != nil {
			return driver.Within(name, damaged("tensor %s is also in %s", quote(tensor), f.tensors[tensor].name))
		}
		f.tensors[tensor] = p
	}
	return nil
}

// Metadata returns the values under their full keys, such as "llama.block_count".
// Each is a string, a bool or a number of the type that the file declares, or a
// slice of one of those, which must not be changed.
func (f *File) Metadata() map[string]any { return maps.Clone(f.orEmpty().metadata) }

// Names returns the names of the tensors, sorted.
func (f *File) Names() []string { return slices.Sorted(maps.Keys(f.orEmpty().tensors)) }

// Spec returns a tensor's dtype and shape, and whether there is one of that
// name. The dtype is 0 if ingot does not have it. The shape is row-major, which
// is the reverse of the file's order.
func (f *File) Spec(name string) (tensor.Spec, bool) {
	p, ok := f.orEmpty().tensors[name]
	if !ok {
		return tensor.Spec{}, false
	}
	e := p.entries[name]
	return tensor.Spec{DType: dtypes[e.kind], Shape: slices.Clone(e.shape)}, true
}

// Map returns a CPU tensor whose pages are shared with the system's file cache.
// Writes to it stay private, and it outlives f. While it lives the file may be
// replaced or removed, but not overwritten or truncated in place.
//
// A tensor that is small, not aligned, or not in a real file is copied. A name
// that is not there gives an error that matches [fs.ErrNotExist], and a type that
// ingot lacks one that matches [errors.ErrUnsupported].
func (f *File) Map(name string) (*tensor.Tensor, error) {
	p, ok := f.orEmpty().tensors[name]
	if !ok {
		return nil, driver.InOp("gguf.Map", driver.Errorf(tensor.ErrValue, "the file has no tensor %q", name).Because(fs.ErrNotExist).Check("list its tensors with Names"))
	}
	t, err := p.tensor(p.entries[name])
	return t, driver.InOp("gguf.Map", driver.Within(fmt.Sprintf("%s: tensor %q", p.name, name), err))
}

func (p *part) tensor(e entry) (*tensor.Tensor, error) {
	dtype, offset := dtypes[e.kind], p.dataStart+e.offset
	if dtype == 0 {
		return nil, unsupportedKind(e.kind)
	}
	readAt := func(data []byte, offset int64) error {
		if n, err := p.file.(io.ReaderAt).ReadAt(data, offset); n < len(data) {
			return driver.Errorf(tensor.ErrFormat, "its data cannot be read: %v", err).Because(err).Check("check that the file was not changed while it was open")
		}
		return nil
	}
	if file, real := p.file.(*os.File); real && e.size >= mapFrom && offset%8 == 0 {
		// Touching a mapping past the end of its file kills the process, so look again.
		if err := readAt(make([]byte, 1), offset+int64(e.size)-1); err != nil {
			return nil, err
		}
		if mapping, err := hostmem.Map(file, offset, e.size); err == nil { // Not every file system can.
			t, err := tensor.External(mapping.Bytes(), mapping.Free, dtype, e.shape...)
			if err != nil {
				mapping.Free()
			}
			return t, err
		}
	}
	data := make([]byte, e.size)
	if err := readAt(data, offset); err != nil {
		return nil, err
	}
	return tensor.FromBytes(tensor.CPU, data, dtype, e.shape...)
}

// Close closes the files. Tensors already returned stay valid.
func (f *File) Close() error {
	var errs []error
	for _, p := range f.orEmpty().parts {
		errs = append(errs, p.file.Close())
	}
	return errors.Join(errs...)
}
