package hiptest

import (
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"testing"
	"time"
)

// KillWhileWriting checks that a process which is killed leaves its files whole. Several times, it
// starts t again in another process, where write is called with a folder and the numbers from 0 up,
// kills that at some moment after the first call, and calls verify with the folder.
func KillWhileWriting(t *testing.T, write func(folder string, round int), verify func(folder string)) {
	t.Helper()
	const variable = "SHALE_TEST_VICTIM"
	if folder := os.Getenv(variable); folder != "" {
		go func() {
			_, _ = io.Copy(io.Discard, os.Stdin) // until the parent is gone
			os.Exit(1)
		}()
		write(folder, 0)
		os.Stdout.Close()
		for round := 1; ; round++ {
			write(folder, round)
		}
	}
	folder, kills := t.TempDir(), 100
	if testing.Short() {
		kills = 10
	}
	for range kills {
		victim := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		victim.Env = append(os.Environ(), variable+"="+folder)
		_, err := victim.StdinPipe()
		check(t, err)
		out, err := victim.StdoutPipe()
		check(t, err)
		check(t, victim.Start())
		complaint, _ := io.ReadAll(out)
		time.Sleep(rand.N(20 * time.Millisecond))
		_ = victim.Process.Kill() // if it has ended, what follows says so
		if err := victim.Wait(); len(complaint) > 0 || err == nil {
			t.Fatalf("the writer ended by itself: %s", complaint)
		}
		verify(folder)
	}
}
