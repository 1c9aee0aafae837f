package main

import (
	"runtime/debug"
	"syscall"
	"time"
)

func cpuMillis() int64 {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return (usage.Utime.Nano() + usage.Stime.Nano()) / 1e6
}

//go:noinline
func watchClock() {
	for end := cpuMillis() + 300; cpuMillis() < end; {
		for i := 0; i < 5000; i++ {
			time.Now()
		}
	}
}

var results = []int{0}

// The check of the index ends in a call that never returns, just before the code that grows the stack.
//
//go:noinline
func descend(depth int) int {
	if depth == 0 {
		return results[0]
	}
	return descend(depth-1) + 1
}

func grow(done chan int) { done <- descend(1500) }

func main() {
	debug.SetGCPercent(-1)
	watchClock()
	done := make(chan int)
	for end := cpuMillis() + 300; cpuMillis() < end; {
		for i := 0; i < 10; i++ {
			go grow(done)
			<-done
		}
	}
}
