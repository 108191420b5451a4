package safetensors_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/safetensors"
	"github.com/ingot/ingot/tensor/tensortest"
)

type named = map[string]*tensor.Tensor

func must[T any](value T, err error) T {
	if err != nil {
		log.Panic(err)
	}
	return value
}

func file(header string, data ...byte) []byte {
	return slices.Concat(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), []byte(header), data)
}

func encode(tensors named) []byte {
	var b bytes.Buffer
	must(0, safetensors.Write(&b, tensors, nil))
	return b.Bytes()
}

func onDisk(t *testing.T, content []byte) string {
	path := filepath.Join(t.TempDir(), "modèle 1.safetensors")
	return must(path, os.WriteFile(path, content, 0o666))
}

func vector[T tensor.Element](values ...T) *tensor.Tensor {
	return must(tensor.FromSlice(values, len(values)))
}

func wantTensors(t *testing.T, f *safetensors.File, want named) {
	t.Helper()
	defer f.Close()
	if len(f.Names()) != len(want) {
		t.Errorf("names = %q, want %d", f.Names(), len(want))
	}
	for name, w := range want {
		for _, got := range []*tensor.Tensor{must(f.Load(name)), must(f.Map(name))} {
			if err := tensortest.AllClose(got, w, tensortest.Tolerance{}); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
}

// everyDType has a transposed [2 3] tensor under the name of each dtype that the format has.
func everyDType() named {
	tensors := named{}
	for dtype := tensor.Bool; !dtype.IsQuantized(); dtype++ {
		data := make([]byte, dtype.Bytes(6))
		for i := range data {
			data[i] = byte(i * i % 3)
		}
		tensors[dtype.String()] = must(must(tensor.FromBytes(tensor.CPU, data, dtype, 3, 2)).Transpose(0, 1))
	}
	return tensors
}

func TestEveryDTypeAndLayoutRoundTrips(t *testing.T) {
	tensors := everyDType()
	tensors["0-d <é>"], tensors["empty"] = must(tensor.FromSlice([]int16{-3})), must(tensor.Empty(tensor.CPU, tensor.F32, 2, 0))
	path := onDisk(t, nil)
	must(0, safetensors.Save(path, tensors, map[string]string{"format": "pt"}))
	f := must(safetensors.Open(path))
	if f.Metadata()["format"] != "pt" {
		t.Errorf("metadata = %v", f.Metadata())
	}
	if _, err := f.Load("absent"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("loading an absent tensor: error = %v", err)
	}
	wantTensors(t, f, tensors)
}

func TestFilesPassBothWaysThroughTheReferenceLibrary(t *testing.T) {
	ours, theirs := onDisk(t, encode(everyDType())), filepath.Join(t.TempDir(), "theirs.safetensors")
	if output, err := exec.Command(testenv.Python(t), "testdata/exchange.py", ours, theirs).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	wantTensors(t, must(safetensors.Open(theirs)), everyDType())
}

func TestUnalignedDataIsRead(t *testing.T) {
	for _, n := range []int{2, 1 << 15} { // Below and above the size from which tensors are mapped.
		want := named{"a": vector[uint8](7), "b": vector(slices.Repeat([]float32{1.5, -2}, n/2)...)}
		header := fmt.Sprintf(`{"a":{"dtype":"U8","shape":[1],"data_offsets":[0,1]},"b":{"dtype":"F32","shape":[%d],"data_offsets":[1,%d]}}`, n, 1+4*n)
		header += strings.Repeat(" ", (2-len(header))&7)
		content := file(header, append([]byte{7}, bytes.Repeat([]byte{0, 0, 0xc0, 0x3f, 0, 0, 0, 0xc0}, n/2)...)...)
		wantTensors(t, must(safetensors.Open(onDisk(t, content))), want)
	}
}

func TestAMappedTensorTakesNoMemoryIsPrivateAndOutlivesItsFile(t *testing.T) {
	want := named{"w": vector(slices.Repeat([]int32{1, 2, 3}, 1<<16)...)}
	path := onDisk(t, encode(want))
	f := must(safetensors.Open(path))
	inUse := tensor.CPU.Stats().InUse
	first, second := must(f.Map("w")), must(f.Map("w"))
	defer first.Release()
	defer second.Release()
	if grew := tensor.CPU.Stats().InUse - inUse; grew > 0 {
		t.Errorf("mapping allocated %d bytes", grew)
	}
	f.Close()
	clear(must(tensor.Data[int32](first)))
	wantTensors(t, must(safetensors.Open(path)), want)
	must(0, safetensors.Save(path, named{}, nil))
	if err := tensortest.AllClose(second, want["w"], tensortest.Tolerance{}); err != nil {
		t.Error(err)
	}
}

func TestAFileTruncatedWhileOpenGivesAnError(t *testing.T) {
	path := onDisk(t, encode(named{"w": vector(make([]float32, 1<<16)...)}))
	f := must(safetensors.Open(path))
	defer f.Close()
	must(0, os.Truncate(path, 1000))
	for _, read := range []func(string) (*tensor.Tensor, error){f.Load, f.Map} {
		if _, err := read("w"); !errors.Is(err, tensor.ErrFormat) {
			t.Errorf("error = %v", err)
		}
	}
}

func TestTheIndexAloneDecidesWhichShardATensorComesFrom(t *testing.T) {
	for _, order := range []string{"abc", "cba"} {
		a, b, c := order[0:1], order[1:2], order[2:3]
		fsys := fstest.MapFS{
			"m/" + a:       {Data: encode(named{"w": vector(1.0)})},
			"m/" + b:       {Data: encode(named{"w": vector(9.0), "u": vector(2.0), "stale": vector(0.0)})},
			"m/" + c:       {Data: encode(named{"u": vector(8.0)})},
			"m/index.json": {Data: fmt.Appendf(nil, "\ufeff{\"metadata\":{},\r\n\"weight_map\":{\"w\":%q,\"u\":%q}}", a, b)},
		}
		wantTensors(t, must(safetensors.OpenFS(fsys, "m/index.json")), named{"w": vector(1.0), "u": vector(2.0)})
	}
}

func TestABadIndexNamesItsFault(t *testing.T) {
	for index, want := range map[string]string{
		`{"weight_map":{"w":"gone"}}`: "is missing", `{"weight_map":{"w":"../a"}}`: "outside", `{"weight_map":{"w":"/a"}}`: "outside",
		`{"weight_map":{"u":"a"}}`: "does not have it", `{"weight_map":`: "not a valid index", `{}`: "no weight_map",
	} {
		shard := &fstest.MapFile{Data: encode(named{"w": vector(1.0)})}
		_, err := safetensors.OpenFS(fstest.MapFS{"a": shard, "m/a": shard, "m/index.json": {Data: []byte(index)}}, "m/index.json")
		if !errors.Is(err, tensor.ErrFormat) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: error = %v, want %q", index, err, want)
		}
	}
}

func entry(name, shape, offsets string) string {
	return fmt.Sprintf(`%q:{"dtype":"U8","shape":[%s],"data_offsets":[%s]}`, name, shape, offsets)
}

var badFiles = []struct {
	content []byte
	want    string
}{
	{nil, "truncated"},
	{file(`{}`)[:9], "truncated"},
	{file("{"+entry("a", "4", "0,4")+"}", 1, 2), "truncated"},
	{file("{"+entry("a", "1099511627776", "0,1099511627776")+"}", 1), "truncated"},
	{file("{"+entry("a", "3", "0,2")+"}", 1, 2), "takes 3 bytes"},
	{file("{" + entry("a", "4294967296,4294967296", "0,0") + "}"), "more than"},
	{file("{"+entry("a", "-1,-1", "0,1")+"}", 1), "negative"},
	{file("{"+entry("a", "1", "-1,0")+"}", 1), "ascending"},
	{file("{"+entry("a", "1", "1")+"}", 1), "two ascending offsets"},
	{file("{"+entry("a", "2", "0,2")+","+entry("b", "2", "1,3")+"}", 1, 2, 3), `"b" starts at byte 1`},
	{file("{"+entry("a", "1", "0,1")+","+entry("a", "1", "0,1")+"}", 1), "twice"},
	{file("{"+entry("a", "1", "0,1")+"}", 1, 2), "follow its last tensor"},
	{file(`{"a":null}`), "needs a dtype"},
	{file(`[]`), "not a JSON object"},
	{file(`{"a":{"shape":[1.5]}}`), "not valid"},
	{file(`{}{}`), "follows"},
	{file("{\"caf\xe9\":{}}"), "not UTF-8"},
	{file("{"+entry("a", strings.Repeat("1,", 32)+"1", "0,1")+"}", 1), "limit on rank is 32"},
	{binary.LittleEndian.AppendUint64(nil, 100_000_001), "over the limit of 100000000"},
	{[]byte("\x80\x04\x95\x0a\x00\x00\x00\x00\x00\x00\x00}"), "pickle"},
	{[]byte("Entry not found"), "error message"},
	{bytes.Repeat([]byte{0xff}, 99), "not a safetensors file"},
	{[]byte("version https://git-lfs.github.com/spec/v1\noid sha256:00\n"), "git lfs pull"},
	{[]byte("\n<!DOCTYPE html><html></html>"), "HTML"},
	{[]byte("PK\x03\x04\x00\x00\x08\x08archive/data.pkl"), "PyTorch"},
	{[]byte("GGUF\x03\x00\x00\x00\x00"), "GGUF"},
}

func TestATruncatedOrLyingFileNamesItselfAndItsFault(t *testing.T) {
	for _, c := range badFiles {
		_, err := safetensors.Open(onDisk(t, c.content))
		if !errors.Is(err, tensor.ErrFormat) || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), "modèle 1.safetensors") {
			t.Errorf("%q: error = %v, want %q", c.content, err, c.want)
		}
	}
}

