// Command golang runs a portable workload on Go's own collector. gcfarm embeds
// these sources and compiles them with the worker's toolchain, so they use only
// the standard library of Go 1.22. The protocol is described in peer.go.
package main

import (
	"fmt"
	"log"
	"os"
	"runtime"
	"runtime/debug"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

type params map[string]int

// A workload does one copy's work for one round.
type workload func(p params, c *clock) (checksum uint64, operations int)

func main() {
	log.SetFlags(0)
	if len(os.Args) < 3 {
		log.Fatal("usage: WORKLOAD TIMES-FILE [NAME VALUE]...")
	}
	run := map[string]workload{"binary-trees": binaryTrees, "gcbench": gcBench, "ring": ring, "splay": splay}[os.Args[1]]
	if run == nil {
		log.Fatalf("unknown workload %s", os.Args[1])
	}
	p := params{}
	for args := os.Args[3:]; len(args) >= 2; args = args[2:] {
		n, err := strconv.Atoi(args[1])
		check(err)
		p[args[0]] = n
	}
	clocks := make([]*clock, p["threads"])
	epoch := time.Now()
	for i := range clocks {
		clocks[i] = newClock(epoch, p["requests"])
	}
	for range p["rounds"] {
		round(run, p, clocks)
	}
	// Wait for a cycle that is still marking, and then for its trace to be printed.
	debug.SetGCPercent(-1)
	runtime.ReadMemStats(new(runtime.MemStats))

	file, err := os.Create(os.Args[2])
	check(err)
	for _, c := range clocks {
		_, err := file.Write(c.times)
		check(err)
	}
	check(file.Close())
}

func round(run workload, p params, clocks []*clock) {
	runtime.GC()
	time.Sleep(10 * time.Millisecond)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	var checksum, operations atomic.Uint64
	var copies sync.WaitGroup
	announce(`{"gcfarm":"start"}`)
	start := time.Now()
	for _, c := range clocks {
		c.times = c.times[:0]
		copies.Add(1)
		go func() {
			defer copies.Done()
			sum, n := run(p, c)
			checksum.Add(sum)
			operations.Add(uint64(n))
		}()
	}
	copies.Wait()
	wall := time.Since(start)
	runtime.ReadMemStats(&after)
	announce(fmt.Sprintf(`{"gcfarm":"end","checksum":"%d","operations":%d,"allocated_bytes":%d,"wall_ns":%d}`,
		checksum.Load(), operations.Load(), after.TotalAlloc-before.TotalAlloc, wall))
}

func announce(line string) {
	fmt.Println(line)
	_, _ = os.Stdin.Read(make([]byte, 1)) // With no harness there is nothing to wait for.
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
