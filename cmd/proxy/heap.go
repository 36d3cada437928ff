package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// minHeap is how far the heap may always grow before it is collected.
const minHeap = 30 << 20

// collectLessOften tunes the collector, unless the user has. With so little alive,
// Go would collect every few calls.
func collectLessOften() {
	if os.Getenv("GOGC") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	const least, most = 35, 800
	debug.SetGCPercent(min(max(int(100*minHeap/max(live[0].Value.Uint64(), 1))-100, least), most))
	runtime.AddCleanup(new(*int), func(struct{}) { collectLessOften() }, struct{}{}) // again after the next collection
}
