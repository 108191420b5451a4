//go:build !noasm

package vec

import "github.com/ingot/ingot/backend-cpu/internal/isa"

var sets = [isa.Count]*set{isa.Portable: &portable, isa.AVX2: &avx2, isa.AVX512: &avx512}
