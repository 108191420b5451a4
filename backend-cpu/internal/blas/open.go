//go:build blas || gpu

package blas

import (
	"path/filepath"
	"runtime"
	"strings"
	"unsafe"

	"github.com/ingot/ingot/internal/dynlib"
	"github.com/ingot/ingot/tensor/driver"
)

// files returns those that a name stands for, newest first.
func files(name string) []string {
	switch strings.ToLower(name) + "/" + runtime.GOOS {
	case "mkl/linux":
		return []string{"libmkl_rt.so.3", "libmkl_rt.so.2", "libmkl_rt.so"}
	case "mkl/windows":
		return []string{"mkl_rt.3.dll", "mkl_rt.2.dll", "mkl_rt.dll"}
	case "openblas/linux":
		return []string{"libopenblas.so.0", "libopenblas64.so.0", "libopenblas64_.so.0"}
	case "openblas/windows":
		return []string{"libopenblas.dll", "openblas.dll"}
	case "openblas/darwin":
		return []string{"/opt/homebrew/opt/openblas/lib/libopenblas.dylib", "/usr/local/opt/openblas/lib/libopenblas.dylib"}
	case "accelerate/darwin":
		return []string{"/System/Library/Frameworks/Accelerate.framework/Accelerate"}
	}
	return []string{name}
}

// A spelling is what a build of OpenBLAS adds to its symbols. NumPy's has both parts.
type spelling struct{ prefix, suffix string }

var spellings = []spelling{{"", ""}, {"", "64_"}, {"scipy_", ""}, {"scipy_", "64_"}}

func open(name string) (*Library, error) {
	file, err := dynlib.Open(files(name)...)
	if err != nil {
		return nil, driver.Errorf(driver.ErrCapability, "the BLAS %s: %v", name, err).
			Check("name mkl, openblas or, on macOS, accelerate, and put it on the library path; or give its file's absolute path")
	}
	if err := checkMKL(file); err != nil {
		return nil, err
	}
	for _, s := range spellings {
		lookup := func(symbol string) dynlib.Func { return file.Lookup(s.prefix + symbol + s.suffix) }
		if single, double := lookup("sgemm_"), lookup("dgemm_"); single != 0 && double != 0 {
			l := &Library{description: filepath.Base(file.Name()), gemm: func(p *Product) { p.call(single, double) }}
			l.recognise(lookup)
			return l, nil
		}
	}
	return nil, driver.Errorf(driver.ErrCapability, "%s has no sgemm_ and dgemm_, so it is no BLAS", file.Name()).
		Check("for MKL give libmkl_rt, and for OpenBLAS libopenblas")
}

// recognise finds a vendor's version and thread setting.
func (l *Library) recognise(lookup func(string) dynlib.Func) {
	if config := lookup("openblas_get_config"); config != 0 {
		l.description = dynlib.ReturnedString(config.Call())
	}
	if version := lookup("MKL_Get_Version_String"); version != 0 {
		text := new([256]byte)
		version.Call(uintptr(unsafe.Pointer(text)), uintptr(len(text)-1))
		l.description = dynlib.GoString(&text[0])
	}
	l.description = strings.Join(strings.Fields(l.description), " ")
	for _, symbol := range []string{"openblas_set_num_threads", "MKL_Set_Num_Threads"} {
		if set := lookup(symbol); set != 0 {
			l.setThreads = func(n int) { set.Call(uintptr(n)) }
		}
	}
}

func (p *Product) call(single, double dynlib.Func) {
	letter := func(m Matrix) *byte {
		if m.Transposed {
			return new(byte('T'))
		}
		return new(byte('N'))
	}
	gemm, alpha, beta := double, unsafe.Pointer(&p.Alpha), unsafe.Pointer(&p.Beta)
	if !p.Double {
		gemm, alpha, beta = single, unsafe.Pointer(new(float32(p.Alpha))), unsafe.Pointer(new(float32(p.Beta)))
	}
	const letterLen = 1 // Fortran passes the lengths of strings after the other arguments.
	gemm.Call(
		uintptr(unsafe.Pointer(letter(p.A))), uintptr(unsafe.Pointer(letter(p.B))),
		uintptr(unsafe.Pointer(&p.M)), uintptr(unsafe.Pointer(&p.N)), uintptr(unsafe.Pointer(&p.K)),
		uintptr(alpha), uintptr(p.A.Data), uintptr(unsafe.Pointer(&p.A.Leading)), uintptr(p.B.Data), uintptr(unsafe.Pointer(&p.B.Leading)),
		uintptr(beta), uintptr(p.Y.Data), uintptr(unsafe.Pointer(&p.Y.Leading)), letterLen, letterLen,
	)
}
