package testenv

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

// A Listing is a whole program in the manual, and the text block after it that shows what it prints.
type Listing struct{ Program, Output string }

var listing = regexp.MustCompile("(?s)```go\n(package main\n.*?)```\n\n```text\n(.*?)```")

// Listings reads a page whose every Go block is a listing.
func Listings(t testing.TB, path string) (listings []Listing) {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	page := strings.ReplaceAll(string(text), "\r\n", "\n")
	for _, match := range listing.FindAllStringSubmatch(page, -1) {
		listings = append(listings, Listing{match[1], match[2]})
	}
	if n := strings.Count(page, "```go\n"); n == 0 || n != len(listings) {
		t.Fatalf("%d of the %d Go blocks in %s are programs followed by their output", len(listings), n, path)
	}
	return listings
}