func TestAHeaderIsReadHoweverItIsSpelt(t *testing.T) {
	for _, header := range []string{
		`{"b":{"data_offsets":[1,2],"shape":[1],"dtype":"U8"},"__metadata__":null,` + entry("é", "1", "0,1") + "}",
		"{\r\n\t" + entry("b", " 1 ", "1, 2") + `, "\u00e9": {"note": [{}], "dtype": "U8", "shape": [1], "data_offsets": [0, 1]}` + "\r\n}  ",
	} {
		wantTensors(t, must(safetensors.Open(onDisk(t, file(header, 7, 8)))), named{"é": vector[uint8](7), "b": vector[uint8](8)})
	}
}

func TestAHeaderPastALimitTakesLittleMoreMemoryThanItsText(t *testing.T) {
	const n = 1 << 18
	var hollow strings.Builder
	for i := range n / 4 {
		fmt.Fprintf(&hollow, `"%x":{},`, i)
	}
	for want, content := range map[string][]byte{
		"limit on rank": file("{" + entry("a", strings.Repeat("0,", n)+"0", "0,0") + "}"),
		"needs a dtype": file("{" + hollow.String() + `"":{}}`),
		"max depth":     file(`{"a":{"note":` + strings.Repeat("[", n)),
		"truncated":     append(binary.LittleEndian.AppendUint64(nil, 100_000_000), make([]byte, n)...),
	} {
		var err error
		took := testenv.Allocated(func() { _, err = safetensors.OpenFS(fstest.MapFS{"f": {Data: content}}, "f") })
		if !errors.Is(err, tensor.ErrFormat) || !strings.Contains(err.Error(), want) || len(err.Error()) > 500 || took > 12*len(content) {
			t.Errorf("%d bytes took %d, and gave %.500v; want %q", len(content), took, err, want)
		}
	}
}

