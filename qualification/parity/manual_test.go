package parity

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ingot/ingot/ops"
)

var updateManual = flag.Bool("update-manual", false, "rewrite the tables in docs/operations.md")

const (
	manualPath   = "../../docs/operations.md"
	manualMarker = "<!-- The rest is generated from the case table by `go generate ./qualification/parity`. DO NOT EDIT. -->\n"
)

func TestTheManualListsTheTable(t *testing.T) {
	page, err := os.ReadFile(manualPath)
	if err != nil {
		t.Fatal(err)
	}
	opening, got, found := strings.Cut(strings.ReplaceAll(string(page), "\r\n", "\n"), manualMarker)
	switch want := manualTables(t); {
	case !found:
		t.Fatalf("%s has lost the line %q", manualPath, manualMarker)
	case got == want || t.Failed():
	case !*updateManual:
		t.Errorf("%s is stale; run go generate ./qualification/parity", manualPath)
	default:
		if err := os.WriteFile(manualPath, []byte(opening+manualMarker+want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

// A family is a section of the manual.
type family struct {
	title string
	rows  []op
}

func families() []family {
	return []family{
		{"Factories", factoryOps()},
		{"Random numbers", randomOps()},
		{"Copies and casts", slices.Concat(copyOps(), quantizedCasts())},
		{"Views and shapes", slices.Concat(viewOps(), leafOps(), shapeOps(), rearrangeOps())},
		{"Arithmetic", slices.Concat(arithmeticOps(), arithmeticTwins(), divisionOps(), powerOps(), blendOps(), formulaOps())},
		{"Functions and rounding", slices.Concat(functionOps(), roundingOps())},
		{"Comparisons and choices", slices.Concat(comparisonOps(), finiteOps(), choiceOps(), clampOps())},
		{"Logic and bits", logicOps()},
		{"Activations", activationOps()},
		{"Reductions", reductionOps()},
		{"Scans and sorts", slices.Concat(scanOps(), sortOps())},
		{"Indexing", slices.Concat(indexOps(), quantizedLookups())},
		{"Products", slices.Concat(matmulOps(), quantizedProducts(), fusedProducts())},
		{"Convolution and pooling", convolutionOps()},
		{"Norms and attention", rowOps()},
		{"Losses", lossOps()},
		{"Package tensormath", tensormathOps()},
	}
}

// manualTables lists each row under the first family that has it.
func manualTables(t *testing.T) string {
	unlisted := map[string]op{}
	for _, o := range table() {
		unlisted[o.Name] = o
	}
	var contents []string
	var tables strings.Builder
	for _, f := range families() {
		contents = append(contents, fmt.Sprintf("[%s](#%s)", f.title, strings.ReplaceAll(strings.ToLower(f.title), " ", "-")))
		fmt.Fprintf(&tables, "\n### %s\n\n| operation | in PyTorch | dtypes | tolerance | gradient | needs F64 | needs I64 |\n|---|---|---|---|---|---|---|\n", f.title)
		slices.SortFunc(f.rows, func(a, b op) int { return cmp.Compare(a.Name, b.Name) })
		var main op
		for _, row := range f.rows {
			o, ok := unlisted[row.Name]
			if delete(unlisted, row.Name); !ok {
				continue
			}
			// A row for a further result or form has a line only if it has something to add.
			name := "`" + o.Name + "`"
			if part, isPart := strings.CutPrefix(o.Name, main.Name+"."); !isPart {
				main = o
			} else if name = fmt.Sprintf("`%s` (%s)", main.Name, strings.ToLower(part)); o.DTypes == main.DTypes && o.Tolerance.ulps <= main.Tolerance.ulps {
				continue
			}
			fmt.Fprintf(&tables, "| %s | %s | %s | %s | %s | %s | %s |\n",
				name, torchName(t, main), dtypeList(o.DTypes), toleranceText(o), gradientText(o), needing(o, needsF64), needing(o, needsI64))
		}
	}
	for name := range unlisted {
		t.Errorf("the row %s is in none of the manual's families", name)
	}
	return "\n" + strings.Join(contents, " ·\n") + "\n" + tables.String()
}

func dtypeList(set ops.DTypes) string {
	var names []string
	for _, group := range []struct {
		name string
		set  ops.DTypes
	}{{"any", unpacked}, {"numbers", ops.Numbers}, {"floats", ops.Floats}, {"integers", ops.Integers}, {"quantized", quantized}} {
		if set&group.set == group.set {
			names, set = append(names, group.name), set&^group.set
		}
	}
	for _, d := range each(set) {
		names = append(names, d.String())
	}
	return strings.Join(names, ", ")
}

func toleranceText(o op) string {
	switch t := o.Tolerance; {
	case t.ulps == 0, o.DTypes&(ops.Floats|quantized) == 0:
		return "exact"
	case t.scale == 0:
		return fmt.Sprintf("%g ulps", t.ulps)
	default:
		return fmt.Sprintf("%g ulps, scale %.2g", t.ulps, t.scale)
	}
}

func gradientText(o op) string {
	if o.Gradient {
		return "yes"
	}
	if o.DTypes == quantized && o.Tolerance != exact {
		return "yes, but not for the weight"
	}
	return string(withoutGradient(o))
}

// needing lists the dtypes in which every sample needs a capability, and then those in which only some do.
func needing(o op, c capability) string {
	var every, some ops.DTypes
	for _, d := range each(o.DTypes) {
		var needy, valid int
		for _, s := range o.Samples(d) {
			if s.Err != nil {
				continue
			}
			if valid++; (check{op: &o, dtype: d, sample: s}).need() == c {
				needy++
			}
		}
		if needy == valid {
			every |= 1 << d
		} else if needy > 0 {
			some |= 1 << d
		}
	}
	switch {
	case some == 0:
		return dtypeList(every)
	case len(each(some)) > 2 && every == 0:
		return "some"
	case len(each(some)) > 2:
		return dtypeList(every) + ", some others"
	}
	return strings.TrimPrefix(dtypeList(every)+", some "+dtypeList(some), ", ")
}

var (
	torchFunction = regexp.MustCompile(`\b(torch|F|a)\.(\w+)`)
	variantSuffix = regexp.MustCompile(`(Scalar|With|From)?(InPlace)?$`)
	windowed      = regexp.MustCompile(`^(Conv|.*Pool)\w*\dd`)
	wordStart     = regexp.MustCompile(`([a-z])([A-Z])`)
)

// torchName returns the function in a row's expression that has the row's name, unless torchNames has another.
func torchName(t *testing.T, o op) string {
	name, listed := torchNames[o.Name]
	base := variantSuffix.ReplaceAllString(o.Name, "")
	if !listed {
		name, listed = torchNames[base]
	}
	switch {
	case listed && name == "", strings.HasPrefix(o.Name, "tensormath."):
		return ""
	case listed:
	case windowed.MatchString(o.Name):
		name = "F." + strings.ToLower(wordStart.ReplaceAllString(windowed.FindString(o.Name), "${1}_$2"))
		if strings.HasSuffix(o.Name, "WithIndices") {
			name += "(return_indices=True)"
		}
	default:
		for _, m := range torchFunction.FindAllStringSubmatch(o.Torch, -1) {
			if strings.EqualFold(strings.ReplaceAll(m[2], "_", ""), base) {
				name = strings.Replace(m[1], "a", "Tensor", 1) + "." + m[2]
			}
		}
	}
	if name == "" {
		t.Errorf("no function in %q is named like %s; add it to torchNames", o.Torch, o.Name)
	}
	if strings.HasSuffix(o.Name, "InPlace") && !strings.HasSuffix(name, "_") {
		name = "Tensor." + name[strings.LastIndex(name, ".")+1:] + "_"
	}
	return "`" + name + "`"
}

// torchNames is for the rows whose expressions do not show PyTorch's name. It is empty where there is none.
var torchNames = map[string]string{
	"Leaf": "Tensor.detach().requires_grad_", "Empty": "torch.empty", "EmptyLike": "torch.empty_like", "Rand": "torch.rand", "Randn": "torch.randn", "RandInt": "torch.randint", "RandPerm": "torch.randperm",
	"Uniform": "Tensor.uniform_", "Normal": "torch.normal", "Bernoulli": "torch.bernoulli", "Dropout": "F.dropout", "Multinomial": "torch.multinomial",
	"Cast": "Tensor.to(dtype)", "CastSaturating": "", "Copy": "Tensor.clone", "CopyInto": "Tensor.copy_", "Promote": "torch.result_type", "Transfer": "Tensor.to",
	"Slice": "x[start:stop:step]", "Concat": "torch.cat", "Pad": "F.pad", "Unary": "", "Binary": "", "Rdiv": "value / x", "Rpow": "value ** x",
	"FloorDiv": "torch.div(rounding_mode='floor')", "TruncDiv": "torch.div(rounding_mode='trunc')", "ClampTensor": "torch.clamp", "GeluTanh": "F.gelu(approximate='tanh')",
	"Max": "torch.amax", "Min": "torch.amin", "MaxDim": "torch.max(dim)", "MinDim": "torch.min(dim)", "Norm": "torch.linalg.vector_norm", "VarMean": "torch.var_mean",
	"ArgSort": "torch.argsort", "TopK": "torch.topk", "Index": "x[i, j]", "IndexPut": "Tensor.index_put", "IndexSelect": "torch.index_select", "IndexReduce": "Tensor.index_reduce",
	"ScatterReduce": "Tensor.scatter_reduce", "GatherND": "", "ScatterND": "", "WrapIndices": "", "Addmm": "torch.addmm", "Gemm": "torch.addmm(alpha, beta)", "MatmulInto": "torch.matmul(out)",
	"Interpolate": "F.interpolate", "Attention": "F.scaled_dot_product_attention", "GroupNorm": "F.group_norm", "BatchNormTraining": "F.batch_norm(training=True)",
	"RoPE": "", "RoPEWithTables": "", "RoPEFrequencies": "",
}
