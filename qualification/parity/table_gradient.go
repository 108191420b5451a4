package parity

import (
	"slices"
	"strings"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

func leafOps() []op {
	few := func(tensor.DType) []sample { return []sample{of(in(wide, 4, 1, 6)), of(in(wide)), of(in(wide, 3, 0))} }
	return completed([]op{
		{Name: "Leaf", Torch: "a.detach()", DTypes: ops.Floats, Call: unary(scope.Leaf), Samples: few, Effect: always(view), Needs: nothing},
		{Name: "Detach", Torch: "a.detach()", DTypes: unpacked, Call: unary(scope.Detach), Samples: few, Effect: always(view), Needs: nothing},
	})
}

// differentiable gives a gradient to each row that takes floats, unless [withoutGradient] says why it has none.
func differentiable(rows []op) []op {
	for i := range rows {
		o := &rows[i]
		o.Gradient = o.takesFloats() && withoutGradient(*o) == ""
		o.Constants = constantInputs[o.Name]
	}
	return rows
}

func (o *op) takesFloats() bool {
	return o.DTypes&ops.Floats != 0 && len(o.Samples(o.usual())[0].Inputs) > 0
}

// constantInputs lists the float inputs that PyTorch does not differentiate either.
var constantInputs = map[string][]int{
	"CrossEntropy": {2}, "NLLLoss": {2}, // The weights of the classes.
	"BatchNormTraining": {1, 2}, "BatchNormTraining.RunningMean": {1, 2}, "BatchNormTraining.RunningVariance": {1, 2}, // The running statistics.
}

// An absence is why a result has no gradient.
type absence string

const (
	discrete    absence = "no: not a float"
	independent absence = "no: independent of its inputs"
	// A backward pass that reaches one of these fails.
	unsupported absence = "no: an error"
)

var absences = map[absence][]string{
	discrete: {
		"Eq", "Ne", "Lt", "Le", "Gt", "Ge", "EqScalar", "NeScalar", "LtScalar", "LeScalar", "GtScalar", "GeScalar", "IsNaN", "IsInf", "IsFinite",
		"ArgMax", "ArgMin", "ArgSort", "Any", "All", "CountNonzero", "Nonzero", "Multinomial", "LogicalAnd", "LogicalOr", "LogicalXor", "LogicalNot",
	},
	independent: {
		"Leaf", "Detach", "EmptyLike", "ZerosLike", "OnesLike", "FullLike", "FillInPlace", "UniformInPlace", "NormalInPlace", "Bernoulli",
		"BatchNormTraining.RunningMean", "BatchNormTraining.RunningVariance", "tensormath.RandUniform", "tensormath.RandNormal",
	},
}

// withoutGradient returns why a row that takes floats has no gradient, or "".
func withoutGradient(o op) absence {
	for why, names := range absences {
		if slices.Contains(names, o.Name) {
			return why
		}
	}
	switch {
	case !o.takesFloats():
	case strings.HasSuffix(o.Name, ".Indices"):
		return discrete
	case strings.HasPrefix(o.Name, "tensormath.") && o.Name != "tensormath.Matrix": // That one is a view.
		return unsupported
	}
	return ""
}
