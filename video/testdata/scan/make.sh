#!/bin/sh
# Makes the clips that are hard to split, each of 60 frames. It needs FFmpeg and Python.
set -eu
cd "$(dirname "$0")"
encode() {
	size=$1
	shift
	ffmpeg -nostdin -v error -y -f lavfi -i "testsrc2=s=$size:r=25:d=2.4" -pix_fmt yuv420p -threads 1 -fflags +bitexact "$@"
}
x264=keyint=12:scenecut=0:b-adapt=0:open-gop=1
x265=log-level=none:info=0:keyint=12:min-keyint=12:scenecut=0:b-adapt=0:bframes=4

# Some of the pictures that lead these keyframes are references.
encode 64x64 -c:v libx264 -crf 42 -x264-params $x264:bframes=4:b-pyramid=normal pyramid.h264
encode 64x64 -c:v libx264 -crf 42 -x264-params $x264:bframes=7:b-pyramid=strict:ref=4 pyramid.mkv
encode 64x64 -c:v libx264 -crf 42 -x264-params $x264:bframes=4:interlaced=1 interlaced.mkv
# The parameter sets come only once.
encode 144x144 -c:v libx265 -crf 48 -x265-params $x265 -flags +global_header -bsf:v dump_extra=freq=k -f hevc rasl.hevc
python3 - <<'END'
units = open("rasl.hevc", "rb").read().split(b"\0\0\1")
seen = set()
kept = [u for u in units[1:] if not 32 <= u[0] >> 1 <= 34 or not (u[0] in seen or seen.add(u[0]))]
open("rasl.hevc", "wb").write(b"".join(b"\0\0\1" + u for u in kept))
END
encode 144x144 -c:v libx265 -crf 48 -x265-params $x265:open-gop=0:radl=2 radl.mp4
encode 64x64 -c:v mpeg2video -q:v 25 -g 12 -bf 2 -flags +cgop -sc_threshold 1000000000 closed-mpeg2.mkv
# These have frames that are decoded and not shown, which takes two passes.
for pass in 1 2; do
	hidden="-pass $pass -g 20 -auto-alt-ref 1 -lag-in-frames 16 -arnr-maxframes 5"
	# shellcheck disable=SC2086
	{
		encode 64x64 -c:v libvpx -b:v 15k $hidden -passlogfile vp8 hidden-vp8.ivf
		encode 128x128 -c:v libvpx-vp9 -b:v 15k $hidden -passlogfile vp9 hidden-vp9.ivf
	}
done
rm vp8-0.log vp9-0.log
