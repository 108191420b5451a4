// Package nn builds neural networks from plain Go structs, with the parameter
// names and layouts of PyTorch.
//
// A model is any value that holds layers. Nothing is registered: functions that
// take one find its parts by type, through exported fields, pointers, interfaces,
// slices, arrays, and maps with string keys.
//
//	*Parameter      a weight that is trained
//	*tensor.Tensor  a buffer: saved and moved with the model, but not trained
//	*ops.Generator  random state, which a checkpoint saves
//	Mode            set by Train and Eval
//
// A part's name is the path to it, with dots between: a field's name in snake
// case, an index or a key. Blocks[0].SelfAttn.OutProj.Weight is
// blocks.0.self_attn.out_proj.weight. An embedded field adds nothing to the path.
// A field's tag changes that:
//
//	`nn:"ln_1"`        this name
//	`nn:",inline"`     no name, as if embedded
//	`nn:",transient"`  moved with the model, but left out of its state dict
//	`nn:"-"`           no part of the model
//
// A layer in an unexported field would never be trained, so it is an error unless tagged "-".
//
// Everything here takes an [ops.Scope], and an error ends that scope. New layers
// are F32 and on the CPU, and outlive the scope as if passed to [ops.Scope.Keep]:
// free them with [Release].
//
// Packages optim, data and checkpoint have the rest of a training loop.
package nn
