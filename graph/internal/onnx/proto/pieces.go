package proto

import (
	"cmp"
	"io"

	"github.com/shale-go/shale/hipgo"
)

// pieceBytes is how much of a large tensor one thread reads at a time.
const pieceBytes = 256 << 10

// pieces is a read that threads share: copying from the system's cache, and
// touching new memory, are most of the time that a model takes to load.
type pieces struct {
	file   io.ReaderAt
	into   []byte
	offset int64
	errs   []error
}

// Do implements hipgo.Job.
func (p *pieces) Do(piece, _ int) {
	start := piece * pieceBytes
	into := p.into[start:min(start+pieceBytes, len(p.into))]
	if n, err := p.file.ReadAt(into, p.offset+int64(start)); n < len(into) {
		p.errs[piece] = err
	}
}

// readInto fills into with the file's bytes from an offset.
func (s *File) readInto(into []byte, offset int64) error {
	stream, err := hipgo.Host().NewStream()
	if err != nil {
		return err
	}
	defer stream.Close()
	return s.decode(func(d *decoder) {
		p := &pieces{d.file, into, offset, make([]error, (len(into)+pieceBytes-1)/pieceBytes)}
		d.fail(stream.Parallel(len(p.errs), p))
		d.fail(cmp.Or(p.errs...))
	})
}
