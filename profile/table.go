package profile

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
)

// A Row totals the spans of one name on one device.
type Row struct {
	Category Category
	Name     string
	Device   Device
	File     string // With Line, only from [Trace.RowsByLine].
	Line     int
	Calls    int
	Commands int           // Those that the device timed.
	OnHost   time.Duration // Without the spans inside, such as compiles and waits.
	OnDevice time.Duration
	// Bytes is the least traffic that the work needs, and FLOPs its arithmetic. Both are 0 if unknown.
	Bytes, FLOPs float64
}

// Time returns the device's time for the work if it gave any, and otherwise the host's.
func (r Row) Time() time.Duration {
	if r.Commands > 0 {
		return r.OnDevice
	}
	return r.OnHost
}

// rated reports whether Time is that of doing the work, and not just of asking for it.
func (r Row) rated() bool { return r.Time() > 0 && (r.Commands > 0 || r.Device.Name == "cpu") }

// Rows returns the totals, the most time first.
func (t *Trace) Rows() []Row { return t.totals(false) }

// RowsByLine is [Trace.Rows] with a row for each line of the program that asked for the work.
func (t *Trace) RowsByLine() []Row { return t.totals(true) }

func (t *Trace) totals(byLine bool) (rows []Row) {
	if t == nil {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	places := map[Row]int{}
	for key, r := range t.rows {
		blank := Row{Category: r.Category, Name: r.Name, Device: r.Device}
		if byLine {
			frame := frameAt(key.site)
			blank.File, blank.Line = frame.File, frame.Line
		}
		if _, placed := places[blank]; !placed {
			places[blank], rows = len(rows), append(rows, blank)
		}
		sum := &rows[places[blank]]
		sum.Calls, sum.Commands, sum.OnHost, sum.OnDevice = sum.Calls+r.Calls, sum.Commands+r.Commands, sum.OnHost+r.OnHost, sum.OnDevice+r.OnDevice
		sum.Bytes, sum.FLOPs = sum.Bytes+r.Bytes, sum.FLOPs+r.FLOPs
	}
	slices.SortFunc(rows, func(a, b Row) int {
		return cmp.Or(cmp.Compare(b.Time(), a.Time()), cmp.Compare(a.Name, b.Name), cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	})
	return rows
}

// A Roofline is the measured limits of a device. Package ops/roof finds them.
type Roofline struct {
	BytesPerSecond, FLOPsPerSecond float64
}

// Share returns the least time that the roofline allows r's work, divided by the
// time it took, and the limit that sets it. Work that a cache serves can exceed 1.
// It returns 0 and "" if it cannot tell.
func (roof Roofline) Share(r Row) (share float64, limit string) {
	if r.Category != Compute || !r.rated() || r.Bytes == 0 || !(roof.BytesPerSecond > 0 && roof.FLOPsPerSecond > 0) {
		return 0, ""
	}
	moving, computing := r.Bytes/roof.BytesPerSecond, r.FLOPs/roof.FLOPsPerSecond
	if computing > moving {
		return computing / r.Time().Seconds(), "compute"
	}
	return moving / r.Time().Seconds(), "memory"
}

// WriteTable prints time by operation for each device, with the rates achieved.
// Roofs holds rooflines by device name, and may lack any.
func (t *Trace) WriteTable(w io.Writer, roofs map[string]Roofline) error {
	byDevice := map[string][]Row{}
	for _, r := range t.Rows() {
		byDevice[r.Device.String()] = append(byDevice[r.Device.String()], r)
	}
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(byDevice)) {
		rows := byDevice[name]
		device := rows[0].Device
		text.WriteString(printable(name))
		roof, measured := roofs[device.Name]
		if measured {
			fmt.Fprintf(&text, ": roofline %s GB/s, %s GFLOP/s", giga(roof.BytesPerSecond), giga(roof.FLOPsPerSecond))
		}
		if name != device.Name {
			text.WriteString("; these times are not a GPU's")
		}
		text.WriteString("\n")
		writeRows(&text, rows, roof)
	}
	_, err := io.WriteString(w, text.String())
	return err
}

func writeRows(text *strings.Builder, rows []Row, roof Roofline) {
	table := tabwriter.NewWriter(text, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "calls\thost ms\tdevice ms\tGB/s\tGFLOP/s\tof roof\tbound\t  what")
	for _, r := range rows {
		device, bytes, flops, share := "-", "-", "-", "-"
		if r.Commands > 0 {
			device = milliseconds(r.OnDevice)
		}
		if r.rated() {
			bytes, flops = giga(r.Bytes/r.Time().Seconds()), giga(r.FLOPs/r.Time().Seconds())
		}
		fraction, limit := roof.Share(r)
		if limit != "" {
			share = fmt.Sprintf("%.0f%%", 100*fraction)
		}
		fmt.Fprintf(table, "%d\t%s\t%s\t%s\t%s\t%s\t%s\t  %s\n", r.Calls, milliseconds(r.OnHost), device, bytes, flops, share, cmp.Or(limit, "-"), printable(r.Name))
	}
	table.Flush()
}

func milliseconds(d time.Duration) string { return fmt.Sprintf("%.3f", d.Seconds()*1e3) }

func giga(rate float64) string {
	switch {
	case rate == 0:
		return "-"
	case rate < 1e9:
		return fmt.Sprintf("%.2g", rate/1e9)
	}
	return fmt.Sprintf("%.1f", rate/1e9)
}

// printable quotes a name that would break a line or steer a terminal.
func printable(name string) string {
	if quoted := strconv.Quote(name); quoted[1:len(quoted)-1] != name {
		return quoted
	}
	return name
}
