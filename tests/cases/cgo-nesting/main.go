package main

// void c_inner(void);
// void c_outer(void);
// void c_spawn(void);
import "C"

//export goMiddle
func goMiddle() { C.c_inner() }

//export goFromThread
func goFromThread() { C.c_inner() }

//go:noinline
func nested() { C.c_outer() }

func worker(done chan bool) {
	nested()
	done <- true
}

func main() {
	nested()
	done := make(chan bool)
	go worker(done)
	<-done
	C.c_spawn()
}
