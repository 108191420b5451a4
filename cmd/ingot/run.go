package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ingot/ingot/internal/plaintext"
	"github.com/ingot/ingot/onnx"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/npy"
	"github.com/ingot/ingot/tensor/safetensors"
)

type tensors = map[string]*tensor.Tensor

// A runner is one call of ingot run.
type runner struct {
	device          string
	inputs, outputs []string
	eager, strict   bool
	profiling       profileFlags
}

func runCommand() *cobra.Command {
	var r runner
	command := &cobra.Command{
		Use:   "run MODEL.onnx",
		Short: "Run an ONNX model on tensors from files",
		Long: `Run an ONNX model on tensors from files.

A safetensors file has tensors by name. An .npy file has one: write NAME=FILE.npy, unless the
file is called NAME.npy or the model has just one input or output. Without --output, the outputs are printed.`,
		Example: `  ingot run model.onnx --input in.safetensors --output out.safetensors
  ingot run model.onnx --input ids=a.npy --input mask=b.npy --output y.npy --device vulkan:0 --profile`,
		Args: cobra.ExactArgs(1),
		RunE: work(func(c *cobra.Command, args []string) error { return r.run(c, args[0]) }),
	}
	flags := command.Flags()
	flags.StringArrayVar(&r.inputs, "input", nil, "a safetensors or .npy `file` to read; may be repeated")
	flags.StringArrayVar(&r.outputs, "output", nil, "a safetensors or .npy `file` to write; may be repeated")
	flags.StringVar(&r.device, "device", "cpu", "cpu, a device that 'ingot devices' lists, or auto")
	flags.BoolVar(&r.eager, "eager", false, "run each node by itself, with no fusion")
	flags.BoolVar(&r.strict, "strict", false, "fail on any host fallback or layout copy")
	r.profiling.register(command)
	return command
}

func (r *runner) run(c *cobra.Command, path string) error {
	if err := r.profiling.check(); err != nil {
		return err
	}
	device, err := chooseDevice(c, r.device)
	if err != nil {
		return err
	}
	m, err := onnx.Load(c.Context(), path, onnx.Options{Device: device, Eager: r.eager})
	if err != nil {
		return err
	}
	defer m.Release()
	sources, err := parseFiles("--input", r.inputs, m.Info().Inputs)
	if err != nil {
		return err
	}
	destinations, err := parseFiles("--output", r.outputs, m.Info().Outputs)
	if err == nil {
		err = r.checkDestinations(destinations, sources, path, m.Info())
	}
	if err != nil {
		return err
	}

	options := r.profiling.options()
	if r.strict {
		options = append(options, ops.Strict())
	}
	ran := false
	err = ops.Run(c.Context(), func(s *ops.Scope) error {
		inputs := tensors{}
		for _, f := range sources {
			s.Check(f.read(s, inputs))
		}
		if r.profiling.tracing() { // The profile is of a run whose skeleton and kernels are ready.
			s.Check(ops.Run(c.Context(), func(s *ops.Scope) error { m.Run(s, inputs); return nil }))
		}
		outputs := m.Run(s, inputs)
		s.Check(device.Sync(c.Context()))
		ran = true
		for _, f := range destinations {
			s.Check(f.write(outputs))
		}
		for _, p := range m.Info().Outputs {
			name, y := plaintext.Line(p.Name), outputs[p.Name]
			if len(destinations) == 0 {
				fmt.Fprintf(c.OutOrStdout(), "%s: %v\n", name, y)
			} else {
				fmt.Fprintf(c.ErrOrStderr(), "%s %v%v\n", name, y.DType(), y.Shape())
			}
		}
		return nil
	}, options...)
	if !ran {
		return err
	}
	counters := &r.profiling.counters
	fmt.Fprintf(c.ErrOrStderr(), "[on %v; %d host fallbacks, %d contiguous copies]\n", device, counters.Read().HostFallbacks, counters.Read().ContiguousCopies)
	return errors.Join(err, r.profiling.finish(c.Context(), device, c.ErrOrStderr()))
}

// A tensorFile is an .npy file with the name of its tensor, or a safetensors file.
type tensorFile struct {
	path, name string
	npy        bool
}

func parseFiles(flag string, words []string, ports []onnx.Port) (files []tensorFile, _ error) {
	for _, word := range words {
		extension := filepath.Ext(word)
		f := tensorFile{path: word, npy: strings.EqualFold(extension, ".npy")}
		name, path, cut := strings.Cut(word, "=")
		stem := strings.TrimSuffix(filepath.Base(word), extension)
		_, absent := os.Stat(word)
		switch {
		case !f.npy && flag == "--output" && !strings.EqualFold(extension, ".safetensors"):
			return nil, wrongCallf("--output is %q; end its name with .safetensors or .npy", word)
		case !f.npy:
		case cut && (hasPort(ports, name) || absent != nil && !strings.ContainsAny(name, `/\`)):
			f.name, f.path = name, path
		case hasPort(ports, stem):
			f.name = stem
		case len(ports) == 1:
			f.name = ports[0].Name
		default:
			return nil, wrongCallf("%s %s: write NAME=%[2]s, with the name of one of %v", flag, word, ports)
		}
		files = append(files, f)
	}
	return files, nil
}

func hasPort(ports []onnx.Port, name string) bool {
	return slices.ContainsFunc(ports, func(p onnx.Port) bool { return p.Name == name })
}

// checkDestinations finds what is wrong with them before the model runs.
func (r *runner) checkDestinations(files, sources []tensorFile, model string, info onnx.Info) error {
	var written []destination
	for _, f := range files {
		if f.npy && !hasPort(info.Outputs, f.name) {
			return wrongCallf("--output: the model has no output named %q; it gives %v", f.name, info.Outputs)
		}
		if err := checkProfilePath("--output", f.path); err != nil {
			return err
		}
		written = append(written, destination{"--output", f.path})
	}
	read := append(beside(model, info.Files...), model)
	for _, f := range sources {
		read = append(read, f.path)
	}
	return checkApart(append(written, r.profiling.destinations()...), read)
}

func (f tensorFile) read(s *ops.Scope, into tensors) error {
	names, load := []string{f.name}, func(string) (*tensor.Tensor, error) { return npy.Load(f.path) }
	if !f.npy {
		file, err := safetensors.Open(f.path)
		if err != nil {
			return err
		}
		defer file.Close()
		names, load = file.Names(), file.Load
	}
	for _, name := range names {
		if into[name] != nil {
			return wrongCallf("--input: %q is given twice, the second time by %s", name, f.path)
		}
		into[name] = s.Own(load(name))
	}
	return nil
}

func (f tensorFile) write(outputs tensors) error {
	if f.npy {
		return npy.Save(f.path, outputs[f.name])
	}
	return safetensors.Save(f.path, outputs, nil)
}
