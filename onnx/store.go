package onnx

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/ingot/ingot/internal/hostmem"
	"github.com/ingot/ingot/internal/textfile"
	"github.com/ingot/ingot/onnx/internal/format"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// mapFrom is the size below which copying is cheaper than mapping.
const mapFrom = 64 << 10

// mostOverlap is how many times its size the tensors in a weights file may add up to. A weight
// may be named both whole and in parts, but a small model could otherwise ask for any amount of memory.
const mostOverlap = 4

// A store is a model's file and those beside it, open for as long as the model is being loaded.
type store struct {
	fsys    fs.FS  // Nil for the system's own.
	name    string // The model's.
	files   map[string]*storedFile
	located map[string]bool // The locations of the weights files among them.
	mapping *hostmem.Mapping
	loaded  int // The bytes of the tensors so far, with those that several names share counted once.
}

type storedFile struct {
	fs.File
	io.ReaderAt
	size    int64
	info    fs.FileInfo
	regions map[region]*tensor.Tensor // Those that have been loaded, as vectors.
	claimed int64                     // The sum of their sizes.
}

// A region is the place of a tensor in a weights file. Exporters give equal weights the same one.
type region struct {
	offset, size int64
	dtype        tensor.DType
}

func damaged(format string, args ...any) *tensor.Error {
	return driver.Errorf(tensor.ErrFormat, format, args...).Check("download or export the model again")
}

// decode reads the model's own file. Its tensors can be loaded until s is closed.
func (s *store) decode() (*format.Model, error) {
	f, err := s.open(s.name)
	if err != nil {
		return nil, err
	}
	var data []byte
	if s.mapping = f.mapped(0, f.size); s.mapping != nil {
		data = s.mapping.Bytes()
	} else if data, err = f.read(0, f.size); err != nil {
		return nil, err
	}
	if what := textfile.Pickled(data); what != "" {
		return nil, damaged("this is %s", what).Check("export the model with torch.onnx.export")
	}
	if what, next := textfile.NotWeights(data); what != "" {
		return nil, damaged("this is %s, not the model", what).Check("%s", next)
	}
	m, err := format.Decode(data)
	if err != nil {
		return nil, damaged("%v", err)
	}
	return m, nil
}

func (s *store) open(name string) (*storedFile, error) {
	if f := s.files[name]; f != nil {
		return f, nil
	}
	stat, open := os.Stat, func(name string) (fs.File, error) { return os.Open(name) }
	if s.fsys != nil {
		stat, open = func(name string) (fs.FileInfo, error) { return fs.Stat(s.fsys, name) }, s.fsys.Open
	}
	info, err := stat(name) // Opening a pipe would wait for ever.
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, driver.Errorf(tensor.ErrFormat, "%q is a folder, a device or a pipe", filepath.Base(name)).Check("name a plain file")
	}
	for _, f := range s.files {
		if os.SameFile(f.info, info) { // By a hard link, or in other capitals.
			return f, nil
		}
	}
	f := &storedFile{size: info.Size(), info: info, regions: map[region]*tensor.Tensor{}}
	if f.File, err = open(name); err != nil {
		return nil, err
	}
	if s.files == nil {
		s.files, s.located = map[string]*storedFile{}, map[string]bool{}
	}
	s.files[name] = f
	if f.ReaderAt, _ = f.File.(io.ReaderAt); f.ReaderAt == nil {
		all, err := io.ReadAll(f.File)
		f.ReaderAt, f.size = bytes.NewReader(all), int64(len(all))
		return f, err
	}
	return f, nil
}

// mapped returns nil where a copy will do better, or nothing else can be had.
func (f *storedFile) mapped(offset, size int64) *hostmem.Mapping {
	file, real := f.File.(*os.File)
	if !real || size < mapFrom {
		return nil
	}
	mapping, _ := hostmem.Map(file, offset, int(size))
	return mapping
}

func (f *storedFile) read(offset, size int64) ([]byte, error) {
	data := make([]byte, size)
	_, err := io.ReadFull(io.NewSectionReader(f, offset, size), data)
	return data, err
}

func (s *store) close() {
	for _, f := range s.files {
		f.Close()
		for _, t := range f.regions {
			t.Release()
		}
	}
	if s.mapping != nil {
		s.mapping.Free()
	}
}

// specOf returns t's dtype and its number of elements.
func specOf(t *format.Tensor) (dtype tensor.DType, n int, err error) {
	if dtype = dtypes[t.Type]; !dtype.Valid() {
		return 0, 0, unsupported("tensor %.200q has the type %d, which ingot does not have", t.Name, t.Type).Check("export the model with another")
	}
	if n, err = driver.CheckShape(t.Dims); err != nil {
		return 0, 0, damaged("tensor %.200q: %s", t.Name, detail(err))
	}
	return dtype, n, nil
}

