package picture

import (
	"bytes"
	"encoding/binary"
)

// orientation returns the EXIF orientation of a JPEG or PNG file, or 0. A damaged tag is no
// reason to refuse a picture.
func orientation(file []byte) int {
	tiff := jpegEXIF(file)
	if chunks, isPNG := bytes.CutPrefix(file, []byte("\x89PNG\r\n\x1a\n")); isPNG {
		tiff = pngEXIF(chunks)
	}
	if len(tiff) < 8 {
		return 0
	}
	var order binary.ByteOrder = binary.BigEndian
	if tiff[0] == 'I' {
		order = binary.LittleEndian
	}
	directory := after(tiff, int(order.Uint32(tiff[4:])))
	if len(directory) < 2 {
		return 0
	}
	const entryBytes, orientationTag = 12, 0x112
	entries := directory[2:]
	for n := order.Uint16(directory); n > 0 && len(entries) >= entryBytes; n-- {
		if order.Uint16(entries) == orientationTag {
			return int(order.Uint16(entries[8:]))
		}
		entries = entries[entryBytes:]
	}
	return 0
}

func after(data []byte, offset int) []byte { return data[min(offset, len(data)):] }

var exifPrefix = []byte("Exif\x00\x00")

func jpegEXIF(file []byte) []byte {
	const fill, app1, startOfScan = 0xff, 0xe1, 0xda
	for rest := after(file, 2); len(rest) >= 4 && rest[0] == fill && rest[1] != startOfScan; {
		if rest[1] == fill {
			rest = rest[1:]
			continue
		}
		if tiff, ok := bytes.CutPrefix(rest[4:], exifPrefix); ok && rest[1] == app1 {
			return tiff
		}
		rest = after(rest, 2+int(binary.BigEndian.Uint16(rest[2:])))
	}
	return nil
}

func pngEXIF(chunks []byte) []byte {
	const overhead = 12 // length, type and checksum
	for ; len(chunks) >= overhead; chunks = after(chunks, overhead+int(binary.BigEndian.Uint32(chunks))) {
		if string(chunks[4:8]) == "eXIf" {
			return bytes.TrimPrefix(chunks[8:], exifPrefix)
		}
	}
	return nil
}
