// Package pt2 reads the packages that PyTorch's AOTInductor makes. It runs none of their code.
//
// A package is a zip file. Its folder NAME/data/aotinductor/MODEL holds a shared library, the C++ source of that
// library, a JSON file that says what it was compiled for, and a cubin for each kernel.
package pt2

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/vkcuda/vkcuda/internal/base/errs"
)

const (
	// maxGrowth limits a package's unpacked size, as a multiple of the file's. PyTorch compresses nothing.
	maxGrowth = 100
	// maxText limits the entries that are read into memory.
	maxText = 256 << 20
)

// A Package is an open file that holds one compiled model.
type Package struct {
	Target    Target
	Signature Signature

	file *os.File
	// entries are those in the model's folder.
	entries []*zip.File
	library *zip.File
}

// Open reads what a package says about its model.
func Open(name string) (*Package, error) {
	// Opening a pipe would block.
	info, err := os.Stat(name)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, errs.Invalid("it is not a regular file")
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	p := &Package{file: file}
	if err := p.read(info.Size()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return p, nil
}

// Close closes the file.
func (p *Package) Close() error { return p.file.Close() }

func (p *Package) read(size int64) error {
	archive, err := zip.NewReader(p.file, size)
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return errs.Invalid("it is damaged, or is no .pt2 package: %w", err)
	}
	if err := checkEntries(archive.File, size); err != nil {
		return err
	}
	if p.entries, err = modelEntries(archive.File); err != nil {
		return err
	}
	if p.library, err = p.find(".so"); err != nil {
		return err
	}
	metadata, err := p.text("wrapper_metadata.json")
	if err != nil {
		return err
	}
	if err := json.Unmarshal(metadata, &p.Target); err != nil {
		return errs.Invalid("its metadata is damaged: %w", err)
	}
	if p.Target.Device != "cuda" {
		return errs.New(errs.ErrNotSupported,
			"it was compiled for the device %q; export it with the module and its inputs on \"cuda\"", p.Target.Device)
	}
	source, err := p.text("wrapper.cpp")
	if err != nil {
		return err
	}
	if err := p.checkSelfContained(source); err != nil {
		return err
	}
	p.Signature, err = parseSignature(string(source))
	return err
}

func checkEntries(entries []*zip.File, fileSize int64) error {
	room := uint64(fileSize) * maxGrowth
	for _, entry := range entries {
		if !filepath.IsLocal(entry.Name) || strings.Contains(entry.Name, `\`) || entry.Mode()&fs.ModeSymlink != 0 {
			return errs.Invalid("its entry %q is a link, or has a path that leads out of the package", entry.Name)
		}
		if entry.UncompressedSize64 > room {
			return errs.Invalid("its entry %q has %d bytes, and a package may unpack to at most %d times its size",
				entry.Name, entry.UncompressedSize64, maxGrowth)
		}
		room -= entry.UncompressedSize64
	}
	return nil
}

// modelEntries returns the files of the one compiled model.
func modelEntries(all []*zip.File) (entries []*zip.File, err error) {
	for _, entry := range all {
		folder := path.Dir(entry.Name)
		if entry.Mode().IsDir() || !strings.HasSuffix("/"+path.Dir(folder), "/data/aotinductor") {
			continue
		}
		if len(entries) > 0 && folder != path.Dir(entries[0].Name) {
			return nil, errs.New(errs.ErrNotSupported,
				"it holds several models, among them %q and %q; package one alone",
				path.Base(path.Dir(entries[0].Name)), path.Base(folder))
		}
		entries = append(entries, entry)
	}
	if len(entries) == 0 {
		return nil, errs.Invalid("it is %s; make a package with export.py, or torch._inductor.aoti_compile_and_package",
			describeOther(all))
	}
	return entries, nil
}

// describeOther tells apart the zip files of PyTorch that hold no compiled model.
func describeOther(entries []*zip.File) string {
	kind := "a zip file with no compiled model"
	for _, entry := range entries {
		switch path.Base(entry.Name) {
		case "archive_format", "serialized_exported_program.json":
			return "an archive from torch.export.save, which was never compiled"
		case "constants.pkl":
			return "a TorchScript file"
		case "data.pkl":
			kind = "a state dict or checkpoint from torch.save"
		}
	}
	return kind
}

// checkSelfContained refuses a model that needs the help of PyTorch's own loader, which has no C interface.
func (p *Package) checkSelfContained(source []byte) error {
	if _, err := p.find("_weights.blob"); err == nil || withoutWeights.Match(source) {
		return errs.New(errs.ErrNotSupported, "its weights are stored outside its library; "+
			"leave aot_inductor.package_constants_in_so and package_constants_on_disk_format at their defaults")
	}
	if bytes.Contains(source, []byte("aoti_torch_proxy_executor_call_function(")) {
		return errs.New(errs.ErrNotSupported, "it calls an operator that libtorch's C interface lacks%s; "+
			"export the model without that step", p.firstForeignOperator())
	}
	return nil
}

// firstForeignOperator returns a remark that names such an operator, or "" if the package does not list them.
func (p *Package) firstForeignOperator() string {
	var list struct {
		Nodes []struct{ Node struct{ Target string } }
	}
	text, err := p.text("wrapper.json")
	if err != nil || json.Unmarshal(text, &list) != nil || len(list.Nodes) == 0 {
		return ""
	}
	return " (" + list.Nodes[0].Node.Target + ")"
}

func (p *Package) find(suffix string) (found *zip.File, err error) {
	for _, entry := range p.entries {
		if !strings.HasSuffix(entry.Name, suffix) {
			continue
		}
		if found != nil {
			return nil, errs.Invalid("its model has more than one file named *%s", suffix)
		}
		found = entry
	}
	if found == nil {
		return nil, errs.Invalid("its model has no file named *%s; export it with PyTorch 2.10 or later, "+
			"and without aot_inductor.package_cpp_only", suffix)
	}
	return found, nil
}

func (p *Package) text(suffix string) ([]byte, error) {
	entry, err := p.find(suffix)
	if err != nil {
		return nil, err
	}
	if entry.UncompressedSize64 > maxText {
		return nil, errs.Invalid("its entry %q has %d bytes; the limit is %d",
			entry.Name, entry.UncompressedSize64, maxText)
	}
	var text bytes.Buffer
	err = copyEntry(&text, entry)
	return text.Bytes(), err
}

// Unpack writes the library and the kernels into a folder, and returns the library's path.
func (p *Package) Unpack(folder string) (library string, err error) {
	for _, entry := range p.entries {
		if extension := path.Ext(entry.Name); extension == ".cpp" || extension == ".json" {
			continue
		}
		file, err := os.OpenFile(filepath.Join(folder, path.Base(entry.Name)), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return "", err
		}
		if err := errors.Join(copyEntry(file, entry), file.Close()); err != nil {
			return "", err
		}
	}
	return filepath.Join(folder, path.Base(p.library.Name)), nil
}

// copyEntry relies on package zip, which checks the entry's size and checksum.
func copyEntry(dst io.Writer, entry *zip.File) error {
	src, err := entry.Open()
	if err == nil {
		defer src.Close()
		_, err = io.Copy(dst, src)
	}
	if _, fromSystem := errors.AsType[*fs.PathError](err); err != nil && !fromSystem {
		return errs.Invalid("its entry %q is damaged: %w", entry.Name, err)
	}
	return err
}
