package data

import (
	"encoding/binary"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

const npyMagic = "\x93NUMPY"

var npyTypes = map[string]tensor.DType{
	"b1": tensor.Bool,
	"i1": tensor.I8, "i2": tensor.I16, "i4": tensor.I32, "i8": tensor.I64,
	"u1": tensor.U8, "u2": tensor.U16, "u4": tensor.U32, "u8": tensor.U64,
	"f2": tensor.F16, "f4": tensor.F32, "f8": tensor.F64,
}

// readNPYHeader reads the magic, the version, the length of a text, and that text.
func readNPYHeader(r io.Reader) (array, error) {
	const part, longest = "its .npy header", 1 << 20
	var start [len(npyMagic) + 2]byte
	if _, err := io.ReadFull(r, start[:]); err != nil {
		return array{}, explain(err, part)
	}
	major, minor := start[len(npyMagic)], start[len(npyMagic)+1]
	if major < 1 || major > 3 || minor != 0 {
		return array{}, driver.Errorf(tensor.ErrFormat, "it is in version %d.%d of the .npy format", major, minor).Check("save it in version 1.0, 2.0 or 3.0")
	}
	var field [4]byte // Version 1 has only the low half.
	if _, err := io.ReadFull(r, field[:2*min(major, 2)]); err != nil {
		return array{}, explain(err, part)
	}
	length := binary.LittleEndian.Uint32(field[:])
	if length > longest {
		return array{}, damaged("%s would take %d bytes", part, length)
	}
	text := make([]byte, length)
	if _, err := io.ReadFull(r, text); err != nil {
		return array{}, explain(err, part)
	}
	return parseNPYHeader(string(text))
}

// The header is a Python dictionary with these three keys, in any order.
var (
	npyDescr = regexp.MustCompile(`['"]descr['"]\s*:\s*(?:['"]([<>|=]?)([^'"]*)['"]|\[)`)
	npyOrder = regexp.MustCompile(`['"]fortran_order['"]\s*:\s*(True|False)\b`)
	npyShape = regexp.MustCompile(`['"]shape['"]\s*:\s*\(([^)]*)\)`)
)

func parseNPYHeader(text string) (array, error) {
	descr, order, shape := npyDescr.FindStringSubmatch(text), npyOrder.FindStringSubmatch(text), npyShape.FindStringSubmatch(text)
	if text = strings.TrimSpace(text); descr == nil || order == nil || shape == nil || text[0] != '{' || text[len(text)-1] != '}' {
		return array{}, damaged("its .npy header is not a dictionary of descr, fortran_order and shape: %.100q", text)
	}
	a := array{dtype: npyTypes[descr[2]], bigEndian: descr[1] == ">", fortran: order[1] == "True"}
	if a.dtype == 0 {
		return a, driver.Errorf(tensor.ErrFormat, "it holds %s", describeNPYType(descr[2])).Check("save an array of bools, integers or floats, one for each field")
	}
	if sizes := strings.TrimSuffix(strings.TrimSpace(shape[1]), ","); sizes != "" {
		for word := range strings.SplitSeq(sizes, ",") {
			size, err := strconv.Atoi(strings.TrimSuffix(strings.TrimSpace(word), "L")) // Python 2 wrote 3L.
			if err != nil {
				return a, damaged("its .npy header has the shape %.100q", shape[1])
			}
			a.shape = append(a.shape, size)
		}
	}
	return a, nil
}

func describeNPYType(code string) string {
	if code == "" {
		return "records with named fields"
	}
	kinds := map[byte]string{'O': "pickled Python objects", 'U': "strings", 'S': "strings", 'c': "complex numbers", 'M': "dates", 'm': "durations"}
	if kind, ok := kinds[code[0]]; ok {
		return kind
	}
	return fmt.Sprintf("elements of the unknown type %.20q", code)
}

// WriteNPY writes a tensor, of any layout and on any device, as NumPy's load reads it.
func WriteNPY(w io.Writer, t *tensor.Tensor) error {
	return driver.InOp("data.WriteNPY", writeNPY(w, t))
}

func writeNPY(w io.Writer, t *tensor.Tensor) error {
	if w == nil {
		return driver.Errorf(tensor.ErrValue, "the writer is nil").Check("pass one")
	}
	data, err := t.Bytes()
	if err != nil {
		return err
	}
	descr := ""
	for code, dtype := range npyTypes {
		if dtype == t.DType() && dtype.Size() == 1 {
			descr = "|" + code
		} else if dtype == t.DType() {
			descr = "<" + code
		}
	}
	if descr == "" {
		return driver.Errorf(tensor.ErrDType, "NumPy has no %v", t.DType()).Check("cast it to f32 first")
	}
	shape := strings.ReplaceAll(strings.Trim(fmt.Sprint(t.Shape()), "[]"), " ", ", ")
	if t.Rank() == 1 {
		shape += ","
	}
	text := fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': (%s), }", descr, shape)
	// Spaces and a newline bring the data to a multiple of 64 bytes.
	text += strings.Repeat(" ", -(len(npyMagic)+4+len(text)+1)&63) + "\n"
	header := binary.LittleEndian.AppendUint16([]byte(npyMagic+"\x01\x00"), uint16(len(text)))
	if _, err := w.Write(append(header, text...)); err != nil {
		return err
	}
	_, err = w.Write(data)
	return err
}
