package hipgo

import (
	"cmp"
	"fmt"
	"runtime"
	"time"

	"github.com/shale-go/shale/hipgo/internal/driver"
)

// Event marks a point in a stream, to wait for or to time. While it is being
// recorded, no other goroutine may use it.
type Event struct {
	owner
	device  *Device
	handle  driver.Handle
	at      time.Time // of the last Record
	capture *capture  // that the last Record was in
}

// NewEvent makes an event that is not yet recorded.
func (d *Device) NewEvent() (*Event, error) {
	if err := d.checkOpen(); err != nil {
		return nil, err
	}
	e := &Event{device: d}
	if g := d.gpu; g != nil {
		handle, err := g.NewEvent()
		if err != nil {
			return nil, driverError("making an event", err)
		}
		e.handle = handle
		e.own(g, func() { logFailure(g.DestroyEvent(handle)) })
	}
	return e, nil
}

func (e *Event) check() error {
	switch {
	case e == nil:
		return fmt.Errorf("%w: the event is nil", ErrInvalid)
	case e.closed.Load():
		return fmt.Errorf("%w: the event is closed", ErrClosed)
	}
	return nil
}

var errCapturedEvent = fmt.Errorf("%w: an event recorded in a capture serves only Wait, in that capture", ErrInvalid)

// Record makes e mark the end of the work now on s.
func (s *Stream) Record(e *Event) error {
	if err := cmp.Or(s.Err(), e.check()); err != nil {
		return err
	}
	if e.device.gpu != s.device.gpu {
		return fmt.Errorf("%w: an event of %v on a stream of %v", ErrWrongDevice, e.device, s.device)
	}
	e.at, e.capture = time.Now(), s.capture
	if s.queue == nil {
		return nil
	}
	err := s.queue.gpu.Record(s.queue.handle, e.handle)
	s.submitted(&e.owner)
	return driverError("recording an event", err)
}

// Wait holds back later work on s until e is reached; for an event of another
// device, the caller waits. An event that was never recorded holds nothing back.
//
// Waiting for an event that was recorded in a capture brings s into that capture.
// Its first stream must wait for s in turn before the capture ends.
func (s *Stream) Wait(e *Event) error {
	if err := cmp.Or(s.Err(), e.check()); err != nil || e.at.IsZero() {
		return err
	}
	if s.capture != nil && e.capture != s.capture {
		return errNotCapturable("waiting for an event from outside the capture")
	}
	if s.queue == nil || e.device.gpu != s.device.gpu {
		return e.Sync()
	}
	if e.capture != s.capture {
		if err := e.capture.join(s); err != nil {
			return err
		}
	}
	err := s.queue.gpu.Wait(s.queue.handle, e.handle)
	s.submitted(&e.owner)
	return driverError("waiting for an event", err)
}

// Sync waits until e is reached.
func (e *Event) Sync() error {
	if err := e.check(); err != nil || e.device.gpu == nil {
		return err
	}
	if e.capture != nil {
		return errCapturedEvent
	}
	defer runtime.KeepAlive(e)
	return driverError("waiting for an event", e.device.gpu.SyncEvent(e.handle))
}

// Since waits for both events, and returns the device's time from start to e.
func (e *Event) Since(start *Event) (time.Duration, error) {
	if err := cmp.Or(e.Sync(), start.Sync()); err != nil {
		return 0, err
	}
	switch g := e.device.gpu; {
	case e.at.IsZero() || start.at.IsZero():
		return 0, fmt.Errorf("%w: an event was never recorded", ErrInvalid)
	case g != start.device.gpu:
		return 0, fmt.Errorf("%w: events of %v and %v", ErrWrongDevice, start.device, e.device)
	case g == nil:
		return e.at.Sub(start.at), nil
	}
	elapsed, err := e.device.gpu.Elapsed(start.handle, e.handle)
	runtime.KeepAlive(start)
	runtime.KeepAlive(e)
	return elapsed, driverError("timing events", err)
}

// Close releases the event. Closing it again, or closing nil, does nothing.
func (e *Event) Close() error {
	if e != nil {
		e.close()
	}
	return nil
}
