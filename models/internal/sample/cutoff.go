package sample

import "math"

// rank maps floats to integers in the same order, with -0 equal to 0.
func rank(x float32) uint32 {
	const sign = 1 << 31
	bits := math.Float32bits(x)
	negative := uint32(int32(bits) >> 31) // all ones or zero; a branch would be mispredicted
	return sign + (bits&^sign ^ negative) - negative
}

// cutoff takes candidates from the highest rank down until their weights reach
// goal. It returns the rank at which that happens, and how much the ranks
// above it lack. This is a radix selection: each pass settles one byte of the rank.
func cutoff(candidates []candidate, goal float64) (last uint32, lacking float64) {
	for shift := 24; shift >= 0; shift -= 8 {
		settled := uint32(uint64(math.MaxUint32) << (shift + 8))
		var weights [256]float64
		for _, c := range candidates {
			if c.rank&settled == last {
				weights[byte(c.rank>>shift)] += c.weight
			}
		}
		// If rounding keeps the goal out of reach, the lowest occupied digit stands.
		digit, above := 0, 0.0
		for d, sum := 255, 0.0; d >= 0 && sum < goal; d-- {
			if weights[d] > 0 {
				digit, above = d, sum
				sum += weights[d]
			}
		}
		last |= uint32(digit) << shift
		goal -= above
	}
	return last, goal
}

// keep filters candidates in place. It keeps those above rank last, and of
// those at that rank the first ones whose weights reach lacking.
func keep(candidates []candidate, last uint32, lacking float64) []candidate {
	kept := candidates[:0]
	for _, c := range candidates {
		if c.rank == last && lacking > 0 {
			lacking -= c.weight
		} else if c.rank <= last {
			continue
		}
		kept = append(kept, c)
	}
	return kept
}
