//go:build !race

package apitest

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"strings"
	"testing"
)

// disclaims reports whether a comment puts what it describes outside the API.
func disclaims(comment *ast.CommentGroup) bool {
	return strings.Contains(strings.Join(strings.Fields(comment.Text()), " "), " not promised")
}

// disclaimed adds to names what a package exports only for the rest of gcfarm, as
// PATH for the whole of it, PATH.NAME, or PATH.TYPE.NAME for a field or method.
func disclaimed(t *testing.T, p listedPackage, names map[string]bool) {
	note := func(comment *ast.CommentGroup, name ...string) {
		if disclaims(comment) {
			names[strings.Join(append([]string{p.ImportPath}, name...), ".")] = true
		}
	}
	for _, name := range p.GoFiles {
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(p.Dir, name), nil, parser.ParseComments)
		check(t, err)
		note(file.Doc)
		for _, decl := range file.Decls {
			switch decl := decl.(type) {
			case *ast.FuncDecl:
				note(decl.Doc, append(receiver(decl), decl.Name.Name)...)
			case *ast.GenDecl:
				for _, spec := range decl.Specs {
					switch spec := spec.(type) {
					case *ast.ValueSpec:
						note(decl.Doc, spec.Names[0].Name)
					case *ast.TypeSpec:
						note(decl.Doc, spec.Name.Name)
						for node := range ast.Preorder(spec) {
							if field, ok := node.(*ast.Field); ok && len(field.Names) > 0 {
								note(field.Doc, spec.Name.Name, field.Names[0].Name)
							}
						}
					}
				}
			}
		}
	}
}

// receiver returns the name of a method's type, and nothing for a function.
func receiver(decl *ast.FuncDecl) []string {
	if decl.Recv != nil {
		for node := range ast.Preorder(decl.Recv.List[0].Type) {
			if name, ok := node.(*ast.Ident); ok {
				return []string{name.Name}
			}
		}
	}
	return nil
}
