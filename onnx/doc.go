// Package onnx runs ONNX's operators on any device.
//
// A [Node] names an operator, the opset that defines it, and its attributes. It
// runs in an [ops.Scope], as a composition of that package's operations:
//
//	gemm := onnx.Node{Op: "Gemm", Opset: 13, Attributes: onnx.Attributes{"transB": 1}}
//	y := gemm.Run(s, x, weight, bias)[0]
//
// The operators follow the specification of ONNX 1.21, from opset 7 to
// [NewestOpset], and earlier opsets where those mean the same. They take any
// dtype that their operations do, which may be more than ONNX allows, and an
// attribute or input that another opset of the operator has.
//
// An input that decides a shape, such as Reshape's second, is read by the host.
// It may be on the CPU wherever the others are, and then costs no wait.
package onnx
