// Package safetensors reads and writes tensors in the safetensors format, as
// one file or as shards listed by an index.
package safetensors

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ingot/ingot/internal/hostmem"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// mapFrom is the size below which copying a tensor is cheaper than mapping it.
const mapFrom = 64 << 10

// A File is an open checkpoint. It is safe for concurrent use.
type File struct {
	shards  []*shard
	tensors map[string]*shard
}

// orEmpty makes a nil *File a checkpoint without tensors.
func (f *File) orEmpty() *File { return cmp.Or(f, new(File)) }

type shard struct {
	*header
	name string // For errors.
	file fs.File
	data io.ReaderAt
}

// Open opens a safetensors file or, if the name ends in .json, a sharded
// checkpoint's index. It reads and checks every header, but no tensor.
func Open(name string) (*File, error) {
	dir, base := filepath.Split(name)
	return open(base, func(name string) (fs.File, string, error) {
		name = dir + filepath.FromSlash(name)
		f, err := os.Open(name)
		return f, name, err
	})
}

// OpenFS is [Open] in a file system.
func OpenFS(fsys fs.FS, name string) (*File, error) {
	if fsys == nil {
		return nil, driver.InOp("safetensors.Open", driver.Errorf(tensor.ErrValue, "the file system is nil").Check("use Open for a path"))
	}
	dir, base := path.Split(name)
	return open(base, func(name string) (fs.File, string, error) {
		f, err := fsys.Open(dir + name)
		if real, ok := f.(*os.File); ok && err == nil {
			return f, real.Name(), nil
		}
		return f, dir + name, err
	})
}

// An opener opens a file beside the checkpoint, and gives its name for errors.
type opener func(name string) (fs.File, string, error)

func open(name string, openFile opener) (*File, error) {
	f := &File{tensors: map[string]*shard{}}
	var err error
	if strings.HasSuffix(name, ".json") {
		err = f.addIndex(name, openFile)
	} else {
		var s *shard
		if s, err = f.addShard(name, openFile); err == nil {
			for tensor := range s.entries {
				f.tensors[tensor] = s
			}
		}
	}
	if err != nil {
		f.Close()
		return nil, driver.InOp("safetensors.Open", err)
	}
	return f, nil
}

func (f *File) addShard(name string, openFile opener) (*shard, error) {
	file, shown, err := openFile(name)
	if err != nil {
		return nil, err
	}
	s := &shard{name: shown, file: file}
	f.shards = append(f.shards, s)
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if info.IsDir() {
		return nil, driver.Within(shown, driver.Errorf(tensor.ErrFormat, "it is a folder").Check("name the .safetensors file or the index in it"))
	}
	if _, real := file.(*os.File); real && !info.Mode().IsRegular() {
		return nil, driver.Within(shown, driver.Errorf(tensor.ErrFormat, "it is a pipe or a device").Check("save it as a plain file first"))
	}
	size, seekable := info.Size(), false
	if s.data, seekable = file.(io.ReaderAt); !seekable {
		all, err := io.ReadAll(file)
		if err != nil {
			return nil, err
		}
		s.data, size = bytes.NewReader(all), int64(len(all))
	}
	s.header, err = readHeader(s.data, size)
	return s, driver.Within(shown, err)
}

// Names returns the names of the tensors, sorted.
func (f *File) Names() []string { return slices.Sorted(maps.Keys(f.orEmpty().tensors)) }

// Spec returns a tensor's dtype and shape, and whether there is one of that
// name. The dtype is 0 if ingot does not have it.
func (f *File) Spec(name string) (tensor.Spec, bool) {
	s, ok := f.orEmpty().tensors[name]
	if !ok {
		return tensor.Spec{}, false
	}
	e := s.entries[name]
	return tensor.Spec{DType: dtypes[e.DType], Shape: slices.Clone(e.Shape)}, true
}

// Metadata returns the free-form strings in the headers.
func (f *File) Metadata() map[string]string {
	metadata := map[string]string{}
	for _, s := range f.orEmpty().shards {
		maps.Copy(metadata, s.metadata)
	}
	return metadata
}

// Load reads a tensor into CPU memory. A name that is not there gives an error
// that matches [fs.ErrNotExist].
func (f *File) Load(name string) (*tensor.Tensor, error) {
	t, err := f.orEmpty().tensor(name, false)
	return t, driver.InOp("safetensors.Load", err)
}

// Map is [File.Load] without the copy: pages are read when first touched and
// shared with the system's file cache. Writes to the tensor stay private, and it
// outlives f. While it lives the file may be replaced or removed, as [Save]
// does, but not overwritten or truncated in place.
//
// A tensor that is small, not aligned in the file, or not in a real file is copied.
func (f *File) Map(name string) (*tensor.Tensor, error) {
	t, err := f.orEmpty().tensor(name, true)
	return t, driver.InOp("safetensors.Map", err)
}

func (f *File) tensor(name string, mapped bool) (*tensor.Tensor, error) {
	s, ok := f.tensors[name]
	if !ok {
		return nil, driver.Errorf(tensor.ErrValue, "the checkpoint has no tensor %q", name).Because(fs.ErrNotExist).
			Check("list its %d tensors with Names", len(f.tensors))
	}
	t, err := s.tensor(s.entries[name], mapped)
	return t, driver.Within(fmt.Sprintf("%s: tensor %q", s.name, name), err)
}

func (s *shard) tensor(e entry, mapped bool) (*tensor.Tensor, error) {
	dtype, known := dtypes[e.DType]
	if !known {
		return nil, driver.Errorf(tensor.ErrDType, "ingot has no dtype %s", e.DType).Check("save it in another dtype")
	}
	offset, size := s.dataStart+e.Offsets[0], int(e.Offsets[1]-e.Offsets[0])
	if file, real := s.file.(*os.File); mapped && real && size >= mapFrom && offset%int64(dtype.Size()) == 0 && dtype != tensor.Bool {
		// Touching a mapping past the end of its file kills the process, so look again.
		if err := readAt(file, make([]byte, 1), offset+int64(size)-1); err != nil {
			return nil, err
		}
		if mapping, err := hostmem.Map(file, offset, size); err == nil { // Not every file system can.
			return tensor.FromBuffer(tensor.CPU, size, driver.Operand{Buffer: mapping, DType: dtype, Layout: driver.RowMajor(e.Shape...)})
		}
	}
	t, err := tensor.Empty(tensor.CPU, dtype, e.Shape...)
	if err != nil {
		return nil, err
	}
	data := t.Operand().Buffer.(driver.HostBuffer).Bytes()
	err = readAt(s.data, data, offset)
	if err == nil && dtype == tensor.Bool && slices.ContainsFunc(data, func(b byte) bool { return b > 1 }) {
		err = damaged("a bool is neither 0 nor 1")
	}
	if err != nil {
		t.Release()
		return nil, err
	}
	return t, nil
}

// Close closes the files. Tensors already returned stay valid.
func (f *File) Close() error {
	var errs []error
	for _, s := range f.orEmpty().shards {
		errs = append(errs, s.file.Close())
	}
	return errors.Join(errs...)
}
