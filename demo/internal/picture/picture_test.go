package picture

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"image"
	"image/color"
	"image/png"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	. "github.com/vkcuda/vkcuda/internal/testkit/gputest"
)

// Each file in testdata is 33x21, with these colours in its quarters, or with their greys.
var (
	red, green  = color.RGBA{220, 30, 30, 255}, color.RGBA{30, 200, 30, 255}
	blue, white = color.RGBA{30, 30, 220, 255}, color.RGBA{240, 240, 240, 255}
)

func checkCorners(t *testing.T, name string, got *image.RGBA, size image.Point, want [4]color.RGBA) {
	t.Helper()
	if got.Rect != (image.Rectangle{Max: size}) {
		t.Fatalf("%s: the bounds are %v, want %v", name, got.Rect, size)
	}
	near := func(a, b uint8) bool { return max(a, b)-min(a, b) <= 6 }
	for i, w := range want {
		c := got.RGBAAt(i%2*(size.X-1), i/2*(size.Y-1))
		if !near(c.R, w.R) || !near(c.G, w.G) || !near(c.B, w.B) || c.A != 255 {
			t.Errorf("%s: corner %d is %v, want %v", name, i, c, w)
		}
	}
}

func TestKindsOfFile(t *testing.T) {
	names := []string{"progressive.jpg", "cmyk.jpg", "grey.jpg", "grey16.png", "paletted.png", "interlaced16.png"}
	for _, name := range names {
		want := [4]color.RGBA{red, green, blue, white}
		if strings.HasPrefix(name, "grey") {
			for i := range want {
				want[i] = color.RGBAModel.Convert(color.GrayModel.Convert(want[i])).(color.RGBA)
			}
		}
		checkCorners(t, name, Must(Load(filepath.Join("testdata", name)))(t), image.Pt(33, 21), want)
	}
}

func exif(order binary.AppendByteOrder, mark string, orientation uint16) []byte {
	tiff := order.AppendUint16(order.AppendUint32(order.AppendUint16([]byte(mark), 42), 8), 2)
	for _, tag := range [][2]uint16{{0x100, 33}, {0x112, orientation}} {
		tiff = order.AppendUint32(order.AppendUint16(order.AppendUint16(tiff, tag[0]), 3), 1)
		tiff = append(order.AppendUint16(tiff, tag[1]), 0, 0)
	}
	return tiff
}

func chunk(kind string, data []byte) []byte {
	body := append([]byte(kind), data...)
	length := binary.BigEndian.AppendUint32(nil, uint32(len(data)))
	return binary.BigEndian.AppendUint32(append(length, body...), crc32.ChecksumIEEE(body))
}

func app1(data []byte) []byte {
	return append(binary.BigEndian.AppendUint16([]byte{0xff, 0xe1}, uint16(len(data)+2)), data...)
}

const pngHeaderEnd = 33

func TestOrientations(t *testing.T) {
	jpegFile := Must(os.ReadFile("testdata/progressive.jpg"))(t)
	pngFile := Must(os.ReadFile("testdata/paletted.png"))(t)
	for orientation, want := range map[uint16][4]color.RGBA{
		1: {red, green, blue, white}, 2: {green, red, white, blue},
		3: {white, blue, green, red}, 4: {blue, white, red, green},
		5: {red, blue, green, white}, 6: {blue, red, white, green},
		7: {white, green, blue, red}, 8: {green, white, red, blue},
		0: {red, green, blue, white}, 9: {red, green, blue, white},
	} {
		size := image.Pt(33, 21)
		if orientation >= 5 && orientation <= 8 {
			size = image.Pt(21, 33)
		}
		jpegTag := app1(slices.Concat(exifPrefix, exif(binary.LittleEndian, "II", orientation)))
		pngTag := chunk("eXIf", exif(binary.BigEndian, "MM", orientation))
		for name, file := range map[string][]byte{
			"JPEG": slices.Concat(jpegFile[:2], app1([]byte("XMP comes first")), jpegTag, jpegFile[2:]),
			"PNG":  slices.Concat(pngFile[:pngHeaderEnd], pngTag, pngFile[pngHeaderEnd:]),
		} {
			checkCorners(t, name, Must(decode(bytes.NewReader(file)))(t), size, want)
		}
	}
}

func TestTransparencyShowsGrey(t *testing.T) {
	var file bytes.Buffer
	clearAndHalfRed := []byte{255, 0, 0, 0, 255, 0, 0, 128}
	OK(t, png.Encode(&file, &image.NRGBA{Pix: clearAndHalfRed, Stride: 8, Rect: image.Rect(0, 0, 2, 1)}))
	grey, pink := color.RGBA{128, 128, 128, 255}, color.RGBA{192, 64, 64, 255}
	checkCorners(t, "alpha", Must(decode(&file))(t), image.Pt(2, 1), [4]color.RGBA{grey, pink, grey, pink})
}

func TestBadFiles(t *testing.T) {
	whole := Must(os.ReadFile("testdata/interlaced16.png"))(t)
	for _, size := range [][2]uint32{{16385, 1}, {16000, 16000}} {
		header := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, size[0]), size[1])
		start := slices.Concat(whole[:8], chunk("IHDR", append(header, 8, 2, 0, 0, 0)), make([]byte, 8192))
		// Reading on past the start would give another error.
		file := io.MultiReader(bytes.NewReader(start), iotest.ErrReader(io.ErrClosedPipe))
		Fails(t, Err(decode(file)), nil, "limits", "16384")
	}
	Fails(t, Err(decode(bytes.NewReader(nil))), nil, "not a PNG or JPEG")
	Fails(t, Err(decode(bytes.NewReader([]byte("GIF89a, as it happens")))), nil, "not a PNG or JPEG")
	Fails(t, Err(decode(bytes.NewReader(whole[:len(whole)-30]))), nil, "cut off")
	Fails(t, Err(Load("testdata")), nil, "testdata")
}

func FuzzOrientation(f *testing.F) {
	tiff := exif(binary.BigEndian, "MM", 6)
	for n := range tiff {
		f.Add(slices.Concat([]byte{0xff, 0xd8}, app1(slices.Concat(exifPrefix, tiff[:n]))))
		f.Add(slices.Concat([]byte("\x89PNG\r\n\x1a\n"), chunk("eXIf", tiff[:n])))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		if shown := upright(image.NewRGBA(image.Rect(0, 0, 3, 2)), orientation(file)); len(shown.Pix) != 24 {
			t.Errorf("the picture became %v", shown.Rect)
		}
	})
}
