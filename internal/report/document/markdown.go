package document

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"strings"
	"unicode"

	"github.com/gcfarm/gcfarm/internal/report/chart"
)

// WriteMarkdown writes the document as Markdown. Its charts are data URLs at the
// end of the file, so that the text above them can be read as it is.
func (d *Document) WriteMarkdown(w io.Writer) error {
	var out, images bytes.Buffer
	paragraph := func(prefix, text string) {
		if text != "" {
			fmt.Fprintf(&out, "%s%s\n\n", prefix, Markdown(text))
		}
	}
	paragraph("# ", d.Title)
	paragraph("", d.Summary)
	charts := 0
	for _, s := range d.Sections {
		paragraph("## ", s.Heading)
		for _, b := range s.Blocks {
			paragraph("### ", b.Heading)
			paragraph("", b.Text)
			for _, a := range b.Alerts {
				paragraph("- **"+Markdown(a.Code)+"** ", a.Text)
			}
			if b.Table != nil {
				b.Table.writeMarkdown(&out)
			}
			if b.Code != "" {
				// No line can end an indented block, as one could a fenced block.
				fmt.Fprintf(&out, "    %s\n\n", strings.NewReplacer("\n", "\n    ", "\r", "\r    ").Replace(b.Code))
			}
			for _, f := range b.Figures {
				var svg bytes.Buffer
				if err := chart.WriteSVG(&svg, f); err != nil {
					return err
				}
				charts++
				alt := strings.NewReplacer("[", "(", "]", ")").Replace(f.Title + ". " + f.Subtitle)
				fmt.Fprintf(&out, "![%s][gcfarm-chart-%d]\n\n", Markdown(alt), charts)
				fmt.Fprintf(&images, "[gcfarm-chart-%d]: data:image/svg+xml;base64,%s\n", charts, base64.StdEncoding.EncodeToString(svg.Bytes()))
			}
		}
	}
	_, err := io.Copy(w, io.MultiReader(&out, &images))
	return err
}

func (t *Table) writeMarkdown(w io.Writer) {
	row := func(fields []string) {
		for _, field := range fields {
			fmt.Fprintf(w, "| %s ", Markdown(field))
		}
		fmt.Fprintln(w, "|")
	}
	row(t.Header)
	fmt.Fprintln(w, strings.Repeat("| --- ", len(t.Header))+"|")
	for _, fields := range t.Rows {
		row(fields)
	}
	fmt.Fprintln(w)
}

// Markdown keeps text on one line, and from being read as markup or as a mention, also
// in a table. Brackets alone make no link, so those of intervals stay readable.
func Markdown(text string) string {
	text = strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			return ' '
		}
		return r
	}, text)
	return strings.NewReplacer(
		`\`, `\\`, "`", "\\`", "*", `\*`, "~", `\~`, "|", `\|`, "$", `\$`, "](", `]\(`, "][", `]\[`, " _", ` \_`,
		"<0", "<0", "<", "&lt;", ">", "&gt;", "&", "&amp;", "@", "@&#8203;",
	).Replace(" " + text)[1:]
}
