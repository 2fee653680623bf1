package main

import "github.com/gcfarm/gcfarm/gcengine"

// The special forms, as their symbols hold them.
const (
	formIf = 1 + iota
	formLambda
	formDefine
)

// The slots of an evaluation's frame. Any evaluation may allocate, so all that is
// needed after one is read back from here.
const (
	frameExpr = iota
	frameScope
	frameCallee
	frameArguments
	frameSlots
)

// call applies a global function to a number, and returns the number that it gives.
func (in *interpreter) call(name string, argument int) int {
	m := in.m
	m.Push(m.NewPair(in.pair, in.newNumber(argument), gcengine.Nil))
	symbol := in.intern(name)
	return in.intOf(in.eval(m.NewPair(in.pair, symbol, m.Pop()), gcengine.Nil))
}

func (in *interpreter) eval(expr, scope gcengine.Ref) gcengine.Ref {
	m := in.m
	switch {
	case m.Is(expr, in.symbol):
		return in.lookUp(expr, scope)
	case !m.Is(expr, in.pair):
		return expr
	}
	f := m.Enter(frameSlots)
	f.Set(frameExpr, expr)
	f.Set(frameScope, scope)
	value := in.evalList(f)
	m.Leave(f)
	return value
}

func (in *interpreter) lookUp(symbol, scope gcengine.Ref) gcengine.Ref {
	m := in.m
	for ; scope != gcengine.Nil; scope = m.Load(scope, scopeParent) {
		for i, names := scopeValues, m.Load(scope, scopeNames); names != gcengine.Nil; i, names = i+1, m.Load(names, cdr) {
			if m.Load(names, car) == symbol {
				return m.Load(scope, i)
			}
		}
	}
	return m.Load(symbol, symbolValue)
}

// evalPart evaluates element n of the frame's expression.
func (in *interpreter) evalPart(f gcengine.Frame, n int) gcengine.Ref {
	return in.eval(in.nth(f.Get(frameExpr), n), f.Get(frameScope))
}

func (in *interpreter) evalList(f gcengine.Frame) gcengine.Ref {
	m := in.m
	if head := in.nth(f.Get(frameExpr), 0); m.Is(head, in.symbol) {
		switch m.Word(head, symbolForm) {
		case formIf:
			if in.evalPart(f, 1) != gcengine.Nil {
				return in.evalPart(f, 2)
			}
			return in.evalPart(f, 3)
		case formLambda:
			return m.NewPair(in.closure, m.Load(f.Get(frameExpr), cdr), f.Get(frameScope))
		case formDefine:
			value := in.evalPart(f, 2)
			m.Store(in.nth(f.Get(frameExpr), 1), symbolValue, value)
			return value
		}
	}

	f.Set(frameCallee, in.evalPart(f, 0))
	arguments := in.length(f.Get(frameExpr)) - 1
	f.Set(frameArguments, m.NewArray(in.scope, scopeValues+arguments))
	for i := range arguments {
		// On a line of its own: Go would read the frame before it evaluates the argument.
		value := in.evalPart(f, 1+i)
		m.Store(f.Get(frameArguments), scopeValues+i, value)
	}
	return in.apply(f)
}

// apply calls the frame's callee. Its arguments become the scope of a closure's body.
func (in *interpreter) apply(f gcengine.Frame) (value gcengine.Ref) {
	m, callee, scope := in.m, f.Get(frameCallee), f.Get(frameArguments)
	if m.Is(callee, in.primitive) {
		return in.primitives[m.Word(callee, primitiveIndex)](arguments{in, f})
	}
	code := m.Load(callee, closureCode)
	m.Store(scope, scopeParent, m.Load(callee, closureScope))
	m.Store(scope, scopeNames, m.Load(code, car))
	f.Set(frameExpr, code)
	f.Set(frameScope, scope)
	for i := range in.length(code) - 1 {
		value = in.evalPart(f, 1+i)
	}
	return value
}
