package onnx

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"testing"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/tensortest"
)

// parse reads tensors such as "f32[2 1] 5 6; -; i64[] 3", where - is one left out.
func parse(s *ops.Scope, text string) (tensors list) {
	for item := range strings.SplitSeq(text, ";") {
		name, rest, found := strings.Cut(strings.TrimSpace(item), "[")
		if !found {
			tensors = append(tensors, nil)
			continue
		}
		sizes, elements, _ := strings.Cut(rest, "]")
		var dtype tensor.DType
		for _, d := range dtypes {
			if d.String() == name {
				dtype = d
			}
		}
		shape := words(s, sizes, strconv.Atoi)
		if anyFloat.Has(dtype) {
			values := words(s, elements, func(word string) (float64, error) { return strconv.ParseFloat(word, 64) })
			tensors = append(tensors, s.Cast(s.Own(tensor.FromSlice(values, shape...)), dtype))
		} else {
			tensors = append(tensors, s.Cast(s.Own(tensor.FromSlice(words(s, elements, strconv.Atoi), shape...)), dtype))
		}
	}
	return tensors
}

func words[T any](s *ops.Scope, text string, read func(string) (T, error)) (values []T) {
	for _, word := range strings.Fields(text) {
		value, err := read(word)
		s.Check(err)
		values = append(values, value)
	}
	return values
}

// With queries and keys of 0, attention is the mean of the values that a query sees.
const (
	oneQuery   = "f32[1 1 1 1] 0; f32[1 1 3 1] 0 0 0; f32[1 1 3 1] 1 3 8; "
	twoQueries = "f32[1 1 2 1] 0 0; f32[1 1 2 1] 0 0; f32[1 1 2 1] 3 8; "
	onePast    = "f32[1 1 1 1] 0; f32[1 1 1 1] 1"
	scored     = "f32[1 1 1 1] 1; f32[1 1 2 1] 1 2; f32[1 1 2 1] 0 1; f32[1 2] 1 0"
)

