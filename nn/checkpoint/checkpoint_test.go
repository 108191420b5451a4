package checkpoint

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/ingot/ingot/nn"
	"github.com/ingot/ingot/nn/data"
	"github.com/ingot/ingot/nn/internal/nntest"
	"github.com/ingot/ingot/nn/internal/runstate"
	"github.com/ingot/ingot/nn/optim"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/safetensors"
	"github.com/ingot/ingot/tensor/tensortest"
)

// A course has every kind of state: weights, a tie, buffers, dropout, two rules, a schedule, a shuffle and noise.
type course struct {
	model     nn.Sequential
	optimizer *optim.Optimizer
	loader    *data.Loader
	noise     *ops.Generator
	step      int
	loss      float64
}

func newCourse(s *ops.Scope) *course {
	g := ops.NewGenerator(1)
	x, first := s.Rand(g, tensor.CPU, tensor.F32, 22, 3), nn.NewLinear(s, g, 3, 3, nn.NoBias())
	c := &course{
		model:  nn.Sequential{first, nn.NewBatchNorm(s, 3), nn.NewDropout(g, 0.25), &nn.Linear{Weight: first.Weight}},
		loader: &data.Loader{Dataset: data.Tensors{x}, BatchSize: 4, Shuffle: true, Seed: 5, Prefetch: 2},
		noise:  ops.NewGenerator(2),
	}
	c.optimizer = optim.New(s, c.model, optim.AdamW{Rate: 0.05, WeightDecay: 0.1}, optim.Options{
		Schedule: optim.WarmupCosine(3, 40, 0.1),
		Groups:   []optim.Group{{Match: optim.Vectors, Rule: optim.SGD{Rate: 0.05, Momentum: 0.9}}},
	})
	return c
}

func (c *course) parts() Parts {
	return Parts{"model": c.model, "optimizer": c.optimizer, "loader": c.loader, "noise": c.noise, "step": &c.step, "loss": &c.loss}
}

// state returns a copy of all that a checkpoint would hold.
func (c *course) state(s *ops.Scope) nntest.Tensors {
	return nntest.Snapshot(s, runstate.Gather(s, "", c.parts()).Tensors)
}

func (c *course) trainUntil(s *ops.Scope, end int, afterStep func()) *course {
	for c.step < end {
		for batch := range c.loader.Batches(s) {
			x := batch[0]
			loss := s.MSELoss(c.model.Forward(s, s.Add(x, s.Uniform(c.noise, tensor.CPU, tensor.F32, 0, 0.1, x.Shape()...))), x, ops.LossMean)
			s.Backward(loss)
			c.optimizer.Step(s)
			c.step, c.loss = c.step+1, float64(nntest.Floats(s, loss)[0])
			if afterStep != nil {
				afterStep()
			}
			if c.step == end {
				break
			}
		}
	}
	return c
}

func TestARunResumesFromAnyStepToTheSameBits(t *testing.T) {
	nntest.Run(t, func(s *ops.Scope) {
		want, path := newCourse(s).trainUntil(s, 14, nil).state(s), filepath.Join(t.TempDir(), "run")
		for step := range 14 {
			c := newCourse(s)
			if resumed := Resume(s, path, c.parts()); resumed != (step > 0) || c.step != step {
				t.Fatalf("before step %d, Resume gave %v and step %d", step, resumed, c.step)
			}
			Save(s, path, c.trainUntil(s, step+1, nil).parts())
		}
		c := newCourse(s)
		Load(s, path, c.parts())
		nntest.Agree(t, c.state(s), want, 0)

		alone := newCourse(s).model
		Load(s, path, Parts{"model": alone})
		nntest.Agree(t, nn.StateDict(s, alone), nn.StateDict(s, c.model), 0)
	})
}

func TestAPartThatSharesAWeightWithAnotherLoadsAlone(t *testing.T) {
	nntest.Run(t, func(s *ops.Scope) {
		g, path := ops.NewGenerator(1), filepath.Join(t.TempDir(), "run")
		encoder := nn.NewEmbedding(s, g, 3, 2)
		parts := Parts{"encoder": encoder, "decoder": &nn.Linear{Weight: encoder.Weight}}
		Save(s, path, parts)
		Load(s, path, parts)
		for name := range parts {
			alone := nn.NewEmbedding(s, g, 3, 2)
			Load(s, path, Parts{name: alone})
			nntest.Agree(t, nn.StateDict(s, alone), nn.StateDict(s, encoder), 0)
		}
	})
}

