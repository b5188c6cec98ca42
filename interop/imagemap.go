package interop

import (
	"context"
	"errors"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/vk"
)

// NewImage makes a shared image. Its contents are undefined. It waits for one small submission
// to the Vulkan queue.
func (d *Device) NewImage(ctx context.Context, desc ImageDesc) (*Image, error) {
	if err := d.CheckImage(desc); err != nil {
		return nil, err
	}
	return build(ctx, d, func(keep func(Resource)) (*Image, error) { return d.newImage(desc, keep) })
}

func (d *Device) newImage(desc ImageDesc, keep func(Resource)) (_ *Image, err error) {
	desc = desc.withDefaults()
	defer func() { err = blame(desc.name(), err) }()
	vulkan, err := d.vulkan.NewImage(desc.vulkan())
	if err != nil {
		return nil, err
	}
	block, err := d.exportedBlock(vulkan.Export)
	if err != nil {
		return nil, errors.Join(err, vulkan.Close())
	}
	defer block.retire()
	return d.shareImage(desc, vulkan, block.At(0), keep)
}

// shareImage gives CUDA a Vulkan image, which it takes over even if it fails.
func (d *Device) shareImage(desc ImageDesc, vulkan *vk.Image, at Place, keep func(Resource)) (*Image, error) {
	img := &Image{desc: desc, vulkan: vulkan}
	img.resource = d.newResource(img, desc.name(), vulkan, at)
	keep(img)
	parts, err := innerVK.Planes(vulkan)
	if err != nil {
		return nil, err
	}
	img.whole = img
	for index, part := range parts {
		plane := img
		if len(parts) > 1 {
			plane = &Image{resource: img.resource, desc: desc.plane(index), vulkan: vulkan, whole: img, plane: index}
			plane.planes = []*Image{plane}
		}
		img.planes, plane.part = append(img.planes, plane), part
		mapPlane := plane.mapArray
		if desc.Linear {
			mapPlane = plane.mapRows
		}
		if err := mapPlane(); err != nil {
			return nil, err
		}
	}
	return img, nil
}

func (img *Image) mapArray() (err error) {
	desc := img.desc.cuda()
	if img.at.Block.imported { // in an allocation of its own, the driver refuses an array that is too large
		if err := img.checkFit(desc); err != nil {
			return err
		}
	}
	if img.array, err = img.at.Block.mapArray(img.at.Offset+img.part.Offset, desc, img.desc.Levels); err != nil {
		return err
	}
	img.views = append(img.views, img.array)
	for level := 0; desc.Surface && level < img.desc.Levels; level++ {
		array, err := img.array.Level(level)
		if err != nil {
			return err
		}
		surface, err := array.NewSurface()
		if err != nil {
			return err
		}
		img.surfaces = append(img.surfaces, surface)
	}
	return nil
}

// checkFit refuses an array that would reach past the VkImage's memory, into its neighbours'.
// CUDA's figure is rounded up to its alignment, so Vulkan's is too.
func (img *Image) checkFit(desc cu.ArrayDesc) error {
	has := img.part.Size
	needs, err := img.dev.cuda.MipmappedArrayRequirements(desc, innerCU.VulkanLevels(desc, img.desc.Levels))
	if errors.Is(err, ErrNotSupported) { // an old driver; the texels alone must still fit
		needs, err = cu.ArrayRequirements{}, nil
	}
	if err == nil && (img.desc.bytes() > has || needs.Size-needs.Alignment >= has) {
		return errs.Invalid("CUDA's layout of it takes %d bytes, but the VkImage has %d; ImageDesc must say how that was made", max(needs.Size, img.desc.bytes()), has)
	}
	return err
}

func (img *Image) mapRows() error {
	part, rowBytes := img.part, img.desc.bytes()/img.desc.Height
	size := (img.desc.Height-1)*part.Pitch + rowBytes
	if rowBytes > part.Pitch || size > part.Size {
		return errs.Invalid("%d rows of %d bytes do not fit the VkImage, which has %d bytes at a pitch of %d; ImageDesc must say how that was made",
			img.desc.Height, rowBytes, part.Size, part.Pitch)
	}
	memory, err := img.at.Block.linear()
	if err != nil {
		return err
	}
	img.start = Pointer{img.resource, memory.Ptr().Add(img.at.Offset + part.Offset), 0, size}
	return nil
}
