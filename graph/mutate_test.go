package graph_test

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/shale-go/shale/graph"
	"google.golang.org/protobuf/encoding/protowire"
)

// A part is a field of an ONNX file, taken apart so that it can be changed and the file stay well formed.
type part struct {
	place
	wire   protowire.Type
	value  uint64
	bytes  []byte
	parts  []*part // of a message
	copies int     // that are written, beside the one
}

// A place is a field of a kind of message.
type place struct {
	in     string
	number protowire.Number
}

// messages has the kind of each field that is a message.
var messages = map[place]string{
	{"model", 7}: "graph", {"model", 8}: "opset", {"model", 25}: "function", {"function", 7}: "node",
	{"graph", 1}: "node", {"graph", 5}: "tensor", {"graph", 11}: "port", {"graph", 12}: "result",
	{"node", 5}: "attribute", {"attribute", 5}: "tensor", {"attribute", 6}: "graph",
	{"port", 2}: "type", {"type", 1}: "tensor type", {"tensor type", 2}: "shape", {"shape", 1}: "axis",
}

func takeApart(kind string, b []byte) (parts []*part) {
	for len(b) > 0 {
		number, wire, tag := protowire.ConsumeTag(b)
		p := &part{place: place{kind, number}, wire: wire}
		size := protowire.ConsumeFieldValue(number, wire, b[tag:])
		switch p.bytes = slices.Clone(b[tag : tag+size]); wire {
		case protowire.VarintType:
			p.value, _ = protowire.ConsumeVarint(p.bytes)
		case protowire.BytesType:
			if p.bytes, _ = protowire.ConsumeBytes(p.bytes); messages[p.place] != "" {
				p.parts, p.bytes = takeApart(messages[p.place], p.bytes), nil
			}
		}
		parts, b = append(parts, p), b[tag+size:]
	}
	return parts
}

func putTogether(parts []*part) (b []byte) {
	for _, p := range parts {
		for range 1 + p.copies {
			switch b = protowire.AppendTag(b, p.number, p.wire); p.wire {
			case protowire.VarintType:
				b = protowire.AppendVarint(b, p.value)
			case protowire.BytesType:
				b = protowire.AppendBytes(b, append(putTogether(p.parts), p.bytes...))
			default:
				b = append(b, p.bytes...)
			}
		}
	}
	return b
}

// targets lists the parts that mean something, and each number several times: those reach the kernels.
func targets(parts []*part) (all []*part) {
	for _, p := range parts {
		switch {
		case p.in == "model" && p.parts == nil, p.in == "result", p.place == place{"node", 3}, p.place == place{"attribute", 20}:
		case p.wire != protowire.BytesType, p.place == place{"tensor", 9}:
			all = append(all, p, p, p)
		default:
			all = append(append(all, p), targets(p.parts)...)
		}
	}
	return all
}

var (
	awkwardInts = []int64{
		0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 16, 17, 21, 22, 33, 65, 257, -1, -2, -3, -9, 1 << 16, 1 << 20,
		math.MaxInt32, 1 << 31, 1 << 32, 1 << 40, 1 << 62, math.MaxInt64, math.MinInt32, math.MinInt64,
	}
	awkwardFloats = []float64{0, 1, -1, 0.5, 3, 1e-30, 1e6, 1e30, -1e30, math.Inf(1), math.Inf(-1), math.NaN()}
	allOperators  = graph.Operators()
)

// mutate makes one change to an ONNX file for each four bytes of edits.
func mutate(file, edits []byte) []byte {
	model := takeApart("model", file)
	all := targets(model)
	for ; len(edits) >= 4; edits = edits[4:] {
		all[int(binary.LittleEndian.Uint16(edits))%len(all)].change(int(edits[2]), int(edits[3]), all)
	}
	refit(all)
	return putTogether(model)
}

// refit gives each small tensor as many bytes as its shape and type now need.
func refit(all []*part) {
	for _, t := range all {
		if messages[t.place] != "tensor" {
			continue
		}
		var raw *part
		size := 1.0
		for _, p := range t.parts {
			switch p.number {
			case 1:
				size *= math.Pow(float64(p.value), float64(1+p.copies))
			case 2:
				size *= bytesOfType[p.value]
			case 9:
				raw = p
			}
		}
		if raw != nil && len(raw.bytes) > 0 && size < 1<<18 {
			raw.bytes = slices.Repeat(raw.bytes, int(size)/len(raw.bytes)+1)[:int(math.Ceil(size))]
		}
	}
}

var bytesOfType = map[uint64]float64{1: 4, 2: 1, 3: 1, 4: 2, 5: 2, 6: 4, 7: 8, 9: 1, 10: 2, 11: 8, 16: 2, 17: 1, 21: 0.5, 22: 0.5}

// meanings has the places whose numbers must agree throughout a model.
var meanings = map[place]string{{"tensor", 1}: "size", {"axis", 1}: "size", {"tensor", 2}: "type", {"tensor type", 1}: "type"}

func (p *part) change(how, which int, all []*part) {
	integer := uint64(awkwardInts[which%len(awkwardInts)])
	float := math.Float32bits(float32(awkwardFloats[which%len(awkwardFloats)]))
	switch {
	case meanings[p.place] != "" && p.wire == protowire.VarintType && how%16 > 4:
		old := p.value
		for _, q := range all {
			if meanings[q.place] == meanings[p.place] && q.value == old {
				if q.value = integer; q.in == "axis" && how%16 > 12 {
					q.value, q.copies = old, -1 // it varies
				}
			}
		}
	case how%16 == 0:
		p.copies = -1
	case how%16 == 1:
		p.copies = 1 + which%3
	case p.wire == protowire.VarintType:
		p.value = integer
	case p.wire == protowire.Fixed32Type:
		binary.LittleEndian.PutUint32(p.bytes, float)
	case p.place == place{"node", 4}:
		p.bytes = []byte(allOperators[(how<<8|which)%len(allOperators)])
	case p.place == place{"tensor", 9} && len(p.bytes) >= 8 && how%4 > 0:
		binary.LittleEndian.PutUint64(p.bytes[how/4%(len(p.bytes)/8)*8:], integer)
	case p.place == place{"tensor", 9} && len(p.bytes) >= 4:
		binary.LittleEndian.PutUint32(p.bytes[how/4%(len(p.bytes)/4)*4:], float)
	case p.parts == nil && p.wire == protowire.BytesType: // a name, mostly: take another's
		alike := slices.DeleteFunc(slices.Clone(all), func(q *part) bool { return q.in != p.in || q.wire != p.wire || q.parts != nil })
		p.bytes = slices.Clone(alike[which%len(alike)].bytes)
	}
}