// The stored file is a course after 8 steps. It must never be written again: a new version of the format adds its own.
func TestACheckpointOfVersion1StillResumes(t *testing.T) {
	nntest.Run(t, func(s *ops.Scope) {
		c := newCourse(s)
		Load(s, "testdata/version1.safetensors", c.parts())
		if c.step != 8 || c.optimizer.Steps(s) != 8 || c.loader.Epoch != 1 || c.loader.Offset != 8 {
			t.Errorf("it is at step %d, the optimizer at %d, and the loader at %+v", c.step, c.optimizer.Steps(s), c.loader)
		}
		// Saving loses nothing and adds nothing, so every value went to the part that has its name.
		again := filepath.Join(t.TempDir(), "run")
		Save(s, again, c.parts())
		nntest.Agree(t, read(s, "", again), read(s, "", "testdata/version1.safetensors"), 0)
		// Another processor wrote it, so the last bits may differ.
		nntest.Agree(t, c.trainUntil(s, 14, nil).state(s), newCourse(s).trainUntil(s, 14, nil).state(s), 1e-5)
	})
}

func TestADamagedCheckpointNamesItsFaultAndChangesNothing(t *testing.T) {
	nntest.Run(t, func(s *ops.Scope) {
		whole, err := os.ReadFile("testdata/version1.safetensors")
		s.Check(err)
		edited := func(old, new string) []byte { return bytes.ReplaceAll(whole, []byte(old), []byte(new)) }
		flipped := bytes.Clone(whole)
		flipped[len(flipped)-1] ^= 1
		var weights bytes.Buffer
		s.Check(safetensors.Write(&weights, nn.StateDict(s, newCourse(s).model), nil))

		c, path := newCourse(s), filepath.Join(t.TempDir(), "run")
		before := c.state(s)
		for want, content := range map[string][]byte{
			"0 bytes cannot hold a header":                 nil,
			"it is truncated: its tensors take":            whole[:len(whole)-1],
			`the checksum is wrong for ["optimizer.step"]`: edited(`"crc32c.optimizer.step"`, `"crc32c.optimizer.stop"`),
			"it is damaged: the checksum is wrong":         flipped,
			"version 7 of the format, and this release":    edited(`checkpoint":"1"`, `checkpoint":"7"`),
			`its version is "x"`:                           edited(`checkpoint":"1"`, `checkpoint":"x"`),
			"it is not a checkpoint; for weights alone":    weights.Bytes(),
			"missing: noise":                               edited(`noise"`, `voice"`),
			`extra: "optimizer.0.weight.exp_inf_sq"`:       edited("exp_avg_sq", "exp_inf_sq"),
			"misshapen: step is f64 [], not i64 []":        edited(`"step":{"dtype":"I64"`, `"step":{"dtype":"F64"`),
		} {
			s.Check(os.WriteFile(path, content, 0o666))
			nntest.Fails(t, tensor.ErrFormat, func(s *ops.Scope) { Resume(s, path, c.parts()) }, "checkpoint.Resume", path, want)
			nntest.Agree(t, c.state(s), before, 0)
		}

		c.loader.Dataset = data.Examples{Count: 23}
		nntest.Fails(t, tensor.ErrFormat, func(s *ops.Scope) { Load(s, "testdata/version1.safetensors", c.parts()) }, "saved with 22 examples and now has 23")
	})
}

