package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/ingot/ingot/internal/plaintext"
	"github.com/ingot/ingot/models/gguf"
	"github.com/ingot/ingot/onnx"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/safetensors"
)

// An inspection is what `inspect --json` prints.
type inspection struct {
	Format     string `json:"format"`
	Parameters int    `json:"parameters"`
	// Bytes leaves out the tensors whose dtype ingot does not have.
	Bytes    int               `json:"bytes"`
	Metadata map[string]string `json:"metadata,omitempty"`
	Tensors  []entry           `json:"tensors,omitempty"`

	// These are of an ONNX file.
	Producer    string         `json:"producer,omitempty"`
	Opsets      map[string]int `json:"opsets,omitempty"`
	Files       []string       `json:"weights_files,omitempty"`
	Inputs      []entry        `json:"inputs,omitempty"`
	Outputs     []entry        `json:"outputs,omitempty"`
	Operators   map[string]int `json:"operators,omitempty"`
	Unsupported []string       `json:"unsupported,omitempty"`
}

// An entry is a tensor, an input or an output. A size that is dynamic is its name, or "?".
type entry struct {
	Name  string `json:"name"`
	DType string `json:"dtype"`
	Shape []any  `json:"shape"` // Null if the rank is not known.
}

func inspectCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "inspect FILE",
		Short: "Describe an ONNX, safetensors or GGUF file without loading its weights",
		Example: `  ingot inspect model.onnx
  ingot inspect --json model.safetensors.index.json`,
		Args: cobra.ExactArgs(1),
		RunE: work(func(c *cobra.Command, args []string) error {
			found, err := inspect(args[0])
			switch {
			case err != nil:
				return err
			case asJSON:
				return printJSON(c.OutOrStdout(), found)
			}
			return found.print(c.OutOrStdout())
		}),
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
	return command
}

// inspect goes by the file's extension or, if that is none of the formats', by its first bytes.
func inspect(path string) (*inspection, error) {
	kind := strings.ToLower(filepath.Ext(path))
	if info, err := os.Stat(path); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is a folder, a device or a pipe; name an ONNX, safetensors or GGUF file", path)
	}
	if !slices.Contains([]string{".onnx", ".gguf", ".safetensors", ".json"}, kind) {
		f, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer f.Close()
		var start [9]byte // If the file is shorter, its reader will say so.
		switch io.ReadFull(f, start[:]); {
		case string(start[:4]) == "GGUF":
			kind = ".gguf"
		case string(start[4:]) == "\x00\x00\x00\x00{":
			kind = ".safetensors"
		}
	}
	switch kind {
	case ".gguf":
		f, err := gguf.Open(path)
		if err != nil {
			return nil, err
		}
		defer f.Close()
		found := inspectTensors("GGUF", f.Names(), f.Spec)
		found.Metadata = map[string]string{}
		for key, value := range f.Metadata() {
			if v := reflect.ValueOf(value); v.Kind() == reflect.Slice && v.Len() > 8 {
				value = fmt.Sprintf("%d values, from %v on", v.Len(), v.Slice(0, 4))
			}
			found.Metadata[key] = fmt.Sprint(value)
		}
		return found, nil
	case ".safetensors", ".json":
		f, err := safetensors.Open(path)
		if err != nil {
			return nil, err
		}
		defer f.Close()
		found := inspectTensors("safetensors", f.Names(), f.Spec)
		found.Metadata = f.Metadata()
		return found, nil
	}
	return inspectONNX(path)
}

func dtypeName(d tensor.DType) string {
	if !d.Valid() {
		return "?"
	}
	return d.String()
}

func inspectTensors(format string, names []string, specOf func(string) (tensor.Spec, bool)) *inspection {
	found := &inspection{Format: format}
	for _, name := range names {
		spec, _ := specOf(name)
		e, n := entry{name, dtypeName(spec.DType), []any{}}, 1
		for _, size := range spec.Shape {
			e.Shape, n = append(e.Shape, size), n*size
		}
		if found.Tensors, found.Parameters = append(found.Tensors, e), found.Parameters+n; spec.DType.Valid() {
			found.Bytes += spec.DType.Bytes(n)
		}
	}
	return found
}

func inspectONNX(path string) (*inspection, error) {
	info, err := onnx.Inspect(path)
	if err != nil {
		return nil, err
	}
	found := &inspection{
		Format: "ONNX", Parameters: info.Parameters, Bytes: info.Bytes, Metadata: info.Metadata, Producer: info.Producer, Files: info.Files,
		Inputs: entriesOf(info.Inputs), Outputs: entriesOf(info.Outputs), Opsets: map[string]int{}, Operators: map[string]int{},
	}
	for domain, version := range info.Opsets {
		found.Opsets[cmp.Or(domain, "ai.onnx")] = version
	}
	for _, n := range info.Nodes {
		if found.Operators[n.Op]++; n.Err == nil {
			continue
		}
		reason := n.Err.Error()
		if e, ok := n.Err.(*tensor.Error); ok {
			reason = e.Detail
		}
		found.Unsupported = append(found.Unsupported, fmt.Sprintf("%v: %s", n, reason))
	}
	return found, nil
}

func entriesOf(ports []onnx.Port) (entries []entry) {
	for _, p := range ports {
		e := entry{Name: p.Name, DType: dtypeName(p.DType)}
		if p.Shape != nil {
			e.Shape = make([]any, len(p.Shape))
		}
		for i, d := range p.Shape {
			if e.Shape[i] = d.Size; d.Size < 0 {
				e.Shape[i] = cmp.Or(d.Name, "?")
			}
		}
		entries = append(entries, e)
	}
	return entries
}

func (found *inspection) print(out io.Writer) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	last := ""
	row := func(section string, cells ...string) {
		if section != last {
			fmt.Fprintf(w, "\n%s\n", section)
		}
		for i, cell := range cells {
			cells[i] = plaintext.Line(cell)
		}
		last = section
		fmt.Fprintf(w, "  %s\n", strings.Join(cells, "\t"))
	}
	fmt.Fprintf(w, "%s, %d parameters in %d bytes\n", found.Format, found.Parameters, found.Bytes)
	if found.Producer != "" {
		row("producer", found.Producer)
	}
	for _, domain := range slices.Sorted(maps.Keys(found.Opsets)) {
		row("opsets", domain, fmt.Sprint(found.Opsets[domain]))
	}
	for _, key := range slices.Sorted(maps.Keys(found.Metadata)) {
		const most = 100
		text := []rune(found.Metadata[key])
		if len(text) > most {
			text = append(text[:most], '…')
		}
		row("metadata", key, string(text))
	}
	for _, name := range found.Files {
		row("weights files", name)
	}
	for i, entries := range [][]entry{found.Inputs, found.Outputs, found.Tensors} {
		for _, e := range entries {
			if e.Shape == nil {
				e.Shape = []any{"..."}
			}
			row([]string{"inputs", "outputs", "tensors"}[i], e.Name, e.DType, fmt.Sprint(e.Shape))
		}
	}
	for _, op := range slices.Sorted(maps.Keys(found.Operators)) {
		row("operators", op, fmt.Sprint(found.Operators[op]))
	}
	for _, line := range found.Unsupported {
		row("unsupported nodes", line)
	}
	return w.Flush()
}
