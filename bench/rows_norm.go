package main

import (
	"context"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

var normRows = []row{
	{"rows/softmax", 0.95, sweep(with(ops.Softmax, 1), "a.softmax(1)", matrix)},
	{"rows/log-softmax", 0.95, sweep(with(ops.LogSoftmax, 1), "a.log_softmax(1)", matrix)},
	{"rows/layer-norm", 0.95, sweep(layerNorm, "F.layer_norm(a, b.shape, b, c, 1e-5)", matrix, vector, vector)},
	{"rows/rms-norm", 0.95, sweep(rmsNorm, "F.rms_norm(a, b.shape, b, 1e-5)", matrix, vector)},
	{"rows/normalize", 0.95, sweep(normalize, "F.normalize(a)", matrix)},
	{"rows/group-norm", 0.95, sweep(groupNorm, "F.group_norm(a, 32, b, c)", featureMaps, channels, channels)},
	{"rows/instance-norm", 0.95, sweep(instanceNorm, "F.instance_norm(a, None, None, b, c)", featureMaps, channels, channels)},
	{"rows/batch-norm", 0.95, sweep(batchNorm, "F.batch_norm(a, b, c.abs(), b, c)", matrix, vector, vector)},
	{"rows/batch-norm-training", 0.95, sweep(batchNormTraining, "F.batch_norm(a, None, None, b, c, True)", matrix, vector, vector)},
	{"rows/batch-norm-training-2d", 0.95, sweep(batchNormTraining, "F.batch_norm(a, None, None, b, c, True)", featureMaps, channels, channels)},
	{"rows/rope", 0.95, sweep(rope, "torch.cat([a[:, :512] * b - a[:, 512:] * c, a[:, :512] * c + a[:, 512:] * b], 1)", matrix, []int{512}, []int{512})},

	{"loss/cross-entropy", 0.95, sweep(crossEntropy, "F.cross_entropy(a, b.abs().long())", matrix, matrix[:1])},
	{"loss/nll", 0.8, sweep(nllLoss, "F.nll_loss(a, b.abs().long(), reduction='none')", matrix, matrix[:1])},
	{"loss/mse", 0.8, sweep(meanLoss(ops.MSELoss), "F.mse_loss(a, b)", matrix, matrix)},
	{"loss/l1", 0.8, sweep(meanLoss(ops.L1Loss), "F.l1_loss(a, b)", matrix, matrix)},
	{"loss/huber", 0.8, sweep(huberLoss, "F.huber_loss(a, b)", matrix, matrix)},
	{"loss/bce-with-logits", 0.8, sweep(logitsLoss, "F.binary_cross_entropy_with_logits(a, b)", matrix, matrix)},
}

// featureMaps has the elements of matrix, as a batch of images.
var featureMaps, channels = []int{32, 128, 32, 32}, []int{128}

func layerNorm(x []*tensor.Tensor) (*tensor.Tensor, error) {
	return ops.LayerNorm(x[0], x[1], x[2], 1e-5)
}
func rmsNorm(x []*tensor.Tensor) (*tensor.Tensor, error)   { return ops.RMSNorm(x[0], x[1], 1e-5) }
func normalize(x []*tensor.Tensor) (*tensor.Tensor, error) { return ops.Normalize(x[0], 2, 1, 1e-12) }

func groupNorm(x []*tensor.Tensor) (*tensor.Tensor, error) {
	return ops.GroupNorm(x[0], 32, x[1], x[2], 1e-5)
}

func instanceNorm(x []*tensor.Tensor) (*tensor.Tensor, error) {
	return ops.InstanceNorm(x[0], x[1], x[2], 1e-5)
}

func batchNormTraining(x []*tensor.Tensor) (*tensor.Tensor, error) {
	return ops.BatchNormTraining(x[0], nil, nil, x[1], x[2], 0.1, 1e-5)
}

func rope(x []*tensor.Tensor) (*tensor.Tensor, error) {
	return ops.RoPEWithTables(x[0], x[1], x[2], ops.PairHalves)
}

func meanLoss(loss func(x, target *tensor.Tensor, _ ops.LossReduction) (*tensor.Tensor, error)) operation {
	return func(x []*tensor.Tensor) (*tensor.Tensor, error) { return loss(x[0], x[1], ops.LossMean) }
}

func huberLoss(x []*tensor.Tensor) (*tensor.Tensor, error) {
	return ops.HuberLoss(x[0], x[1], 1, ops.LossMean)
}

func logitsLoss(x []*tensor.Tensor) (*tensor.Tensor, error) {
	return ops.BinaryCrossEntropyWithLogits(x[0], x[1], ops.BinaryCrossEntropyOptions{})
}

// Operands are drawn from a normal distribution, so both sides first make variances and classes of theirs.
var (
	batchNorm = inScope(func(s *ops.Scope, x []*tensor.Tensor) *tensor.Tensor {
		return s.BatchNorm(x[0], x[1], s.Abs(x[2]), x[1], x[2], 1e-5)
	})
	crossEntropy = inScope(func(s *ops.Scope, x []*tensor.Tensor) *tensor.Tensor {
		return s.CrossEntropy(x[0], s.Cast(s.Abs(x[1]), tensor.I64), ops.CrossEntropyOptions{})
	})
	nllLoss = inScope(func(s *ops.Scope, x []*tensor.Tensor) *tensor.Tensor {
		return s.NLLLoss(x[0], s.Cast(s.Abs(x[1]), tensor.I64), ops.NLLLossOptions{Reduction: ops.LossNone})
	})
)

func inScope(f func(*ops.Scope, []*tensor.Tensor) *tensor.Tensor) operation {
	return func(x []*tensor.Tensor) (y *tensor.Tensor, err error) {
		err = ops.Run(context.Background(), func(s *ops.Scope) error {
			y = s.Keep(f(s, x))
			return nil
		})
		return y, err
	}
}
