package main

import "github.com/gcfarm/gcfarm/gcengine"

// The slots of the records. References come first, and then data words.
const (
	car, cdr                             = 0, 1
	numberValue                          = 0
	symbolValue, symbolForm              = 0, 1
	closureCode, closureScope            = 0, 1
	primitiveIndex                       = 0
	scopeParent, scopeNames, scopeValues = 0, 1, 2 // an array
)

// interpreter is one thread's Lisp. The empty list, which is also false, is Nil.
type interpreter struct {
	m                                                       *gcengine.Mutator
	number, pair, symbol, closure, primitive, scope, vector gcengine.Type
	// symbols holds roots: a Ref in a Go map would go stale.
	symbols    map[string]gcengine.Root
	primitives []primitive
}

func newInterpreter(m *gcengine.Mutator) *interpreter {
	in := &interpreter{
		m: m, symbols: map[string]gcengine.Root{},
		number:    m.Define(gcengine.TypeSpec{Name: "lisp.Number", Words: 1}),
		pair:      m.Define(gcengine.TypeSpec{Name: "lisp.Pair", Refs: 2}),
		symbol:    m.Define(gcengine.TypeSpec{Name: "lisp.Symbol", Refs: 1, Words: 1}),
		closure:   m.Define(gcengine.TypeSpec{Name: "lisp.Closure", Refs: 2}),
		primitive: m.Define(gcengine.TypeSpec{Name: "lisp.Primitive", Words: 1}),
		scope:     m.Define(gcengine.TypeSpec{Name: "lisp.Scope", Layout: gcengine.RefArray}),
		vector:    m.Define(gcengine.TypeSpec{Name: "lisp.Vector", Layout: gcengine.RefArray, Retainer: true}),
	}
	m.SetWord(in.intern("if"), symbolForm, formIf)
	m.SetWord(in.intern("lambda"), symbolForm, formLambda)
	m.SetWord(in.intern("define"), symbolForm, formDefine)
	in.definePrimitives()
	return in
}

// intern returns the one symbol of a name. It may allocate.
func (in *interpreter) intern(name string) gcengine.Ref {
	root, known := in.symbols[name]
	if !known {
		root = in.m.NewGlobal(name, in.m.New(in.symbol))
		in.symbols[name] = root
	}
	return in.m.Get(root)
}

// define gives a symbol its global value.
func (in *interpreter) define(name string, value gcengine.Ref) {
	in.m.Push(value) // since intern may move it
	symbol := in.intern(name)
	in.m.Store(symbol, symbolValue, in.m.Pop())
}

func (in *interpreter) newNumber(n int) gcengine.Ref {
	obj := in.m.New(in.number)
	in.m.SetWord(obj, numberValue, uint64(n))
	return obj
}

func (in *interpreter) intOf(number gcengine.Ref) int { return int(in.m.Word(number, numberValue)) }

// nth returns element n of a list.
func (in *interpreter) nth(list gcengine.Ref, n int) gcengine.Ref {
	for range n {
		list = in.m.Load(list, cdr)
	}
	return in.m.Load(list, car)
}

func (in *interpreter) length(list gcengine.Ref) (n int) {
	for ; list != gcengine.Nil; list = in.m.Load(list, cdr) {
		n++
	}
	return n
}
