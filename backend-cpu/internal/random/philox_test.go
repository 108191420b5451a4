package random

import (
	"slices"
	"testing"

	"github.com/ingot/ingot/backend-cpu/internal/isa"
)

// The vectors are those that the authors of Philox publish with Random123. Each
// is put in every lane and in the tail, with the counter carrying or wrapping after it.
func TestEachSetAgreesWithThePublishedAnswers(t *testing.T) {
	const ones, blocks = 0xffffffff, 19
	for _, c := range []struct {
		block uint64
		state [4]uint32
		want  []uint32
	}{
		{want: []uint32{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}},
		{1<<64 - 1, [4]uint32{ones, ones, ones, ones}, []uint32{0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd}},
		{0x85a308d3_243f6a88, [4]uint32{0xa4093822, 0x299f31d0, 0x13198a2e, 0x03707344}, []uint32{0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}},
	} {
		for _, level := range isa.Supported() {
			for at := range uint64(blocks) {
				s, words := newSchedule(c.state), make([]uint32, 4*blocks+1)
				s.fill(level, words[:4*blocks], c.block-at)
				if got := words[4*at:][:4]; !slices.Equal(got, c.want) || words[4*blocks] != 0 {
					t.Errorf("%v, as block %d: got %x, want %x; the word past the end is %x", level, at, got, c.want, words[4*blocks])
				}
			}
		}
	}
}

func TestEachSetAgreesOnUniformNumbersAtTheirBounds(t *testing.T) {
	words, want := slices.Repeat([]uint32{0, 0xff, 0x100, 1 << 31, 1<<32 - 1}, 4), slices.Repeat([]float32{-1, -1, -1 + 0x1p-22, 1, 2.5}, 4)
	for _, level := range isa.Supported() {
		got := make([]float32, len(words))
		if uniform(level, got, words, -1, 4, 2.5); !slices.Equal(got, want) {
			t.Errorf("%v: got %v, want %v", level, got, want)
		}
	}
}
