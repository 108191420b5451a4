package gguf

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// A kind is ggml's number for a tensor's type.
type kind uint32

var dtypes = map[kind]tensor.DType{
	0: tensor.F32, 1: tensor.F16, 2: tensor.Q4_0, 6: tensor.Q5_0, 8: tensor.Q8_0, 12: tensor.Q4_K, 13: tensor.Q5_K, 14: tensor.Q6_K,
	24: tensor.I8, 25: tensor.I16, 26: tensor.I32, 27: tensor.I64, 28: tensor.F64, 30: tensor.BF16,
}

// otherKinds are those that ingot can only name.
var otherKinds = map[kind]string{
	3: "Q4_1", 7: "Q5_1", 9: "Q8_1", 10: "Q2_K", 11: "Q3_K", 15: "Q8_K",
	16: "IQ2_XXS", 17: "IQ2_XS", 18: "IQ3_XXS", 19: "IQ1_S", 20: "IQ4_NL", 21: "IQ3_S", 22: "IQ2_S", 23: "IQ4_XS", 29: "IQ1_M",
	34: "TQ1_0", 35: "TQ2_0", 39: "MXFP4", 40: "NVFP4", 41: "Q1_0",
}

func unsupportedKind(k kind) error {
	return driver.Errorf(tensor.ErrDType, "its type, %s, is not supported", cmp.Or(otherKinds[k], fmt.Sprint("number ", k))).Because(errors.ErrUnsupported).
		Check("use a file of F32, F16, BF16, Q8_0, Q6_K, Q5_K, Q5_0, Q4_K and Q4_0, such as a Q8_0 or a Q4_K_M")
}
