// Labels its goroutines with runtime/pprof.
package main

import (
	"context"
	"runtime/pprof"
	"syscall"
	"time"
)

var sink int

//go:noinline
func forAnn() {
	for i := 0; i < 3000000; i++ {
		sink += i
	}
}

//go:noinline
func forBob() {
	for i := 0; i < 3000000; i++ {
		sink += i
	}
}

func main() {
	base := context.Background()
	go pprof.Do(base, pprof.Labels("tenant", "cy"), func(context.Context) { time.Sleep(time.Hour) })
	// More than one bucket of a map holds.
	many := pprof.Labels("a", "1", "b", "1", "c", "1", "d", "1", "e", "1", "f", "1", "g", "1",
		"tenant", "bob", "h", "1", "i", "1")
	for usage := (syscall.Rusage{}); usage.Utime.Nano() < 6e8; syscall.Getrusage(0, &usage) {
		pprof.Do(base, pprof.Labels("tenant", "ann"), func(context.Context) { forAnn() })
		pprof.Do(base, many, func(context.Context) { forBob() })
	}
}
