// Command probe is the a2agate command, or under Lambda the rpc function, with a
// window for the benchmark. At the address PROBE it serves /start and /stop for a
// CPU profile, and /heap. SKILLS adds that many copies of the sample's echo, and
// the skill text/rewrite echoes a text in a part of its own making.
package main

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"net/http"
	"os"
	"runtime"
	"runtime/pprof"
	"strconv"

	"github.com/a2agate/a2agate/agent"
	"github.com/a2agate/a2agate/cli"
	"github.com/a2agate/a2agate/shared/app/rpcfn"
	"github.com/a2agate/a2agate/shared/hosted"
)

func main() {
	var profile bytes.Buffer
	mux := http.NewServeMux()
	mux.HandleFunc("/start", func(w http.ResponseWriter, _ *http.Request) {
		if err := pprof.StartCPUProfile(&profile); err != nil {
			http.Error(w, err.Error(), http.StatusConflict)
		}
	})
	mux.HandleFunc("/stop", func(w http.ResponseWriter, _ *http.Request) {
		pprof.StopCPUProfile()
		_, _ = profile.WriteTo(w)
	})
	mux.HandleFunc("/heap", func(w http.ResponseWriter, _ *http.Request) {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		fmt.Fprint(w, stats.HeapAlloc)
	})
	go func() { log.Fatal(http.ListenAndServe(os.Getenv("PROBE"), mux)) }()

	project := agent.Project()
	project.Skills["text/rewrite"] = hosted.Func(func(_ context.Context, call *hosted.Call, _ hosted.None) (string, error) {
		return call.Message.Parts[0].Text(), nil
	})
	copies, _ := strconv.Atoi(os.Getenv("SKILLS"))
	for n := range copies {
		project.Skills[fmt.Sprint("copy/", n)] = project.Skills["text/echo"]
	}
	if os.Getenv("AWS_LAMBDA_RUNTIME_API") != "" {
		rpcfn.Main(project)
	}
	cli.Main(project)
}
