// Package rig holds the handle and the device memory that a verb runs and times its work on.
package rig

import (
	"cmp"
	"time"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
)

// A Rig is a handle, and buffers that live until it is closed.
type Rig struct {
	Handle  *tensile.Handle
	buffers []*hipgo.Buffer
}

// New returns a rig on dev, whose handle has the given options.
func New(dev *hipgo.Device, opts ...tensile.Option) (*Rig, error) {
	h, err := tensile.NewHandle(dev, opts...)
	if err != nil {
		return nil, err
	}
	return &Rig{Handle: h}, nil
}

// Alloc returns device memory of undefined content.
func (r *Rig) Alloc(bytes int) (hipgo.Span, error) {
	buffer, err := r.Handle.Device().Alloc(bytes)
	if err != nil {
		return hipgo.Span{}, err
	}
	r.buffers = append(r.buffers, buffer)
	return buffer.Span(), nil
}

// Close frees the handle and the memory.
func (r *Rig) Close() {
	r.Handle.Close()
	for _, buffer := range r.buffers {
		buffer.Close()
	}
}

// Time returns how long the device takes over some calls back to back, after others that warm it up.
func (r *Rig) Time(warmUps, calls int, call func() error) (time.Duration, error) {
	start, err := r.Handle.Device().NewEvent()
	if err != nil {
		return 0, err
	}
	defer start.Close()
	end, err := r.Handle.Device().NewEvent()
	if err != nil {
		return 0, err
	}
	defer end.Close()
	repeatAndRecord := func(times int, event *hipgo.Event) (err error) {
		for i := 0; i < times && err == nil; i++ {
			err = call()
		}
		return cmp.Or(err, r.Handle.Stream().Record(event))
	}
	if err := repeatAndRecord(warmUps, start); err != nil {
		return 0, err
	}
	if err := repeatAndRecord(calls, end); err != nil {
		return 0, err
	}
	return end.Since(start)
}
