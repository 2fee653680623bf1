package sweep

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	yamlparser "github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// readDocument turns the bytes of a YAML or JSON file into a tree.
func readDocument(data []byte) (*node, error) {
	if len(data) > MaxFileBytes {
		return nil, ErrTooLarge
	}
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	if err != nil || !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
		return nil, errors.New("the file is not text in UTF-8, or in UTF-16 with a byte-order mark")
	}
	if err := checkText(text); err != nil {
		return nil, err
	}
	tokens := lexer.Tokenize(text)
	if err := checkTokens(tokens); err != nil {
		return nil, err
	}
	file, err := yamlparser.Parse(tokens, 0, yamlparser.AllowDuplicateMapKey())
	if syntax, ok := errors.AsType[yaml.Error](err); ok {
		place := at(syntax.GetToken())
		return nil, place.errorf("not valid YAML: %s", cmp.Or(pastingSlip(text, place.line), syntax.GetMessage()))
	} else if err != nil {
		return nil, fmt.Errorf("not valid YAML: %w", err)
	}

	var root *node
	for _, document := range file.Docs {
		if _, directive := document.Body.(*ast.DirectiveNode); directive || document.Body == nil {
			continue
		}
		if root != nil {
			return nil, at(document.Body.GetToken()).errorf("a second document starts here; a file holds one sweep")
		}
		b := builder{anchors: map[string]*node{}}
		if root, err = b.build(document.Body); err != nil {
			return nil, err
		}
	}
	if root == nil {
		return nil, errors.New("the file is empty; a sweep needs at least collectors and workloads")
	}
	return root, nil
}

// pastingSlip names what is wrong with a line, where that is hard to see or the
// YAML library's message does not say.
func pastingSlip(text string, number int) string {
	lines := strings.Split(text, "\n")
	line := strings.TrimLeft(lines[min(max(number, 1), len(lines))-1], " ")
	switch {
	case strings.ContainsRune(line, '\u00a0'):
		return "the line has a no-break space; replace it with a plain one"
	case strings.HasPrefix(line, "\t") && !strings.HasPrefix(strings.TrimSpace(text), "{"):
		return "the line is indented with a tab; use spaces"
	case strings.HasPrefix(line, "```"):
		return "remove the Markdown fence"
	case strings.HasPrefix(line, "//"):
		return "a comment starts with #, not //"
	}
	return ""
}

// builder makes nodes from YAML's syntax tree. An alias shares its anchor's
// node, so building is linear even where the expansion would not be.
type builder struct {
	anchors map[string]*node
}

func (b builder) build(source ast.Node) (*node, error) {
	n := at(source.GetToken())
	switch source := source.(type) {
	case *ast.NullNode:
		n.kind = null
	case *ast.TagNode:
		return b.build(source.Value)
	case *ast.MappingKeyNode:
		return b.build(source.Value)
	case *ast.AnchorNode:
		value, err := b.build(source.Value)
		b.anchors[source.Name.GetToken().Value] = value
		return value, err
	case *ast.AliasNode:
		name := source.Value.GetToken().Value
		if b.anchors[name] == nil {
			return nil, n.errorf("alias *%s has no anchor before it", name)
		}
		return b.anchors[name], nil
	case *ast.SequenceNode:
		return n, b.fillList(n, source)
	case *ast.MappingNode:
		return n, b.fillMapping(n, source)
	case *ast.LiteralNode:
		n.text = strings.TrimSpace(source.Value.Value)
	default:
		// The text as it was written: a commit 0123456 or 12e345 is no number.
		n.text = strings.TrimSpace(source.GetToken().Value)
	}
	return n, nil
}

func (b builder) fillList(n *node, source *ast.SequenceNode) error {
	n.kind = list
	for _, value := range source.Values {
		item, err := b.build(value)
		if err != nil {
			return err
		}
		n.items = append(n.items, item)
		if err := n.grow(item); err != nil {
			return err
		}
	}
	return nil
}

func (b builder) fillMapping(n *node, source *ast.MappingNode) error {
	n.kind = mapping
	seen := map[string]*node{}
	var inherited []pair
	for i, entry := range source.Values {
		key, err := b.build(entry.Key)
		if err != nil {
			return err
		}
		if i == 0 && !source.IsFlowStyle {
			n.line, n.column = key.line, key.column
		}
		value, err := b.build(entry.Value)
		if err != nil {
			return err
		}
		if err := n.grow(value); err != nil {
			return err
		}
		if entry.Key.IsMergeKey() {
			for _, base := range value.asList() {
				if base.kind != mapping {
					return key.errorf("<< merges mappings only")
				}
				inherited = append(inherited, base.pairs...)
			}
			continue
		}
		if first := seen[strings.ToLower(key.text)]; first != nil {
			return key.errorf("duplicate key %q; it is also on line %d", key.text, first.line)
		}
		if value.kind == null {
			value = &node{kind: null, line: key.line, column: key.column}
		}
		seen[strings.ToLower(key.text)] = key
		n.pairs = append(n.pairs, pair{key, value})
	}
	for _, p := range inherited {
		if name := strings.ToLower(p.key.text); seen[name] == nil {
			seen[name] = p.key
			n.pairs = append(n.pairs, p)
		}
	}
	return nil
}

// at returns an empty scalar at the position of a token.
func at(t *token.Token) *node {
	if t == nil || t.Position == nil {
		return &node{}
	}
	return &node{line: t.Position.Line, column: t.Position.Column}
}
