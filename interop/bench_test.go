package interop_test

import (
	"errors"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/vkcuda/vkcuda/cu"
	. "github.com/vkcuda/vkcuda/internal/testkit/gputest"
	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/vk"
)

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// BenchmarkCompression has a kernel copy 512 MiB between two buffers that CUDA allocated, with and
// without compression in turn. The figures are medians over the iterations.
func BenchmarkCompression(b *testing.B) {
	Need(b)
	const size, copies = 512 << 20, 20
	for name, data := range map[string][]byte{"constant": filler(size), "random": noise(1, size)} {
		b.Run(name, func(b *testing.B) {
			r := rigOn(b, Must(interop.Open(interop.Options{}))(b))
			kernel := Must(r.LoadKernel(PTX, "copy_words"))(b)
			start := Must(r.CUDA().NewEvent())(b)
			end := Must(r.CUDA().NewEvent())(b)
			var handovers []*interop.Handover
			for _, compression := range []cu.Compression{cu.CompressionNone, cu.CompressionGeneric} {
				desc := interop.BufferDesc{Size: size, Allocator: interop.CUDA, Compression: compression}
				from := Must(r.NewBuffer(r.ctx, desc))(b)
				to := Must(r.NewBuffer(r.ctx, desc))(b)
				OK(b, to.Write(r.ctx, 0, data))
				if to.Compression() != compression {
					b.Fatal("the compression was not granted")
				}
				handovers = append(handovers, r.handover(from, to))
			}
			var rates [2][]float64
			for b.Loop() {
				for i, h := range handovers {
					OK(b, r.onCUDA(h, func(turn interop.CUDATurn) error {
						// The copy back comes first, so that a kernel has written what is timed.
						grid := cu.Grid1D(size / 16)
						words := int32(size / 16)
						err := errors.Join(turn.Launch(kernel, grid, turn.Buffer(0), turn.Buffer(1), words),
							turn.Do(func(s *cu.Stream) error {
								return errors.Join(s.Fill(turn.Buffer(1).Ptr(), 0, size), s.Record(start))
							}))
						for range copies {
							err = errors.Join(err, turn.Launch(kernel, grid, turn.Buffer(1), turn.Buffer(0), words))
						}
						return errors.Join(err, turn.Do(func(s *cu.Stream) error { return s.Record(end) }))
					}))
					OK(b, end.Wait(r.ctx))
					rates[i] = append(rates[i], 2*size*copies/Must(end.Since(start))(b).Seconds()/1e12)
				}
			}
			if !slices.Equal(Must(handovers[1].Buffer(1).Read(r.ctx, 0, size))(b), data) {
				b.Error("Vulkan reads something else than was copied")
			}
			b.ReportMetric(median(rates[0]), "plain-TB/s")
			b.ReportMetric(median(rates[1]), "compressed-TB/s")
			b.ReportMetric(median(rates[1])/median(rates[0]), "gain")
		})
	}
}

// A population is some kind of live resource.
type population struct {
	construct func(r *rig, block *interop.Block, i int) interop.Resource
	// apart gives each resource a hand-over of its own.
	apart bool
}

const side, sideBytes = 256, 4 * 256 * 256

// cost makes count resources on a new device, hands them to each side and closes them. It returns
// the milliseconds for all that, and the MiB of GPU memory and KiB of Go heap that they held.
func (p population) cost(b *testing.B, engine *Engine, memory vk.MemoryHandle, count int) [3]float64 {
	r := rigOn(b, Must(interop.Adopt(interop.Host{Vulkan: engine.Host}))(b))
	defer r.Close()
	block := Must(r.ImportBlock(interop.BlockDesc{Memory: memory, Size: 1000 * sideBytes}))(b)
	held := func() (gpu, heap float64) {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC()
		runtime.ReadMemStats(&stats)
		free, _, err := r.CUDA().MemoryInfo()
		OK(b, err)
		return -float64(free) / (1 << 20), float64(stats.HeapAlloc) / (1 << 10)
	}
	gpuBefore, heapBefore := held()
	start := time.Now()
	var made []interop.Resource
	for i := range count {
		made = append(made, p.construct(r, block, i))
	}
	groupSize := count
	if p.apart {
		groupSize = 1
	}
	for group := range slices.Chunk(made, groupSize) {
		h := r.handover(group...)
		OK(b, r.onCUDA(h, func(interop.CUDATurn) error { return nil }))
		r.onVulkan(h, func(vk.CommandBufferHandle) {})
	}
	elapsed := time.Since(start)
	gpu, heap := held()
	start = time.Now()
	for _, resource := range made {
		OK(b, resource.Close())
	}
	return [3]float64{(elapsed + time.Since(start)).Seconds() * 1000, gpu - gpuBefore, heap - heapBefore}
}

// BenchmarkLiveResources compares 1,000 live resources of 256 KiB with 100. The figures are medians
// over the iterations.
func BenchmarkLiveResources(b *testing.B) {
	Need(b)
	buffer := func(r *rig, _ *interop.Block, _ int) interop.Resource { return r.buffer(sideBytes) }
	for name, p := range map[string]population{
		"buffers": {construct: buffer}, "hand-overs": {buffer, true},
		"images": {
			construct: func(r *rig, _ *interop.Block, _ int) interop.Resource { return r.image(rgba(side, side)) },
		},
		"images-in-a-block": {construct: func(r *rig, block *interop.Block, i int) interop.Resource {
			src := interop.ImageSource{Memory: block.At(i * sideBytes)}
			return Must(r.ImportImage(r.ctx, rgba(side, side), src))(r.t)
		}},
	} {
		b.Run(name, func(b *testing.B) {
			engine := NewEngine(b)
			memory := engine.Allocate(b, 1000*sideBytes)
			var costs [2][3][]float64
			for b.Loop() {
				for n, count := range []int{100, 1000} {
					for kind, value := range p.cost(b, engine, memory, count) {
						costs[n][kind] = append(costs[n][kind], value)
					}
				}
			}
			for kind, unit := range []string{"ms", "GPU-MiB", "heap-KiB"} {
				few, many := median(costs[0][kind]), median(costs[1][kind])
				b.ReportMetric(few, unit+"/100")
				b.ReportMetric(many, unit+"/1000")
				b.ReportMetric(many/few, unit+"-ratio")
			}
		})
	}
}
