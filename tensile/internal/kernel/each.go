package kernel

// RunInTurn runs r for each list of arguments, one after another.
func RunInTurn(c *Context, r Runner, runs [][]Arg) error {
	depth := c.Depth()
	for _, args := range runs {
		err := r.Run(c, args)
		if c.Rewind(depth); err != nil {
			return err
		}
	}
	return nil
}
