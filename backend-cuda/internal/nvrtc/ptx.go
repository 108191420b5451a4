package nvrtc

import (
	"regexp"
	"strconv"
	"strings"
)

// parameter matches ".param .u64 p" and ".param .align 8 .b8 p[24]". An
// alignment after the type is that of what a pointer points to.
var parameter = regexp.MustCompile(`\.param\s+(?:\.align\s+(\d+)\s+)?\.[a-z]+(\d+)[^,\[]*(?:\[(\d+)\])?`)

// ParameterBytes returns where the last parameter of a kernel ends, or false if
// ptx has no such kernel. A launch must pass exactly that many bytes, and a driver
// older than CUDA 12.4 cannot be asked.
func ParameterBytes(ptx, entry string) (int, bool) {
	_, rest, found := strings.Cut(ptx, ".entry "+entry+"(")
	list, _, _ := strings.Cut(rest, ")")
	end := 0
	for _, p := range parameter.FindAllStringSubmatch(list, -1) {
		size := number(p[2], 8) / 8
		alignment := number(p[1], size)
		end = (end+alignment-1)/alignment*alignment + size*number(p[3], 1)
	}
	return end, found
}

func number(digits string, absent int) int {
	if n, err := strconv.Atoi(digits); err == nil {
		return n
	}
	return absent
}
