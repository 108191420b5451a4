package distributed

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	_ "github.com/ingot/ingot/backend-cuda"
	_ "github.com/ingot/ingot/backend-rocm"
	"github.com/ingot/ingot/graph"
	"github.com/ingot/ingot/internal/mpitest"
	"github.com/ingot/ingot/nn"
	"github.com/ingot/ingot/nn/dist"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/profile"
	"github.com/ingot/ingot/qualification/internal/standin"
	"github.com/ingot/ingot/tensor"
)

// job returns one of two ranks, in which the backends load a stand-in's driver.
func job(t *testing.T, m mpitest.MPI, c *standin.Collectives) mpitest.Job {
	folder, err := os.MkdirTemp("", "") // A test's own folder has too long a name for the stand-in's IDs.
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(folder) })
	j := mpitest.Job{MPI: m, Ranks: 2, Environment: []string{
		"TMPDIR=" + folder, "INGOT_CACHE_DIR=off", "INGOT_NCCL_LIBRARY=" + c.Path, "INGOT_CUDA_CUBLASLT=off", "INGOT_ROCM_HIPBLAS=off",
	}}
	for _, name := range []string{"CUDA_LIBRARY", "CUDA_NVRTC", "ROCM_LIBRARY", "ROCM_HIPRTC"} {
		j.Environment = append(j.Environment, "INGOT_"+name+"="+c.Driver.Path)
	}
	return j
}

func run(t *testing.T, first tensor.Device, f func(*ops.Scope, *dist.Group)) error {
	return dist.Run(t.Context(), dist.Options{Device: first}, func(g *dist.Group) error {
		return ops.Run(t.Context(), func(s *ops.Scope) error {
			f(s, g)
			return nil
		}, ops.Strict(), ops.Count(new(profile.Counters)))
	})
}

func want[T tensor.Element](t *testing.T, x *tensor.Tensor, values ...T) {
	t.Helper()
	if got, err := tensor.ToSlice[T](x); err != nil || !slices.Equal(got, values) {
		t.Errorf("got %v and the error %v, want %v", got, err, values)
	}
}

func reduces[T float32 | float64 | int32 | int64](t *testing.T, s *ops.Scope, g *dist.Group) {
	for i, reduction := range []dist.Reduction{dist.Sum, dist.Max, dist.Min} {
		x := s.Own(tensor.FromSliceOn(g.Device(), [][]T{{9, 1, 4, 9}, {9, 2, -5, 9}}[g.Rank()], 4))
		g.AllReduce(s, s.Narrow(x, 0, 1, 2), reduction)
		want(t, x, [][]T{{9, 3, -1, 9}, {9, 2, 4, 9}, {9, 1, -5, 9}}[i]...)
	}
}

// collectives checks each, and returns how many bytes came to the host in an all-gather.
func collectives(t *testing.T, s *ops.Scope, g *dist.Group) uint64 {
	reduces[float32](t, s, g)
	reduces[int64](t, s, g)
	r := float32(g.Rank())
	x := s.Own(tensor.FromSliceOn(g.Device(), []float32{r, 10 * r}, 2))
	before := s.Exec().Counters.Read()
	rows := g.AllGather(s, s.AddScalar(x, 1)) // The addition has not run when the collective starts.
	downloaded := s.Exec().Counters.Read().Since(before).DownloadedBytes
	want[float32](t, rows, 1, 1, 2, 11)
	g.Broadcast(s, x, 1)
	want[float32](t, x, 1, 10)

	// Each gradient is the rank's row, so a step adds the mean of the rows.
	model := []*nn.Parameter{nn.NewParameter(s, s.AddScalar(x, r)), nn.NewParameter(s, s.Copy(x))}
	defer nn.Release(model)
	g.Replicate(s, model)
	step := graph.NewDynamicSkeleton(func(s *ops.Scope, in ...*tensor.Tensor) []*tensor.Tensor {
		s.BackwardWith(s.Add(model[0].Value(s), model[1].Value(s)), ops.BackwardOptions{Seed: in[0]})
		g.AverageGradients(s, model)
		for _, p := range model {
			s.AddInPlace(p.Data(s), p.Grad(s))
			p.ZeroGrad(s)
		}
		return nil
	}, 1)
	defer step.Release()
	for range 3 {
		step.Run(s, s.Select(rows, 0, g.Rank()))
	}
	for _, p := range model {
		want[float32](t, p.Data(s), 1+3*1.5, 10+3*6)
	}
	return downloaded
}

