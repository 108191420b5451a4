package main

import "github.com/ingot/ingot/ops"

var elementwiseRows = []row{
	{"elementwise/add", 0.8, sweep(binary(ops.Add), "a + b", matrix, matrix)},
	{"elementwise/mul-row", 0.8, sweep(binary(ops.Mul), "a * b", matrix, vector)},
	{"elementwise/exp", 0.8, sweep(unary(ops.Exp), "a.exp()", matrix)},
	{"elementwise/tanh", 0.8, sweep(unary(ops.Tanh), "a.tanh()", matrix)},
	{"elementwise/gelu", 0.8, sweep(unary(ops.Gelu), "F.gelu(a)", matrix)},
}
