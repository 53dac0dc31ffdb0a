// goroutines work: 100 goroutines call handle, whose stack grows while it runs. Five calls are
// made slow. For each slow call it prints the ID, and the nanoseconds inside and outside the call.
// goroutines move: calls migrate, which computes for 600 ms on one thread and ends on another.
// goroutines COUNT PAUSE_US: calls hit, and prints the nanoseconds that each call took.
package main

import (
	"fmt"
	"os"
	"runtime"
	"strconv"
	"sync"
	"syscall"
	"time"
)

var sink int

//go:noinline
func descend(depth int) int {
	var pad [24]int
	pad[depth%24] = depth
	if depth == 0 {
		runtime.Gosched()
		return 0
	}
	return descend(depth-1) + pad[depth%24]
}

//go:noinline
func begin(id int) {
	runtime.Gosched()
}

//go:noinline
func finish(id int) {
	runtime.Gosched()
}

// Its frame is larger than a new goroutine's stack, so the first call grows it in the prologue.
//
//go:noinline
func handle(id int, text string, pause time.Duration) time.Duration {
	var pad [2048]int
	start := time.Now()
	pad[id] = descend(400)
	if pad[id] != 400*401/2 || len(text) == 0 {
		panic("wrong sum")
	}
	if pause < 0 {
		panic("on purpose")
	}
	time.Sleep(pause)
	return time.Since(start)
}

// The call that panics never returns, and must not be mistaken for the start of the next one.
func try(id int, pause time.Duration) {
	defer func() {
		if cause := recover(); cause != nil && cause != "on purpose" {
			panic(cause)
		}
	}()
	text := fmt.Sprintf("order %d, and more", id)
	start := time.Now()
	begin(id)
	inside := handle(id, text[:len(text)-len(", and more")], pause)
	finish(id)
	if outside := time.Since(start); outside > 590*time.Millisecond {
		fmt.Println(id, inside.Nanoseconds(), outside.Nanoseconds())
	}
}

func work(id int, group *sync.WaitGroup) {
	defer group.Done()
	try(id, 0)
	try(id, -1)
	descend(1000) // This overwrites what the panic has left on the stack.
	time.Sleep(700 * time.Millisecond)
	try(id, time.Millisecond)
	if id%20 == 0 {
		try(id, time.Duration(600+id)*time.Millisecond)
	}
}

// It has a jump table since Go 1.19.
//
//go:noinline
func hit(n int) int {
	switch n & 15 {
	case 1:
		n += 3
	case 2:
		n *= 5
	case 3:
		n ^= 7
	case 4:
		n -= 11
	case 5:
		n <<= 2
	case 6:
		n >>= 1
	case 7:
		n |= 64
	case 8:
		n = len(strconv.Itoa(n & 7))
	}
	return n
}

//go:noinline
func compute(duration time.Duration) {
	for start := time.Now(); time.Since(start) < duration; {
		for i := 0; i < 100000; i++ {
			sink += i
		}
	}
}

// The new goroutines take over and block whichever thread they get, until this one has moved.
//
//go:noinline
func migrate() {
	first := syscall.Gettid()
	compute(600 * time.Millisecond)
	for syscall.Gettid() == first {
		locked := make(chan bool)
		go func() {
			runtime.LockOSThread()
			locked <- true
			select {}
		}()
		<-locked
	}
}

func main() {
	if os.Args[1] == "move" {
		done := make(chan bool)
		go func() {
			migrate()
			done <- true
		}()
		<-done
		return
	}
	if os.Args[1] != "work" {
		count, _ := strconv.Atoi(os.Args[1])
		pause, _ := strconv.Atoi(os.Args[2])
		start := time.Now()
		for i := 0; i < count; i++ {
			time.Sleep(time.Duration(pause) * time.Microsecond)
			hit(i)
		}
		fmt.Println(time.Since(start).Nanoseconds() / int64(count))
		return
	}
	var group sync.WaitGroup
	for id := 0; id < 100; id++ {
		group.Add(1)
		go work(id, &group)
	}
	group.Wait()
}
