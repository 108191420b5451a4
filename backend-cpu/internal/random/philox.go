package random

import (
	"github.com/ingot/ingot/backend-cpu/internal/isa"
	"github.com/ingot/ingot/tensor/driver"
)

// A schedule is what all the blocks of a draw share: each round's two words of
// key, and then the upper half of the counter.
type schedule [2*driver.PhiloxRounds + 2]uint32

func newSchedule(state [4]uint32) (s schedule) {
	for round := range uint32(driver.PhiloxRounds) {
		s[2*round], s[2*round+1] = state[0]+round*driver.PhiloxBump0, state[1]+round*driver.PhiloxBump1
	}
	copy(s[2*driver.PhiloxRounds:], state[2:])
	return s
}

// fill writes whole blocks of four words, from the given block on.
func (s *schedule) fill(level isa.Level, words []uint32, block uint64) {
	if eights := len(words) / 32; level >= isa.AVX2 && eights > 0 {
		philoxAVX2(&words[0], eights, block, (*[len(s)]uint32)(s))
		words, block = words[32*eights:], block+8*uint64(eights)
	}
	for ; len(words) >= 4; words, block = words[4:], block+1 {
		c0, c1, c2, c3 := uint32(block), uint32(block>>32), s[len(s)-2], s[len(s)-1]
		for k := 0; k < 2*driver.PhiloxRounds-1; k += 2 {
			a, b := uint64(c0)*driver.PhiloxMul0, uint64(c2)*driver.PhiloxMul1
			c0, c1, c2, c3 = uint32(b>>32)^c1^s[k], uint32(b), uint32(a>>32)^c3^s[k+1], uint32(a)
		}
		words[0], words[1], words[2], words[3] = c0, c1, c2, c3
	}
}
