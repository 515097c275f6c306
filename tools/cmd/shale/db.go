package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/tunedb"
	"github.com/shale-go/shale/tools/internal/cli"
)

func dbVerb() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "db {list | export | clear}",
		Short:   "List, export or clear the tuning database",
		Example: "  shale db list\n  shale db export > mine.logic",
		Args:    cobra.NoArgs,
		RunE:    func(*cobra.Command, []string) error { return cli.Usagef("want list, export or clear") },
	}
	cmd.AddCommand(
		dbAction("list", "Print each entry's key and winner", listEntries),
		dbAction("export", "Print the entries as a .logic file", exportEntries),
		dbAction("clear", "Remove every entry", clearEntries),
	)
	return cmd
}

func dbAction(name, short string, act func(io.Writer, *tunedb.DB) error) *cobra.Command {
	var file storeFlag
	cmd := &cobra.Command{Use: name, Short: short, Example: "  shale db " + name + " --tuning mine.db", Args: cobra.NoArgs}
	cmd.Flags().StringVar(&file.path, "tuning", "", "the database `FILE` (default: the user's)")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		store, err := file.open()
		if err != nil {
			return err
		}
		db, ok := store.(*tunedb.DB)
		if !ok {
			return cli.Usagef("--tuning %s: want a database", file.path)
		}
		return act(cmd.OutOrStdout(), db)
	}
	return cmd
}

func listEntries(out io.Writer, db *tunedb.DB) error {
	if err := db.Err(); err != nil {
		return err
	}
	count := 0
	for key, value := range db.All() {
		winner, _, _ := strings.Cut(value, "; ")
		fmt.Fprintf(out, "%s → %s\n", printable(key), printable(winner))
		count++
	}
	_, err := fmt.Fprintf(out, "%d entries in %s\n", count, db.Path())
	return err
}

func exportEntries(out io.Writer, db *tunedb.DB) error {
	if err := db.Err(); err != nil {
		return err
	}
	var logic tensile.Logic
	for key, value := range db.All() {
		logic.Put(key, value)
	}
	return logic.Write(out)
}

func clearEntries(out io.Writer, db *tunedb.DB) error {
	if err := db.Clear(); err != nil {
		return err
	}
	_, err := fmt.Fprintln(out, "cleared", db.Path())
	return err
}