// known has answers that follow from the specification by short arithmetic.
var known = []struct {
	op         string
	opset      int // 0 is the newest.
	attributes Attributes
	in, want   string
}{
	{"Div", 0, nil, "i32[3] 7 -7 1; i32[] 2", "i32[3] 3 -3 0"},
	{"Mod", 0, nil, "i8[2] 7 -7; i8[2] -3 3", "i8[2] -2 2"},
	{"Pow", 0, nil, "i32[4] 3 10 2 2; f32[4] 6 9 1.5 -1", "i32[4] 729 1000000000 2 0"},
	{"Pow", 0, nil, "f16[2] -2 4; i64[2] 3 -1", "f16[2] -8 0.25"},
	{"Pow", 0, nil, "i64[1] 3; u8[1] 39", "i64[1] 4052555153018976267"},
	{"Sign", 0, nil, "f32[3] -2 0 NaN", "f32[3] -1 0 NaN"},
	{"Mean", 0, nil, "f32[2] 1 2; f32[] 4; f32[1 1] 1", "f32[1 2] 2 2.333333"},
	{"Sum", 0, nil, "f32[1] 5", "f32[1] 5"},
	{"Clip", 0, nil, "i16[2] 0 9; i16[] 5; i16[] 3", "i16[2] 3 3"},
	{"IsInf", 0, Attributes{"detect_positive": 0}, "f8e5m2[3] -Inf Inf 1", "bool[3] 1 0 0"},
	{"IsInf", 0, Attributes{"detect_positive": 0, "detect_negative": 0}, "f32[2] -Inf Inf", "bool[2] 0 0"},
	{"Cast", 0, Attributes{"to": 17}, "f32[2] 1e6 -Inf", "f8e4m3[2] 448 -448"},
	{"Cast", 0, Attributes{"to": 17, "saturate": 0}, "f32[1] 1e6", "f8e4m3[1] NaN"},
	{"Cast", 0, Attributes{"to": 3}, "i16[1] 200", "i8[1] -56"},
	{"PRelu", 0, nil, "f32[1 2 2] -1 -1 -1 1; f32[2] 2 3", "f32[1 2 2] -2 -3 -2 1"},
	{"PRelu", 0, nil, "i32[2] -4 4; i32[1] 2", "i32[2] -8 4"},
	{"Swish", 0, Attributes{"alpha": 0}, "f32[1] 3", "f32[1] 1.5"},

	{"ReduceMax", 13, Attributes{"axes": []int{-1}, "keepdims": 0}, "i32[2 0]", "i32[2] -2147483648 -2147483648"},
	{"ReduceMin", 0, nil, "u8[0]", "u8[1] 255"},
	{"ReduceMin", 0, nil, "bool[0]", "bool[1] 1"},
	{"ReduceMean", 0, nil, "i32[2] -3 -4", "i32[1] -3"},
	{"ReduceL2", 0, Attributes{"keepdims": 0}, "i64[2] 3 -4; i64[0]", "i64[] 5"},
	{"ReduceSumSquare", 0, Attributes{"noop_with_empty_axes": 1}, "i32[2] 3 -4; i64[0]", "i32[2] 9 16"},
	{"ArgMin", 0, Attributes{"axis": -1, "select_last_index": 1}, "i8[1 4] 1 0 0 2", "i64[1 1] 2"},
	{"CumProd", 0, Attributes{"exclusive": 1, "reverse": 1}, "i32[3] 2 3 4; i32[] -1", "i32[3] 12 4 1"},

	{"Reshape", 0, nil, "u8[2 2] 1 2 3 4; i64[3] 0 1 -1", "u8[2 1 2] 1 2 3 4"},
	{"Flatten", 0, Attributes{"axis": 2}, "f32[2 0]", "f32[0 1]"},
	{"Squeeze", 0, nil, "f32[1 2 1] 1 2", "f32[2] 1 2"},
	{"Squeeze", 0, nil, "f32[1] 1; i64[0]", "f32[1] 1"},
	{"Unsqueeze", 11, Attributes{"axes": []int64{-1, 0}}, "f32[2] 1 2", "f32[1 2 1] 1 2"},
	{"Expand", 0, nil, "f32[2 1] 1 2; i64[1] 2", "f32[2 2] 1 1 2 2"},
	{"Split", 0, Attributes{"num_outputs": 3}, "i8[4] 1 2 3 4", "i8[2] 1 2; i8[2] 3 4; i8[0]"},
	{"Slice", 0, nil, "i8[5] 0 1 2 3 4; i64[1] 9223372036854775807; i64[1] -9223372036854775808; -; i64[1] -3", "i8[2] 4 1"},
	{"Slice", 0, nil, "i8[3] 0 1 2; i32[1] -1; i32[1] -4; i32[1] -1; i64[1] -9223372036854775808", "i8[1] 2"},
	{"Slice", 0, nil, "i8[3] 0 1 2; i64[1] 0; i64[1] 2; -; i64[1] -1", "i8[0]"},
	{"Pad", 0, nil, "i64[1 2] 1 2; i64[2] -1 1; i64[] 9007199254740993; i64[1] -1", "i64[1 2] 2 9007199254740993"},
	{"Pad", 0, nil, "f8e4m3[1] 1; i64[2] 0 1; f8e4m3[] 0.5", "f8e4m3[2] 1 0.5"},
	{"Pad", 0, nil, "bool[1] 0; i64[2] 1 0; bool[] 1", "bool[2] 1 0"},

	{"Gather", 0, nil, "f32[2 1] 1 2; i64[0 3]", "f32[0 3 1]"},
	{"ScatterElements", 0, Attributes{"reduction": "mul"}, "i32[2] 2 3; i64[2] -1 1; i32[2] 4 5", "i32[2] 2 60"},
	{"ScatterND", 0, Attributes{"reduction": "add"}, "bool[3] 1 0 0; i64[2 1] 0 1; bool[2] 1 1", "bool[3] 1 1 0"},
	{"OneHot", 0, Attributes{"axis": 0}, "f32[4] 1.9 -2 2 -3; f32[1] 2.5; i8[2] 5 7", "i8[2 4] 5 7 5 5 7 5 5 5"},
	{"EyeLike", 0, Attributes{"k": -1, "dtype": 9}, "f32[2 2] 0 0 0 0", "bool[2 2] 0 0 1 0"},
	{"NonZero", 0, nil, "f32[] 2", "i64[0 1]"},
	{"Range", 0, nil, "i16[] 3; i16[] 5; i16[] -1", "i16[0]"},
	{"Gemm", 0, Attributes{"alpha": 0.5, "beta": -1}, "i32[1 1] 3; i32[1 1] 4; i32[] 1", "i32[1 1] 5"},

	{"Conv", 0, Attributes{"auto_pad": "SAME_LOWER"}, "f32[1 1 3] 1 2 3; f32[1 1 2] 10 1", "f32[1 1 3] 1 12 23"},
	{"Conv", 0, Attributes{"auto_pad": "VALID", "dilations": []int{2}, "group": 2}, "f32[1 2 3] 1 2 3 4 5 6; f32[2 1 2] 1 1 1 -1; f32[2] 0 10", "f32[1 2 1] 4 8"},
	{"MaxPool", 0, Attributes{"kernel_shape": []int{1}, "strides": []int{3}, "auto_pad": "SAME_UPPER"}, "f32[1 1 3] 1 2 3", "f32[1 1 1] 1"},
	{"ConvTranspose", 0, Attributes{"strides": []int{2}, "pads": []int{1, 0}}, "f32[1 1 2] 1 2; f32[1 1 2] 10 1", "f32[1 1 3] 1 20 2"},
	{"AveragePool", 0, Attributes{"kernel_shape": []int{2}, "strides": []int{2}, "auto_pad": "VALID", "ceil_mode": 1}, "f32[1 1 3] 1 2 3", "f32[1 1 1] 1.5"},
	{"MaxPool", 0, Attributes{"kernel_shape": []int{2, 3}}, "u8[2 1 2 3] 0 0 9 0 0 0 0 0 0 8 0 0", "u8[2 1 1 1] 9 8; i64[2 1 1 1] 2 9"},
	{"MaxPool", 0, Attributes{"kernel_shape": []int{2, 3}, "storage_order": 1}, "u8[1 2 2 3] 0 0 9 0 0 0 0 0 0 8 0 0", "u8[1 2 1 1] 9 8; i64[1 2 1 1] 4 7"},
	{"GlobalMaxPool", 0, nil, "f32[1 2 2] 1 2 4 3", "f32[1 2 1] 2 4"},

	{"LayerNormalization", 0, Attributes{"epsilon": 0}, "f16[1 2] 1 5; f16[1] 3", "f16[1 2] -3 3; f32[1 1] 3; f32[1 1] 0.5"},
	{"RMSNormalization", 0, Attributes{"epsilon": 0}, "f16[2] 2 -2; f32[2] 1 3", "f32[2] 1 -3"},
	{"GroupNormalization", 18, Attributes{"num_groups": 2, "epsilon": 0}, "f32[1 4 1] 0 2 4 0; f32[2] 1 2; f32[2] 0 10", "f32[1 4 1] -1 1 12 8"},
	{
		"BatchNormalization", 0, Attributes{"training_mode": 1, "momentum": 0.75, "epsilon": 0},
		"f16[2] 1 5; f32[1] 2; f32[1] 1; f64[1] 7; f64[1] 8", "f16[2] -1 3; f64[1] 6; f64[1] 7",
	},

	// With every weight 0 but the candidate's, the gates are ½, so h ← (h + relu(x)) / 2.
	{
		"GRU", 0, Attributes{"direction": "reverse", "activations": []string{"Sigmoid", "Relu"}},
		"f32[2 2 1] 4 4 8 8; f32[1 3 1] 0 0 1; f32[1 3 1] 0 0 0; -; i32[2] 2 1", "f32[2 1 2 1] 4 2 4 0; f32[1 2 1] 4 2",
	},
	{
		"RNN", 0, Attributes{"activations": []string{"LeakyRelu"}, "activation_alpha": []float64{0.5}, "clip": 4, "layout": 1},
		"f32[1 2 1] -9 1; f32[1 1 1] 1; f32[1 1 1] 1", "f32[1 2 1 1] -2 -0.5",
	},
	{
		"LSTM", 0, Attributes{"activations": []string{"Relu", "Relu", "Relu"}, "input_forget": 1},
		"f32[1 1 1] 1; f32[1 4 1] 0.25 2 9 4; f32[1 4 1] 0 0 0 0; -; -; -; f32[1 1 1] 8", "f32[1 1 1 1] 14; f32[1 1 1] 14; f32[1 1 1] 7",
	},
	{"Resize", 0, Attributes{"mode": "linear"}, "f32[2] 0 4; -; -; i64[1] 4", "f32[4] 0 1 3 4"},
	{"Resize", 0, Attributes{"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}, "i8[2] 1 2; -; f32[1] 1.5", "i8[3] 1 1 2"},
	{"DequantizeLinear", 0, Attributes{"axis": 0, "block_size": 2}, "i8[3] 1 2 3; f32[2] 2 10", "f32[3] 2 4 30"},
	{"ConvInteger", 0, Attributes{"pads": []int{1, 0}}, "u8[1 1 2] 5 9; i8[2 1 2] 1 2 3 5; u8[] 4; i8[2] 0 1", "i32[1 2 2] 2 11 4 22"},
	{"Col2Im", 0, Attributes{"pads": []int{1, 0}}, "f32[1 2 3] NaN 2 3 10 20 30; i64[1] 3; i64[1] 2", "f32[1 1 3] 12 23 30"},
	{"AffineGrid", 0, nil, "f32[1 2 3] 2 0 1 0 4 3; i64[4] 1 1 1 2", "f32[1 1 2 2] 0 3 2 3"},
	{
		"NonMaxSuppression", 0, nil,
		"f32[1 3 4] 0 0 2 2 2 2 0 1 5 5 6 6; f32[1 2 3] 1 2 0.5 3 2 3; i64[] 9; f32[] 0.4; f32[] 0.5", "i64[3 3] 0 0 1 0 1 0 0 1 2",
	},
	{"DepthToSpace", 0, Attributes{"blocksize": 2}, "i8[1 4 1 1] 1 2 3 4", "i8[1 1 2 2] 1 2 3 4"},

	{"Softmax", 11, nil, "f32[1 2 2] 0 0 0 0", "f32[1 2 2] 0.25 0.25 0.25 0.25"},
	{"LogSoftmax", 11, Attributes{"axis": -2}, "f32[2 1 1] 3 4", "f32[2 1 1] 0 0"},
	{"Clip", 9, Attributes{"min": 1}, "f32[3] 0 2 Inf", "f32[3] 1 2 3.4028234e38"},
	{"Pad", 9, Attributes{"pads": []int{1, 0}, "value": 7}, "f32[1] 1", "f32[2] 7 1"},
	{"Slice", 9, Attributes{"starts": []int{-2}, "ends": []int{99}, "axes": []int{1}}, "i8[1 3] 0 1 2", "i8[1 2] 1 2"},
	{"TopK", 9, Attributes{"k": 2}, "f32[3] 1 3 2", "f32[2] 3 2; i64[2] 1 2"},
	{
		"BatchNormalization", 7, Attributes{"spatial": 0, "epsilon": 0},
		"f32[1 1 2] 5 5; f32[1 2] 1 2; f32[1 2] 0 10; f32[1 2] 1 3; f32[1 2] 4 1", "f32[1 1 2] 2 14",
	},

	{"Attention", 24, nil, oneQuery + "bool[2] 1 1", "f32[1 1 1 1] 2"},
	{"Attention", 24, nil, oneQuery + "f32[1] 0", "f32[1 1 1 1] 1"},
	{"Attention", 23, nil, oneQuery + "f32[1] 0", "f32[1 1 1 1] 4"},
	{"Attention", 0, nil, oneQuery + "-; -; -; i64[1] 2", "f32[1 1 1 1] 2"},
	{"Attention", 0, Attributes{"qk_matmul_output_mode": 3}, oneQuery + "-; -; -; i64[1] 2", "f32[1 1 1 1] 2; -; -; f32[1 1 1 3] 0.5 0.5 0"},
	{"Attention", 0, Attributes{"is_causal": 1}, twoQueries + "-; " + onePast, "f32[1 1 2 1] 2 4; f32[1 1 3 1] 0 0 0; f32[1 1 3 1] 1 3 8"},
	{"Attention", 0, Attributes{"is_causal": 1}, oneQuery + "-; " + onePast, "f32[1 1 1 1] 1"},
	{"Attention", 0, Attributes{"is_causal": 1, "softcap": 1}, twoQueries + "f32[2] 0 0", "f32[1 1 2 1] 3 5.5"},
	{"Attention", 0, Attributes{"scale": 0}, "f32[1 1 1 1] 1; f32[1 1 2 1] 1 2; f32[1 1 2 1] 0 1", "f32[1 1 1 1] 0.5"},
	{"Attention", 0, nil, scored, "f32[1 1 1 1] 0.5; -; -; f32[1 1 1 2] 1 2"},
	{"Attention", 0, Attributes{"qk_matmul_output_mode": 1, "softcap": 2}, scored, "f32[1 1 1 1] 0.5; -; -; f32[1 1 1 2] 2 2"},
	{"Attention", 0, Attributes{"qk_matmul_output_mode": 2, "softcap": 2}, scored, fmt.Sprintf("f32[1 1 1 1] 0.5; -; -; f32[1 1 1 2] %[1]g %[1]g", 2*math.Tanh(1))},
	{"RotaryEmbedding", 0, Attributes{"num_heads": 2}, "f32[1 1 4] 1 2 3 4; f32[1 1 1] 0; f32[1 1 1] 1", "f32[1 1 4] -2 1 -4 3"},
}

func TestOperatorsGiveWhatTheSpecificationSays(t *testing.T) {
	for _, c := range known {
		err := ops.Run(t.Context(), func(s *ops.Scope) error {
			want := parse(s, c.want)
			node := Node{c.op, cmp.Or(c.opset, newestOpset), c.attributes, len(want)}
			for i, got := range node.Run(s, parse(s, c.in)...) {
				if want[i] != nil {
					s.Check(tensortest.AllClose(got, want[i], tensortest.Tolerance{Rel: 1e-6, EqualNaN: true}))
				}
			}
			return nil
		})
		if err != nil {
			t.Errorf("%s %v of %s: %v", c.op, c.attributes, c.in, err)
		}
	}
}
