// Package codeobject looks into compiled GPU code before a driver does.
package codeobject

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"strings"
)

var errTruncated = errors.New("it is cut short")

// Inspect checks that an ELF code object is whole, for a driver is given no
// length, and reads on past the end. Other formats, such as PTX and bundles, are
// left to the driver.
//
// It returns the sizes of each kernel's parameters, where the code records them.
func Inspect(code []byte) (parameters map[string][]int, err error) {
	if len(code) < elf.EI_NIDENT {
		return nil, errTruncated
	}
	if !bytes.HasPrefix(code, []byte(elf.ELFMAG)) {
		return nil, nil
	}
	file, err := elf.NewFile(bytes.NewReader(code))
	if err != nil {
		return nil, err
	}
	size := uint64(len(code))
	for _, segment := range file.Progs {
		if segment.Off > size || segment.Filesz > size-segment.Off {
			return nil, errTruncated
		}
	}
	if file.Machine == elf.EM_CUDA {
		return nvidiaParameters(file)
	}
	if section := file.Section(".note"); section != nil && file.Machine == elf.EM_AMDGPU {
		notes, err := section.Data()
		if err != nil {
			return nil, err
		}
		return amdParameters(notes)
	}
	return nil, nil
}

// amdParameters finds the note that describes the kernels, in MessagePack.
func amdParameters(notes []byte) (map[string][]int, error) {
	const headerSize, metadataType = 12, 32
	padded := func(n uint32) uint64 { return (uint64(n) + 3) &^ 3 }
	order := binary.LittleEndian
	for len(notes) >= headerSize {
		start := headerSize + padded(order.Uint32(notes))
		end := start + padded(order.Uint32(notes[4:]))
		if end > uint64(len(notes)) {
			return nil, errTruncated
		}
		if order.Uint32(notes[8:]) == metadataType {
			metadata, err := unpack(notes[start:end])
			return kernelParameters(metadata), err
		}
		notes = notes[end:]
	}
	return nil, nil
}

func kernelParameters(metadata any) map[string][]int {
	parameters := map[string][]int{}
	for _, kernel := range field[[]any](metadata, "amdhsa.kernels") {
		sizes := []int{}
		for _, arg := range field[[]any](kernel, ".args") {
			// The runtime fills in the hidden ones.
			if !strings.HasPrefix(field[string](arg, ".value_kind"), "hidden_") {
				sizes = append(sizes, int(field[uint64](arg, ".size")))
			}
		}
		parameters[field[string](kernel, ".name")] = sizes
	}
	return parameters
}

// field returns a map's entry, or the zero T.
func field[T any](object any, name string) T {
	entries, _ := object.(map[string]any)
	value, _ := entries[name].(T)
	return value
}
