package interop

import (
	"fmt"
	"slices"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/internal/base/life"
	"github.com/vkcuda/vkcuda/vk"
)

// A recording is a list of launches for a Vulkan queue, kept as data so that it can be put into any
// command buffer, and into another if that one is abandoned. The zero value is empty. A recording keeps
// its memory when it is reset, so that a frame allocates nothing.
//
// Invariant: whatever a launch in a recording refers to stays alive until the recording is reset, and a
// recording is reset only when its work has been submitted or dropped.
type recording struct {
	launches []recordedLaunch
	// args holds the packed arguments of all launches, one after another.
	args []byte
	// pinned lists the kernels and arguments that the recording keeps alive.
	pinned []*life.Node
	// standalone lists the resources in no hand-over that the launches use. No turn's barriers cover them.
	standalone []Resource
	// barriers is only memory to reuse.
	barriers barriers
}

type recordedLaunch struct {
	// function is a VkCuFunctionNVX.
	function uintptr
	grid     cu.Grid
	argBytes int
}

// empty reports whether there is nothing to record. The recording may be nil.
func (r *recording) empty() bool { return r == nil || len(r.launches) == 0 }

// uses reports whether a launch uses a standalone resource. The recording may be nil.
func (r *recording) uses(standalone *resource) bool {
	return r != nil && slices.Contains(r.standalone, standalone.self)
}

// add appends a launch, unless the queue route cannot run it.
func (r *recording) add(l *launch) error {
	function, grid, err := l.kernel.forQueue(l.grid)
	if err != nil {
		return fmt.Errorf("kernel %s: %w", l.kernel.cuda.Name(), err)
	}
	r.launches = append(r.launches, recordedLaunch{function, grid, len(l.packer.Bytes)})
	r.args = append(r.args, l.packer.Bytes...)
	for _, node := range l.packer.Held() {
		node.Pin()
		r.pinned = append(r.pinned, node)
	}
	for _, used := range l.standalone {
		r.addStandalone(used.self)
	}
	return nil
}

// forQueue returns the kernel's function in the queue, and the grid with its defaults filled in.
func (k *Kernel) forQueue(grid cu.Grid) (uintptr, cu.Grid, error) {
	grid, err := innerCU.CheckGrid(k.cuda, grid)
	if err != nil {
		return 0, grid, err
	}
	if shared := grid.SharedBytes + innerCU.SharedBytes(k.cuda); shared > k.dev.nvx.SharedBytes() {
		return 0, grid, notInQueue("a block has %d bytes of shared memory, not %d", k.dev.nvx.SharedBytes(), shared)
	}
	function, err := k.queueFunction()
	return function, grid, err
}

func (r *recording) addStandalone(used Resource) {
	if !slices.Contains(r.standalone, used) {
		r.standalone = append(r.standalone, used)
	}
}

// take moves the work of later to the end of r, and leaves later empty.
func (r *recording) take(later *recording) {
	r.launches = append(r.launches, later.launches...)
	r.args = append(r.args, later.args...)
	r.pinned = append(r.pinned, later.pinned...)
	for _, used := range later.standalone {
		r.addStandalone(used)
	}
	later.pinned = emptied(later.pinned)
	later.reset()
}

// reset forgets the work, and lets go of what it uses.
func (r *recording) reset() {
	for _, node := range r.pinned {
		node.Unpin()
	}
	r.pinned, r.standalone = emptied(r.pinned), emptied(r.standalone)
	r.launches, r.args = r.launches[:0], r.args[:0]
}

// record puts the launches into cmd, in the order that they would have in a stream. The queue must
// already own the turn's resources, with images in the general layout.
func (r *recording) record(d *Device, queue *vk.Device, cmd vk.CommandBufferHandle) error {
	if err := r.barriers.set(r.standalone, vk.OwnershipAcquire, general, general).record(queue, cmd); err != nil {
		return err
	}
	args := r.args
	for i, l := range r.launches {
		if i > 0 {
			if err := queue.Barrier(cmd, betweenKernels); err != nil {
				return err
			}
		}
		d.nvx.Launch(cmd, l.function, l.grid, args[:l.argBytes])
		args = args[l.argBytes:]
	}
	return r.barriers.set(r.standalone, vk.OwnershipRelease, general, general).record(queue, cmd)
}
