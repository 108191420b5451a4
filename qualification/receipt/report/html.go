package report

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"strings"
	"sync"

	"github.com/ingot/ingot/internal/plaintext"
)

//go:embed page.html
var pageText string

// page escapes for HTML by itself. Text from a receipt also goes through line or lines, for its control characters.
var page = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("page").Funcs(template.FuncMap{
		"line":    func(text any) string { return plaintext.Line(fmt.Sprint(text)) },
		"lines":   plaintext.Lines,
		"wrapped": wrapped,
		"number":  number,
		"figure":  brief,
		"percent": percent,
		"px":      func(x float64) string { return fmt.Sprintf("%.1f", x) },
	}).Parse(pageText))
})

// WriteHTML writes one page, with plots of the errors and of each hardware device's
// roofline. It has no script, fetches nothing, and follows the reader's light or dark theme.
func (report *Report) WriteHTML(w io.Writer) error { return page().Execute(w, &report.matrix) }

func percent(share float64) string { return brief(100*share) + "%" }

// wrapped is a case's name that a line may break after any slash or comma.
func wrapped(name string) template.HTML {
	return template.HTML(strings.NewReplacer("/", "/<wbr>", ",", ",<wbr>").Replace(template.HTMLEscapeString(plaintext.Line(name))))
}