// load returns t on the CPU. Nothing is allocated for a size that the files do not bear out.
func (s *store) load(t *format.Tensor) (*tensor.Tensor, error) {
	dtype, n, err := specOf(t)
	if err != nil {
		return nil, err
	}
	size := int64(dtype.Bytes(n))
	if t.External == nil {
		s.loaded += int(size)
		return fromBytes(t, t.Bytes(dtype.Size()), dtype, t.Dims...)
	}
	f, offset, err := s.locate(t, size)
	if err != nil {
		return nil, err
	}
	r := region{offset, size, dtype}
	if f.regions[r] == nil {
		if f.claimed+size > mostOverlap*f.size {
			return nil, damaged("the tensors in the weights file %.200q overlap, and with %.200q take over %d times its %d bytes", t.External["location"], t.Name, mostOverlap, f.size)
		}
		elements, err := f.load(t, r, n)
		if err != nil {
			return nil, err
		}
		f.regions[r], f.claimed, s.loaded = elements, f.claimed+size, s.loaded+int(size)
	}
	return f.regions[r].View(t.Dims...)
}

// load returns the n elements of t, which lie in r.
func (f *storedFile) load(t *format.Tensor, r region, n int) (*tensor.Tensor, error) {
	if r.offset%int64(r.dtype.Size()) == 0 && r.dtype != tensor.Bool {
		if mapping := f.mapped(r.offset, r.size); mapping != nil {
			return tensor.FromBuffer(tensor.CPU, int(r.size), driver.Operand{Buffer: mapping, DType: r.dtype, Layout: driver.RowMajor(n)})
		}
	}
	data, err := f.read(r.offset, r.size)
	if err != nil {
		return nil, err
	}
	return fromBytes(t, data, r.dtype, n)
}

func fromBytes(t *format.Tensor, data []byte, dtype tensor.DType, shape ...int) (*tensor.Tensor, error) {
	loaded, err := tensor.FromBytes(tensor.CPU, data, dtype, shape...)
	if errors.Is(err, tensor.ErrShape) || errors.Is(err, tensor.ErrFormat) {
		err = damaged("tensor %.200q: %s", t.Name, detail(err))
	}
	return loaded, err
}

// locate returns where an external tensor of so many bytes lies.
func (s *store) locate(t *format.Tensor, size int64) (f *storedFile, offset int64, err error) {
	location := t.External["location"]
	name, err := s.resolve(location)
	if err == nil {
		f, err = s.open(name)
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = damaged("the weights file %.200q is missing", location).Because(err).Check("keep it beside the model, under that name")
	}
	if err != nil {
		return nil, 0, err
	}
	if !s.located[location] {
		start, _ := f.read(0, min(f.size, 64)) // An error will come again.
		if what, next := textfile.Placeholder(start); what != "" {
			return nil, 0, damaged("the weights file %.200q is %s", location, what).Check("%s", next)
		}
	}
	s.located[location] = true
	length := size
	for key, number := range map[string]*int64{"offset": &offset, "length": &length} {
		if text, given := t.External[key]; given {
			if *number, err = strconv.ParseInt(text, 10, 64); err != nil || *number < 0 {
				return nil, 0, damaged("tensor %.200q has the %s %.80q", t.Name, key, text)
			}
		}
	}
	switch {
	case length != size:
		return nil, 0, damaged("tensor %.200q is %v, which takes %d bytes, and has the length %d", t.Name, t.Dims, size, length)
	case offset > f.size || size > f.size-offset:
		return nil, 0, damaged("the weights file %.200q is truncated: it has %d bytes, and tensor %.200q takes %d from byte %d on", location, f.size, t.Name, size, offset)
	}
	return f, offset, nil
}

// resolve returns the name of a weights file, which must not lead out of the model's folder. If the
// model is itself a link, as in a hub's cache, a link may also lead into the folder that the model's does.
func (s *store) resolve(location string) (string, error) {
	outside := driver.Errorf(tensor.ErrFormat, "the weights file %.200q is outside the model's folder", location).
		Check("save the model with its weights beside it")
	if !filepath.IsLocal(location) || strings.Contains(location, `\`) {
		return "", outside
	}
	if s.fsys != nil {
		return path.Join(path.Dir(s.name), location), nil
	}
	folder, _ := filepath.Split(s.name) // Cleaning would take .. for the parent of a link.
	real, err := realPath(folder + filepath.FromSlash(location))
	if err != nil {
		return "", err
	}
	folder, folderErr := realPath(folder + ".")
	model, modelErr := realPath(s.name)
	holds := func(folder string) bool {
		within, err := filepath.Rel(folder, real)
		return err == nil && filepath.IsLocal(within)
	}
	if err := errors.Join(folderErr, modelErr); err != nil || slices.ContainsFunc([]string{folder, filepath.Dir(model)}, holds) {
		return real, err
	}
	return "", outside
}

// realPath returns an absolute path without links.
func realPath(name string) (string, error) {
	if !filepath.IsAbs(name) {
		current, err := os.Getwd()
		if err != nil {
			return "", err
		}
		name = current + string(filepath.Separator) + name
	}
	return filepath.EvalSymlinks(name)
}

// detail returns what an error says is wrong, without its operation and its advice.
func detail(err error) string {
	if e, ok := err.(*tensor.Error); ok {
		return e.Detail
	}
	return err.Error()
}
