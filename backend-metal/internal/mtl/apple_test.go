package mtl

import (
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ingot/ingot/internal/testenv"
)

// apple is Apple's declarations as the crates objc2-metal and objc2-foundation
// state them. A program writes those from the headers of the macOS SDK, which
// cannot be installed elsewhere. Each answer is empty if there is no such declaration.
type apple struct {
	text   string
	blocks map[string]string // All the methods and constants of each class, protocol and enumeration.
}

var (
	comment    = regexp.MustCompile(`(?m)^\s*//.*\n`)
	blockStart = regexp.MustCompile(`(?m)^\s*(?:pub unsafe trait|impl(?:<[^>]*>)?) (\w+)`)
	parameter  = regexp.MustCompile(`\b\w+: ([^:]*?)(?:,\s*|$)`)
	reference  = regexp.MustCompile(`MTL(\w+)::(\w+)\.0`)
)

func readApple(t *testing.T) *apple {
	crates := testenv.Variable(t, "INGOT_TEST_OBJC2", "the objc2 crates")
	files, _ := filepath.Glob(filepath.Join(crates, "objc2-metal/src/generated/MTL*.rs"))
	// These two are written by hand: Metal's macros, and the protocol NSObject.
	files = append(files, filepath.Join(crates, "objc2-metal/src/resource.rs"), filepath.Join(crates, "objc2/src/runtime/nsobject.rs"))
	for _, name := range []string{"NSArray", "NSError", "NSProcessInfo", "NSString"} {
		files = append(files, filepath.Join(crates, "objc2-foundation/src/generated", name+".rs"))
	}
	a := &apple{blocks: map[string]string{}}
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		text := comment.ReplaceAllString(string(data), "")
		a.text += text
		for _, at := range slices.Backward(blockStart.FindAllStringSubmatchIndex(text, -1)) {
			a.blocks[text[at[2]:at[3]]] += text[at[1]:]
			text = text[:at[0]]
		}
	}
	return a
}

// find returns the first group of a pattern's first match.
func find(pattern, text string) string {
	if match := regexp.MustCompile(pattern).FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
}

func (a *apple) isClass(name string) bool {
	return find(`super\(NSObject\)\)\][^;]*pub struct (`+name+`);`, a.text) != ""
}

// method returns the Go names of a method's parameter types and then of its result's.
func (a *apple) method(owner, selector string) (names []string) {
	// A final _ stands for an NSError**, which the crates turn into a Result.
	declaration := find(`method\(`+selector+`_?\)\)\][^;]*?fn \w+(\([^;]*);`, a.blocks[owner])
	if owner == "NSObject" {
		declaration = find(`alias = "`+selector+`"\)\]\s*fn \w+(\(.*)`, a.blocks["NSObjectProtocol"])
	}
	if declaration == "" {
		return nil
	}
	parameters, result, _ := strings.Cut(declaration, "->")
	for _, p := range parameter.FindAllStringSubmatch(strings.Trim(parameters, "() \n"), -1) {
		names = append(names, goType(p[1]))
	}
	if strings.Contains(result, "Result<") {
		names = append(names, "Pointer")
	}
	return append(names, goType(strings.TrimSpace(result)))
}

func goType(rust string) string {
	switch {
	case strings.HasPrefix(rust, "&"), strings.HasPrefix(rust, "Option<&"), strings.Contains(rust, "Retained<"):
		return "ID"
	case strings.HasPrefix(rust, "*"), strings.HasPrefix(rust, "NonNull<"):
		return "Pointer"
	case strings.HasPrefix(rust, "MTL") && rust != "MTLGPUAddress":
		return rust[len("MTL"):]
	}
	return map[string]string{
		"": "Void", "bool": "Bool", "Sel": "Selector", "NSInteger": "int64", "NSUInteger": "uint64", "u64": "uint64", "MTLGPUAddress": "uint64",
		"CFTimeInterval": "float64",
	}[rust]
}

func (a *apple) underlying(enumeration string) string {
	return goType(find(`pub struct `+enumeration+`\(pub (\w+)\)`, a.text))
}

// constant returns a value in decimal. Rust's expressions for them are Go's too.
func (a *apple) constant(enumeration, member string) string {
	expression := find(`const `+member+`(?:: Self)? = ([^;]*);`, a.blocks[enumeration])
	expression = reference.ReplaceAllStringFunc(expression, func(text string) string {
		match := reference.FindStringSubmatch(text)
		return a.constant("MTL"+match[1], match[2])
	})
	expression = regexp.MustCompile(`MTL\w+Shift`).ReplaceAllStringFunc(expression, func(name string) string {
		return find(`const `+name+`: \w+ = (\d+);`, a.text)
	})
	value, err := types.Eval(token.NewFileSet(), nil, token.NoPos, strings.TrimPrefix(expression, "Self"))
	if err != nil {
		return ""
	}
	return value.Value.String()
}

func (a *apple) fields(structure string) (fields []string) {
	for _, f := range regexp.MustCompile(`pub (\w+): (\w+)`).FindAllStringSubmatch(find(`pub struct `+structure+` \{([^}]*)`, a.text), -1) {
		fields = append(fields, f[1]+" "+goType(f[2]))
	}
	return fields
}
