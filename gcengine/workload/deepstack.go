package workload

import (
	"cmp"
	"sync"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/gcengine/internal/option"
)

const (
	// frameCells is how many objects a frame holds.
	frameCells = 3
	// callGarbage is how many cells a call drops, on the way down and again up.
	callGarbage = 6
)

func deepStack() Workload {
	return Workload{
		Name:    "deep-stack",
		Summary: "Deep recursion, with objects that only frames hold, beside threads that sleep at depth",
		Params: []gcengine.Option{
			{Name: "depth", Kind: option.Int, Default: "10000", Min: 1, Max: 1e6, Help: "Frames at the bottom of a recursion"},
			{Name: "calls", Kind: option.Int, Default: "3000000", Min: 1, Max: 1e12, Help: "Calls of each thread, rounded up to whole recursions"},
			{Name: "sleepers", Kind: option.Int, Default: "7", Max: 256, Help: "Further threads, for each working one, that block at full depth"},
		},
		DefaultHeap: engineHeap,
		Run:         runDeepStack,
		Checksum: perThread(func(params Params) (uint64, bool) {
			depth := params.Int("depth")
			one := frameCells*sumTo(depth) + 2*uint64(depth)*sumTo(callGarbage)
			return one * uint64(recursions(params)+params.Int("sleepers")), true
		}),
	}
}

func recursions(params Params) int { return (params.Int("calls")-1)/params.Int("depth") + 1 }

func runDeepStack(r *Round) error {
	var cell gcengine.Type
	if err := r.Heap.Run(func(m *gcengine.Mutator) error { cell = defineCell(m, "stack.Cell"); return nil }); err != nil {
		return err
	}
	depth, sleepers := r.Params.Int("depth"), r.Params.Int("sleepers")*r.Params.Int(threadsParam)
	sums, errs, wake := make([]uint64, sleepers), make([]error, sleepers), make(chan struct{})
	var asleep, ended sync.WaitGroup
	asleep.Add(sleepers)
	for i := range sleepers {
		ended.Go(func() {
			arrive := sync.OnceFunc(asleep.Done)
			defer arrive()
			errs[i] = r.Heap.Run(func(m *gcengine.Mutator) error {
				sums[i] = recurse(m, cell, depth, func() { m.Block(gcengine.Nil, func() { arrive(); <-wake }) })
				return nil
			})
		})
	}
	asleep.Wait()
	err := r.Parallel(func(t *Thread) error {
		for range recursions(r.Params) {
			t.Checksum += recurse(t.Mutator, cell, depth, t.Mutator.Poll)
			t.Operations += int64(depth)
		}
		return nil
	})
	close(wake)
	ended.Wait()
	return cmp.Or(err, cmp.Or(errs...), r.Serial(func(t *Thread) error {
		for _, sum := range sums {
			t.Checksum += sum
		}
		return nil
	}))
}

func recurse(m *gcengine.Mutator, cell gcengine.Type, depth int, atBottom func()) uint64 {
	if depth == 0 {
		atBottom()
		return 0
	}
	f := m.Enter(frameCells)
	for i := range frameCells {
		f.Set(i, newList(m, cell, uint64(depth-1), 1))
	}
	sum := sumList(m, newList(m, cell, 0, callGarbage))
	sum += recurse(m, cell, depth-1, atBottom)
	sum += sumList(m, newList(m, cell, 0, callGarbage))
	for i := range frameCells {
		sum += sumList(m, f.Get(i))
	}
	m.Leave(f)
	return sum
}
