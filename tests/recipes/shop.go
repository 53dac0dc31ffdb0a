// The Go server of docs/recipes.md. A request for /report makes its handler slow.
package main

import (
	"fmt"
	"log"
	"math/rand"
	"net"
	"net/http"
	"sort"
)

func buildReport() int {
	orders := rand.Perm(1000000)
	sort.Ints(orders)
	return len(orders)
}

func handle(response http.ResponseWriter, request *http.Request) {
	if request.URL.Path == "/report" {
		fmt.Fprintln(response, buildReport())
	}
}

func main() {
	listener, err := net.Listen("unix", "shop.sock")
	if err != nil {
		log.Fatal(err)
	}
	log.Fatal(http.Serve(listener, http.HandlerFunc(handle)))
}
