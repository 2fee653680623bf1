package sweep

import (
	"fmt"
	"strings"

	"github.com/goccy/go-yaml/token"
)

// The YAML library takes time and memory that grow faster than its input with
// depth, width and the length of keys. These limits, far above any real sweep,
// are checked before each of its stages.
const (
	maxMarks      = 10_000
	maxValues     = 20_000
	maxDepth      = 16
	maxKeyBytes   = 128
	maxValueBytes = 4096
)

// checkText bounds the number of tokens, each of which needs a mark or a line.
func checkText(text string) error {
	marks, comments := 0, 0
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		if line[0] == '#' && !strings.ContainsAny(line, `"'`) {
			comments++ // or text: it has no quote that could end a string
			continue
		}
		marks++
		for i := range len(line) {
			if strings.IndexByte(`[{]},:?&*!|>"'`, line[i]) >= 0 || strings.HasPrefix(line[i:], "- ") {
				marks++
			}
		}
	}
	if marks+comments/10 > maxMarks {
		return fmt.Errorf("the file has too many values or is nested too deeply: over %d lines and punctuation marks", maxMarks)
	}
	return nil
}

// checkTokens bounds nesting, in brackets and by indentation, and lengths.
func checkTokens(tokens token.Tokens) error {
	var indents []int
	brackets := 0
	for _, t := range tokens {
		opener := t
		switch t.Type {
		case token.CommentType:
			continue
		case token.SequenceStartType, token.MappingStartType:
			brackets++
		case token.SequenceEndType, token.MappingEndType:
			brackets = max(brackets-1, 0)
		case token.MappingValueType:
			if t.Prev != nil {
				opener = t.Prev
			}
			if len(opener.Value) > maxKeyBytes {
				return at(opener).errorf("a key is longer than %d bytes", maxKeyBytes)
			}
			fallthrough
		case token.SequenceEntryType, token.MappingKeyType:
			if brackets == 0 {
				for len(indents) > 0 && indents[len(indents)-1] >= opener.Position.Column {
					indents = indents[:len(indents)-1]
				}
				indents = append(indents, opener.Position.Column)
			}
		}
		switch {
		case brackets+len(indents) > maxDepth:
			return at(t).errorf("nested too deeply: the limit is %d levels", maxDepth)
		case len(t.Value) > maxValueBytes:
			return at(t).errorf("a value is longer than %d bytes", maxValueBytes)
		}
	}
	return nil
}

// grow counts a child into the size that n has with its aliases expanded.
func (n *node) grow(child *node) error {
	if n.descendants += 1 + child.descendants; n.descendants > maxValues {
		return n.errorf("aliases expand to more than %d values", maxValues)
	}
	return nil
}
