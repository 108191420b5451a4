package receipt

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/ingot/ingot/internal/plaintext"
	"github.com/ingot/ingot/qualification/receipt/internal/figure"
	"github.com/ingot/ingot/tensor/driver"
)

// Bounds on what is printed for one workload. The receipt has the rest.
const shownFailures, shownLogLines = 10, 12

// WriteText writes the receipts' failures, a table of their workloads, the speeds
// of hardware, and what limits their worth as evidence.
func WriteText(w io.Writer, receipts ...*Receipt) error {
	if len(receipts) == 0 {
		return nil
	}
	var out, speeds strings.Builder
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	rows := "DEVICE\tKIND\tWORKLOAD\tCASES\tFAILED\tTOLERANCE USED\tFALLBACKS\tCOPIES\tTIME\tCOMPILING\tRESULT\n"
	var notes []string
	for _, r := range receipts {
		d := r.Device
		for _, workload := range r.Workloads {
			s := workload.Summary()
			printFailures(&out, d.ID, s, workload.Problems)
			rows += fmt.Sprintf("%s\t%s\t%s\t%d\t%d\t%.0f%%\t%d\t%d\t%v\t%v\t%s\n", d.ID, d.Kind, s.Name, s.Cases, s.Failed, 100*s.Used,
				s.Fallbacks, s.Copies, s.Time.Round(time.Second/100), s.CompileTime.Round(time.Second/100), workload.Status)
			for _, result := range workload.Results {
				if t := result.Timing; t != nil && d.Kind == driver.Hardware {
					fmt.Fprintf(&speeds, "%s\t%s: %s\t%s %s\n", d.ID, s.Name, result.Case, figure.Of(t.Rate), t.Unit)
				}
			}
		}
		notes = append(notes, r.Caveats()...)
	}
	if speeds.Len() > 0 {
		rows += "\nDEVICE\tCASE\tMEDIAN SPEED\n" + speeds.String()
	}
	if !receipts[0].Source.Bound {
		notes = append(notes, "This binary does not know its source, so its receipts are unbound; link a digest in, as scripts/qualify does.")
	}
	fmt.Fprint(table, rows)
	table.Flush()
	if len(notes) > 0 {
		fmt.Fprintf(&out, "\n%s\n", strings.Join(notes, "\n"))
	}
	_, err := io.WriteString(w, plaintext.Lines(out.String()))
	return err
}

func printFailures(w io.Writer, device string, s Summary, problems []string) {
	for _, problem := range problems {
		fmt.Fprintf(w, "FAIL %s %s\n    %s\n\n", device, s.Name, problem)
	}
	for _, f := range s.Failures[:min(len(s.Failures), shownFailures)] {
		fmt.Fprintf(w, "%s %s %s\n    %s\n", strings.ToUpper(string(f.Status)), device, f.Case, f.Reason)
		if f.Log != "" {
			lines := strings.Split(f.Log, "\n")
			fmt.Fprintf(w, "    | %s\n", strings.Join(lines[:min(len(lines), shownLogLines)], "\n    | "))
		}
		fmt.Fprintf(w, "    %s\n\n", f.Rerun)
	}
	if more := len(s.Failures) - shownFailures; more > 0 {
		fmt.Fprintf(w, "and %d more in %s, which a receipt lists\n\n", more, s.Name)
	}
}

// Caveats returns, as sentences, what about the device and the run limits the receipt's worth as evidence.
func (r *Receipt) Caveats() (notes []string) {
	d := r.Device
	if d.Kind == driver.Software || d.Kind == driver.Emulated {
		notes = append(notes, fmt.Sprintf("%s is %s (%s), so its result is not proof for any GPU.", d.ID, d.Kind, d.Name))
	}
	for _, p := range d.FastPaths {
		if p.Refused != "" {
			notes = append(notes, fmt.Sprintf("%s refused the %s path %s, and ran slower kernels: %s", d.ID, p.Kind, p.Name, p.Refused))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.Switches)) {
		notes = append(notes, fmt.Sprintf("%s ran with %s=%s.", d.ID, name, r.Switches[name]))
	}
	if load := r.usualLoad(); load >= busy {
		notes = append(notes, fmt.Sprintf("%s was timed while other work took %.0f%% of the host's processors.", d.ID, 100*load))
	}
	var outside, exposed []string
	for _, module := range slices.Sorted(maps.Keys(r.Source.Modules)) {
		if r.Source.Bound && r.Source.Modules[module] == Outside {
			outside = append(outside, module)
		}
	}
	if len(outside) > 0 {
		notes = append(notes, fmt.Sprintf("A change to a replaced module may not make the receipt stale, since its folder is outside the program's: %s.", strings.Join(outside, ", ")))
	}
	for _, w := range r.Workloads {
		if !w.Isolated {
			exposed = append(exposed, w.Name)
		}
	}
	if len(exposed) > 0 {
		notes = append(notes, fmt.Sprintf("%s ran %s in-process, without bounds on time and memory.", d.ID, strings.Join(exposed, ", ")))
	}
	return notes
}

// busy is a [Timing.Load] above what an idle machine's own services give.
const busy = 0.15

// usualLoad returns the median load of the cases that measure speed.
func (r *Receipt) usualLoad() float64 {
	var loads []float64
	for _, w := range r.Workloads {
		for _, result := range w.Results {
			if result.Timing != nil {
				loads = append(loads, result.Timing.Load)
			}
		}
	}
	if slices.Sort(loads); loads == nil {
		return 0
	}
	return loads[len(loads)/2]
}
