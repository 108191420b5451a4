package metal

import (
	"testing"

	"github.com/ingot/ingot/kernel/cfamily"
	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/kernel/irtest"
	"github.com/ingot/ingot/qualification/internal/standin"
	"github.com/ingot/ingot/tensor/driver"
)

func TestEveryOperationOfTheIRIsValidWithAddressSpaces(t *testing.T) {
	caps := driver.Capabilities{I64: true, Storage8: true, Storage16: true, FloatAtomics: true, SubgroupSize: 32}
	caps.Matrix = driver.MatrixUnit{M: 8, N: 8, K: 8, F32: true}
	var sources []hal.Source
	for _, k := range irtest.Kernels(t, caps) {
		sources = append(sources, must(cfamily.MSL().Render(k, false))(t), must(cfamily.MSL().Render(k, true))(t))
	}
	check(t, standin.CheckMSL(t, sources))
}

func TestClangRefusesWhatMSLForbids(t *testing.T) {
	kernel := func(body string) []hal.Source {
		text := "using namespace metal; kernel void k(device float* p, const device float* q) { threadgroup float s[4]; " + body + " }"
		return []hal.Source{{Entry: "k", Code: []byte(text)}}
	}
	check(t, standin.CheckMSL(t, kernel("*(device float4*)p = *(threadgroup float4*)s;")))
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
		wantError(t, standin.CheckMSL(t, kernel(body)), want)
	}
}
