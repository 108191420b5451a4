package main

import (
	"regexp"
	"strings"
)

// This file has all that the Go source cannot say: where PyTorch's users expect
// another name, and which arguments they may leave out.

// unbound lists the operations that take Go functions or values with no Python form.
var unbound = []string{"Apply", "Binary", "BinaryInPlace", "Checkpoint", "Param", "Unary", "UnaryInPlace"}

// opsOnly lists those that stay in ingot.ops, because Python has syntax or a property for them.
var opsOnly = []string{
	"Backward", "ClampTensor", "Contiguous", "Grad", "Gradients", "Index", "Leaf", "MaxDim", "MinDim",
	"RetainGrad", "Slice", "To", "Transfer", "ZeroGrad",
}

// elementwise lists the case table's families whose operands are promoted.
var elementwise = []string{"Arithmetic", "Functions and rounding", "Comparisons and choices", "Logic and bits"}

// mayGiveNone lists the operations for which no tensor is an answer.
var mayGiveNone = []string{"Grad", "Gradients", "GradientsWith"}

// written lists the names of the parameters that are written in place.
var written = []string{"dst", "runningMean", "runningVariance"}

// renamed is keyed by an operation, a constant, a parameter, or Operation.parameter.
var renamed = map[string]string{
	"Copy": "clone", "CopyInto": "copy_", "FloorDiv": "floor_divide", "Max": "amax", "Min": "amin",

	"CombineMax": "amax", "CombineMin": "amin", "InterpolateNearestExact": "nearest-exact",

	"epsilon": "eps", "lo": "min", "hi": "max", "how": "reduce", "g": "generator",
	"NaN": "nan", "PosInf": "posinf", "NegInf": "neginf", "Seed": "gradient", "Divisor": "divisor_override",
	"Cast.to": "dtype", "CastSaturating.to": "dtype", "To.d": "device", "Transfer.d": "device",
	"MoveDim.from": "source", "MoveDim.to": "destination", "Flatten.first": "start_dim", "Flatten.last": "end_dim",
	"Diagonal.dim0": "dim1", "Diagonal.dim1": "dim2", "Hardtanh.lo": "min_val", "Hardtanh.hi": "max_val",
	"LeakyRelu.slope": "negative_slope", "Multinomial.count": "num_samples", "Pad.amounts": "pad",
	"RepeatInterleave.count": "repeats",
}

// defaults is keyed by a parameter, or by Operation.parameter, where "" is no default.
var defaults = map[string]string{
	"bias": "None", "epsilon": "1e-5", "correction": "1", "accumulate": "False", "replacement": "False",
	"batchDims": "0", "diagonal": "0", "offset": "0", "alpha": "1.0", "beta": "1.0", "delta": "1.0", "momentum": "0.1",
	"runningMean": "None", "runningVariance": "None", "reduction": `"mean"`, "pairing": `"halves"`,

	"LayerNorm.weight": "None", "LayerNormFrom.weight": "None", "RMSNorm.weight": "None", "RMSNormFrom.weight": "None",
	"GroupNorm.weight": "None", "InstanceNorm.weight": "None", "BatchNorm.weight": "None", "BatchNormTraining.weight": "None",
	"Normalize.p": "2.0", "Normalize.dim": "1", "Normalize.epsilon": "1e-12", "Norm.p": "2.0",
	"Clamp.lo": "None", "Clamp.hi": "None", "ClampInPlace.lo": "None", "ClampInPlace.hi": "None",
	"ClampTensor.lo": "None", "ClampTensor.hi": "None", "Hardtanh.lo": "-1.0", "Hardtanh.hi": "1.0",
	"LeakyRelu.slope": "0.01", "Dropout.p": "0.5", "Glu.dim": "-1",
	"Addcmul.value": "1", "AddcmulInPlace.value": "1", "Addcdiv.value": "1", "AddcdivInPlace.value": "1",
	"Concat.dim": "0", "Stack.dim": "0", "Split.dim": "0", "SplitWithSizes.dim": "0", "Chunk.dim": "0", "Unbind.dim": "0",
	"Sort.dim": "-1", "ArgSort.dim": "-1", "TopK.dim": "-1", "Roll.dims": "None", "ScatterND.batchDims": "",
	"Flatten.first": "0", "Flatten.last": "-1", "Diagonal.dim0": "0", "Diagonal.dim1": "1",
	"UniformInPlace.low": "0.0", "UniformInPlace.high": "1.0", "NormalInPlace.mean": "0.0", "NormalInPlace.std": "1.0",
}

// integerFactories lists the factories whose dtype is int64 unless given.
var integerFactories = []string{"RandInt", "RandPerm"}

var wordStart = regexp.MustCompile(`([a-z0-9])([A-Z])|([A-Z])([A-Z][a-z])`)

func snake(name string) string {
	return strings.ToLower(wordStart.ReplaceAllString(strings.ReplaceAll(name, "RoPE", "Rope"), "${1}${3}_${2}${4}"))
}

// pythonName has PyTorch's underscores, where the letters are the same.
func (o *operation) pythonName() string {
	if name, ok := renamed[o.name]; ok {
		return name
	}
	base, inPlace := strings.CutSuffix(strings.TrimSuffix(o.name, "With"), "InPlace")
	name := snake(base)
	if theirs := strings.TrimSuffix(o.torch[strings.LastIndex(o.torch, ".")+1:], "_"); strings.EqualFold(strings.ReplaceAll(theirs, "_", ""), base) {
		name = theirs
	}
	if inPlace {
		name += "_"
	}
	return name
}

func (o *operation) parameterName(name string) string {
	if name == "size" && strings.Contains(o.name, "Pool") {
		return "kernel_size"
	}
	return o.lookUp(renamed, name, snake(name))
}

func (o *operation) lookUp(table map[string]string, parameter, otherwise string) string {
	for _, key := range []string{o.name + "." + parameter, parameter} {
		if value, ok := table[key]; ok {
			return value
		}
	}
	return otherwise
}

// choiceNames spells a type's constants without the first word that they share, and NotX as "none".
func choiceNames(constants []string) (names []string) {
	prefix, _, _ := strings.Cut(snake(constants[len(constants)-1]), "_")
	for _, c := range constants {
		name := strings.TrimPrefix(snake(c), prefix+"_")
		if other, ok := renamed[c]; ok {
			name = other
		} else if strings.HasPrefix(name, "not_") {
			name = "none"
		}
		names = append(names, name)
	}
	return names
}
