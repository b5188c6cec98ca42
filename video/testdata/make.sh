#!/bin/sh
# Makes the test clips, and expected.tsv with the MD5 of FFmpeg's frames, each at its own size.
# It needs Go, FFmpeg and vpxenc.
set -eu
cd "$(dirname "$0")"
ff() { ffmpeg -nostdin -v error -y "$@"; }
encode() {
	size=$1
	shift
	ff -f lavfi -i "testsrc=s=$size:r=25:d=0.4" -pix_fmt yuv420p -threads 1 -g 5 -fflags +bitexact "$@"
}
hevc='-c:v libx265 -crf 40 -x265-params log-level=none:info=0:open-gop=0:scenecut=0'
vp9='-c:v libvpx-vp9 -crf 55 -b:v 0'

# shellcheck disable=SC2086
{
	encode 176x144 $hevc:chromaloc=2 -pix_fmt yuv420p10le -colorspace bt2020nc -color_range pc -tag:v hvc1 hevc10.mp4
	encode 176x144 $vp9 -pix_fmt yuv420p10le -colorspace bt709 vp9-10.webm
	encode 321x241 $vp9 vp9-odd.ivf
	for size in 160x530 160x532 176x144; do encode $size $hevc -f hevc -; done >joined.hevc
	encode 176x144 $vp9 -f ivf - >joined.ivf
	encode 256x130 $vp9 -f ivf - | tail -c +33 >>joined.ivf
}
ff -i hevc10.mp4 -c copy -fflags +bitexact hevc10.ts
ff -i hevc10.mp4 -c copy -fflags +bitexact hevc10.mkv
ff -i hevc10.ts -c copy -fflags +bitexact -tag:v hev1 hevc10-hev1.mp4
encode 176x144 -c:v libx264 -crf 38 -vf interlace -flags +ildct+ilme interlaced.h264
go run fields.go >interlaced-fields.h264
for refs in 1 8 1; do encode 64x64 -c:v libx264 -crf 45 -g 10 -refs $refs -bsf:v filter_units=remove_types=6 -f h264 -; done >joined.h264
ff -i interlaced.h264 -c copy -bsf:v h264_metadata=crop_left=6:crop_top=4:crop_right=2 cropped.h264
ff -i hevc10.mp4 -c copy -bsf:v hevc_mp4toannexb,hevc_metadata=crop_left=6:crop_top=2 cropped.hevc
encode 64x64 -c:v libx264 -crf 50 -frames:v 1 -pix_fmt yuv444p chroma444.h264
# Starved of bits, this encoder shrinks the picture without a keyframe.
ff -f lavfi -i testsrc2=s=480x272:r=5:d=12 -pix_fmt yuv420p -f yuv4mpegpipe - |
	vpxenc -q --codec=vp9 --rt --cpu-used=8 --end-usage=cbr --target-bitrate=3 --resize-allowed=1 --lag-in-frames=0 --passes=1 --threads=1 --ivf -o vp9-shrinking.ivf -

printf 'file\tmd5\n' >expected.tsv
for clip in hevc10* vp9-* joined.* cropped.* interlaced* ../demux/testdata/h264*; do
	printf '%s\t%s\n' "$clip" "$(ff -v fatal -flags unaligned -i "$clip" -autoscale 0 -fps_mode passthrough -f rawvideo - | md5sum | cut -d' ' -f1)"
done >>expected.tsv
