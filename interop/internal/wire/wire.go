// Package wire is the format in which a hand-over travels between processes. docs/processes.md
// specifies it.
package wire

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/vkcuda/vkcuda/internal/base/errs"
)

// The format's version and limits.
const (
	Version      = 1
	MaxLength    = 64 << 10
	MaxBlocks    = 128
	MaxResources = 256
	MaxReason    = 1024
)

// The messages that follow the description are one byte each. A reason follows Refuse.
const (
	Accept  = 'A'
	Refuse  = 'R'
	Pass    = 'P'
	Goodbye = 'B'
)

const (
	magic      = "VKCU"
	headerSize = len(magic) + 4 + 4
)

// A Description lists the memory and the resources of a hand-over.
// One file descriptor comes with each block.
type Description struct {
	GPU       UUID       `json:"gpu"`
	Blocks    []Block    `json:"blocks"`
	Resources []Resource `json:"resources"`
}

// A UUID is written as 32 hexadecimal digits.
type UUID [16]byte

// MarshalText implements encoding.TextMarshaler.
func (u UUID) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, u[:]), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (u *UUID) UnmarshalText(text []byte) error {
	if len(text) != hex.EncodedLen(len(u)) {
		return fmt.Errorf("gpu has %d digits, not %d", len(text), hex.EncodedLen(len(u)))
	}
	_, err := hex.Decode(u[:], text)
	return err
}

// The values of Block.Allocator.
const (
	ByVulkan = "vulkan"
	ByCUDA   = "cuda"
)

// A Block is an allocation.
type Block struct {
	Allocator string `json:"allocator"`
	Size      int    `json:"size"`
	Dedicated bool   `json:"dedicated"`
	TypeBits  uint32 `json:"type_bits"`
}

// A Resource is at an offset in one of the blocks, and has either Buffer or Image.
type Resource struct {
	Label  string  `json:"label"`
	Block  int     `json:"block"`
	Offset int     `json:"offset"`
	Buffer *Buffer `json:"buffer,omitempty"`
	Image  *Image  `json:"image,omitempty"`
}

// A Buffer describes a shared buffer. Usage holds Vulkan's usage bits.
type Buffer struct {
	Size  int    `json:"size"`
	Usage uint32 `json:"usage"`
}

// An Image describes a shared image. Format, Usage and Layout hold Vulkan's numbers.
type Image struct {
	Shape   string  `json:"shape"`
	Width   int     `json:"width"`
	Height  int     `json:"height"`
	Depth   int     `json:"depth"`
	Layers  int     `json:"layers"`
	Levels  int     `json:"levels"`
	Format  uint32  `json:"format"`
	Usage   uint32  `json:"usage"`
	Layout  uint32  `json:"layout"`
	Linear  bool    `json:"linear"`
	Mutable bool    `json:"mutable"`
	Planes  []Plane `json:"planes"`
}

// A Plane tells a receiver that has no Vulkan where the texels are.
type Plane struct {
	Offset int `json:"offset"`
	Pitch  int `json:"pitch"`
}

// Shapes lists the values of Image.Shape, in the order of vk's constants.
var Shapes = []string{"2D", "1D", "3D", "cube"}

// Encode returns the description with its header.
func Encode(d Description) ([]byte, error) {
	body, err := json.Marshal(d)
	if err := cmp.Or(err, d.check(), checkLength(uint64(len(body)))); err != nil {
		return nil, err
	}
	header := binary.LittleEndian.AppendUint32([]byte(magic), Version)
	return slices.Concat(binary.LittleEndian.AppendUint32(header, uint32(len(body))), body), nil
}

func checkLength(length uint64) error {
	if length > MaxLength {
		return errs.Invalid("the description has %d bytes; the limit is %d", length, MaxLength)
	}
	return nil
}

// Read reads one description and nothing past it, and checks all that needs no GPU. An error from
// r is returned as it is.
func Read(r io.Reader) (Description, error) {
	var header [headerSize]byte
	if _, err := io.ReadFull(r, header[:len(magic)]); err != nil {
		return Description{}, err
	}
	if start := header[:len(magic)]; string(start) != magic {
		return Description{}, errs.Invalid("the message starts with %q, not %q, so it is no hand-over", start, magic)
	}
	if _, err := io.ReadFull(r, header[len(magic):]); err != nil {
		return Description{}, err
	}
	version := binary.LittleEndian.Uint32(header[4:])
	length := binary.LittleEndian.Uint32(header[8:])
	if version != Version {
		return Description{}, errs.New(errs.ErrNotSupported,
			"the description is of version %d, and this library reads version %d", version, Version)
	}
	if err := checkLength(uint64(length)); err != nil {
		return Description{}, err
	}
	body := make([]byte, length)
	if _, err := io.ReadFull(r, body); err != nil {
		return Description{}, err
	}
	var d Description
	if err := json.Unmarshal(body, &d); err != nil {
		return Description{}, errs.Invalid("the description is malformed: %w", err)
	}
	return d, d.check()
}

func (d Description) check() error {
	err := cmp.Or(
		errs.Range("the number of blocks", len(d.Blocks), 1, MaxBlocks),
		errs.Range("the number of resources", len(d.Resources), 1, MaxResources),
	)
	if err != nil {
		return err
	}
	for i, block := range d.Blocks {
		err := errs.Range("size", block.Size, 1, math.MaxInt)
		if block.Allocator != ByVulkan && block.Allocator != ByCUDA {
			err = errs.Invalid("allocator is %.40q, not %q or %q", block.Allocator, ByVulkan, ByCUDA)
		}
		if err != nil {
			return fmt.Errorf("block %d: %w", i, err)
		}
	}
	for i, r := range d.Resources {
		if err := r.check(d.Blocks); err != nil {
			return fmt.Errorf("resource %d: %w", i, err)
		}
	}
	return nil
}

func (r Resource) check(blocks []Block) error {
	if err := errs.Range("block", r.Block, 0, len(blocks)-1); err != nil {
		return err
	}
	switch {
	case (r.Buffer == nil) == (r.Image == nil):
		return errs.Invalid("it must be either a buffer or an image")
	case r.Image != nil && !slices.Contains(Shapes, r.Image.Shape):
		return errs.Invalid("shape is %.40q, not one of %q", r.Image.Shape, Shapes)
	}
	room := blocks[r.Block].Size
	if err := errs.Range("offset", r.Offset, 0, room-1); err != nil {
		return err
	}
	if r.Buffer == nil {
		return nil
	}
	return errs.Range("size", r.Buffer.Size, 1, room-r.Offset)
}
