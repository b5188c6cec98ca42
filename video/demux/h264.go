package demux

import (
	"github.com/vkcuda/vkcuda/video"
	"github.com/vkcuda/vkcuda/video/internal/avc"
)

// h264FieldOrder tells from the first slice of a packet that has its parameter sets.
func h264FieldOrder(packet []byte) video.FieldOrder {
	var pictures avc.Pictures
	for nal := range nalUnits(packet) {
		switch roleOf(video.H264, nal[0]) {
		case roleParameters:
			pictures.Learn(nal)
		case roleSlice, roleKeySlice:
			pictures.Starts(nal[:min(len(nal), sliceHeadBytes)])
			switch picture := pictures.Current(); {
			case !picture.Interlaced:
				return video.Progressive
			case picture.BottomFirst:
				return video.BottomFieldFirst
			}
			return video.TopFieldFirst
		}
	}
	return video.Progressive
}
