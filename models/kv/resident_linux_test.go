package kv_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/ingot/ingot/models/kv"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

func residentBytes(t *testing.T) int {
	text, _ := os.ReadFile("/proc/self/statm")
	var size, resident int
	if _, err := fmt.Sscan(string(text), &size, &resident); err != nil {
		t.Fatal(err)
	}
	return resident * os.Getpagesize()
}

// Each head of each slot has 2 MiB, so one token apiece touches every huge page.
func TestAShortTextInEachSlotLeavesMostOfTheCacheUnused(t *testing.T) {
	size := kv.Size{Layers: 1, Heads: 8, HeadSize: 64, Slots: 8, Positions: 8192}
	whole, before := tensor.F32.Bytes(2*size.Heads*size.HeadSize*size.Slots*size.Positions), residentBytes(t)
	cache, err := kv.NewCache(tensor.CPU, tensor.F32, size)
	if err != nil {
		t.Fatal(err)
	}
	defer cache.Release()
	err = ops.Run(t.Context(), func(s *ops.Scope) error {
		x := s.Zeros(tensor.CPU, tensor.F32, 1, 1, size.Heads, size.HeadSize)
		for slot := range size.Slots {
			cache.Step(s, kv.Row{Slot: slot, Tokens: []int{0}}).Attend(s, 0, x, x, x, kv.AttendOptions{})
		}
		return nil
	})
	if grown := residentBytes(t) - before; err != nil || grown > whole/2 {
		t.Errorf("%d of the cache's %d bytes are resident (error: %v)", grown, whole, err)
	}
}
