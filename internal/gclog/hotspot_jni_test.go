package gclog

import "testing"

func TestWaitsForJNICriticalSectionsAreStalls(t *testing.T) {
	const pause = "[2.054s][info][gc] GC(0) Pause Young (Normal) (GCLocker Initiated GC) 54M->41M(256M) 0.814ms\n"
	for name, c := range map[string]struct {
		log          string
		count, total int64
	}{
		"JDK 17": {`[0.004s][info][gc] Using G1
[1.514s][debug][gc,jni] Setting _needs_gc. Thread "VM Thread" 1 locked.
[1.515s][debug][gc,jni] Allocation failed. Thread stalled by JNI critical section. Thread "main" 1 locked.
[2.000s][debug][gc,jni] Allocation failed. Thread stalled by JNI critical section. Thread "other" 1 locked.
[2.053s][debug][gc,jni] Performing GC after exiting critical section. Thread "Thread-0" 0 locked.
` + pause + `[2.100s][debug][gc,jni] Allocation failed. Thread stalled by JNI critical section. Thread "main" 1 locked.
[2.110s][info][gc,heap,exit] Heap
`, 3, (538 + 53 + 10) * millisecond},
		"JDK 25": {`[0.004s][info][gc] Using Serial
[4.146s][debug][gc,jni] Thread blocked to start GC. Resumed after 0ms. Thread "Thread-0".
[4.721s][debug][gc,jni] Thread blocked to start GC. Resumed after 562ms. Thread "main".
[4.732s][info][gc] GC(0) Pause Young (Allocation Failure) 107M->39M(247M) 10.224ms
[4.732s][debug][gc,jni] Thread blocked to enter critical region. Resumed after 10ms. Thread "Thread-0".
[4.900s][info][gc] GC(1) Pause Young (Allocation Failure) 107M->39M(247M) 10.000ms
[4.900s][debug][gc,jni] Thread blocked to enter critical region. Resumed after 40ms. Thread "Thread-0".
`, 2, (562 + 30) * millisecond},
	} {
		if r := importText(t, c.log); r.Stalls == nil || r.Stalls.Count != c.count || *r.Stalls.TotalNS != c.total {
			t.Errorf("%s: stalls %+v, want %d of %d ns", name, r.Stalls, c.count, c.total)
		}
	}
	if r := importText(t, "[0.004s][info][gc] Using G1\n"+pause); r.Stalls != nil || warning(r, "no-stalls") == "" {
		t.Errorf("a log that shows such waits and not their lengths: stalls %+v, warnings %v", r.Stalls, r.Warnings)
	}
}

func TestGoLiveHeapLeavesOutWhatWasAllocatedDuringMarking(t *testing.T) {
	r := importText(t, "gc 1 @0.157s 25%: 0.04+87+0.007 ms clock, 0.08+0.13/43/44+0.015 ms cpu, 50->543->533 MB, 58 MB goal, 2 P\n")
	if live := r.Counters["go.max_live_bytes"]; live != 40*mib {
		t.Errorf("%d MiB live, want 40", live/mib)
	}
}
