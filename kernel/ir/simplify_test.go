package ir_test

import (
	"testing"

	"github.com/ingot/ingot/kernel/ir"
)

// That no rewrite changes a result is tested on random expressions in package
// interp. These tests show that the useful ones happen.

func TestEquivalentExpressionsBecomeOneValue(t *testing.T) {
	b := ir.NewBuilder("same", 64)
	x, y, s, f, id := b.Arg("x", ir.U32), b.Arg("y", ir.U32), b.Arg("s", ir.I32), b.Arg("f", ir.F32), b.LocalID()
	for name, pair := range map[string][2]ir.Value{
		"operand order":         {x.Mul(y), y.Mul(x)},
		"identities":            {x.Add(0).Mul(1).Div(1).Or(0).Shl(0), x},
		"constants gather":      {x.Add(3).Add(y.Sub(1)).Mul(4), x.Add(y).Mul(4).Add(8)},
		"terms cancel":          {x.Add(y).Add(5).Sub(y), x.Add(5)},
		"division by 8":         {x.Div(8), x.Shr(3)},
		"remainder by 8":        {x.Rem(8), x.And(7)},
		"nested division":       {x.Div(3).Div(5), x.Div(15)},
		"nested remainder":      {x.Rem(15).Rem(5), x.Rem(5)},
		"split and rejoined":    {x.Div(y).Mul(y).Add(x.Rem(y)), x},
		"split by 16, rejoined": {x.Rem(16).Add(x.Div(16).Mul(16)), x},
		"small remainder":       {id.Rem(100).Rem(64), id},
		"small quotient":        {id.Div(64), b.U32(0)},
		"guard always true":     {id.Mul(4).Add(3).Lt(256), b.Bool(true)},
		"widened and narrowed":  {s.Convert(ir.I64).Convert(ir.I32), s},
		"negated condition":     {x.Lt(y).Not().Select(x, y), x.Lt(y).Select(y, x)},
		"exact float rules":     {f.Mul(1).Sub(0).Add(minusZero).Neg().Neg(), f},
	} {
		if pair[0] != pair[1] || pair[0].Type() == 0 {
			t.Errorf("%s: the two differ", name)
		}
	}
}

func TestRewritesThatCouldChangeAResultAreNotMade(t *testing.T) {
	b := ir.NewBuilder("different", 64)
	x, s, f := b.Arg("x", ir.U32), b.Arg("s", ir.I32), b.Arg("f", ir.F32)
	for name, pair := range map[string][2]ir.Value{
		"-0 + 0":            {f.Add(0), f},
		"NaN × 0":           {f.Mul(0), b.F32(0)},
		"∞ - ∞":             {f.Sub(f), b.F32(0)},
		"NaN == NaN":        {f.Eq(f), b.Bool(true)},
		"reassociation":     {f.Add(1).Add(2), f.Add(3)},
		"contraction":       {f.Mul(f).Add(1), f.FMA(f, 1)},
		"negative quotient": {s.Div(2), s.Shr(1)},
		"product wraps":     {x.Mul(3).Div(3), x},
		"sum wraps":         {x.Lt(x.Add(1)), b.Bool(true)},
		"last invocation":   {b.LocalID().Lt(63), b.Bool(true)},
	} {
		if pair[0] == pair[1] {
			t.Errorf("%s: the two were merged", name)
		}
	}
}
