package hipgo

import (
	"fmt"
	"time"
)

// Event marks a point in a stream, to wait for or to time.
type Event struct {
	at time.Time
}

// NewEvent makes an event that is not yet recorded.
func (d *Device) NewEvent() (*Event, error) {
	if err := d.checkOpen(); err != nil {
		return nil, err
	}
	return &Event{}, nil
}

// Record makes e mark the end of the work now on s.
func (s *Stream) Record(e *Event) error {
	e.at = time.Now()
	return s.ready()
}

// Wait holds back later work on s until e is reached.
func (s *Stream) Wait(*Event) error { return s.ready() }

// Since waits for e, and returns the device's time from start to e.
func (e *Event) Since(start *Event) (time.Duration, error) {
	if e.at.IsZero() || start.at.IsZero() {
		return 0, fmt.Errorf("%w: an event was never recorded", ErrInvalid)
	}
	return e.at.Sub(start.at), nil
}

// Close releases the event. Closing it again does nothing.
func (e *Event) Close() error { return nil }
