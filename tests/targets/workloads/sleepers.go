// Prints how long some work takes while 10,000 goroutines sleep and wake.
package main

import (
	"fmt"
	"time"
)

var sum uint64

func main() {
	for number := 0; number < 10000; number++ {
		go func(pause time.Duration) {
			for {
				time.Sleep(pause)
			}
		}(2*time.Second + time.Duration(number)*100*time.Microsecond)
	}
	began := time.Now()
	for step := uint64(0); step < 1000000000; step++ {
		sum = sum*31 + step
	}
	fmt.Println(time.Since(began).Seconds())
}
