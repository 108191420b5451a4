package npy_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/npy"
)

func Example() {
	x, err := tensor.FromSlice([]int32{1, 2, 3, 4, 5, 6}, 2, 3)
	if err != nil {
		log.Fatal(err)
	}
	defer x.Release()
	var file bytes.Buffer
	if err := npy.Write(&file, x); err != nil {
		log.Fatal(err)
	}
	y, err := npy.Read(&file)
	defer y.Release()
	fmt.Println(y.DType(), y.Shape(), err)
	// Output: i32 [2 3] <nil>
}

func TestWhatNumPySavesComesBackToItUnchanged(t *testing.T) {
	folder := t.TempDir()
	each := func(statement string) {
		const arrays = `
import itertools, sys, numpy as np
kinds = "? i1 <i2 >i4 <i8 u1 >u2 <u4 <u8 <f2 <f4 >f4 >f8".split()
for i, (kind, shape, order) in enumerate(itertools.product(kinds, [(), (3,), (2, 0), (2, 3, 4)], "CF")):
    x, path = np.asarray(np.arange(np.prod(shape, dtype=int)).reshape(shape) * 37 % 101, kind, order), f"{sys.argv[1]}/{i}.npy"
    `
		if output, err := exec.Command(testenv.Python(t), "-c", arrays+statement, folder).CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
	}
	each(`with open(path, "wb") as f: np.lib.format.write_array(f, x, (1 + i % 3, 0))`)
	paths, _ := filepath.Glob(filepath.Join(folder, "*"))
	for _, path := range paths {
		x, err := npy.Load(path)
		if err == nil {
			err = npy.Save(path+".back", x)
		}
		if x.Release(); err != nil {
			t.Fatal(err)
		}
	}
	each(`np.testing.assert_array_equal(np.load(path + ".back"), x.astype(x.dtype.newbyteorder("<")), strict=True)`)
}

// Users keep files like the stored one, so it is never written again.
func TestWhatTheFirstReleaseWroteStillOpens(t *testing.T) {
	want := []float32{1, -2.5, 0, 1e-30, 5, 6}
	x, err := npy.Load("testdata/stored.npy")
	defer x.Release()
	if got, _ := tensor.ToSlice[float32](x); err != nil || !slices.Equal(got, want) || !slices.Equal(x.Shape(), []int{2, 3}) {
		t.Errorf("got %v and %v", x, err)
	}
}

func file(descr, shape, data string) string {
	header := fmt.Sprintf("{'descr': %s, 'fortran_order': False, 'shape': (%s)}", descr, shape)
	return "\x93NUMPY\x01\x00" + string([]byte{byte(len(header)), 0}) + header + data
}

func TestADamagedFileIsRefusedWithItsCause(t *testing.T) {
	whole := file("'<i2'", "2,", "abcd")
	cases := map[string]string{
		"PK\x03\x04 and so on":                      ".npz",
		"\x80\x04\x95 and so on":                    "Python pickle",
		"\x93NUMPY\x01\x01":                         "version 1.1",
		file("'u1'", "1 2", "ab"):                   "shape",
		file("'u1'", strings.Repeat("1,", 33), "a"): "limit of 32",
		"1,2,3\n": "not an .npy file",
		"version https://git-lfs.github.com/spec/v1\n": "Git LFS",
		"\x93NUMPY\x09\x00":                            "version 9",
		"\x93NUMPY\x02\x00\xff\xff\xff\xff":            "header takes",
		file("'|O'", "1,", "pickle"):                   "pickled Python objects",
		file("[('a', '<f4')]", "1,", "abcd"):           "records with named fields",
		file("'<f4'", "x,", ""):                        "shape",
		file("'<f4'", "-1,", ""):                       "negative",
		file("'<f4'", "1000000, 1000000", "abcd"):      "4 of 4000000000000 bytes",
		file("'|b1'", "1,", "\x02"):                    "bool element",
	}
	for n := range len(whole) {
		cases[whole[:n]] = "truncated"
	}
	for text, want := range cases {
		var err error
		if took := testenv.Allocated(func() { _, err = npy.Read(strings.NewReader(text)) }); took > 1<<20 {
			t.Errorf("%q took %d bytes", text, took)
		}
		if e, typed := errors.AsType[*tensor.Error](err); !typed || e.Next == "" || !strings.Contains(e.Detail, want) || errors.Is(err, io.EOF) != (text == "") {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzWhatIsReadFitsTheFileAndIsWrittenBackTheSame(f *testing.F) {
	f.Add(file("'>i2'", "2L, 1L", "abcd"))
	f.Add(file("'|b1'", "", "\x01"))
	f.Add(file("'<f8'", "0, 1000000000000", ""))
	f.Add(file("'<f4'", "1000000, 1000000", "abcd"))
	f.Add(strings.Replace(file("'|u1'", "2, 3", "abcdef"), "False", "True ", 1))
	f.Fuzz(func(t *testing.T, content string) {
		x, err := npy.Read(strings.NewReader(content))
		if err != nil {
			if !errors.Is(err, tensor.ErrFormat) && !errors.Is(err, tensor.ErrDType) {
				t.Error(err)
			}
			return
		}
		defer x.Release()
		var written bytes.Buffer
		if err := npy.Write(&written, x); err != nil {
			t.Fatal(err)
		}
		y, err := npy.Read(&written)
		if err != nil {
			t.Fatal(err)
		}
		defer y.Release()
		want, _ := x.Bytes()
		if got, _ := y.Bytes(); len(want) > len(content) || !bytes.Equal(got, want) || y.DType() != x.DType() || !slices.Equal(y.Shape(), x.Shape()) {
			t.Errorf("%d bytes gave %v, which came back as %v", len(content), x, y)
		}
	})
}
