package tune

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/gcfarm/gcfarm/internal/report/analysis"
	"github.com/gcfarm/gcfarm/store/trial"
)

// Phase is a part of a tuning. The package comment describes each.
type Phase string

// The phases, in their order.
const (
	Probe    Phase = "probe"
	Race     Phase = "race"
	Simplify Phase = "simplify"
	Prove    Phase = "prove"
)

const (
	// The most of the budget that those phases may take. The race has the rest.
	proofShare, simplifyShare = 0.3, 0.14
	simplifyRounds            = 2
	// The proof is planned to end at aim, and stopped at overrun, of the budget.
	aim, overrun = 0.97, 1.04
	mostRepeats  = 60
	// fewestTrials gives one round and the shortest proof, and enoughTrials a fair search.
	fewestTrials, enoughTrials = 22, 200
	// A round has at least smallestRound trials, and more if there would be over usualRounds.
	smallestRound, largestRound, usualRounds = 9, 90, 20
)

// ErrBudget marks a budget in which no answer could be confirmed.
var ErrBudget = errors.New("the budget is too small for a confirmed answer")

// ErrGoal marks a goal that the workload's trials cannot be judged by.
var ErrGoal = errors.New("the goal cannot be judged")

// Plan is one tuning, on one hardware class.
type Plan struct {
	Space  Space
	Goal   Goal
	Budget time.Duration
	// Workers is how many trials can run at once.
	Workers int
	Warmup  int
	Seed    uint64
}

// Round is cells to run as one interleaved sweep.
type Round struct {
	Phase   Phase
	Cells   []trial.Cell
	Repeats int
	// Timeout stops a trial, and Limit all that is left of the round.
	Timeout, Limit time.Duration
}

// Step is a round that has run.
type Step struct {
	Phase   Phase
	Records []trial.Record
	// Took is the time since the end of the step before.
	Took time.Duration
}

// Next returns the round that follows the steps, or nil once there is an answer.
func (p Plan) Next(steps []Step) (*Round, error) {
	if len(steps) == 0 {
		return p.probe(p.Space.first(), 0), nil
	}
	s := search{Plan: p, steps: steps, phases: map[Phase]int{}}
	for _, step := range steps {
		s.spent += step.Took
		s.phases[step.Phase]++
	}
	if s.phases[Prove] > 0 {
		return nil, nil
	}
	probes := steps[s.phases[Probe]-1].Records
	first := slices.IndexFunc(probes, func(r trial.Record) bool { return r.Status != trial.Cancelled })
	if first < 0 {
		return nil, fmt.Errorf("%w: no trial ended within it, and a tuning takes %d or more", ErrBudget, fewestTrials)
	}
	s.field, s.probed = newField(p.Goal, steps), &probes[first]
	s.heaps = p.Space.heaps(s.probed, p.Goal)
	if len(steps) == s.phases[Probe] {
		if round, err := s.afterProbe(); round != nil || err != nil {
			return round, err
		}
	}
	if round := s.race(); round != nil {
		return round, nil
	}
	if round := s.simplify(); round != nil {
		return round, nil
	}
	return s.prove(), nil
}

func (p Plan) probe(c config, spent time.Duration) *Round {
	// Two, since the first may fill caches.
	left := max(p.Budget-spent, time.Second)
	return p.round(Probe, []config{c}, 2, 2*left, left)
}

func (p Plan) round(phase Phase, configs []config, repeats int, timeout, limit time.Duration) *Round {
	round := &Round{Phase: phase, Repeats: repeats, Timeout: timeout.Round(time.Millisecond), Limit: limit}
	for _, c := range configs {
		round.Cells = append(round.Cells, c.cell(p.Space.Base))
	}
	return round
}

// search is a plan with what its steps have shown.
type search struct {
	Plan
	*field
	steps  []Step
	phases map[Phase]int
	spent  time.Duration
	// probed is a trial of the baseline.
	probed *trial.Record
	heaps  Range
}

// afterProbe returns nothing if the race can start.
func (s *search) afterProbe() (*Round, error) {
	base := s.baseline
	switch status := base.cell.Status; {
	case status == trial.OutOfMemory && base.heap < s.Space.largestHeap():
		roomier := base.config
		roomier.heap = min(2*base.heap, s.Space.largestHeap())
		return s.probe(roomier, s.spent), nil
	case status == trial.OutOfMemory && len(s.Space.Collectors) > 1:
		return nil, nil // another collector may fit
	case status != trial.OK:
		reason := strings.TrimPrefix(base.cell.Error, string(status)+": ")
		return nil, fmt.Errorf("the baseline, %s, does not run: %s: %s", base.cell.Without(trial.HardwareAxis), status, reason)
	}
	for _, m := range s.Goal.options.Metrics() {
		if strings.HasPrefix(m.Name, "overhead_") {
			return nil, fmt.Errorf("%w: %s is relative to the other cells of a sweep; use %s", ErrGoal, m.Name, strings.TrimPrefix(m.Name, "overhead_"))
		}
		// Another collector may have a counter that this one lacks.
		if !m.In([]*analysis.Cell{base.cell}) && !strings.HasPrefix(m.Name, "counters.") {
			return nil, fmt.Errorf("%w: the trials of %s do not measure %s", ErrGoal, base.cell.Workload, m.Name)
		}
	}
	each := time.Duration(slices.Min(base.durations))
	if need := s.spent + fewestTrials*s.cost(each); need > s.Budget {
		return nil, fmt.Errorf("%w: a trial takes %s, so it needs at least %s, and about %s to search well",
			ErrBudget, analysis.Nanoseconds.Format(float64(each)), roundUp(need*5/4), roundUp(enoughTrials*s.cost(each)))
	}
	if s.idle() && (len(s.Goal.options.Require) == 0 || s.Goal.pick(base.cell).Best != nil) {
		return s.prove(), nil
	}
	return nil, nil
}

