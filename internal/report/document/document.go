// Package document writes what a sweep, a tuning or a log shows as one file that
// needs no server and loads nothing: HTML or Markdown.
package document

import "github.com/gcfarm/gcfarm/internal/report/chart"

// Document is a report before it has a format. All of its strings are plain text.
type Document struct {
	Title, Summary string
	Sections       []*Section
}

// Section is a heading with what stands under it.
type Section struct {
	Heading string
	Blocks  []Block
}

// Block is one thing on the page. Its fields that are set come in this order.
type Block struct {
	Heading string
	Text    string
	Alerts  []Alert
	Table   *Table
	Code    string
	Figures []*chart.Figure
}

// Alert is a warning or a trouble, under its code.
type Alert struct{ Code, Text string }

// Table is rows of text under a header.
type Table struct {
	Header []string
	Rows   [][]string
}

// add appends a section, unless it would be empty.
func (d *Document) add(heading string, blocks ...Block) {
	if len(blocks) > 0 {
		d.Sections = append(d.Sections, &Section{heading, blocks})
	}
}
