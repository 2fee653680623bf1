package main

import "github.com/gcfarm/gcfarm/gcengine"

// primitive is a function that is written in Go.
type primitive func(a arguments) gcengine.Ref

// arguments are those of a call, whose frame is on top of the root stack.
type arguments struct {
	in    *interpreter
	frame gcengine.Frame
}

func (a arguments) ref(i int) gcengine.Ref {
	return a.in.m.Load(a.frame.Get(frameArguments), scopeValues+i)
}

func (a arguments) int(i int) int { return a.in.intOf(a.ref(i)) }

func (in *interpreter) definePrimitives() {
	m := in.m
	define := func(name string, body primitive) {
		obj := m.New(in.primitive)
		m.SetWord(obj, primitiveIndex, uint64(len(in.primitives)))
		in.primitives = append(in.primitives, body)
		in.define(name, obj)
	}
	define("+", func(a arguments) gcengine.Ref { return in.newNumber(a.int(0) + a.int(1)) })
	define("-", func(a arguments) gcengine.Ref { return in.newNumber(a.int(0) - a.int(1)) })
	define("*", func(a arguments) gcengine.Ref { return in.newNumber(a.int(0) * a.int(1)) })
	define("remainder", func(a arguments) gcengine.Ref { return in.newNumber(a.int(0) % a.int(1)) })
	define("=", func(a arguments) gcengine.Ref {
		if a.int(0) == a.int(1) {
			return a.ref(0)
		}
		return gcengine.Nil
	})

	define("cons", func(a arguments) gcengine.Ref { return m.NewPair(in.pair, a.ref(0), a.ref(1)) })
	define("car", func(a arguments) gcengine.Ref { return m.Load(a.ref(0), car) })
	define("cdr", func(a arguments) gcengine.Ref { return m.Load(a.ref(0), cdr) })

	newVector := func(a arguments) gcengine.Ref { return m.NewArray(in.vector, a.int(0)) }
	define("make-vector", newVector)
	define("vector-ref", func(a arguments) gcengine.Ref { return m.Load(a.ref(0), a.int(1)) })
	define("vector-set!", func(a arguments) gcengine.Ref {
		m.Store(a.ref(0), a.int(1), a.ref(2))
		return gcengine.Nil
	})

	define("make-weak-table", newVector)
	define("weak-ref", in.weakRef)
	define("weak-set!", in.weakSet)
}