func TestNoChangedBitLoadsAsOtherValues(t *testing.T) {
	nntest.Run(t, func(s *ops.Scope) {
		const stored = "testdata/version1.safetensors"
		c, path := newCourse(s), filepath.Join(t.TempDir(), "run")
		Load(s, stored, c.parts())
		want := c.state(s)
		content, err := os.ReadFile(stored)
		s.Check(err)
		stride := 7
		if testing.Short() {
			stride = 97
		}
		for i := 0; i < len(content); i += stride {
			content[i] ^= 1 << (i % 8)
			s.Check(os.WriteFile(path, content, 0o666))
			content[i] ^= 1 << (i % 8)
			err := ops.Run(t.Context(), func(s *ops.Scope) error {
				Load(s, path, c.parts())
				nntest.Agree(t, c.state(s), want, 0) // JSON's keys may change case, and its padding.
				return nil
			})
			if err != nil && !errors.Is(err, tensor.ErrFormat) && !errors.Is(err, tensor.ErrDType) {
				t.Errorf("byte %d: %v", i, err)
			}
		}
	})
}

// With resum the checksums are made to fit, so that the fuzzer reaches what lies behind them.
func FuzzALoadTakesAllOfAFileOrNothing(f *testing.F) {
	whole, err := os.ReadFile("testdata/version1.safetensors")
	if err != nil {
		f.Fatal(err)
	}
	for _, content := range [][]byte{whole, whole[:len(whole)/2], append(whole[:len(whole)-1:len(whole)-1], 1), bytes.Replace(whole, []byte("I64"), []byte("U64"), 1)} {
		f.Add(content, false)
		f.Add(content, true)
	}
	path := filepath.Join(f.TempDir(), "run")
	f.Fuzz(func(t *testing.T, content []byte, resum bool) {
		nntest.Run(t, func(s *ops.Scope) {
			s.Check(os.WriteFile(path, content, 0o666))
			saved := nntest.Tensors{}
			if file, err := safetensors.Open(path); err == nil {
				metadata := file.Metadata()
				for _, name := range file.Names() {
					if x, err := file.Load(name); err == nil {
						saved[name] = s.Own(x, nil)
						metadata[checksumKey+name] = checksum(s, "", x)
					}
				}
				if file.Close(); resum {
					s.Check(safetensors.Save(path, saved, metadata))
				}
			}
			c := newCourse(s)
			want := c.state(s)
			err := ops.Run(t.Context(), func(s *ops.Scope) error { Load(s, path, c.parts()); return nil })
			if err == nil {
				want = saved
			} else if !errors.Is(err, tensor.ErrFormat) && !errors.Is(err, tensor.ErrDType) {
				t.Error(err)
			}
			for name, got := range c.state(s) {
				if want[name] == nil { // The other name of a tied weight.
					continue
				}
				if difference := tensortest.AllClose(got, s.Cast(want[name], got.DType()), tensortest.Tolerance{EqualNaN: true}); difference != nil {
					t.Errorf("loading gave %v, and then in %s %v", err, name, difference)
				}
			}
		})
	})
}

func TestAThousandStepsInOneScopeLeaveNothingBehind(t *testing.T) {
	nntest.Run(t, func(s *ops.Scope) {
		reading := func() (tensors, heap int64) {
			var m runtime.MemStats
			runtime.GC()
			runtime.GC() // The second empties the sync.Pools.
			runtime.ReadMemStats(&m)
			return tensor.CPU.Stats().InUse, int64(m.HeapAlloc)
		}
		c := newCourse(s).trainUntil(s, 12, nil)
		tensors, heap := reading()
		c.trainUntil(s, 1012, nil)
		if laterTensors, laterHeap := reading(); laterTensors > tensors || laterHeap > heap+64<<10 {
			t.Errorf("tensors went from %d bytes to %d, and the heap from %d to %d", tensors, laterTensors, heap, laterHeap)
		}
		runtime.KeepAlive(c)
	})
}

func TestAPartThatWouldNotBeSavedIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "run")
	for want, parts := range map[string]Parts{
		`a data.Loader, has nothing`:         {"loader": data.Loader{Dataset: data.Tensors{new(tensor.Tensor)}}},
		"there are no parts":                 nil,
		`a part is named "a.b"`:              {"a.b": new(int)},
		`part "step", a int, has nothing`:    {"step": 3},
		`part "model", a <nil>, has nothing`: {"model": nil},
	} {
		nntest.Fails(t, tensor.ErrValue, func(s *ops.Scope) { Save(s, path, parts) }, want)
	}
	if _, err := os.Stat(path); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("a file was written: %v", err)
	}
}
