// Command which prints the path of a program that the project uses, and installs it if need be.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/fabricjobs/otelcol-cloudvision/test/lab/tool"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: which PROGRAM")
	}
	path, err := tool.Find(context.Background(), os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(path)
}
