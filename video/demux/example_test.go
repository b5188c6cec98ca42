package demux_test

import (
	"bytes"
	"fmt"
	"log"
	"os"

	"github.com/vkcuda/vkcuda/video/demux"
)

func ExampleReader() {
	file, _ := os.ReadFile("testdata/vp9.webm")
	packets, err := demux.NewReader(bytes.NewReader(file))
	if err != nil {
		log.Fatal(err)
	}
	for range 2 {
		packet, err := packets.Next()
		fmt.Println(packets.Codec(), packet.Time, err)
	}
	// Output:
	// VP9 0s <nil>
	// VP9 40ms <nil>
}
