package onnx

import (
	"slices"
	"strings"
	"testing"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/tensortest"
)

// Each form is beside one that only looks like it. All must give what the nodes give one by one.
func TestDecomposedFormsBecomeFusedOperations(t *testing.T) {
	start := `in x f32[2 2 4 4]; in k f32[2 2 4 4]; half := f32[] 0.5; one := f32[] 1; two := f32[] 2; three := f32[] 3; zero := f32[] 0
		root2 := f32[] 1.4142135; low := f32[] -3.4028235e38; seen := bool[4 4] 1 0 0 0 1 1 0 0 1 1 1 0 0 0 0 0
		w := ` + counting(4) + "; column := " + counting(4, 1) + "; pair := f32[2] 0.5 2; other := f32[2] 3 1; filter := " + counting(2, 2, 1, 1) + ";"
	const (
		gelu      = "a = Div x root2; b = Erf a; c = Add b one;"
		centre    = "m = ReduceMean x axes=-1,; d = Sub x m;"
		deviation = "p = Pow d two; v = ReduceMean p axes=-1,; e = Add v half; r = Sqrt e;"
		scores    = "kT = Transpose k perm=0,1,3,2; s = MatMul x kT;"
		attend    = "p = Softmax m; y = MatMul p k"
		norm      = "y = BatchNormalization c pair other other pair"
	)
	for _, c := range []struct{ text, has, kinds string }{
		{gelu + "d = Mul x c; y = Mul d half", "ops.Gelu", "Map"},
		{gelu + "d = Mul half x; y = Mul c d", "ops.Gelu", "Map"},
		{gelu + "d = Mul c half; y = Mul x d", "ops.Gelu", "Map"},
		{gelu + "d = Mul k c; y = Mul d half", "ops.Erf", "Map"},
		{"a = Div x two; b = Erf a; c = Add b one; d = Mul x c; y = Mul d half", "ops.Erf", "Map"},
		{`c1 := f32[] 0.044715; c2 := f32[] 0.7978845608; a = Pow x three; b = Mul a c1; c = Add x b; d = Mul c c2; e = Tanh d
			f = Add e one; g = Mul x half; y = Mul g f`, "ops.GeluTanh", "Map"},

		{centre + deviation + "n = Div d r; s = Mul n w; y = Add s w", "", "LayerNorm"},
		{centre + deviation + "n = Div d r; y = Mul n column", "", "LayerNorm Map"},
		{"d = Identity x;" + deviation + "i = Reciprocal r; n = Mul x i; y = Mul w n", "ops.RMSNormFrom", "LayerNorm"},
		{"m = ReduceMean x axes=2,; d = Sub x m;" + deviation + "y = Div d r", "ops.RMSNormFrom", ""},
		{centre + "p = Pow d two; v = ReduceMean p axes=1,; e = Add v half; r = Sqrt e; y = Div d r", "ops.Div", ""},
		{"tall := f32[1 1 1 1 1 1] 2; d = ReduceSum x keepdims=0; e1 = Mul d w; p = Pow e1 tall; v = ReduceMean p axes=-1,; e = Add v half; r = Sqrt e; n = Div e1 r; y = Mul n w", "ops.Div", ""},

		{scores + "a = Div s two; m = Add a w;" + attend, "", "Attention"},
		{scores + "m = Where seen s low;" + attend, "", "Map Attention"},
		{scores + "a = Where seen low s; m = Add w a;" + attend, "", "Map Attention"},
		{`flat := i64[3] -1 4 4; back := i64[4] 2 2 4 4; h = Transpose k perm=0,2,1,3; h2 = Transpose h perm=2,0,1,3; a = Reshape h2 flat
			b = Transpose a perm=0,2,1; c = Reshape b back; q = Mul x half; kT = Mul c half; s = MatMul q kT; p = Softmax s
			bad = IsNaN p; safe = Where bad zero p; y = MatMul safe k`, "", "Attention"},
		{scores + "a = Add s w; m = Mul a two;" + attend, "ops.Softmax", ""},
		{scores + "m = Where seen s zero;" + attend, "ops.Softmax", ""},
		{scores + "p = Softmax s axis=2; y = MatMul p k", "ops.Softmax", ""},

		{"c = Conv x filter pair;" + norm, "", "Conv"},
		{"c = ConvTranspose x filter;" + norm, "", "Conv"},
		{"thin := f32[2 1 1 1] 2 3; c = ConvTranspose x thin other group=2;" + norm, "", "Conv"},
		{"c = Conv x filter;" + norm + "; out c", "ops.BatchNorm", ""},
	} {
		t.Run(c.has+c.kinds, func(t *testing.T) {
			file := fileOf(graphOf(t, start+c.text+"; out y"))
			fused, plain := mustLoad(t, file, Options{}), mustLoad(t, file, Options{Eager: true})
			inScope(t, func(s *ops.Scope) {
				g := ops.NewGenerator(1)
				inputs := inputsFor(fused, list{s.Randn(g, tensor.CPU, tensor.F32, 2, 2, 4, 4), s.Randn(g, tensor.CPU, tensor.F32, 2, 2, 4, 4)})
				want := plain.Run(s, inputs)
				s.Exec().Strict = true
				for name, got := range fused.Run(s, inputs) {
					s.Check(tensortest.AllClose(got, want[name], tensortest.Tolerance{Abs: 1e-5, Rel: 1e-5}))
				}
			})
			var names []string
			for _, s := range fused.Plans()[0].Steps {
				names = append(names, s.Operations...)
			}
			if c.has != "" && !slices.Contains(names, c.has) || c.kinds != "" && launches(fused) != c.kinds {
				t.Errorf("%s launches %s: %s", c.text, launches(fused), strings.Join(names, " "))
			}
		})
	}
}
