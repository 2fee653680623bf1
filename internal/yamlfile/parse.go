// Package yamlfile reads the YAML and JSON files that people write, sweeps and
// programs files, and gives each mistake its line and column.
package yamlfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"

	"github.com/gcfarm/gcfarm/internal/textfile"
)

// Parse returns the one document of a file, which is null if there is none.
func Parse(data []byte, limits Limits) (*Node, error) {
	if len(data) > MaxBytes {
		return nil, ErrTooLarge
	}
	text := forLibrary(textfile.String(data))
	if err := limits.checkMarks(text); err != nil {
		return nil, err
	}
	root := &Node{}
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return root, nil
		} else if err != nil {
			return nil, syntaxError(text, err)
		}
		body := (*Node)(document.Content[0])
		if body.IsNull() {
			continue
		}
		if !root.IsNull() {
			return nil, body.Errorf("a second document starts here; a file holds only one")
		}
		if _, err := limits.expand(body, 1, map[*Node]int{}); err != nil {
			return nil, err
		}
		root = body
	}
}

var (
	versionDirective = regexp.MustCompile(`(?m)^%YAML 1\.2\b`)
	surrogatePair    = regexp.MustCompile(`\\\\|(?i:\\ud[89ab][\da-f]{2}\\ud[c-f][\da-f]{2})`)
)

func isJSON(text string) bool { return strings.HasPrefix(strings.TrimSpace(text), "{") }

// forLibrary respells two valid things that the library refuses: the directive
// of YAML 1.2, and the pair of escapes in which JSON writes an emoji.
func forLibrary(text string) string {
	if isJSON(text) {
		text = surrogatePair.ReplaceAllStringFunc(text, func(escapes string) string {
			var character string
			_ = json.Unmarshal([]byte(`"`+escapes+`"`), &character) // The pattern admits only valid ones.
			return strings.ReplaceAll(character, `\`, `\\`)
		})
	}
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	return versionDirective.ReplaceAllString(text, "%YAML 1.1")
}

func syntaxError(text string, err error) error {
	e, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return fmt.Errorf("not valid YAML: %w", err)
	}
	if e.Stage == yaml.ReaderStage { // which gives an offset only
		before := strings.Split(text[:min(e.Mark.Index, len(text))], "\n")
		at := Node{Line: len(before), Column: 1 + utf8.RuneCountInString(before[len(before)-1])}
		return at.Errorf("the file is not text in UTF-8, or in UTF-16 with a byte-order mark: %s", e.Message)
	}
	lines := strings.Split(strings.TrimRight(text, "\n"), "\n")
	at, message := e.Mark, e.Message
	if start := e.ContextMark; start.Line > 0 && start.Line < at.Line {
		if at.Line > len(lines) || strings.HasSuffix(e.ContextMsg, "simple key") {
			at = start // of what was never finished
		} else {
			message += fmt.Sprintf(", %s that starts on line %d", e.ContextMsg, start.Line)
		}
	}
	// The library may stumble only some lines after a slip.
	for i, line := range lines[:min(at.Line, len(lines))] {
		if slip := pastingSlip(line, i+2 >= at.Line, isJSON(text)); slip != "" {
			return &Error{Line: i + 1, Column: 1, Message: "not valid YAML: " + slip}
		}
	}
	switch {
	case strings.HasSuffix(message, "any token"), strings.HasSuffix(message, "',' or ']'"):
		message += "; quote a value that is -, starts with @ or %, or holds braces"
	case strings.HasSuffix(message, "',' or '}'"):
		message += "; put a space after each key's colon, and quote a value that holds braces"
	}
	return &Error{Line: at.Line, Column: at.Column, Message: "not valid YAML: " + message}
}

// pastingSlip names what is wrong with a line, where that is hard to see or the
// library's message does not say. Odd spaces can be right, so they count only
// near the error.
func pastingSlip(line string, near, tabsAllowed bool) string {
	line, _, _ = strings.Cut(strings.TrimLeft(line, " "), "#")
	switch words := strings.TrimSpace(line); {
	case near && strings.ContainsRune(line, '\u00a0'):
		return "the line has a no-break space; replace it with a plain one"
	case near && !tabsAllowed && words != "" && line[0] == '\t':
		return "the line is indented with a tab; use spaces"
	case strings.HasPrefix(words, "```"):
		return "remove the Markdown fence"
	case strings.HasPrefix(words, "//"):
		return "a comment starts with #, not //"
	}
	return ""
}
