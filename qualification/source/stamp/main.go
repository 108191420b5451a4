// Stamp prints the linker flag that binds a binary to the workspace that the go
// command uses in the current folder, or else to the module:
//
//	go build -ldflags "$(go run github.com/ingot/ingot/qualification/source/stamp)"
package main

import (
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/ingot/ingot/qualification/source"
)

func main() {
	log.SetFlags(0)
	flag, err := linkerFlag()
	if err != nil {
		log.Fatal("stamp: ", err)
	}
	fmt.Println(flag)
}

func linkerFlag() (string, error) {
	out, err := exec.Command("go", "env", "GOWORK", "GOMOD").Output()
	if err != nil {
		return "", fmt.Errorf("go env: %w", err)
	}
	for line := range strings.Lines(string(out)) {
		if file := strings.TrimSpace(line); filepath.IsAbs(file) && file != os.DevNull {
			digest, err := source.Digest(os.DirFS(filepath.Dir(file)))
			return "-X github.com/ingot/ingot/qualification/source.linked=" + digest, err
		}
	}
	return "", errors.New("there is no go.mod or go.work here; run it in the folder that you build in")
}
