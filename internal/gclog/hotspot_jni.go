package gclog

import "bytes"

// jniStall names a wait for JNI critical sections. Serial, Parallel and, before
// JDK 22, G1 cannot collect while a thread is in one, so whoever needs memory
// waits for it. Only -Xlog:gc+jni=debug shows that.
const jniStall = "JNI Critical Stall"

// maxJNIWaiters bounds the threads that wait at once, against a file that is not what it seems.
const maxJNIWaiters = 1 << 16

// jniWaits follows the waits for JNI critical sections.
type jniWaits struct {
	// since holds the time at which each waiting thread stalled.
	since []int64
	// logged says that the log has their lines, and hinted that a collection's
	// cause showed one.
	logged, hinted bool
}

// jniLine parses a line of gc+jni.
func (h *HotSpot) jniLine(message []byte) bool {
	switch {
	case hasPrefix(message, "Allocation failed. Thread stalled by JNI critical section."):
		if len(h.jni.since) < maxJNIWaiters {
			h.jni.since = append(h.jni.since, h.now())
		}
	case hasPrefix(message, "Performing GC after exiting critical section."):
		// The rest of the wait is the pause that follows.
		h.endJNIWaits(h.now())
	case hasPrefix(message, "Thread blocked to "):
		// From JDK 25 a thread logs its own wait, in whole milliseconds.
		ns, _ := duration(after(message, "Resumed after "), millisecond, "ms")
		end := h.now()
		if hasPrefix(message, "Thread blocked to enter") && h.held.End > end-ns {
			// It was kept out until the pause was over.
			ns, end = ns-h.held.Duration, h.held.End-h.held.Duration
		}
		if ns >= millisecond {
			h.emit(Event{Kind: Stall, Name: jniStall, End: end, Duration: ns})
		}
	default:
		return false
	}
	h.jni.logged = true
	return true
}

func (h *HotSpot) endJNIWaits(end int64) {
	for _, start := range h.jni.since {
		if end > start {
			h.emit(Event{Kind: Stall, Name: jniStall, End: end, Duration: end - start})
		}
	}
	h.jni.since = h.jni.since[:0]
}

// noteJNICause looks at the text of a pause for a collection that had to wait.
func (h *HotSpot) noteJNICause(text []byte) {
	h.jni.hinted = h.jni.hinted || bytes.Contains(text, []byte("(GCLocker "))
}

// jniStallsKnown reports whether the log has the waits, or shows that there were none.
func (h *HotSpot) jniStallsKnown() bool {
	// From JDK 25 no cause tells of them.
	silent := h.facts.Collector != "jvm/g1" && h.facts.Version >= "25"
	return (h.jni.logged && h.facts.Timed) || (!h.jni.hinted && !silent)
}
