// Package dnnverb is "shale dnn": it runs, verifies and times one primitive, and
// takes MIOpenDriver's flags. A verb is a file here and a line in the verbs table.
package dnnverb

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/shale-go/shale/tensile/tensor"
	"github.com/shale-go/shale/tools/internal/cli"
)

var verbs = []verb{
	convVerb,
	batchNormVerb,
	layerNormVerb,
	groupNormVerb,
	lrnVerb,
	poolVerb,
	activationVerb,
	dropoutVerb,
	reduceVerb,
	tensorOpVerb,
	fusionVerb,
	softmaxVerb,
	attentionVerb,
	rnnVerb,
	ctcVerb,
}

// A verb is one primitive's part of the command.
type verb struct {
	name, short, example string
	// suffixes are those of the precisions table that the name may carry.
	suffixes []string
	// define adds the verb's own flags, and returns what sets up a session from their values.
	define func(flags) func(*session) error
}

// A precision is the type of the data, and of parameters and statistics that may be wider.
type precision struct{ data, parameters tensor.DType }

var precisions = map[string]precision{
	"":          {tensor.Float32, tensor.Float32},
	"fp16":      {tensor.Float16, tensor.Float16},
	"bfp16":     {tensor.BFloat16, tensor.BFloat16},
	"fp64":      {tensor.Float64, tensor.Float64},
	"fp16fp32":  {tensor.Float16, tensor.Float32},
	"bfp16fp32": {tensor.BFloat16, tensor.Float32},
	"int8":      {tensor.Int8, tensor.Int32},
}

var floatSuffixes = []string{"fp16", "bfp16", "fp64"}

// Command returns "dnn", with a subcommand for each verb.
func Command() *cobra.Command {
	parent := &cobra.Command{
		Use:   "dnn VERB",
		Short: "Run, verify and time a network primitive, with MIOpenDriver's flags",
		Long: "Run, verify and time a network primitive, with MIOpenDriver's flags.\n" +
			"A suffix on the verb gives the type: convfp16, convbfp16, bnormfp16fp32.",
		Example:            "  shale dnn convfp16 -n 4 -c 64 -H 56 -W 56 -k 64 -y 3 -x 3 -p 1 -q 1 -t 1",
		Args:               cobra.ArbitraryArgs,
		FParseErrWhitelist: cobra.FParseErrWhitelist{UnknownFlags: true}, // the verb is the fault to name
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return cli.Usagef("want a verb")
			}
			return cli.Usagef("unknown verb or type suffix %q", args[0])
		},
	}
	for _, v := range verbs {
		parent.AddCommand(v.command())
	}
	return parent
}

func (v verb) command() *cobra.Command {
	cmd := &cobra.Command{Use: v.name, Short: v.short, Example: "  " + v.example, Args: cobra.NoArgs}
	for _, suffix := range v.suffixes {
		cmd.Aliases = append(cmd.Aliases, v.name+suffix)
	}
	setUp := v.define(flags{cmd.Flags()})
	var common commonFlags
	common.define(cmd.Flags())
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		p := precisions[strings.TrimPrefix(cmd.CalledAs(), v.name)]
		return common.drive(cmd.OutOrStdout(), p, setUp)
	}
	return cmd
}

// commonFlags are those that every verb takes.
type commonFlags struct {
	device                         cli.DriverDevice
	dump                           string
	time, wall, verify, iterations int
}

func (c *commonFlags) define(f *pflag.FlagSet) {
	f.SortFlags = false
	f.IntVarP(&c.time, "time", "t", 0, "1 times each call on the device")
	f.IntVarP(&c.wall, "wall", "w", 0, "1 times each call by the host's clock, waiting for it")
	f.IntVarP(&c.verify, "verify", "V", 1, "1 compares the results with portable float64 kernels")
	f.IntVarP(&c.iterations, "iter", "i", 10, "timed calls")
	f.StringVar(&c.dump, "dump", "", "write the inputs and results to this folder, as .npy files of float64")
	c.device.Register(f)
}
