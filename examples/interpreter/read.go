package main

import (
	"regexp"
	"strconv"

	"github.com/gcfarm/gcfarm/gcengine"
)

// run evaluates each expression of a program. Nothing here checks the program: it
// is the workload's own, and a trial with --verify catches what it gets wrong.
func (in *interpreter) run(program string) {
	program = regexp.MustCompile(`;.*`).ReplaceAllString(program, "")
	for tokens := regexp.MustCompile(`[()]|[^()\s]+`).FindAllString(program, -1); len(tokens) > 0; {
		in.eval(in.read(&tokens), gcengine.Nil)
	}
}

// read takes one expression off the tokens.
func (in *interpreter) read(tokens *[]string) gcengine.Ref {
	token := (*tokens)[0]
	*tokens = (*tokens)[1:]
	if token == "(" {
		return in.readRest(tokens)
	}
	if n, err := strconv.Atoi(token); err == nil {
		return in.newNumber(n)
	}
	return in.intern(token)
}

func (in *interpreter) readRest(tokens *[]string) gcengine.Ref {
	if (*tokens)[0] == ")" {
		*tokens = (*tokens)[1:]
		return gcengine.Nil
	}
	in.m.Push(in.read(tokens))
	rest := in.readRest(tokens)
	return in.m.NewPair(in.pair, in.m.Pop(), rest)
}
