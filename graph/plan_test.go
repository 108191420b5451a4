package graph_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ingot/ingot/graph"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

func TestWhatFuses(t *testing.T) {
	type T = *tensor.Tensor
	for _, c := range []struct {
		name  string
		f     func(s *ops.Scope, x T) T // Of [4 6].
		kinds []string
	}{
		{"a chain", func(s *ops.Scope, x T) T { return s.Tanh(s.Mul(s.Relu(s.AddScalar(s.MulScalar(x, 2), 1)), x)) }, []string{"Map"}},
		{"through a transpose and a slice", func(s *ops.Scope, x T) T { return s.Neg(s.Slice(s.Transpose(s.Exp(x), 0, 1), 0, 1, 6, 2)) }, []string{"Map"}},
		{"through a flattened broadcast", func(s *ops.Scope, x T) T { return s.Exp(s.View(s.Add(x, s.Select(x, 0, 1)), 24)) }, []string{"Map"}},
		{"a cheap operand that is broadcast", func(s *ops.Scope, x T) T { return s.Mul(x, s.Neg(s.Select(x, 0, 1))) }, []string{"Map"}},
		{"not a dear one", func(s *ops.Scope, x T) T { return s.Mul(x, s.Exp(s.Select(x, 0, 1))) }, []string{"Map", "Map"}},
		{"into a reduction", func(s *ops.Scope, x T) T { return s.Sum(s.Mul(s.Exp(x), x), ops.Over(1)) }, []string{"Reduce"}},
		{"into a product", func(s *ops.Scope, x T) T { return s.Add(s.Gelu(s.Linear(x, x, nil)), s.Narrow(x, 1, 0, 4)) }, []string{"Matmul"}},
		{"a shared value, stored by its first reader", func(s *ops.Scope, x T) T {
			shared := s.Exp(x)
			return s.Add(s.Softmax(s.Sin(shared), 0), s.Softmax(shared, 1))
		}, []string{"Map", "Softmax", "Softmax", "Map"}},
		{"without what is dead", func(s *ops.Scope, x T) T {
			s.Softmax(x, 0)
			return s.Neg(x)
		}, []string{"Map"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			inScope(t, func(s *ops.Scope) { expectKinds(t, graph.Explain(s, c.f(s, counting(s, 4, 6))), c.kinds...) }, graph.Lazy())
		})
	}
}

func TestConstantsAreFolded(t *testing.T) {
	inScope(t, func(s *ops.Scope) {
		x := vector(s, 1, 2, 3)
		k := graph.Trace(s, unary(func(s *ops.Scope, x *tensor.Tensor) *tensor.Tensor {
			three := s.Sqrt(s.FullLike(x, 9))
			return s.Add(s.Mul(x, three), s.CumSum(vector(s, 10, 20, 30), 0))
		}), x)
		defer k.Release()
		expectKinds(t, k.Plan(), "Map")
		if source, err := k.Plan().Source(); err != nil || !strings.Contains(source, "= Mul") || strings.Contains(source, "= Sqrt") {
			t.Errorf("got %v and the source\n%s", err, source)
		}
		expect(t, k.Run(s, x)[0], 13, 36, 69)
	})
}

func TestAChainOfAHundredPeaksAtThreeBuffers(t *testing.T) {
	const side, bytes = 128, 128 * 128 * 4
	links := map[string]func(s *ops.Scope, x, w *tensor.Tensor) *tensor.Tensor{
		"maps":     func(s *ops.Scope, x, w *tensor.Tensor) *tensor.Tensor { return s.Tanh(x) },
		"softmax":  func(s *ops.Scope, x, w *tensor.Tensor) *tensor.Tensor { return s.Softmax(x, 0) },
		"products": func(s *ops.Scope, x, w *tensor.Tensor) *tensor.Tensor { return s.Matmul(x, w) },
	}
	for name, link := range links {
		inScope(t, func(s *ops.Scope) {
			w := s.Own(tensor.Zeros(tensor.CPU, tensor.F32, side, side))
			x := w
			for range 100 {
				x = link(s, x, w)
			}
			p := graph.Explain(s, x)
			if peak := peakOf(t, func() { graph.Materialize(s, x) }); p.Operations != 100 || p.PeakBuffers > 3 || peak > 3*bytes || peak < bytes {
				t.Errorf("%s: %d operations peak at %d buffers, and took %d bytes of %d each", name, p.Operations, p.PeakBuffers, peak, bytes)
			}
		}, graph.Lazy())
	}
}

func TestGraphvizKeepsNamesAsText(t *testing.T) {
	odd := &ops.Unary{Name: "a \"b\"\n\\N &lt;", DTypes: ops.Floats, Value: ops.Expr.Neg}
	inScope(t, func(s *ops.Scope) {
		got := graph.Explain(s, s.Softmax(s.Unary(odd, vector(s, 1, 2)), 0)).Graphviz()
		for _, want := range []string{`step0 [label="0 Map\na \"b\" \\N &amp;lt;"];`, `w0 -> step0 [label="f32[2]"];`, `step0 -> step1`, `step1 -> out2`} {
			if !strings.Contains(got, want) {
				t.Errorf("there is no %s in\n%s", want, got)
			}
		}
	}, graph.Lazy())
}

// BenchmarkPlanning records and plans graphs of three shapes. The time for a node should not grow with their number.
func BenchmarkPlanning(b *testing.B) {
	shapes := map[string]func(s *ops.Scope, x *tensor.Tensor, nodes int) *tensor.Tensor{
		"chain": func(s *ops.Scope, x *tensor.Tensor, nodes int) *tensor.Tensor {
			for i := range nodes {
				x = s.AddScalar(x, i)
			}
			return x
		},
		"layers": func(s *ops.Scope, x *tensor.Tensor, nodes int) *tensor.Tensor {
			for w := x; nodes > 0; nodes -= 4 {
				x = s.Add(x, s.Relu(s.Matmul(s.Softmax(x, 1), w)))
			}
			return x
		},
		"all alive": func(s *ops.Scope, x *tensor.Tensor, nodes int) *tensor.Tensor {
			saved := []*tensor.Tensor{x}
			for range nodes / 2 {
				saved = append(saved, s.Softmax(saved[len(saved)-1], 1))
			}
			for i := range saved {
				x = s.Add(x, saved[i*7919%len(saved)])
			}
			return x
		},
	}
	for name, shape := range shapes {
		for _, nodes := range []int{10_000, 100_000} {
			b.Run(fmt.Sprint(name, "/", nodes), func(b *testing.B) {
				for b.Loop() {
					err := ops.Run(b.Context(), func(s *ops.Scope) error {
						graph.Explain(s, shape(s, counting(s, 8, 8), nodes))
						return nil
					}, graph.Lazy())
					if err != nil {
						b.Fatal(err)
					}
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*nodes), "ns/node")
			})
		}
	}
}
