package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
)

const recordName = "api.txt"

const preamble = `# What every later release keeps: one feature to a line, as scripts/api finds them.
# Lines are added by scripts/api --update, and never changed or removed.
`

// compare holds features to the record at path. With update, it first adds the new ones, if nothing is broken.
func compare(path string, features []string, update bool) error {
	text, err := os.ReadFile(path)
	if err != nil && !(update && errors.Is(err, fs.ErrNotExist)) {
		return err
	}
	var recorded []string
	for line := range strings.Lines(string(text)) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			recorded = append(recorded, line)
		}
	}
	recorded, features = set(recorded), set(features)
	gone, added := without(recorded, features), without(features, recorded)
	switch {
	case len(gone) > 0:
		return fmt.Errorf("this change breaks users: features of %s were removed or changed.\n%s%s"+
			"Restore them, and add the new form beside the old. Only a line that no release has had may be deleted from the record, by hand",
			recordName, listed("-", gone), listed("+", added))
	case update:
		return os.WriteFile(path, []byte(preamble+strings.Join(features, "\n")+"\n"), 0o666)
	case len(added) > 0:
		return fmt.Errorf("these features break nothing, but %s lacks them.\n%s"+
			"If they are to be kept for good, run scripts/api --update; otherwise unexport them, or move them to an internal package",
			recordName, listed("+", added))
	}
	return nil
}

func set(lines []string) []string { return slices.Compact(slices.Sorted(slices.Values(lines))) }

// without returns the lines of a that b, which is sorted, lacks.
func without(a, b []string) []string {
	return slices.DeleteFunc(slices.Clone(a), func(line string) bool {
		_, found := slices.BinarySearch(b, line)
		return found
	})
}

func listed(sign string, lines []string) string {
	var text strings.Builder
	for _, line := range lines {
		fmt.Fprintln(&text, sign, line)
	}
	return text.String()
}
