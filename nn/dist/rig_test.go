package dist

import (
	"math"
	"slices"
	"testing"

	"github.com/ingot/ingot/internal/mpitest"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

// A behaviour is a test that each rank of a job runs. They share jobs, since MPI starts slowly and only once.
type behaviour struct {
	name string
	test func(*testing.T, *Group)
}

func inJobs(t *testing.T, ranks int, behaviours []behaviour) {
	mpitest.OnBoth(t, func(t *testing.T, m mpitest.MPI) {
		job := mpitest.Job{MPI: m, Ranks: ranks, Environment: []string{"SHARED=" + t.TempDir()}}
		job.Each(t, func() {
			err := Run(t.Context(), Options{}, func(g *Group) error {
				if g.Size() != ranks || g.LocalSize() != ranks || g.LocalRank() != g.Rank() {
					t.Fatalf("this is %v, and %d of %d on its machine", g, g.LocalRank(), g.LocalSize())
				}
				for _, b := range behaviours {
					if !t.Run(b.name, func(t *testing.T) { b.test(t, g) }) {
						t.FailNow() // The ranks may be out of step.
					}
				}
				return nil
			})
			if err != nil {
				t.Fatal(err)
			}
		})
	})
}

func vector(s *ops.Scope, dtype tensor.DType, values ...float64) *tensor.Tensor {
	return s.Cast(s.Own(tensor.FromSlice(values, len(values))), dtype)
}

func want(t *testing.T, s *ops.Scope, x *tensor.Tensor, values ...float64) {
	t.Helper()
	got, err := tensor.ToSlice[float64](s.Cast(x, tensor.F64))
	s.Check(err)
	if !slices.EqualFunc(got, values, func(a, b float64) bool { return a == b || math.IsNaN(a) && math.IsNaN(b) }) {
		t.Errorf("got %v %v, want %v", x.DType(), got, values)
	}
}
