// Package onnx runs ONNX models, and their operators, on any device.
//
// [Load] reads a model and prepares its weights. [Model.Run] takes and gives
// tensors by name. For each shape of the inputs it builds a skeleton of package
// graph, in which shape arithmetic is gone and attention, norms and GELU are fused.
//
// A [Node] names an operator, the opset that defines it, and its attributes. It
// runs in an [ops.Scope], as a composition of that package's operations:
//
//	gemm := onnx.Node{Op: "Gemm", Opset: 13, Attributes: onnx.Attributes{"transB": 1}}
//	y := gemm.Run(s, x, weight, bias)[0]
//
// The operators follow the specification of ONNX 1.24, from opset 7 to
// [NewestOpset], and earlier opsets where those mean the same. They take any
// dtype that their operations do, which may be more than ONNX allows, and an
// attribute or input that another opset of the operator has.
//
// The error for an operator, opset, attribute or dtype that is not implemented
// matches [errors.ErrUnsupported], and that for a malformed node does not.
//
// An input that decides a shape, such as Reshape's second, is read by the host.
// It may be on the CPU wherever the others are, and then costs no wait.
package onnx

//go:generate go test -run TestTheManualListsTheOperators -update-manual