// idle reports whether the baseline gives a collector nothing to do that the goal counts.
func (f *field) idle() bool {
	return !f.goal.wantsRoom() && slices.ContainsFunc(f.baseline.cell.Warnings, func(w analysis.Warning) bool { return w.Code == "never-collected" })
}

// roundUp writes a duration as a person would give it as a budget.
func roundUp(d time.Duration) string {
	if d < 90*time.Second {
		return fmt.Sprintf("%ds", d/time.Second+1)
	}
	return fmt.Sprintf("%dm", d/time.Minute+1)
}

// cost returns the budget that a trial of some duration uses, as the last rounds show.
func (s *search) cost(duration time.Duration) time.Duration {
	const recent, overhead = 3, 1.1
	var took, worked time.Duration
	for _, step := range s.steps[max(s.phases[Probe], len(s.steps)-recent):] {
		took += step.Took
		for _, r := range step.Records {
			worked += r.EndedAt.Sub(r.StartedAt)
		}
	}
	share := overhead / float64(max(s.Workers, 1))
	if worked > 0 {
		share = float64(took) / float64(worked)
	}
	return max(time.Duration(share*float64(duration)), time.Millisecond)
}

// usual returns how long a trial of a cell is likely to take.
func (s *search) usual(c config) time.Duration {
	if known := s.byKey[c.key()]; known != nil && known.trials() > 0 {
		return known.duration()
	}
	if d := s.leader().duration(); d > 0 {
		return d
	}
	return s.Budget / fewestTrials / 2
}

// timeout is when a trial is far enough behind to be stopped.
func (s *search) timeout() time.Duration {
	leader := s.leader()
	if s.Goal.wantsSpeed() && leader.feasible {
		return s.usual(leader.config)*5/2 + time.Second
	}
	return 5*max(s.usual(leader.config), s.usual(s.baseline.config)) + time.Second
}

// beforeProof returns the time until the proof must start. A gain that stands far out of
// the noise needs fewer repeats, which leaves more for the search.
func (s *search) beforeProof() time.Duration {
	const caution, ampleRepeats, standardErrors = 1.25, 16, 5
	leader := s.leader()
	repeat, repeats := s.usual(s.baseline.config)+s.usual(leader.config), 2.0*ampleRepeats
	if s.Goal.constrained() {
		repeat += s.usual(leader.config)
	} else if gain := s.baseline.score - leader.score; gain > 0 {
		ratio := standardErrors * s.scores.noise / gain
		repeats = min(max(2*ratio*ratio, ampleRepeats), mostRepeats)
	}
	cost := float64(s.cost(repeat))
	proof := max(min(time.Duration(repeats*cost), s.share(proofShare)), time.Duration(caution*analysis.MinForInterval*cost))
	return s.share(aim) - proof - s.spent
}

func (s *search) share(share float64) time.Duration { return time.Duration(share * float64(s.Budget)) }

func (s *search) race() *Round {
	each := s.cost(s.usual(s.leader().config))
	size := max(min(max(int(s.share(1-proofShare)/each)/usualRounds, smallestRound), largestRound), min(2*s.Workers, 2*largestRound))
	size = min(size, int((s.beforeProof()-s.share(simplifyShare))/each))
	opening := s.phases[Race] == 0
	if s.phases[Simplify] > 0 || size < smallestRound/2 && !opening {
		return nil
	}
	r := race{
		field: s.field, space: s.Space, heaps: s.heaps, random: rand.New(rand.NewPCG(s.Seed, uint64(len(s.steps)))),
		planned: map[string]float64{}, knobs: map[frame][]knob{},
	}
	if opening {
		r.open(s.probed, size)
		r.draw(r.parents(), size)
	} else {
		r.fill(size)
	}
	if r.exhausted() {
		return nil
	}
	// A small space leaves room to repeat.
	repeats := 1
	if len(s.Goal.settings) == 0 {
		repeats = min(max(size/len(r.chosen), 1), 3)
	}
	return s.round(Race, r.chosen, repeats, s.timeout(), max(s.beforeProof()-s.share(simplifyShare/2), 3*each))
}

func (s *search) simplify() *Round {
	const mostRepeats = 10
	from := s.leader().config
	if s.phases[Simplify] > 0 {
		from = s.finalist()
	}
	cells, rounds := s.ablations(from), simplifyRounds-s.phases[Simplify]
	if len(cells) < 2 || rounds == 0 {
		return nil
	}
	left := min(s.beforeProof(), s.share(simplifyShare))
	fit := int(left/s.cost(s.usual(from))) / len(cells)
	if fit < 1 {
		return nil
	}
	return s.round(Simplify, cells, min(max(fit/rounds, min(fit, 2)), mostRepeats), s.timeout(), s.beforeProof()+s.share(overrun-aim)/2)
}

func (s *search) prove() *Round {
	cells := []config{s.baseline.config}
	add := func(c config) {
		if !slices.ContainsFunc(cells, func(o config) bool { return o.key() == c.key() }) {
			cells = append(cells, c)
		}
	}
	if finalist := s.finalist(); !s.leader().out {
		if add(finalist); s.Goal.constrained() {
			add(s.fallback(finalist, s.heaps))
		}
	}
	var repeat, longest time.Duration
	for _, c := range cells {
		repeat, longest = repeat+s.usual(c), max(longest, s.usual(c))
	}
	most := mostRepeats
	if len(cells) == 1 {
		most = 10
	}
	repeats := min(max(int((s.share(aim)-s.spent)/s.cost(repeat)), analysis.MinForInterval), most)
	return s.round(Prove, cells, repeats, 10*longest+10*time.Second, s.share(overrun)-s.spent)
}