func FuzzAnIndexLeadsOnlyToShardsInItsFolder(f *testing.F) {
	for _, shard := range []string{"a", "./b/../a", "../a", "/a", `..\\a`, "", "index.json"} {
		f.Add(`{"metadata":{},"weight_map":{"w":"` + shard + `"}}`)
	}
	f.Fuzz(func(t *testing.T, index string) {
		inside, outside := &fstest.MapFile{Data: encode(named{"w": vector(1.0)})}, &fstest.MapFile{Data: encode(named{"w": vector(2.0)})}
		fsys := watched{t, fstest.MapFS{"a": outside, "m/a": inside, "m/index.json": {Data: []byte(index)}}}
		if opened, err := safetensors.OpenFS(fsys, "m/index.json"); err == nil && len(opened.Names()) > 0 {
			wantTensors(t, opened, named{"w": vector(1.0)})
		}
	})
}

// A watched file system fails a test that asks for anything outside the folder m.
type watched struct {
	t     *testing.T
	files fs.FS
}

func (w watched) Open(name string) (fs.File, error) {
	if !strings.HasPrefix(path.Clean(name)+"/", "m/") {
		w.t.Errorf("%q was opened", name)
	}
	return w.files.Open(name)
}

func TestARefusedSaveKeepsTheOldFile(t *testing.T) {
	gone := vector(1.0)
	gone.Release()
	path := onDisk(t, []byte("old"))
	for _, tensors := range []named{{"a": gone}, {"a": nil}, {"__metadata__": vector(1.0)}, {"\xff": vector(1.0)}, {"a": must(tensor.Zeros(tensor.CPU, tensor.Q8_0, 32))}} {
		if err := safetensors.Save(path, tensors, nil); err == nil {
			t.Errorf("%v was saved", tensors)
		}
	}
	if entries := must(os.ReadDir(filepath.Dir(path))); len(entries) != 1 || string(must(os.ReadFile(path))) != "old" {
		t.Errorf("the folder holds %v", entries)
	}
}

