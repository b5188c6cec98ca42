#!/bin/sh
# Makes the test clip with FFmpeg. A red square moves 12 pixels a frame, a green rectangle stands still, and nothing is blue.
set -eu
cd "$(dirname "$0")"
ffmpeg -nostdin -v error -y -f lavfi -i color=0x606060:s=1280x720:r=25:d=2 -f lavfi -i color=red:s=160x160:r=25 \
	-filter_complex 'overlay=x=100+round(300*t):y=120:shortest=1,drawbox=800:440:300:200:lime:fill' \
	-c:v libx264 -crf 20 -bf 0 -g 25 -pix_fmt yuv420p -colorspace smpte170m -threads 1 -fflags +bitexact shapes.mp4
