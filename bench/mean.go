package main

import (
	"math"
	"regexp"
)

// A mean is a target for the geometric mean of some rows' ratios.
type mean struct {
	name   string
	target float64
	rows   *regexp.Regexp
}

var means = []mean{
	{"mean/matmul", 1.05, regexp.MustCompile(`^matmul/`)},
	{"mean/sweeps", 1.3, regexp.MustCompile(`^(elementwise|reduce|rows|copy)/`)},
}

// of takes the mean round by round. It returns false unless each of m's rows among all has a ratio in results.
func (m mean) of(all []row, results []result) (result, bool) {
	var logs []float64
	wanted, found := 0, 0
	for _, r := range all {
		if m.rows.MatchString(r.name) {
			wanted++
		}
	}
	for _, r := range results {
		if r.Ratio == nil || !m.rows.MatchString(r.Row) {
			continue
		}
		if found++; logs == nil {
			logs = make([]float64, len(r.Ratio.Rounds))
		}
		for i, ratio := range r.Ratio.Rounds {
			logs[i] += math.Log(ratio)
		}
	}
	if found == 0 || found < wanted {
		return result{}, false
	}
	for i, sum := range logs {
		logs[i] = math.Exp(sum / float64(found))
	}
	return judge(row{m.name, m.target, work{unit: unit{"×", 1, true}}}, []series{summarize("ingot", logs)}), true
}
