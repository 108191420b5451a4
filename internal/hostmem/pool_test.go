package hostmem

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
	"unsafe"
)

func mustAlloc(t *testing.T, p *Pool, n int) *Block {
	t.Helper()
	b, err := p.Alloc(n)
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func TestFreedBlocksAreAlignedAndReused(t *testing.T) {
	var p Pool
	for _, n := range []int{1, 100, 5000, offHeapSize, 3 << 20} {
		b := mustAlloc(t, &p, n)
		first := &b.Bytes()[0]
		if len(b.Bytes()) != n || uintptr(unsafe.Pointer(first))%Alignment != 0 {
			t.Errorf("Alloc(%d) has %d bytes at %p", n, len(b.Bytes()), first)
		}
		clear(b.Bytes())
		b.Free()
		if b = mustAlloc(t, &p, n); &b.Bytes()[0] != first {
			t.Errorf("Alloc(%d) did not reuse the freed block", n)
		}
		b.Free()
	}
	p.Trim()
	if u := p.Usage(); u != (Usage{Peak: 3 << 20}) {
		t.Errorf("usage after Trim = %+v", u)
	}
}

func TestAtTheLimitCachedAndForgottenBlocksAreRecoveredBeforeFailing(t *testing.T) {
	var p Pool
	p.SetLimit(1 << 20)
	mustAlloc(t, &p, 768<<10).Free()
	for range 5 {
		mustAlloc(t, &p, 1<<20)
	}
	held := mustAlloc(t, &p, 1<<20)
	if _, err := p.Alloc(1); err == nil {
		t.Error("an allocation past the limit succeeded")
	}
	held.Free()
	mustAlloc(t, &p, 1).Free()
}

func TestGrowingSizesDoNotPileUpInTheCache(t *testing.T) {
	var p Pool
	defer p.Trim()
	for n := 8 << 20; n <= 256<<20; n += 8 << 20 {
		mustAlloc(t, &p, n).Free()
	}
	if u := p.Usage(); u.Cached > u.Peak*5/4+cacheSlack {
		t.Errorf("usage = %+v", u)
	}
}

func TestWritesToAMappingDoNotReachTheFile(t *testing.T) {
	content := bytes.Repeat([]byte("0123456789"), 20000)
	path := filepath.Join(t.TempDir(), "weights")
	if err := os.WriteFile(path, content, 0o444); err != nil {
		t.Fatal(err)
	}
	f, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	m, err := Map(f, 70003, 9000)
	f.Close()
	if err != nil {
		t.Fatal(err)
	}
	defer m.Free()
	m.Evict()
	if !bytes.Equal(m.Bytes(), content[70003:79003]) {
		t.Fatal("the mapping differs from the file")
	}
	clear(m.Bytes())
	if now, _ := os.ReadFile(path); !bytes.Equal(now, content) {
		t.Error("the file changed")
	}
}
