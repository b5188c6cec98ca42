package sps

import (
	"os"
	"testing"

	"github.com/vkcuda/vkcuda/internal/testkit/testvideo"
)

func FuzzFind(f *testing.F) {
	hevc, err := os.ReadFile("../../testdata/joined.hevc")
	if err != nil {
		f.Fatal(err)
	}
	avc := testvideo.Shot{Width: 50, Height: 18}.Packet()
	if set, _ := Find(false, avc); set == nil || set.Width() != 50 {
		f.Errorf("H.264 gave %+v", set)
	}
	if _, set := Find(true, hevc); set == nil || set.Height() != 530 {
		f.Errorf("HEVC gave %+v", set)
	}
	f.Add(false, avc[:100])
	f.Add(true, hevc[:200])
	f.Fuzz(func(t *testing.T, isHEVC bool, packet []byte) {
		if avc, hevc := Find(isHEVC, packet); isHEVC && avc != nil || !isHEVC && hevc != nil {
			t.Error("the set is of the other codec")
		}
	})
}
