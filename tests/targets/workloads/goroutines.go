// Goroutines that encode, compress and sort, with plenty of garbage and growing stacks.
package main

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"sort"
	"sync"
	"time"
)

type item struct {
	ID   int
	Name string
}

func depth(n int) int {
	if n == 0 {
		return 0
	}
	return depth(n-1) + 1
}

func work() {
	items := make([]item, 2000)
	for i := range items {
		items[i] = item{i, fmt.Sprint("item ", i*7919%10007, time.Now().Unix()%2)}
	}
	text, _ := json.Marshal(items)
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	writer.Write(text)
	writer.Close()
	json.Unmarshal(text, &items)
	sort.Slice(items, func(a, b int) bool { return items[a].Name < items[b].Name })
	depth(2000)
}

func main() {
	for round := 0; round < 30; round++ {
		var group sync.WaitGroup
		for i := 0; i < 4; i++ {
			group.Add(1)
			go func() {
				defer group.Done()
				work()
			}()
		}
		group.Wait()
	}
}
