package gclog

import "slices"

// run is one process's part of a log.
type run struct {
	parser parser
	// account gathers its events, and is nil in a survey.
	account *account
	outputs int
	// collected says that a line of a collection has come.
	collected bool
	// beside says that it went on after a later run had begun, and guessed that no
	// process ID or second clock told their lines apart.
	beside, guessed bool
	index           int
	files           []string
	// outOfMemory says that the program's output shows such an error.
	outOfMemory bool
}

// output is the lines of one run that have the same decorators. A JVM may write
// several outputs to one stream.
type output struct {
	run   *run
	shape uint32
	// shift puts its clock on that of the run.
	shift int64
	// clock, born and id are those of the latest line that had a role.
	clock, born, id int64
	timed           bool
	// ended holds for each role the number after that of its last collection.
	ended [roles]int64
	// writers holds for each role the process or thread that logs it.
	writers [roles]int64
}

// clockSlack is by how much the lines of one run can be out of order: a thread
// reads the clock before it waits for its turn to write.
const clockSlack = second

// misfit says that a line cannot be an output's.
const misfit = 1 << 10

func abs(n int64) int64 { return max(n, -n) }

// strain measures how badly a line fits the output, from 0 to misfit.
func (o *output) strain(p *place) int {
	if o.shape != p.shape || o.contradicts(p) {
		return misfit
	}
	strain := 0
	follows := p.id >= 0 && p.id >= o.id && p.id <= o.id+2
	if p.number != 0 && !slices.Contains(o.writers[:], p.number) {
		// The thread that starts a JVM never logs a pause, so one number for both is a process's.
		first := o.writers[opening]
		if p.isProcess && o.writers != [roles]int64{} || (first != 0 && slices.Contains(o.writers[opening+1:], first)) {
			return misfit
		}
		strain += 8
	}
	if apart := abs(p.born - o.born); p.born != 0 && o.born != 0 && apart > 3*millisecond {
		// The wall clock may have been set, if the next collection follows.
		if apart > clockSlack && (p.role == opening || (p.role != noRole && p.id >= 0 && (!follows || p.id == o.id))) {
			return misfit
		}
		strain += 4
	}
	if behind := o.clock - p.clock; p.timed && o.timed && behind > 2*millisecond {
		if (behind > clockSlack && !follows) || (p.id < 0 && p.role > opening) {
			return misfit
		}
		strain += 2
	}
	if p.role > opening && p.id >= 0 && !follows && p.role != majorRole {
		strain++
	}
	return strain
}

// contradicts reports whether the line's role cannot come after what the output has had.
func (o *output) contradicts(p *place) bool {
	writer := o.writers[p.role]
	switch {
	case p.role == noRole:
		return false
	case writer != 0 && p.number != 0 && writer != p.number:
		return true
	case p.role == opening:
		return o.run.collected
	case p.id < 0:
		return false
	}
	// On JDK 11 a young collection can end after the full one that it held, and a major one spans many.
	return p.id < o.ended[p.role] || (p.id+1 < o.id && (p.role != majorRole || !p.ends))
}

// take notes that the line is the output's.
func (o *output) take(p *place) {
	o.run.collected = o.run.collected || p.id >= 0 || p.role > opening
	if p.role == noRole {
		return
	}
	o.clock, o.timed, o.born, o.id, o.writers[p.role] = p.clock, p.timed, p.born, max(o.id, p.id), p.number
	if p.ends {
		o.ended[p.role] = p.id + 1
	} else {
		o.ended[p.role] = max(o.ended[p.role], p.id)
	}
}

// router tells apart the runs in one log, which may follow each other or write at once.
type router struct {
	// outputs are those of the runs that may yet go on, the most recently used last.
	outputs []*output
	runs    []*run
	// begin makes a run, and end is given one that is over.
	begin func() *run
	end   func(*run)
}

// maxOpenRuns is how many processes can write to one log at once, and maxOutputs
// how many sets of decorators one of them can use.
const maxOpenRuns, maxOutputs = 32, 8

// current is the output of the last line, or nil.
func (r *router) current() *output {
	if len(r.outputs) == 0 {
		return nil
	}
	return r.outputs[len(r.outputs)-1]
}

// route returns the output that a line belongs to, or nil for a stray line that
// is too little to make a run of. original is the run that has had the same message.
func (r *router) route(p *place, original *run) *output {
	best := r.bestFit(p)
	switch current := r.current(); {
	case best >= 0:
		o := r.outputs[best]
		if o != current {
			r.outputs = append(slices.Delete(r.outputs, best, best+1), o)
			if o.run.index < current.run.index && p.role != noRole {
				guessed := p.number == 0 && p.born == 0
				o.run.beside, current.run.beside, o.run.guessed, current.run.guessed = true, true, guessed, guessed
			}
		}
	case r.addOutput(p, original):
	case current != nil && p.role == noRole && p.id < 0:
		return nil
	default:
		r.addRun(p)
	}
	r.current().take(p)
	return r.current()
}

// bestFit returns the index of the output that the line fits best, or -1.
func (r *router) bestFit(p *place) int {
	best, least, nearest := -1, misfit, int64(0)
	for i, o := range slices.Backward(r.outputs) {
		strain := o.strain(p)
		if strain == misfit {
			continue
		}
		// A run that a later one has followed is over, unless a line fits it better.
		current := o.run == r.current().run
		if strain *= 2; !current && !o.run.beside {
			strain++
		}
		if gap := abs(p.clock - o.clock); strain < least || (strain == least && gap < nearest) {
			best, least, nearest = i, strain, gap
		}
		if strain == 0 && !o.run.beside {
			break
		}
	}
	return best
}

// addOutput takes the line as the first of a further output of some run, if it can be.
func (r *router) addOutput(p *place, original *run) bool {
	for _, other := range slices.Backward(r.outputs) {
		run := other.run
		unnumbered := *p
		unnumbered.number = 0
		switch {
		case run.outputs == maxOutputs || slices.ContainsFunc(r.outputs, func(o *output) bool { return o.run == run && o.shape == p.shape }):
			continue
		case other.contradicts(&unnumbered) && (run != original || p.role == opening):
			continue
		}
		o := &output{run: run, shape: p.shape, id: -1}
		if seen := run.parser.sofar(); seen.Timed && p.timed && abs(seen.Last-p.clock) > 60*second {
			o.shift = seen.Last - p.clock
		}
		run.outputs++
		r.outputs = append(r.outputs, o)
		return true
	}
	return false
}

func (r *router) addRun(p *place) {
	if len(r.runs) == maxOpenRuns {
		idle := r.outputs[0].run
		r.outputs = slices.DeleteFunc(r.outputs, func(o *output) bool { return o.run == idle })
		r.runs = slices.DeleteFunc(r.runs, func(open *run) bool { return open == idle })
		r.end(idle)
	}
	run := r.begin()
	run.outputs = 1
	r.runs, r.outputs = append(r.runs, run), append(r.outputs, &output{run: run, shape: p.shape, id: -1})
}
