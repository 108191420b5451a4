package main

import (
	"errors"
	"os"
	"testing"

	"github.com/ingot/ingot/internal/testenv"
)

func TestAStampMadeInOneModuleCoversTheWorkspace(t *testing.T) {
	testenv.Program(t, "go")
	t.Setenv("GOWORK", "")
	t.Chdir(t.TempDir())
	write := func(name, text string) error { return os.WriteFile(name, []byte(text), 0o666) }
	err := errors.Join(os.Mkdir("app", 0o777), os.Mkdir("lib", 0o777), write("go.work", "use ./app\nuse ./lib\n"),
		write("app/go.mod", "module app\n"), write("lib/go.mod", "module lib\n"))
	t.Chdir("app")
	before, errBefore := linkerFlag()
	err = errors.Join(err, errBefore, write("../lib/lib.go", "package lib\n"))
	if after, errAfter := linkerFlag(); err != nil || errAfter != nil || after == before {
		t.Errorf("a change to another module gave %q and then %q, with %v and %v", before, after, err, errAfter)
	}
}
