package demux

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/vkcuda/vkcuda/video"
)

func TestLacedBlockWithStrippedHeader(t *testing.T) {
	el := func(id string, parts ...string) string {
		body := strings.Join(parts, "")
		return id + string([]byte{0x80 | byte(len(body))}) + body
	}
	stripping := el("\x6d\x80", el("\x62\x40", el("\x50\x34", el("\x42\x54", "\x03"), el("\x42\x55", "<"))))
	track := el("\xae",
		el("\xd7", "\x01"), el("\x83", "\x01"), el("\x86", "V_VP9"), el("\x23\xe3\x83", "\x07"), stripping)
	cluster := el("\x1f\x43\xb6\x75", el("\xe7", "\x05"), el("\xa0", el("\xa1", "\x81\xff\xff\x02\x01\x01abc")))
	file := el("\x1a\x45\xdf\xa3") + el("\x18\x53\x80\x67", el("\x16\x54\xae\x6b", track), cluster)
	got := mustRead(t, strings.NewReader(file))
	want := []video.Packet{
		{Data: []byte("<a"), Time: 4 * time.Millisecond},
		{Data: []byte("<bc"), Time: 4*time.Millisecond + 7},
	}
	if !slices.EqualFunc(got, want, samePacket) {
		t.Errorf("got %v, want %v", got, want)
	}
}