func TestDeviceTensorsTravelByTheVendorsLibrary(t *testing.T) {
	for _, v := range []struct {
		name     string
		first    tensor.Device
		standIn  func(testing.TB) *standin.Collectives
		mpi      mpitest.MPI
		blocking string
	}{{"NCCL", tensor.CUDA(0), standin.NCCL, mpitest.OpenMPI, "1"}, {"RCCL", tensor.ROCm(1), standin.RCCL, mpitest.MPICH, "0"}} {
		t.Run(v.name, func(t *testing.T) {
			c := v.standIn(t)
			j := job(t, v.mpi, c)
			j.Environment = append(j.Environment, "NCCL_COMM_BLOCKING="+v.blocking)
			j.Each(t, func() {
				err := run(t, v.first, func(s *ops.Scope, g *dist.Group) {
					if g.Device().Index() != (v.first.Index()+g.Rank())%2 || !strings.Contains(g.String(), " and "+v.name+" 2.") {
						t.Errorf("this is %v", g)
					}
					reduces[int32](t, s, g)
					reduces[float64](t, s, g)
					diverged := s.Full(g.Device(), tensor.F32, []float64{1, math.NaN()}[g.Rank()], 1)
					g.AllReduce(s, diverged, dist.Max)
					want(t, s.IsNaN(diverged), true)
					if n := collectives(t, s, g); n != 0 {
						t.Errorf("%d bytes went through the host", n)
					}
				})
				if err != nil || c.Communicators() != 0 {
					t.Errorf("the error is %v, and %d communicators are left", err, c.Communicators())
				}
			})
		})
	}
}

func TestRanksOnUnlikeDevicesGoThroughTheHost(t *testing.T) {
	job(t, mpitest.MPICH, standin.NCCL(t)).Each(t, func() {
		first, staged := tensor.CPU, uint64(0)
		if os.Getenv("PMI_RANK") == "1" {
			first, staged = tensor.CUDA(0), 16
		}
		err := run(t, first, func(s *ops.Scope, g *dist.Group) {
			if n := collectives(t, s, g); n != staged {
				t.Errorf("%v: %d bytes came to the host, want %d", g, n, staged)
			}
		})
		if err != nil {
			t.Error(err)
		}
	})
}

func TestALinkThatCannotBeUsedFailsWithTheWayOut(t *testing.T) {
	for _, c := range []struct {
		name, library, phrase string
		devices               int
	}{
		{"Broken", "", "an earlier collective of NCCL", 2},
		{"Shared", "", "needs a_device_for_each_rank", 1},
		{"Missing", "libingot-absent.so", "travel by NCCL: cannot load a library: libingot-absent.so", 2},
		{"Off", "off", "", 1},
	} {
		t.Run(c.name, func(t *testing.T) {
			link := standin.NCCL(t)
			j := job(t, mpitest.MPICH, link)
			j.Environment = append(j.Environment, "INGOT_NCCL_LIBRARY="+cmp.Or(c.library, link.Path))
			if mpitest.InRank() {
				link.Driver.Set(standin.Devices, c.devices)
				err := run(t, tensor.CUDA(0), func(s *ops.Scope, g *dist.Group) {
					link.BreakLink()
					reduces[int64](t, s, g)
				})
				fmt.Printf("%d left after: %v\n", link.Communicators(), err)
				return
			}
			j.Arguments = mpitest.Again(t)
			output, err := j.Run(t)
			phrases := []string{"0 left after: dist.", c.phrase, "INGOT_NCCL_LIBRARY"}
			if c.phrase == "" {
				phrases = []string{"0 left after: <nil>"}
			}
			if slices.ContainsFunc(phrases, func(p string) bool { return !strings.Contains(output, p) }) || c.phrase == "" && err != nil {
				t.Errorf("want %q, and got the error %v after:\n%s", phrases, err, output)
			}
		})
	}
}

func TestALinkThatNeverFormsIsGivenUpAndLeavesTheDeviceFree(t *testing.T) {
	link := standin.NCCL(t)
	if mpitest.InRank() {
		ctx, cancel := context.WithCancel(t.Context())
		stuck := link.CutOff()
		go func() {
			defer cancel()
			for ctx.Err() == nil && !stuck() {
				time.Sleep(time.Millisecond)
			}
		}()
		err := dist.Run(ctx, dist.Options{Device: tensor.CUDA(0)}, func(*dist.Group) error { return nil })
		for index := range 2 {
			x, err := tensor.FromSliceOn(tensor.CUDA(index), []int32{7})
			if err != nil {
				t.Fatal(err)
			}
			want[int32](t, x, 7)
			x.Release()
		}
		fmt.Printf("failed: %t, after: %v\n", t.Failed(), err)
		return
	}
	j := job(t, mpitest.MPICH, link)
	j.Arguments = mpitest.Again(t)
	if output, err := j.Run(t); !strings.Contains(output, "failed: false, after: dist.Run: context canceled") {
		t.Errorf("got the error %v after:\n%s", err, output)
	}
}
