package metal

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/kernel/cfamily"
	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/kernel/irtest"
	"github.com/ingot/ingot/tensor/driver"
)

// clang returns what clang objects to in the sources. Apple's compiler is a
// clang too, and refuses what the stand-in's g++ cannot see: a pointer that
// changes or lacks its address space, a double, C++ after 14.
func clang(t *testing.T, sources []hal.Source) (objections string) {
	var unit strings.Builder
	unit.WriteString("#include <metal_stdlib>\n")
	for i, s := range sources {
		name := fmt.Sprint(s.Entry, "_", i) // Kernels have C's linkage, whatever their namespace.
		fmt.Fprintf(&unit, "namespace of_%s {\n#line 1 %q\n%s\n}\n", name, name, strings.Replace(string(s.Code), s.Entry+"(", name+"(", 1))
	}
	command := exec.CommandContext(t.Context(), testenv.Program(t, "clang"),
		"-x", "cl", "-cl-std=clc++2021", "-target", "spir64", "-cl-no-stdinc", "-Xclang", "-cl-ext=-all,+cl_khr_fp16",
		"-I", "testdata", "-fsyntax-only", "-Werror", "-Wpre-c++17-compat", "-Wcast-qual", "-Wno-unknown-attributes", "-")
	command.Stdin = strings.NewReader(unit.String())
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Sprintf("%v\n%s", err, output)
	}
	return ""
}

func wantValid(t *testing.T, sources []hal.Source) {
	t.Helper()
	if len(sources) == 0 {
		t.Fatal("there is no kernel to check")
	}
	if objections := clang(t, sources); objections != "" {
		t.Error(objections)
	}
	t.Logf("clang checked %d kernels", len(sources))
}

func TestEveryOperationOfTheIRIsValidWithAddressSpaces(t *testing.T) {
	caps := driver.Capabilities{I64: true, Storage8: true, Storage16: true, FloatAtomics: true, SubgroupSize: 32}
	caps.Matrix = driver.MatrixUnit{M: 8, N: 8, K: 8, F32: true}
	var sources []hal.Source
	for _, k := range irtest.Kernels(t, caps) {
		sources = append(sources, must(cfamily.MSL().Render(k, false))(t), must(cfamily.MSL().Render(k, true))(t))
	}
	wantValid(t, sources)
}

func TestClangRefusesWhatMSLForbids(t *testing.T) {
	kernel := func(body string) []hal.Source {
		text := "using namespace metal; kernel void k(device float* p, const device float* q) { threadgroup float s[4]; " + body + " }"
		return []hal.Source{{Entry: "k", Code: []byte(text)}}
	}
	wantValid(t, kernel("*(device float4*)p = *(threadgroup float4*)s;"))
	for body, want := range map[string]string{
		"float* bare = p;":                    "cannot initialize",
		"*(device float4*)s = 0;":             "address space",
		"*(device float*)q = 0;":              "const",
		"if (*q) { threadgroup float u[4]; }": "outermost scope",
		"double d = *q;":                      "double",
		"*p = *q * 0.1;":                      "double",
		"if constexpr (true) {}":              "C++17",
		"*p = as_type<float>(1ul);":           "size",
		"*p = simd_sum(1ul);":                 "ambiguous",
		"atomic_fetch_add_explicit((threadgroup atomic<float>*)s, 1.0f, memory_order_relaxed);": "no matching function",
	} {
		if got := clang(t, kernel(body)); !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want an error about %q", body, got, want)
		}
	}
}
