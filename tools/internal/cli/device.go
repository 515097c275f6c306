package cli

import (
	"errors"
	"strconv"

	"github.com/spf13/pflag"

	"github.com/shale-go/shale/hipgo"
)

// OpenDevice is hipgo.Open, for a name and options that come from flags.
func OpenDevice(name string, opts ...hipgo.Option) (*hipgo.Device, error) {
	dev, err := hipgo.Open(name, opts...)
	if errors.Is(err, hipgo.ErrInvalid) {
		return nil, Usage(err)
	}
	return dev, err
}

// DriverDevice is --device and --threads for the verbs that stand in for ROCm's
// drivers, to which a bare number names a GPU.
type DriverDevice struct {
	Name    string
	Threads int
}

// Register adds the two flags.
func (d *DriverDevice) Register(flags *pflag.FlagSet) {
	flags.StringVar(&d.Name, "device", "auto", "auto, cpu, gpu, gpu:N or N")
	flags.IntVar(&d.Threads, "threads", 0, "threads on the CPU (default: one for each processor)")
}

// Open opens the device that the flags name.
func (d *DriverDevice) Open() (*hipgo.Device, error) {
	name := d.Name
	if _, err := strconv.Atoi(name); err == nil {
		name = "gpu:" + name
	}
	return OpenDevice(name, hipgo.WithThreads(d.Threads))
}
