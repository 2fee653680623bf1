package yamlfile

import (
	"errors"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v4"
)

// The limits of every file.
const (
	MaxBytes    = 1 << 20
	maxValues   = 20_000
	maxDepth    = 16
	maxKeyBytes = 128
)

// ErrTooLarge refuses a file of more than MaxBytes.
var ErrTooLarge = errors.New("the file is too large: the limit is 1 MiB")

// Limits are those that differ between kinds of file.
type Limits struct {
	// Marks bounds lines and punctuation marks before the library builds its
	// tree, which can take a hundred times the file's size.
	Marks int
	// ValueBytes bounds the length of one value.
	ValueBytes int
}

func (l Limits) checkMarks(text string) error {
	marks, comments := 0, 0
	for line := range strings.Lines(text) {
		switch line = strings.TrimSpace(line); {
		case line == "":
		case line[0] == '#' && !strings.ContainsAny(line, `"'`):
			comments++ // or text: it has no quote that could end a string
		default:
			marks++
			for _, mark := range []string{"[", "{", ",", ":", "? ", "- "} {
				marks += strings.Count(line, mark)
			}
		}
	}
	if marks+comments/10 > l.Marks {
		return fmt.Errorf("the file has too many values or is nested too deeply: over %d lines and punctuation marks", l.Marks)
	}
	return nil
}

// expand checks the tree below n, and points each alias at its anchor's node.
// It returns the number of values that a reader will meet, and notes it in sizes.
func (l Limits) expand(n *Node, depth int, sizes map[*Node]int) (int, error) {
	switch {
	case n.Kind == yaml.AliasNode && sizes[(*Node)(n.Alias)] == 0:
		return 0, n.Errorf("alias *%s has no anchor that ends before it", n.Value)
	case n.Kind == yaml.AliasNode:
		size := sizes[(*Node)(n.Alias)]
		*n = Node(*n.Alias)
		return size, nil
	case depth > maxDepth && n.Kind != yaml.ScalarNode:
		return 0, n.Errorf("nested too deeply: the limit is %d levels", maxDepth)
	case len(n.Value) > l.ValueBytes:
		return 0, n.Errorf("a value is longer than %d bytes", l.ValueBytes)
	}
	total := 1
	for i, child := range n.Content {
		size, err := l.expand((*Node)(child), depth+1, sizes)
		switch isKey := n.IsMapping() && i%2 == 0; {
		case isKey && len(child.Value) > maxKeyBytes:
			return 0, (*Node)(child).Errorf("a key is longer than %d bytes", maxKeyBytes)
		case err != nil && n.IsMapping() && !isKey:
			return 0, n.Wrap(err, n.Content[i-1].Value)
		case err != nil:
			return 0, err
		}
		if total += size; total > maxValues {
			return 0, n.Errorf("aliases expand to more than %d values", maxValues)
		}
	}
	sizes[n] = total
	return total, nil
}
