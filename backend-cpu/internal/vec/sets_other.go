//go:build !(amd64 || arm64) || noasm

package vec

import "github.com/ingot/ingot/backend-cpu/internal/isa"

var sets = [isa.Count]*set{isa.Portable: &portable}
