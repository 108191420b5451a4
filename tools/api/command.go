package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

// commandFeatures builds the command line, and lists the commands and flags that its help gives.
func commandFeatures(root string) ([]string, error) {
	dir, err := os.MkdirTemp("", "ingot-api-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	binary := filepath.Join(dir, "ingot.exe")
	if _, err := output(exec.Command("go", "build", "-C", root, "-buildvcs=false", "-tags", "gpu", "-o", binary, "./cmd/ingot")); err != nil {
		return nil, err
	}
	return readHelp("ingot", func(command string) ([]byte, error) {
		return output(exec.Command(binary, append(strings.Fields(command)[1:], "--help")...))
	})
}

var (
	subcommandLine = regexp.MustCompile(`^  ([a-z][\w-]*) `)
	flagLine       = regexp.MustCompile(`^  (?:(-\w), |    )(--[\w-]+)( \S)?`)
)

// readHelp lists a command, its flags, and the same for each command under it.
func readHelp(command string, help func(command string) ([]byte, error)) ([]string, error) {
	text, err := help(command)
	if err != nil {
		return nil, err
	}
	features, section := []string{"cmd " + command}, ""
	for line := range strings.Lines(string(text)) {
		if !strings.HasPrefix(line, " ") {
			section = strings.TrimSpace(line)
		} else if m := subcommandLine.FindStringSubmatch(line); m != nil && section == "Available Commands:" {
			more, err := readHelp(command+" "+m[1], help)
			if err != nil {
				return nil, err
			}
			features = append(features, more...)
		} else if m := flagLine.FindStringSubmatch(line); m != nil && strings.HasSuffix(section, "Flags:") && m[2] != "--help" {
			short, long, value := m[1], m[2], ""
			if m[3] != "" {
				value = " VALUE"
			}
			features = append(features, "cmd "+command+", flag "+long+value)
			if short != "" {
				features = append(features, "cmd "+command+", flag "+short+" = "+long)
			}
		}
	}
	return features, nil
}
