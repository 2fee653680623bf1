package farm

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/gcfarm/gcfarm/coordinator"
	"github.com/gcfarm/gcfarm/internal/broker"
	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/internal/testing/farmtest"
	"github.com/gcfarm/gcfarm/internal/wire"
	"github.com/gcfarm/gcfarm/store/trial"
	"github.com/gcfarm/gcfarm/worker/agent"
)

const (
	fleetWorkers = 200
	fleetCells   = 1000
	// bareMessages is the length of each of the two runs of the bare queue.
	bareMessages = 25_000
)

var (
	fleetTrials = flag.Int("fleet-trials", 100_000, "trials in the fleet's large sweep")
	pageLoads   = flag.Int("page-loads", 0, "clients that load the large sweep's page, each at its own address, while it runs")
	fullRecords = flag.Bool("full-records", false, "have the fleet answer with a real trial's whole record, not only a wall time")
)

// BenchmarkFleet sets 200 stand-in workers on one large sweep. They speak the real
// protocol over TCP to a "gcfarm serve" process, and answer at once. The same
// connections drain a bare work queue on the same NATS before and after.
func BenchmarkFleet(b *testing.B) {
	f := farmtest.NewFarm(b, "").Start()
	answer := trial.Record{Status: trial.OK, WallNS: new(int64(time.Second))}
	if *fullRecords {
		w := f.Worker("real")
		answer = f.Finish(f.Submit(farmtest.QuickSweep + "repeats: 1"))[0]
		w.Stop()
	}
	conns := make([]*nats.Conn, fleetWorkers)
	for i := range conns {
		conns[i] = farmtest.Must(broker.Client{URL: f.NATS}.Connect(b.Context(), "stand-in", slog.New(slog.DiscardHandler)))(b)
		b.Cleanup(conns[i].Close)
	}
	for b.Loop() {
		bare := drainBareQueue(b, conns)
		stop := startStandIns(b, f, conns, answer)
		result := runLargeSweep(b, f)
		stop()
		bare += drainBareQueue(b, conns)

		bareRate, rate := 2*bareMessages/bare.Seconds(), float64(*fleetTrials)/result.took.Seconds()
		b.ReportMetric(bareRate, "bare/s")
		b.ReportMetric(rate, "results/s")
		b.ReportMetric(rate/bareRate, "of-bare")
		b.ReportMetric(result.peakHeap/(1<<20), "MiB-peak-heap")
		b.ReportMetric(result.smallTook.Seconds()*1000, "ms-small-sweep")
	}
}

// drainBareQueue returns how long the connections take to fetch and acknowledge,
// one at a time, the messages of a queue that was filled beforehand.
func drainBareQueue(b *testing.B, conns []*nats.Conn) time.Duration {
	const name = "BARE"
	ctx, js := b.Context(), farmtest.Must(jetstream.New(conns[0]))(b)
	stream := farmtest.Must(js.CreateStream(ctx, jetstream.StreamConfig{Name: name, Retention: jetstream.WorkQueuePolicy}))(b)
	farmtest.Must(stream.CreateConsumer(ctx, jetstream.ConsumerConfig{Durable: name, MaxAckPending: -1}))(b)
	job := farmtest.Must(wire.Encode(&wire.Job{}))(b)
	for i := range bareMessages {
		farmtest.Must(js.PublishAsync(name, job))(b)
		if i%1000 == 999 {
			<-js.PublishAsyncComplete()
		}
	}
	consumers := make([]jetstream.Consumer, len(conns))
	for i, nc := range conns {
		consumers[i] = farmtest.Must(farmtest.Must(jetstream.New(nc))(b).Consumer(ctx, name, name))(b)
	}
	var drained atomic.Int64
	var fetchers sync.WaitGroup
	start := time.Now()
	for _, consumer := range consumers {
		fetchers.Go(func() {
			for {
				batch, err := consumer.FetchNoWait(1)
				if err != nil {
					return
				}
				if msg := <-batch.Messages(); msg == nil || msg.Ack() != nil {
					return
				}
				drained.Add(1)
			}
		})
	}
	fetchers.Wait()
	took := time.Since(start)
	if drained.Load() != bareMessages {
		b.Fatalf("drained %d of %d messages", drained.Load(), bareMessages)
	}
	farmtest.Check(b, js.DeleteStream(ctx, name))
	return took
}

