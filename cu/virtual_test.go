package cu_test

import (
	"bytes"
	"io"
	"os"
	"runtime"
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/vkcuda/vkcuda/cu"
	. "github.com/vkcuda/vkcuda/internal/testkit/gputest"
)

func TestVirtualMemoryGrowsInPlace(t *testing.T) {
	Use(t)
	c, s := open(t)
	unit := Must(c.Granularity())(t)
	addresses := Must(c.NewAddressRange(3*unit - 1))(t)
	first := Must(c.NewPhysicalMemory(cu.PhysicalMemoryDesc{Size: 1, Exportable: true}))(t)
	second := Must(c.NewPhysicalMemory(cu.PhysicalMemoryDesc{Size: unit}))(t)
	file := Must(first.Export())(t)
	defer file.Close()
	again := Must(c.ImportPhysicalMemory(file, first.Size()))(t)
	low := Must(addresses.Map(0, first))(t)
	high := Must(addresses.Map(unit, second))(t)
	alias := Must(addresses.Map(2*unit, again))(t)
	if first.Size() != unit || addresses.Size() != 3*unit {
		t.Errorf("the sizes are %d and %d, with a unit of %d", first.Size(), addresses.Size(), unit)
	}
	if low.Ptr() != addresses.Ptr() || high.Ptr().Sub(low.Ptr()) != unit {
		t.Errorf("the memory is mapped at %v and %v, in a range from %v", low.Ptr(), high.Ptr(), addresses.Ptr())
	}
	Fails(t, Err(second.Export()), cu.ErrInvalid, "Exportable")
	Fails(t, Err(addresses.Map(unit, first)), nil, "cuMemMap")
	Fails(t, Err(addresses.Map(3*unit, first)), cu.ErrInvalid, "do not fit")
	Fails(t, Err(addresses.Map(4096, first)), cu.ErrInvalid, "multiple")
	OK(t, first.Close(), s.Fill(low.Ptr(), 7, unit), s.Fill(high.Ptr(), 9, unit))
	Fails(t, Err(addresses.Map(0, first)), cu.ErrClosed)
	if Real() && !bytes.Equal(read(t, s, high.Ptr().Add(-1), 2), []byte{7, 9}) {
		t.Error("a copy does not run from one mapping into the next")
	}
	OK(t, s.Fill(low.Ptr(), 8, unit), low.Close()) // The fill is still in flight when the mapping is closed.
	if got := read(t, s, alias.Ptr().Add(unit-1), 1); got[0] != 8 {
		t.Errorf("the imported memory has %d", got)
	}
	Fails(t, Err(c.NewPhysicalMemory(cu.PhysicalMemoryDesc{Size: 1 << 50})), cu.ErrOutOfMemory)
	Fails(t, Err(c.NewPhysicalMemory(cu.PhysicalMemoryDesc{})), cu.ErrInvalid, "Size is 0")
}

func TestArraysOnAPool(t *testing.T) {
	Use(t)
	c, s := open(t)
	flat := cu.ArrayDesc{Width: 300, Height: 200, Format: cu.FormatUint8, Channels: 4}
	volume := cu.ArrayDesc{Width: 40, Height: 30, Depth: 20, Format: cu.FormatFloat16, Channels: 2}
	needs := Must(c.ArrayRequirements(flat))(t)
	if needs.Size < flat.Bytes() || needs.Size > 2*flat.Bytes() || needs.Size%needs.Alignment != 0 {
		t.Errorf("the flat array's requirements are %+v", needs)
	}
	mipped := Must(c.MipmappedArrayRequirements(volume, 3))(t)
	if mipped.Size < volume.Bytes()+volume.Level(1).Bytes() {
		t.Errorf("the mipmapped array's requirements are %+v", mipped)
	}
	pool := Must(c.NewArrayPool(needs.Size + mipped.Size))(t)
	array := Must(pool.MapArray(0, flat))(t)
	alias := Must(pool.MapArray(0, flat))(t)
	chain := Must(pool.MapMipmappedArray(needs.Size, volume, 3))(t)
	level := Must(chain.Level(1))(t)
	pattern, other := Pattern(300, 200, 1), Pattern(20, 15*10, 2)
	got, gotLevel := make([]byte, len(pattern)), make([]byte, len(other))
	OK(t, s.WriteArray(t.Context(), array, pattern), s.WriteArray(t.Context(), level, other),
		s.ReadArray(t.Context(), got, alias), s.ReadArray(t.Context(), gotLevel, level))
	if !bytes.Equal(got, pattern) || !bytes.Equal(gotLevel, other) {
		t.Error("the arrays are not where they were mapped")
	}
	Fails(t, Err(pool.MapArray(pool.Size()-needs.Alignment, flat)), cu.ErrInvalid, "do not fit")
	Fails(t, Err(pool.MapMipmappedArray(512, volume, 3)), cu.ErrInvalid, "multiple")
	OK(t, pool.Close())
	Fails(t, s.ReadArray(t.Context(), got, array), cu.ErrClosed)
}

