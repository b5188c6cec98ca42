package interop

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"time"

	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/base/fd"
	"github.com/vkcuda/vkcuda/interop/internal/wire"
	"github.com/vkcuda/vkcuda/vk"
)

// Receive waits for what [Handover.Send] sends, checks it, and makes the hand-over and its resources
// here. The hand-over owns them, and is away until the sender passes it. A sender that is refused
// is told why.
//
// The hand-over takes over conn, even if Receive fails.
func (d *Device) Receive(ctx context.Context, conn *net.UnixConn) (*Handover, error) {
	if err := checkSocket(conn); err != nil {
		return nil, err
	}
	h, err := d.receive(ctx, conn)
	if err != nil {
		reason := err.Error()
		reason = reason[:min(len(reason), wire.MaxReason)]
		_ = tell(conn, string(wire.Refuse)+reason) // The sender may be gone.
		return nil, errors.Join(blame("receiving a hand-over", err), conn.Close())
	}
	p := &peer{ex: h.ex, conn: conn, away: true, passed: true}
	if err := tell(conn, string(wire.Accept)); err != nil {
		return nil, errors.Join(errPeerDied, h.Close(), conn.Close())
	}
	if err := h.ex.whileOpen(p.attach); err != nil {
		return nil, errors.Join(err, h.Close(), conn.Close())
	}
	return h, nil
}

func (d *Device) receive(ctx context.Context, conn *net.UnixConn) (*Handover, error) {
	in := fd.Receiver{Conn: conn, Limit: wire.MaxBlocks}
	defer in.CloseFiles()
	interrupt := func() { _ = conn.SetReadDeadline(time.Now()) }
	stopWatchingCaller := context.AfterFunc(ctx, interrupt)
	stopWatchingDevice := context.AfterFunc(d.ended, interrupt)
	described, err := wire.Read(&in)
	wanted := stopWatchingCaller()
	alive := stopWatchingDevice()
	switch here := d.cuda.Device(); {
	case !wanted:
		return nil, ctx.Err()
	case !alive:
		return nil, context.Cause(d.ended)
	case hungUp(err):
		return nil, errs.New(ErrPeerGone, "the other process hung up before it had sent a whole description")
	case err != nil:
		return nil, err
	case described.GPU != here.UUID:
		return nil, errs.New(ErrNoDevice, "it is on GPU %x, but this device is %q %x; open that GPU with Options.UUID",
			described.GPU, here.Name, here.UUID)
	case len(in.Files) != len(described.Blocks):
		return nil, errs.Invalid("it describes %d blocks, but %d file descriptors came",
			len(described.Blocks), len(in.Files))
	}
	return build(ctx, d, func(keep func(Resource)) (*Handover, error) {
		return d.rebuild(described, in.Files, keep)
	})
}

func (d *Device) rebuild(described wire.Description, files []*os.File, keep func(Resource)) (*Handover, error) {
	var blocks []*Block
	for i, b := range described.Blocks {
		desc := BlockDesc{
			Label: fmt.Sprint(i), File: files[i], Size: b.Size, Dedicated: b.Dedicated, TypeBits: b.TypeBits,
		}
		if b.Allocator == wire.ByCUDA {
			desc.Allocator = CUDA
		}
		block, err := d.ImportBlock(desc)
		if err != nil {
			return nil, err
		}
		defer block.retire()
		blocks = append(blocks, block)
	}
	var members []Resource
	for _, r := range described.Resources {
		err := d.rebuildResource(r, blocks[r.Block].At(r.Offset), func(made Resource) {
			members = append(members, made)
			keep(made)
		})
		if err != nil {
			return nil, err
		}
	}
	desc := describeHandover(members)
	desc.ownsMembers = true
	ex, err := d.newExchange(desc)
	return &Handover{ex}, err
}

func (d *Device) rebuildResource(r wire.Resource, at Place, keep func(Resource)) (err error) {
	if b := r.Buffer; b != nil {
		desc := BufferDesc{Label: r.Label, Size: b.Size, Usage: vk.BufferUsage(b.Usage)}
		if !d.vulkan.Host().BufferAddresses {
			desc.Usage &^= vk.BufferUsageAddress
		}
		_, err = d.importBuffer(desc, BufferSource{Memory: at}, keep)
		return err
	}
	i := r.Image
	_, err = d.importImage(ImageDesc{
		Label: r.Label, Shape: vk.Shape(slices.Index(wire.Shapes, i.Shape)),
		Width: i.Width, Height: i.Height, Depth: i.Depth, Layers: i.Layers, Levels: i.Levels,
		Format: vk.Format(i.Format), Usage: vk.ImageUsage(i.Usage), Layout: vk.Layout(i.Layout),
		Linear: i.Linear, Mutable: i.Mutable,
	}, ImageSource{Memory: at, Layout: vk.LayoutGeneral}, keep)
	return err
}