func startStandIns(b *testing.B, f *farmtest.Farm, conns []*nats.Conn, answer trial.Record) (stop func()) {
	ctx, cancel := context.WithCancel(b.Context())
	var workers sync.WaitGroup
	for i, nc := range conns {
		workers.Go(func() {
			err := agent.Run(ctx, nc, agent.Config{
				Worker: wire.Worker{Name: fmt.Sprint("stand-in-", i), Offer: wire.Offer{Hardware: "stand-in", CPUs: 1}},
				Logger: slog.New(slog.DiscardHandler),
				Execute: func(_ context.Context, a agent.Assignment) trial.Record {
					record, asked := answer, catalog.NewRecord(a.Spec)
					record.Collector, record.Workload, record.Heap, record.HeapBytes = asked.Collector, asked.Workload, asked.Heap, asked.HeapBytes
					return record
				},
			})
			if err != nil {
				b.Error(err)
			}
		})
	}
	farmtest.Eventually(b, "the fleet has joined", func() bool { return len(farmtest.Must(f.Client.Workers(ctx))(b)) == len(conns) })
	return func() {
		cancel()
		workers.Wait()
	}
}

type fleetResult struct {
	// smallTook is the whole life of a 10-trial sweep behind the large one.
	took, smallTook time.Duration
	// peakHeap is the coordinator's, its embedded NATS included.
	peakHeap float64
}

func runLargeSweep(b *testing.B, f *farmtest.Farm) (result fleetResult) {
	heaps := make([]string, fleetCells)
	for i := range heaps {
		heaps[i] = fmt.Sprintf("%dMiB", 64+i)
	}
	const head = "collectors: semispace\nworkloads: splay\n"
	large := f.Submit(fmt.Sprintf(head+"heaps: [%s]\nrepeats: %d", strings.Join(heaps, ","), *fleetTrials/fleetCells))
	ctx, stop := context.WithCancel(b.Context())
	var clients sync.WaitGroup
	var pages atomic.Int64
	for i := range *pageLoads {
		clients.Go(func() {
			for ctx.Err() == nil {
				if _, err := f.Client.Get(ctx, fmt.Sprint("/sweeps/", large, "?client=", i)); err == nil {
					pages.Add(1)
				}
			}
		})
	}
	defer func() {
		stop()
		clients.Wait()
		b.ReportMetric(float64(pages.Load()), "pages")
	}()
	small := ""
	status := f.Status(large)
	for ; status.State == coordinator.Running; status = f.Status(large) {
		if small == "" && status.Finished > status.Total/10 {
			small = f.Submit(head + "repeats: 10")
		}
		result.peakHeap = max(result.peakHeap, heapInUse(b, f))
		time.Sleep(250 * time.Millisecond)
	}
	smallStatus := f.Status(small)
	if status.Statuses[trial.OK] != *fleetTrials || smallStatus.Statuses[trial.OK] != 10 {
		b.Fatalf("the sweeps ended as %+v and %+v", status, smallStatus)
	}
	result.took, result.smallTook = status.EndedAt.Sub(status.CreatedAt), smallStatus.EndedAt.Sub(smallStatus.CreatedAt)
	return result
}

// heapInUse returns the larger of the heap in use and the size at which it is
// next collected, so that no peak falls between two samples.
func heapInUse(b *testing.B, f *farmtest.Farm) (bytes float64) {
	series := regexp.MustCompile(`(?m)^go_memstats_(?:heap_inuse|next_gc)_bytes (\S+)$`)
	for _, match := range series.FindAllStringSubmatch(string(farmtest.Must(f.Client.Get(b.Context(), "/metrics"))(b)), -1) {
		bytes = max(bytes, farmtest.Must(strconv.ParseFloat(match[1], 64))(b))
	}
	return bytes
}