func TestWrongShapesAreRefused(t *testing.T) {
	Use(t)
	c, _ := open(t)
	for word, desc := range map[string]cu.ArrayDesc{
		"has a Height":    {Width: 4, Depth: 4},
		"neither Layers":  {Width: 4, Height: 4, Depth: 4, Layers: 2},
		"square":          {Width: 4, Height: 5, Cube: true},
		"in sixes":        {Width: 4, Height: 4, Cube: true, Layers: 8},
		"Layers is 99999": {Width: 4, Layers: 99999},
		"Depth is 99999":  {Width: 4, Height: 4, Depth: 99999},
		"Height is -1":    {Width: 4, Height: -1},
	} {
		desc.Format, desc.Channels = cu.FormatUint8, 1
		Fails(t, Err(c.NewArray(desc)), cu.ErrInvalid, word)
	}
	twoChannels := cu.ArrayDesc{Width: 4, Height: 4, Format: cu.FormatBC4, Channels: 2}
	Fails(t, Err(c.NewArray(twoChannels)), cu.ErrInvalid, "BC4 has 1")
}

func TestHandlesOfOtherPlatformsSayWhereTheyWork(t *testing.T) {
	Use(t)
	c, _ := open(t)
	heap := cu.ExternalMemoryDesc{Type: cu.HandleD3D12Heap, Handle: 4, Size: 1}
	Fails(t, Err(c.ImportMemory(heap)), cu.ErrNotSupported, "D3D12 heap", "Windows", runtime.GOOS)
	memfd := os.NewFile(uintptr(Must(unix.MemfdCreate("dma-buf", unix.MFD_CLOEXEC))(t)), "memfd")
	defer memfd.Close()
	dmaBuf := cu.ExternalMemoryDesc{Type: cu.HandleDMABuf, File: memfd, Size: 1}
	Fails(t, Err(c.ImportMemory(dmaBuf)), cu.ErrNotSupported, "dma-buf", "Thor")
	Fails(t, Err(c.ImportMemory(cu.ExternalMemoryDesc{Type: 10, Size: 1})), cu.ErrInvalid, "Type is 10")
}

// Whichever driver call of a constructor fails, the error must name it, and no handle or descriptor may be left.
func TestFailedVirtualConstructorsLeakNothing(t *testing.T) {
	spy := Spy(t)
	c, s := open(t)
	desc := cu.ArrayDesc{Width: 8, Height: 8, Format: cu.FormatUint8, Channels: 1}
	physical := Must(c.NewPhysicalMemory(cu.PhysicalMemoryDesc{Size: 1, Exportable: true}))(t)
	addresses := Must(c.NewAddressRange(1))(t)
	pool := Must(c.NewArrayPool(1))(t)
	memory := Must(c.NewMemory(8))(t)
	file := Must(physical.Export())(t)
	defer file.Close()
	for name, construct := range map[string]func() (io.Closer, error){
		"Physical":  func() (io.Closer, error) { return c.NewPhysicalMemory(cu.PhysicalMemoryDesc{Size: 1}) },
		"Export":    func() (io.Closer, error) { return physical.Export() },
		"Import":    func() (io.Closer, error) { return c.ImportPhysicalMemory(file, physical.Size()) },
		"Range":     func() (io.Closer, error) { return c.NewAddressRange(1) },
		"Map":       func() (io.Closer, error) { return addresses.Map(0, physical) },
		"Pool":      func() (io.Closer, error) { return c.NewArrayPool(1) },
		"Array":     func() (io.Closer, error) { return pool.MapArray(0, desc) },
		"Mipmapped": func() (io.Closer, error) { return pool.MapMipmappedArray(0, desc, 2) },
		"Needs":     func() (io.Closer, error) { return io.NopCloser(nil), Err(c.ArrayRequirements(desc)) },
		"Stream":    func() (io.Closer, error) { return c.BorrowStream(s.Handle()) },
		"Context":   func() (io.Closer, error) { return c.Device().BorrowContext(c.Handle()) },
		"Texture": func() (io.Closer, error) {
			return memory.NewTexture(cu.TextureDesc{}, cu.MemoryView{Format: cu.FormatUint8, Channels: 1, Width: 8})
		},
	} {
		t.Run(name, func(t *testing.T) { FailEachCall(t, spy, construct) })
	}
	calls := spy.Calls(func() { Must(c.ArrayRequirements(desc))(t) })
	if slices.Contains(calls, "cuMemCreate") {
		t.Errorf("asking for requirements called %v", calls)
	}
}
