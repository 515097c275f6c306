package codeobject

import (
	"debug/elf"
	"encoding/binary"
	"strings"
)

// nvidiaParameters reads each kernel's section of attributes. A driver can tell the
// sizes too, but their number only by failing, which compute-sanitizer reports.
//
// NVIDIA does not document the format, so a kernel with no record that is known here is left out.
func nvidiaParameters(file *elf.File) (map[string][]int, error) {
	parameters := map[string][]int{}
	for _, section := range file.Sections {
		name, ok := strings.CutPrefix(section.Name, ".nv.info.")
		if !ok {
			continue
		}
		attributes, err := section.Data()
		if err != nil {
			return nil, err
		}
		if sizes := parameterSizes(attributes); sizes != nil {
			parameters[name] = sizes
		}
	}
	return parameters, nil
}

// parameterSizes walks attributes, each of which has a byte for its format, one for its
// kind, and two for its value or for the length of what follows.
func parameterSizes(attributes []byte) (sizes []int) {
	const headerSize, withLength, parameterKind, parameterSize = 4, 4, 0x17, 12
	order, byNumber := binary.LittleEndian, map[int]int{}
	for len(attributes) >= headerSize {
		header, length := attributes[:headerSize], 0
		if header[0] == withLength {
			length = int(order.Uint16(header[2:]))
		}
		if len(attributes) < headerSize+length {
			return nil
		}
		if value := attributes[headerSize:]; header[1] == parameterKind && length == parameterSize {
			byNumber[int(order.Uint16(value[4:]))] = int(order.Uint32(value[8:]) >> 18)
		}
		attributes = attributes[headerSize+length:]
	}
	for number := range len(byNumber) {
		if byNumber[number] == 0 {
			return nil
		}
		sizes = append(sizes, byNumber[number])
	}
	return sizes
}
