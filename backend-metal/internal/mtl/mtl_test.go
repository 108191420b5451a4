package mtl

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/ingot/ingot/backend-metal/internal/objc"
)

// signature returns a method's parameter types and then its result's, in the words of [apple.method].
func signature(method reflect.Type) []string {
	if method == reflect.TypeFor[objc.TakesSizes]() {
		return []string{"Size", "Size", "Void"}
	}
	send, _ := method.MethodByName("Send")
	var names []string
	for _, t := range slices.Concat(slices.Collect(send.Type.Ins())[2:], slices.Collect(send.Type.Outs())) {
		names = append(names, t.Name())
	}
	return names
}

func TestEveryMethodIsAsAppleDeclaresIt(t *testing.T) {
	sdk, checked := readApple(t), 0
	for group := range reflect.TypeFor[Methods]().Fields() {
		owner := group.Tag.Get("objc")
		for field := range group.Type.Fields() {
			if field.Type == reflect.TypeFor[objc.ID]() {
				if !sdk.isClass(owner) {
					t.Errorf("%s is not a class", owner)
				}
				continue
			}
			selector := field.Tag.Get("objc")
			if got, want := signature(field.Type), sdk.method(owner, selector); !slices.Equal(got, want) {
				t.Errorf("[%s %s] has the types %v, want %v", owner, selector, got, want)
			}
			checked++
		}
	}
	t.Logf("%d methods", checked)
}

func TestEveryConstantIsAsAppleDeclaresIt(t *testing.T) {
	sdk, files := readApple(t), token.NewFileSet()
	file, err := parser.ParseFile(files, "constants.go", nil, 0)
	if err != nil {
		t.Fatal(err)
	}
	declared, err := new(types.Config).Check("mtl", files, []*ast.File{file}, nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range declared.Scope().Names() {
		switch object := declared.Scope().Lookup(name).(type) {
		case *types.TypeName:
			if got, want := object.Type().Underlying().String(), sdk.underlying("MTL"+name); got != want {
				t.Errorf("%s is a %s, want %q", name, got, want)
			}
		case *types.Const:
			enumeration := object.Type().(*types.Named).Obj().Name()
			member := strings.TrimPrefix(name, sharedPrefix(enumeration))
			if got, want := object.Val().String(), sdk.constant("MTL"+enumeration, member); got != want {
				t.Errorf("%s is %s, want %q", name, got, want)
			}
		}
	}
	t.Logf("%d enumerations and constants", declared.Scope().Len())
}

// sharedPrefix returns the part of a constant's name that the crates leave out.
func sharedPrefix(enumeration string) string {
	for _, kept := range []string{"Version", "Tier", "Options"} {
		enumeration = strings.TrimSuffix(enumeration, kept)
	}
	return enumeration
}

func TestSizeIsAsAppleDeclaresIt(t *testing.T) {
	var got []string
	for f := range reflect.TypeFor[objc.Size]().Fields() {
		got = append(got, fmt.Sprint(strings.ToLower(f.Name), " ", f.Type))
	}
	if want := readApple(t).fields("MTLSize"); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
