//go:build !race

package apitest

import (
	"fmt"
	"go/token"
	"go/types"
	"regexp"
	"strings"
)

// A listing has one line for each thing on which a program can depend, so that a
// compatible change only adds lines. Names of parameters are no such thing.
type listing struct {
	lines []string
	// leaks says which lines mention a type that a user cannot name.
	leaks []string
	// disclaimed holds the names whose comments say that they are not promised.
	disclaimed map[string]bool
	pkg        *types.Package
}

// qualifiedName matches a type's package path and name.
var qualifiedName = regexp.MustCompile(`([\w./-]+)\.(\w+)`)

// promises reports whether a name, or a type's field or method, is part of the API.
func (l *listing) promises(name ...string) bool {
	return token.IsExported(name[len(name)-1]) && !l.disclaimed[l.pkg.Path()+"."+strings.Join(name, ".")]
}

func (l *listing) addPackage(pkg *types.Package) {
	l.pkg = pkg
	for _, name := range pkg.Scope().Names() {
		object := pkg.Scope().Lookup(name)
		if !l.promises(name) {
			continue
		}
		switch object := object.(type) {
		case *types.Const:
			l.add("const "+name+" = "+object.Val().ExactString(), object.Type())
		case *types.Var:
			l.add("var "+name, object.Type())
		case *types.Func:
			l.add("func "+name, object.Type())
		case *types.TypeName:
			l.addType(object)
		}
	}
}

func (l *listing) addType(object *types.TypeName) {
	name, t := object.Name(), object.Type()
	if object.IsAlias() {
		l.add("type "+name+" =", types.Unalias(t))
		return
	}
	if fields, ok := t.Underlying().(*types.Struct); ok {
		l.add("type "+name+" struct", nil)
		l.addFields(name, fields)
	} else {
		l.add("type "+name, t.Underlying())
	}
	ofValue := types.NewMethodSet(t)
	for method := range types.NewMethodSet(types.NewPointer(t)).Methods() {
		if m := method.Obj(); l.promises(name, m.Name()) {
			receiver := "*" + name
			if ofValue.Lookup(m.Pkg(), m.Name()) != nil {
				receiver = name
			}
			l.add("method ("+receiver+") "+m.Name(), m.Type())
		}
	}
}

// addFields also lists what an unexported embedded struct promotes.
func (l *listing) addFields(owner string, fields *types.Struct) {
	for field := range fields.Fields() {
		t := field.Type().Underlying()
		if pointer, ok := t.(*types.Pointer); ok {
			t = pointer.Elem().Underlying()
		}
		if l.promises(owner, field.Name()) {
			l.add("field "+owner+"."+field.Name(), field.Type())
		} else if promoted, ok := t.(*types.Struct); ok && field.Embedded() {
			l.addFields(owner, promoted)
		}
	}
}

// add lists something with its type, if it has one.
func (l *listing) add(what string, t types.Type) {
	line := strings.TrimPrefix(l.pkg.Path(), module) + ": " + what
	if t != nil {
		text := types.TypeString(withoutNames(t), nil)
		for _, match := range qualifiedName.FindAllStringSubmatch(text, -1) {
			if isInternal(match[1]) || !token.IsExported(match[2]) || l.disclaimed[match[0]] || l.disclaimed[match[1]] {
				l.leaks = append(l.leaks, fmt.Sprintf("%s mentions %s, which is not public", line, match[0]))
			}
		}
		line += " " + strings.NewReplacer(l.pkg.Path()+".", "", module, "").Replace(text)
	}
	l.lines = append(l.lines, line)
}

// withoutNames drops the names of a function's parameters and results.
func withoutNames(t types.Type) types.Type {
	f, ok := t.(*types.Signature)
	if !ok || f.TypeParams() != nil {
		return t
	}
	strip := func(tuple *types.Tuple) *types.Tuple {
		var vars []*types.Var
		for v := range tuple.Variables() {
			vars = append(vars, types.NewParam(token.NoPos, nil, "", withoutNames(v.Type())))
		}
		return types.NewTuple(vars...)
	}
	return types.NewSignatureType(nil, nil, nil, strip(f.Params()), strip(f.Results()), f.Variadic())
}
