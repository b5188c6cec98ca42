#!/bin/sh
# Makes the test clips with FFmpeg: ten pictures at 25 a second in each codec, remuxed into every container.
set -eu
cd "$(dirname "$0")"
ff() { ffmpeg -nostdin -v error -y "$@"; }
encode() { ff -f lavfi -i testsrc2=s=64x64:r=25:d=0.4 -pix_fmt yuv420p -threads 1 -g 5 -fflags +bitexact "$@"; }
remux() { from=$1; shift; ff -i "$from" -c copy -fflags +bitexact "$@"; }
silence='-f lavfi -t 0.4 -i anullsrc=r=8000:cl=mono'
audio_first() { from=$1; shift; ff $silence -i "$from" -map 0 -map 1 -c:v copy -c:a aac -fflags +bitexact "$@"; }

# A fixed pattern of B pictures lets the tests state the times.
encode -c:v libx264 -crf 42 -x264-params slices=2:bframes=3:b-adapt=0:b-pyramid=none:scenecut=0 \
	-bsf:v filter_units=remove_types=6 h264.mp4
encode -c:v libx265 -crf 42 -tag:v hvc1 \
	-x265-params log-level=none:info=0:ctu=16:slices=2:bframes=3:b-adapt=0:b-pyramid=0:scenecut=0:open-gop=0 hevc.mp4
encode -c:v libvpx-vp9 -crf 60 -b:v 0 vp9.mp4
encode -c:v libaom-av1 -crf 60 -cpu-used 8 av1.mp4

for c in h264 hevc vp9 av1; do
	remux $c.mp4 -movflags faststart $c-faststart.mp4
	remux $c.mp4 -movflags frag_keyframe+empty_moov+default_base_moof $c-fragments.mp4
done
for c in h264 hevc; do
	remux $c.mp4 -f $c $c.annexb
	remux $c.mp4 $c.ts
	remux $c.mp4 $c.mkv
done
for c in vp9 av1; do
	remux $c.mp4 $c.ivf
	remux $c.mp4 $c.webm
done
remux h264.ts -tag:v avc3 -movflags faststart h264-avc3.mp4
remux hevc.ts -tag:v hev1 -movflags faststart hevc-hev1.mp4
remux h264.mp4 -movflags frag_keyframe h264-index-and-fragments.mp4
remux h264.mp4 -movflags faststart+negative_cts_offsets h264-negative-offsets.mp4
remux h264.mp4 -movflags faststart -output_ts_offset 2 h264-delayed.mp4
remux h264.mp4 -output_ts_offset 95442.1 h264-wrap.ts
remux h264.mp4 h264.m2ts
remux vp9.mp4 -live 1 -cluster_time_limit 100 vp9-live.webm
audio_first h264.mp4 -movflags faststart h264-audio.mp4
audio_first h264.mp4 -movflags frag_keyframe+delay_moov+omit_tfhd_offset h264-audio-fragments.mp4
audio_first h264.mp4 h264-audio.ts
audio_first h264.mp4 h264-audio.mkv

for ext in mp4 ts mkv; do
	ff $silence -c:a aac -fflags +bitexact audio.$ext
	encode -frames:v 1 -c:v mpeg4 -q:v 31 mpeg4.$ext
done
encode -frames:v 1 -c:v libvpx vp8.ivf
