// Spends its time in a leaf function, to which Go gives no frame, and in the vdso.
package main

import "time"

var sink int

//go:noinline
func leaf(n int) int {
	sum := 0
	for i := 0; i < n; i++ {
		sum += i * i
	}
	return sum
}

//go:noinline
func work() {
	sink += leaf(1000000)
	for i := 0; i < 3000; i++ {
		time.Now()
	}
}

func main() {
	for i := 0; i < 300; i++ {
		work()
	}
}
