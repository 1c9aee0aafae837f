// A server whose handlers wait for 60, 30 and 10 ms. Prints its port.
package main

import (
	"fmt"
	"net"
	"net/http"
	"time"
)

func sixty(http.ResponseWriter, *http.Request) {
	time.Sleep(60 * time.Millisecond)
}

func thirty(http.ResponseWriter, *http.Request) {
	<-time.After(30 * time.Millisecond)
}

func ten(_ http.ResponseWriter, request *http.Request) {
	select {
	case <-time.After(10 * time.Millisecond):
	case <-request.Context().Done():
	}
}

func main() {
	http.HandleFunc("/sixty", sixty)
	http.HandleFunc("/thirty", thirty)
	http.HandleFunc("/ten", ten)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		panic(err)
	}
	fmt.Println(listener.Addr().(*net.TCPAddr).Port)
	panic(http.Serve(listener, nil))
}
