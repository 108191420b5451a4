package reference

import (
	"math"
	"math/big"

	"github.com/ingot/ingot/tensor/driver"
)

// philox is Philox4x32-10.
func philox(counter [4]uint32, key [2]uint32) [4]uint32 {
	for range driver.PhiloxRounds {
		a, b := uint64(counter[0])*driver.PhiloxMul0, uint64(counter[2])*driver.PhiloxMul1
		counter = [4]uint32{uint32(b>>32) ^ counter[1] ^ key[0], uint32(b), uint32(a>>32) ^ counter[3] ^ key[1], uint32(a)}
		key = [2]uint32{key[0] + driver.PhiloxBump0, key[1] + driver.PhiloxBump1}
	}
	return counter
}

func random(p *driver.Random, out, in []*array) (fault driver.Fault) {
	y, state := out[0], func(i int) uint32 { return uint32(in[0].get(in[0].at(i))) }
	var chances *array
	if len(in) > 1 {
		chances = in[1]
	}
	real := driver.F32
	if y.DType == driver.F64 || chances != nil && chances.DType == driver.F64 {
		real = driver.F64
	}
	rounded := func(x float64) float64 { return toFloat(real, fromFloat(real, x)) }

	wordsOf := func(i int) []uint32 {
		n := p.Words(real)
		b := uint64(i * n / 4)
		block := philox([4]uint32{uint32(b), uint32(b >> 32), state(2), state(3)}, [2]uint32{state(0), state(1)})
		return block[i*n%4:][:n]
	}
	fraction := func(i int) float64 {
		w := wordsOf(i)
		if real == driver.F64 {
			return float64((uint64(w[1])<<32|uint64(w[0]))>>11) / (1 << 53)
		}
		return float64(w[0]>>8) / (1 << 24)
	}

	i := 0
	for position := range indices(y.Shape) {
		switch at := y.at(position...); p.Distribution {
		case driver.Uniform:
			x := rounded(p.Shift + rounded(p.Scale*fraction(i)))
			if x > p.Most {
				x = p.Most
			}
			y.setFloat(at, x)
		case driver.Normal:
			wave := [2]func(float64) float64{math.Cos, math.Sin}[i%2]
			y.setFloat(at, p.Shift+p.Scale*math.Sqrt(-2*math.Log(1-fraction(i&^1)))*wave(2*math.Pi*fraction(i|1)))
		case driver.Integer:
			r, words := new(big.Int), wordsOf(i)
			for j, w := range words {
				r.Add(r, new(big.Int).Lsh(big.NewInt(int64(w)), uint(32*j)))
			}
			r.Rsh(r.Mul(r, new(big.Int).SetUint64(p.Count)), uint(32*len(words)))
			y.set(at, word(p.First+r.Uint64()))
		case driver.Bernoulli:
			chance := p.Shift
			if chances != nil {
				chance = chances.float(chances.at(position...))
			}
			if !(chance >= 0 && chance <= 1) {
				fault = driver.FaultProbability
			}
			if y.set(at, 0); fraction(i) < chance {
				y.set(at, 1)
			}
		}
		i++
	}
	return fault
}