func FuzzWhatOpensFitsTheFileAndIsWrittenBackTheSame(f *testing.F) {
	f.Add(encode(everyDType()))
	f.Add(file(`{"__metadata__":{"a":"b"},"x":{"dtype":"F4","shape":[2],"data_offsets":[0,1]},`+entry("e", "0,9", "1,1")+"}", 1))
	for _, c := range badFiles {
		f.Add(c.content)
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		opened, err := safetensors.OpenFS(fstest.MapFS{"f": {Data: content}}, "f")
		if err != nil {
			return
		}
		size, loaded := 0, named{}
		for _, name := range opened.Names() {
			if x, err := opened.Load(name); err == nil {
				defer x.Release()
				size, loaded[name] = size+len(must(x.Bytes())), x
			}
		}
		if size > len(content) {
			t.Errorf("%d bytes of tensors from a file of %d", size, len(content))
		}
		again := must(safetensors.OpenFS(fstest.MapFS{"f": {Data: encode(loaded)}}, "f"))
		for name, x := range loaded {
			y := must(again.Load(name))
			defer y.Release()
			if y.DType() != x.DType() || !slices.Equal(y.Shape(), x.Shape()) || !bytes.Equal(must(y.Bytes()), must(x.Bytes())) {
				t.Errorf("%q was %v, and came back as %v", name, x, y)
			}
		}
	})
}

func Example() {
	path := filepath.Join(must(os.MkdirTemp("", "example")), "model.safetensors")
	defer os.RemoveAll(filepath.Dir(path))
	bias := must(tensor.FromSlice([]float32{0.5, -1}, 2))
	if err := safetensors.Save(path, map[string]*tensor.Tensor{"bias": bias}, nil); err != nil {
		log.Fatal(err)
	}

	f := must(safetensors.Open(path))
	defer f.Close()
	fmt.Println(f.Names(), must(f.Map("bias")))
	// Output:
	// [bias] f32[2] on cpu
	// [0.5  -1]
}
