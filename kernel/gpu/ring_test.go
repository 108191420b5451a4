package gpu

import "testing"

func TestAPageStaysBusyWhicheverOfItsLeasesEndsLast(t *testing.T) {
	q, p := &queue{finished: 1}, &page{leases: 2}
	lease{page: p}.end(mark{queue: q, batch: 2})
	lease{page: p}.end(mark{queue: q, batch: 1})
	if p.reusable() {
		t.Error("the page can be reused while batch 2 writes to it")
	}
	if q.finished = 2; !p.reusable() {
		t.Error("the page is never reused")
	}
}
