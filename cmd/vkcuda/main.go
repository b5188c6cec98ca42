// Command vkcuda measures Vulkan-CUDA sharing on this machine, and decodes video through it.
//
//	vkcuda bench [-json] [-size WxH]... [-rounds N] [-frames N] [-baseline PROGRAM] [-video FILE]
//	vkcuda decode FILE -o OUT
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
)

const usage = `usage: vkcuda COMMAND [FLAG...]

  bench   what a frame costs by each method
  decode  a video file to planar YUV, through the GPU's decoder and Vulkan

vkcuda COMMAND -h lists a command's flags.`

// errUsage means that the mistake has been reported.
var errUsage = errors.New("wrong usage")

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	context.AfterFunc(ctx, stop) // so that a second Ctrl-C kills
	err := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	switch {
	case err == nil, errors.Is(err, flag.ErrHelp):
	case errors.Is(err, errUsage):
		os.Exit(2)
	default:
		fmt.Fprintln(os.Stderr, "vkcuda:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, out, diagnostics io.Writer) error {
	switch command := append(args, "")[0]; command {
	case "bench":
		return runBench(ctx, args[1:], out, diagnostics)
	case "decode":
		return runDecode(ctx, args[1:], out, diagnostics)
	case "help", "-h", "-help", "--help":
		_, err := fmt.Fprintln(out, usage)
		return err
	case "":
	default:
		_, _ = fmt.Fprintf(diagnostics, "vkcuda: there is no command %q\n", command)
	}
	_, _ = fmt.Fprintln(diagnostics, usage)
	return errUsage
}
