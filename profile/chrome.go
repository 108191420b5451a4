package profile

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"github.com/ingot/ingot/internal/atomicfile"
)

// A chromeEvent is an entry of the Trace Event Format. Times are in microseconds.
type chromeEvent struct {
	Phase    string     `json:"ph"`
	Name     string     `json:"name"`
	Category Category   `json:"cat,omitempty"`
	Process  int        `json:"pid"`
	Thread   int        `json:"tid"`
	Start    float64    `json:"ts"`
	Length   float64    `json:"dur"`
	Args     chromeArgs `json:"args"`
}

type chromeArgs struct {
	Name   string  `json:"name,omitempty"`
	Device string  `json:"device,omitempty"`
	Site   string  `json:"site,omitempty"`
	Detail string  `json:"detail,omitempty"`
	Bytes  float64 `json:"bytes,omitempty"`
	FLOPs  float64 `json:"flops,omitempty"`
}

// WriteJSON writes the trace for ui.perfetto.dev or chrome://tracing. The host is
// one process, with a thread for each lane; each device is another, with one for each queue.
func (t *Trace) WriteJSON(w io.Writer) error {
	events, dropped := t.snapshot()
	// Viewers expect a span before those inside it.
	slices.SortFunc(events, func(a, b event) int { return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(b.length, a.length)) })

	out := bufio.NewWriter(w)
	fmt.Fprintf(out, `{"displayTimeUnit":"ns","otherData":{"dropped_events":%d},"traceEvents":[`+"\n", dropped)
	var err error
	encoder, separator := json.NewEncoder(out), ""
	emit := func(e chromeEvent) {
		out.WriteString(separator)
		err, separator = cmp.Or(err, encoder.Encode(e)), ","
	}
	host := "host"
	if dropped > 0 {
		host = fmt.Sprintf("host (the trace lacks its first %d events)", dropped)
	}
	processes, threads := map[string]int{}, map[[2]int]int{}
	for _, e := range events {
		process, thread, category := host, "lane", e.row.Category
		if e.onDevice {
			process, thread, category = e.row.Device.String(), "queue", onDevice
		}
		pid := processes[process]
		if pid == 0 {
			pid = len(processes) + 1
			processes[process] = pid
			emit(chromeEvent{Phase: "M", Name: "process_name", Process: pid, Args: chromeArgs{Name: process}})
		}
		tid := threads[[2]int{pid, e.lane}]
		if tid == 0 {
			tid = len(threads) + 1001 // Perfetto takes a thread with a process's number for that one's main thread.
			threads[[2]int{pid, e.lane}] = tid
			emit(chromeEvent{Phase: "M", Name: "thread_name", Process: pid, Thread: tid, Args: chromeArgs{Name: fmt.Sprint(thread, " ", e.lane)}})
		}
		emit(chromeEvent{
			Phase: "X", Name: e.row.Name, Category: category, Process: pid, Thread: tid,
			Start: float64(e.start) / 1e3, Length: float64(e.length) / 1e3,
			Args: chromeArgs{Device: e.row.Device.String(), Site: siteAt(e.site), Detail: e.detail, Bytes: e.bytes, FLOPs: e.flops},
		})
	}
	out.WriteString("]}\n")
	return cmp.Or(err, out.Flush())
}

func (t *Trace) snapshot() (events []event, dropped int) {
	if t == nil {
		return nil, 0
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.events), t.dropped
}

// SaveJSON is [Trace.WriteJSON] to a file, which is replaced whole or not at all.
func (t *Trace) SaveJSON(path string) error { return atomicfile.Write(path, t.WriteJSON) }
