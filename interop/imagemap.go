package interop

import (
	"errors"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/vk"
)

// shareImage maps each plane of a Vulkan image into CUDA. It takes over the Vulkan image even if it fails.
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
		img.planes = append(img.planes, plane)
		plane.part = part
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

// mapArray maps an optimally tiled plane as a CUDA array, and makes a surface for each level.
func (img *Image) mapArray() (err error) {
	desc := img.desc.cuda()
	// If the image has an allocation to itself, the driver refuses an array that is too large.
	if img.at.Block.imported {
		if err := img.checkFit(desc); err != nil {
			return err
		}
	}
	img.array, err = img.at.Block.mapArray(img.at.Offset+img.part.Offset, desc, img.desc.Levels)
	if err != nil {
		return err
	}
	img.views = append(img.views, img.array)
	if !desc.Surface {
		return nil
	}
	for level := range img.desc.Levels {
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

// checkFit refuses an array that would reach past the VkImage's memory, into the next resource in the
// block. CUDA rounds the size that it reports up to its alignment, so the comparison allows for that.
func (img *Image) checkFit(desc cu.ArrayDesc) error {
	has := img.part.Size
	needs, err := img.dev.cuda.MipmappedArrayRequirements(desc, innerCU.VulkanLevels(desc, img.desc.Levels))
	if errors.Is(err, ErrNotSupported) {
		// An old driver cannot report the size. The texels alone must still fit.
		needs = cu.ArrayRequirements{}
	} else if err != nil {
		return err
	}
	if img.desc.bytes() > has || needs.Size-needs.Alignment >= has {
		return errs.Invalid(
			"CUDA's layout of it takes %d bytes, but the VkImage has %d; ImageDesc must say how that was made",
			max(needs.Size, img.desc.bytes()), has)
	}
	return nil
}

// mapRows maps a linear plane as a pointer into its block.
func (img *Image) mapRows() error {
	part := img.part
	rowBytes := img.desc.bytes() / img.desc.Height
	size := (img.desc.Height-1)*part.Pitch + rowBytes
	if rowBytes > part.Pitch || size > part.Size {
		return errs.Invalid("%d rows of %d bytes do not fit the VkImage, which has %d bytes at a pitch of %d; "+
			"ImageDesc must say how that was made",
			img.desc.Height, rowBytes, part.Size, part.Pitch)
	}
	memory, err := img.at.Block.linear()
	if err != nil {
		return err
	}
	img.start = Pointer{img.resource, memory.Ptr().Add(img.at.Offset + part.Offset), 0, size}
	return nil
}
