package document

import (
	_ "embed"
	"html/template"
	"io"

	"github.com/gcfarm/gcfarm/internal/report/chart"
)

//go:embed page.html
var pageSource string

// WriteHTML writes the document as a page with its styles and charts inside it.
func (d *Document) WriteHTML(w io.Writer) error {
	// Inline escapes all text.
	draw := func(f *chart.Figure) template.HTML { return template.HTML(chart.Inline(f)) }
	return template.Must(template.New("").Funcs(template.FuncMap{"draw": draw}).Parse(pageSource)).Execute(w, d)
}
